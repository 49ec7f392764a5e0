"""The page, in Chromium."""

import calendar
import json
import os
import shutil
import time
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from browser import Browser
from call_tools import record_calls
from export_tools import (
    AWKWARD_NAMES, HEAVY, LIGHT, MS, RECURSIVE, Sample, make_up, make_up_wall, page_data,
    record_awkward_names, unescape,
)
from harness import PROGRAMS, need, need_root, refusal, run, tacho
from page_tools import (
    ADDRESS_CHECKS, CELLS, LANE, click_frame, frame_colour, frame_point, lanes, limits,
    make_up_states, pixel, seen, show, table, tip,
)
from perfetto_tools import make_up_handover
from stack_tools import PID


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(need("chromium"), tmp_path_factory.mktemp("chromium"))
    browser.call("Browser.grantPermissions",
                 permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.resize(1280, 800)
    chromium.prefer("light")
    yield chromium
    chromium.settle()
    assert chromium.problems == []
    fetched = {url for url in chromium.requests if not url.startswith("data:")}
    assert fetched <= {path.resolve().as_uri() for path in Path().glob("*.html")}


@pytest.fixture
def page(browser, program):
    make_up(program("spin.c"))
    return show(browser)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def percent(text):
    return float(text.strip("<%") or 0)


@pytest.mark.parametrize("check", ADDRESS_CHECKS)
def test_the_view_lives_in_the_address(browser, program, check):
    check(browser, program("spin.c"))


def test_a_long_drag_is_one_step(page):
    start = seen(page)
    page.ask("""{
        const plot = document.querySelector('#plot');
        const { left, width } = plot.getBoundingClientRect();
        plot.setPointerCapture = () => {};
        const send = (type, across) =>
            plot.dispatchEvent(new PointerEvent(type, { clientX: left + across * width }));
        send('pointerdown', 0);
        for (let step = 10; step <= 250; step++)
            send('pointermove', step / 400);
    }""")
    page.wait_for("location.hash === '#range=0-250'")
    page.travel(-1)
    assert seen(page) == start


def test_zoom_and_invert(page):
    assert page.text("#summary") == "500 ms · 500 samples"
    assert tip(page, 4, 0.55) == ["heavy", "60.0% · 300 ms"]
    assert tip(page, 4, 0.65) == ["light", "20.0% · 100 ms"]
    click_frame(page, 4, 0.65)
    assert (limits(page), page.text("#chosen")) == ({"zoom": "light"}, "light")
    assert tip(page, 4, 0.01) == tip(page, 4, 0.99) == ["light", "20.0% · 100 ms"]
    assert page.text("#tip p:last-child").endswith("of 500 ms, and 100.0% of the zoom")
    page.click(".chip")
    assert tip(page, 4, 0.01)[0] == "heavy"
    page.click("#inverted")
    assert [tip(page, row, 0.5)[0] for row in (1, 2, 3, 4)] == ["heavy", "work", "main", "first"]
    assert tip(page, 3, 0.99) == ["work", "20.0% · 100 ms"]


def test_search(page):
    for query, matched, rows in [("WORK", "100.0% of 500 ms matched", 1),
                                 ("/heavy|li/", "80.0% of 500 ms matched", 2),
                                 ("he.vy", "No match", 0), ("/(/", "Not a valid pattern", 4)]:
        page.press("/", *query)
        assert (page.text("#matched"), len(table(page))) == (matched, rows)
        page.press("Escape", "Escape")
    assert page.text("#matched") == ""


def test_range_thread_and_event(page):
    page.drag(page.point("#plot", 1 - 1e-3), page.point("#plot", 0.625))
    assert limits(page) == {"range": "250 ms – 400 ms"}
    assert page.text("#summary") == "150 ms of 500 ms · 150 samples"
    assert table(page)[:2] == [("light", "66.7%", "66.7%"), ("heavy", "33.3%", "33.3%")]
    page.click("#plot")
    page.click("#lane-names > :nth-child(3) .pick")
    assert table(page) == [("work", "100.0%", "100.0%"), ("main", "", "100.0%")]
    page.pick("#thread", "\u2003first")
    assert page.text("#summary") == "400 ms of 500 ms · 400 samples"
    page.pick("#event", "page-faults")
    assert page.text("#summary") == "21 events · 3 samples"
    assert table(page)[0] == ("light", "100.0%", "100.0%")


def test_figures_follow_the_zoom_and_the_state(browser, program):
    make_up_states(program("spin.c"))
    page = show(browser, fragment="#search=light")

    def figures():
        return (page.text("#matched"), page.text("#table-whole"), page.text("#lanes-whole"),
                table(page), lanes(page)[1:], page.each("#thread option", "e.text.trim()")[-1])

    page.pick("#state", "Running")
    assert figures() == (
        "20.0% of 500 ms matched", "shares of 500 ms", "Share of 500 ms",
        [("light", "20.0%", "20.0%")], [(" first", "80.0%"), (" second", "20.0%")],
        f"second ({PID + 1}) · 20.0%")
    page.pick("#state", "All")
    click_frame(page, 4, 0.6)
    assert figures() == (
        "100.0% of 299 ms matched", "shares of 299 ms", "Share of 299 ms",
        [("light", "100.0%", "100.0%")], [(" first", "33.4%"), (" second", "66.6%")],
        f"second ({PID + 1}) · 66.6%")
    assert "Outside the zoom" in page.text("#lane-legend")


def test_the_zoom_outlasts_other_choices(page):
    start = seen(page)
    click_frame(page, 4, 0.65)
    page.drag(page.point("#plot", 0.25), page.point("#plot", 0.5))
    assert page.text("#notice").startswith("No samples here")
    page.drag(page.point("#plot", 0.5), page.point("#plot", 0.875))
    page.pick("#thread", "\u2003first")
    page.click("#inverted")
    assert limits(page)["zoom"] == "light" and page.text("#notice") == ""
    assert tip(page, 1, 0.01) == tip(page, 1, 0.99) == ["light", "100.0% · 50 ms"]
    page.press("n", "/", "x")
    page.click("#reset")
    assert seen(page) == start

    page.click("#inverted")
    click_frame(page, 1, 0.9)
    page.click("#inverted")
    assert limits(page) == {"leaf": "work"}
    assert tip(page, 5, 0.01) == ["work", "100.0% · 100 ms"]


@pytest.fixture(scope="module")
def containers(program, tmp_path_factory):
    """A recording of C++ whose hottest function is nearly all inlined calls, and run's summary."""
    path = tmp_path_factory.mktemp("containers") / "perf.data"
    done = tacho("run", "--json", "-o", path, program("page/containers.cpp", "-O2"))
    return path, json_lines(done.stdout + done.stderr)[-1]


def show_page_of_run(browser, path, fragment=""):
    browser.open_page(shutil.copy(path.with_suffix(".html"), "page.html"), fragment)
    return browser


def reported(path, *options):
    """Each function and its self cost, the hottest first."""
    rows = json_lines(tacho("report", "-i", path, "--json", "--no-children", "-g", "none", "-s",
                            "symbol", *options).stdout)
    return [(row["symbol"], row["overhead"]) for row in rows]


def test_the_hottest_function_is_that_of_report_and_run(browser, containers):
    path, summary = containers
    show_page_of_run(browser, path)
    name, share = reported(path)[0]
    assert name == summary["functions"][0]["name"] == "sum_squares"
    for inlined in "true", "false":
        assert browser.each("#inlined", "e.ariaPressed") == [inlined]
        first = table(browser)[0]
        assert first[0] == name and percent(first[1]) == pytest.approx(share, abs=0.051)
        browser.click("#inverted")
        assert tip(browser, 1, 0.01)[0] == name
        browser.press("i", "l")


def test_inlined_frames_are_marked_and_can_be_hidden(browser, containers):
    page = show_page_of_run(browser, containers[0], "#search=/^(square|sum_squares)$/")
    assert page.each("tbody tr", "!!e.querySelector('.tag')") == [False, True]
    assert table(page)[1][:2] == ("square", "")
    assert "Inlined" in page.text("#legend")
    page.click("tbody tr:last-child")
    page.each("#flame", "e.focus()")
    page.press(*["ArrowDown"] * 9)
    for _ in range(20):
        if page.text("#spoken").startswith("square, inlined: "):
            break
        page.press("ArrowUp")
    page.press("Enter")
    assert limits(page) == {"zoom": "square"}
    page.click("#inlined")
    assert [row[0] for row in table(page)] == ["sum_squares"]
    assert limits(page) == {"zoom": "sum_squares"} and "Inlined" not in page.text("#legend")


def test_the_own_code_switch_agrees_with_report(browser, containers):
    path = containers[0]
    expected = dict(reported(path, "--own-code"))
    assert expected["square"] > expected["fill_table"] > 2

    def own_costs():
        return {name: percent(own) for name, own, _ in table(browser) if own}

    page = show_page_of_run(browser, path)
    assert "Own code" in page.text("#legend")
    page.click("#own-code")
    assert own_costs() == pytest.approx(expected, abs=0.11)
    assert tip(page, 2, 0.5)[0] == "main"
    page.click("#inverted")
    click_frame(page, 1, 0.01)
    page.click("#own-code")
    assert limits(page) == {"leaf": "sum_squares"}
    show(browser, "-i", path, "--own-code")
    assert own_costs() == pytest.approx(expected, abs=0.11)
    assert page.each("#own-code", "[e.ariaPressed, e.disabled]") == [["true", True]]
    assert show(browser, "-i", path, "--no-inline").each("#own-code", "e.hidden") == [True]


def test_stacks_without_own_code_stay_in_the_total(browser):
    Path("a.folded").write_text("std::start;std::collect 2\nstd::start;mine;std::sort;order 5\n"
                                "std::start;mine;std::sort 1\nstd::wait 2\n")
    page = show(browser, "-i", "a.folded")
    click_frame(page, 1, 0.1)
    page.press("o")
    assert limits(page) == {}
    assert [(name, percent(own)) for name, own, _ in table(page)] == reported(
        "a.folded", "--own-code") == [("order", 50), ("[no own code]", 40), ("mine", 10)]


def test_processes_have_their_threads_under_them(browser, program):
    tacho("record", "-g", program("page/server.c"))
    page = show(browser)
    by_pid = {}
    for row in json_lines(tacho("script", "--json", "-F", "pid,period").stdout):
        by_pid[row["pid"]] = by_pid.get(row["pid"], 0) + row["period"]
    share = 100 * max(by_pid.values()) / sum(by_pid.values())

    everything, server, *threads, child = lanes(page)
    assert everything == ("All processes", "100.0%")
    assert percent(server[1]) == pytest.approx(share, abs=0.051) and share > 50
    assert {name for name, _ in threads} >= {f" pool-{i}" for i in range(6)}
    assert child[0] == f"{server[0]} → sh"
    assert tip(page, 1, 0.01)[0] == tip(page, 1, share / 100 - 0.01)[0] == server[0]

    page.click(".lane:nth-child(2) .fold")
    assert lanes(page) == [everything, server, child]
    page.click(".lane:nth-child(2) .pick")
    assert limits(page)["process"].startswith(f"{server[0]} (")
    assert "serve" in [row[0] for row in table(page)[:1]]
    page.reload()
    page.pick("#thread", child[0])
    assert "serve" not in [row[0] for row in table(page)]
    assert lanes(page) == [everything, server, child]


@pytest.mark.parametrize("option", ["--causes", "--wakers"])
def test_self_stays_with_the_call_that_blocked(browser, program, option):
    need_root()
    tacho("record", "--wall", program("waits.c"), "pipe")

    def own_costs(*options):
        rows = table(show(browser, "--wall=off", "--comms=waiter", *options))
        return {name: own for name, own, _ in rows if own}

    assert own_costs(option) == own_costs() != {}


def test_table_calls_and_source(page):
    assert table(page) == [("heavy", "60.0%", "60.0%"), ("work", "20.0%", "100.0%"),
                           ("light", "20.0%", "20.0%"), ("main", "", "100.0%")]
    [(own, total, number, text)] = page.each(".line.costly", CELLS)
    assert (own, total, text.strip()) == ("60.0%", "60.0%", "LOOP(300000);")
    assert "300000" in (PROGRAMS / "spin.c").read_text().splitlines()[int(number) - 1]
    page.click("#callers button")
    assert page.text("#chosen-cost") == "self 100 ms · total 500 ms"
    assert page.each("#callers button", CELLS) == [["100.0%", "main"], ["20.0%", "work"]]
    assert page.each("#callees button", CELLS) == [
        ["60.0%", "heavy"], ["20.0%", "light"], ["20.0%", "work"]]
    for order in (["heavy", "light", "main", "work"], ["work", "main", "light", "heavy"]):
        page.click("[data-sort=name]")
        assert [row[0] for row in table(page)] == order


def test_choosing_a_row_marks_it_in_the_graph(page):
    def colours():
        return [frame_colour(page, 4, across) for across in (0.3, 0.7, 0.9)]

    before = colours()
    page.click("tbody tr:nth-child(3)")
    assert page.text("#chosen") == "light"
    assert [now != then for now, then in zip(colours(), before)] == [False, True, False]


def test_a_chosen_frame_is_scrolled_to(browser):
    Path("a.folded").write_text("main;short 9\nmain;" + "deep;" * 100 + "far 8\n")
    page = show(browser, "-i", "a.folded")
    page.click("tbody tr:nth-child(2)")
    assert tip(page, 102, 0.9)[0] == "far"


def test_callers_of_one_name_can_be_told_apart(browser):
    scope = "a_namespace_with_a_very_long_name::and_another_inside_it::"
    names = [f"{scope}Left::operator()", f"{scope}Right::operator()",
             f"{scope}sort::{{lambda#1}}::operator()", "Box<int>::operator()",
             "Box<char>::operator()"]
    Path("a.folded").write_text(
        "".join(f"main;{name};leaf {9 - i}\n" for i, name in enumerate(names)))
    page = show(browser, "-i", "a.folded")
    assert page.each("#callers button",
                     "[...e.querySelectorAll('.last, .place')].map(part => part.textContent)") == [
        ["Left::operator()", ""], ["Right::operator()", ""], ["sort::{lambda#1}::operator()", ""],
        ["Box::operator()", "…int>::operator()"], ["Box::operator()", "…char>::operator()"]]


def test_the_source_opens_on_the_hottest_line(browser):
    lines = [f"\tfor (volatile int i = 0; i < {rounds}; i++);"
             for rounds in [1_000_000] * 40 + [30_000_001] + [1_000_000] * 20]
    Path("long.c").write_text("\n".join(["int main(void) {", *lines, "}"]))
    run(need("gcc"), "-g", "long.c")
    tacho("record", "./a.out")
    page = show(browser)
    on_top = """{
        const { x, y, height } = e.getBoundingClientRect();
        return e.contains(document.elementFromPoint(x + 20, y + height / 2)) ? e.textContent : '';
    }"""
    assert page.each("#source", "e.scrollTop") > [200]
    assert page.each(".line.heads", on_top)[0].startswith("SelfTotalLinelong.c")
    assert "30000001" in "".join(page.each(".line.costly", on_top))


def test_a_recording_without_stacks_says_so(page, program):
    assert page.text("#notice") == ""
    assert page.each("#lane-legend li", "e.textContent") == ["Running"]
    tacho("record", program("spin.c"), "0.02")
    show(page)
    assert "no stacks" in page.text("#notice") and page.text("#callers") == "Not recorded"


def test_the_header_says_when_it_was_recorded(page, program):
    assert page.text("#started") == ""
    before = time.time()
    tacho("record", program("spin.c"), "0.02")
    started = time.strptime(show(page).text("#started"), "%Y-%m-%d %H:%M UTC")
    assert before - 61 < calendar.timegm(started) <= time.time()


def test_a_click_that_moves_a_pixel_is_a_click(page):
    def slip(point, pixels):
        page.drag(point, {**point, "x": point["x"] + pixels})

    for pixels in 1, -2, 3:
        slip(page.point("#plot", 0.3), 40)
        assert "range" in limits(page)
        slip(page.point("#plot", 0.6), pixels)
        assert limits(page) == {}
    slip(frame_point(page, 4, 0.65), 1)
    assert limits(page) == {"zoom": "light"}


def test_everything_fits_the_window(browser, containers):
    page = show_page_of_run(browser, containers[0], "#search=sum&range=10-50")
    for width in 360, 800, 1600:
        page.resize(width, 800)
        page.settle()
        boxes = page.each("header :is(button, select), .bar :is(button, input), .chip, .card",
                          "e.checkVisibility() && e.getBoundingClientRect().toJSON()")
        assert [box for box in boxes if box and (box["right"] > width or box["width"] < 24)] == []
        assert page.ask("document.documentElement.scrollWidth <= innerWidth")


def test_keyboard(page):
    def tab_to(selector):
        for _ in range(20):
            page.press("Tab")
            if page.ask(f"document.activeElement.matches('{selector}')"):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".pick")
    page.press("End", "Enter")
    assert limits(page) == {"thread": f"second ({PID + 1})"}
    page.press("Home", "ArrowLeft", "r")
    assert (limits(page), len(lanes(page))) == ({}, 3)
    tab_to("#plot")
    page.press("ArrowRight", "ArrowRight")
    page.press("ArrowRight", shift=True)
    assert page.text("#summary") == "40 ms of 500 ms · 40 samples"
    page.press("Escape")
    tab_to("#flame")
    page.press(*["ArrowDown"] * 4, "ArrowRight", "Enter")
    assert (limits(page), page.text("#spoken")) == ({"zoom": "light"}, "light: 20.0% · 100 ms")
    page.press("Escape")
    assert limits(page) == {}
    tab_to("tr")
    page.press("End")
    assert page.text("#chosen") == "main"
    page.press("?")
    assert "Invert" in page.text("#keys")
    page.press("Escape", "f")
    assert page.text("#keys") == page.text("main") == ""


def test_themes_and_long_names(browser):
    Path("a.folded").write_text("main;ns::box<int, long>::get(char) 4\n")
    browser.prefer("dark")
    page = show(browser, "-i", "a.folded", "--title", "A <b>title</b>")
    assert page.ask("document.title") == "A <b>title</b> · tacho"
    assert page.text("#timeline") == ""
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(16, 17, 19)"]
    assert table(page)[0][0] == "ns::box::get"
    page.press("d", "n")
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(243, 243, 241)"]
    assert table(page)[0][0] == "ns::box<int, long>::get(char)"


def test_awkward_names_stay_text(browser, program):
    record_awkward_names(program)
    page = show(browser, "--title", "</title><script>alert(1)</script>")
    assert set(AWKWARD_NAMES) <= {unescape(name[1:]) for name, _ in lanes(page)}
    page.pick("#thread", "\u2003</script>")
    assert table(page)[0][0] == "spin_3"
    assert page.each("td.image", "e.textContent")[0] == "my program"


def test_sleep_is_spread_over_its_time(browser, program):
    make_up_wall(program("spin.c"))
    page = show(browser)
    page.drag(page.point("#plot", 0.2), page.point("#plot", 0.4))
    own = {name: float(own.rstrip("%")) for name, own, _ in table(page)[:3]}
    assert own == pytest.approx({"heavy": 50, "light": 25, "work": 25}, abs=2)
    assert float(page.text("#summary").split()[0]) == pytest.approx(200, abs=4)


def test_warnings_and_missing_or_changed_source(browser):
    shutil.copy(PROGRAMS / "spin.c", "spin.c")
    run(need("gcc"), "-g", "-O1", "spin.c")
    make_up("a.out")
    tacho("export", "-o", "bare.html", "--no-source")
    assert "LOOP" not in Path("bare.html").read_text()
    os.mkdir("moved")
    os.rename("spin.c", "moved/spin.c")
    page = show(browser, "--comms", "first,third")
    assert "no sample is in a thread named 'third'" in page.text("#warnings summary")
    assert "text not included" in page.text("#source")
    os.utime("a.out", (os.stat("a.out").st_mtime - 60,) * 2)
    tacho("export", "-o", "found.html", "--source-dir", "moved")
    [file] = page_data("found.html")["files"]
    assert file["changed"] and any("LOOP" in line for line in file["lines"].values())


def timeline_tip(page, row, across):
    page.hover(page.point("#plot", across, (row + 0.5) * LANE))
    return page.each("#tip:not([hidden]) :is(.name, b)", "e.textContent")


def test_the_timeline_has_states_and_wakeups(browser, program):
    make_up_handover(program("spin.c"))
    page = show(browser)
    legend = dict(page.each("#lane-legend li",
                            "[e.textContent, getComputedStyle(e.firstChild).backgroundColor]"))
    assert list(legend)[:4] == ["Running", "Preempted", "Runnable", "Sleeping"]
    places = [(1, 50), (2, 450), (1, 1325), (1, 700)]
    pixels = [f"rgb{tuple(pixel(page, '#plot canvas', ms / 1500, int((row + 0.5) * LANE)))}"
              for row, ms in places]
    assert pixels == list(legend.values())[:4]

    assert timeline_tip(page, 1, 0.5) == []
    assert timeline_tip(page, 1, 1300 / 1500) == [f"main ({PID + 1}) woke main ({PID})", "1.2 s"]
    page.click("#plot", across=1300 / 1500, down=1.5 * LANE)
    assert limits(page)["range"] == "100 ms – 1.3 s"
    assert page.text("#summary").startswith("1.2 s of 3 s")


def test_the_timeline_leads_to_the_slowest_call(browser, program):
    record_calls(["handle"], program("calls/server.c"), "sleep")
    page = show(browser)
    assert page.text(".pick") == "Calls of handle"
    data = page_data("page.html")
    assert len(data["spans"]) >= 500
    page.click(".pick")
    box = page.each("#selection", "[parseFloat(e.style.left), parseFloat(e.style.width)]")[0]
    assert timeline_tip(page, 0, (box[0] + box[1] / 2) / 100)[0] == "handle"
    end, length, track, _ = max((span for span in data["spans"] if len(span) == 4),
                                key=lambda span: span[1])
    view = dict(parse_qsl(page.ask("location.hash")[1:]))
    assert int(view["thread"]) == data["tracks"][track]["tid"]
    assert [int(ms) * MS for ms in view["range"].split("-")] == pytest.approx(
        [end - length, end], abs=data["stepNs"])
    assert "handle" in [row[0] for row in table(page)]


def make_up_pair(spin):
    """heavy takes twice as long, light a little longer, and the recursion is gone."""
    for path, counts in ("before.data", (300, 200, 100)), ("after.data", (600, 210, 0)):
        stacks = [stack for stack, count in zip((HEAVY, LIGHT, RECURSIVE), counts)
                  for _ in range(count)]
        make_up(spin, [Sample("cpu-clock", PID, ms, stack, MS) for ms, stack in enumerate(stacks)],
                path)


def hue_of(colour):
    red, _, blue = colour
    return "red" if red > blue + 25 else "blue" if blue > red + 25 else "grey"


def test_a_comparison_has_before_after_and_change(browser, program):
    make_up_pair(program("spin.c"))
    text = tacho("diff", "-o", "page.html", "before.data", "after.data").stdout
    assert text == tacho("diff", "before.data", "after.data").stdout
    browser.open_page("page.html")
    page = browser
    assert page.text("#title") == "before.data → after.data"
    assert page.text("#summary") == "600 ms → 810 ms, +35.0%"
    assert [row[:5] for row in page.each("tbody tr", CELLS)] == [
        ["300.0 ms", "600.0 ms", "+300.0 ms", "+300.0 ms", "heavy"],
        ["100.0 ms", "", "−100.0 ms", "+210.0 ms", "work"],
        ["200.0 ms", "210.0 ms", "~ +10.0 ms", "~ +10.0 ms", "light"],
        ["", "", "", "+210.0 ms", "main"]]
    assert page.each(".line.costly", CELLS)[0][:2] == ["300.0 ms", "600.0 ms"]
    places = 0.3, 0.8, 0.98
    for _ in "light", "dark":
        assert [hue_of(frame_colour(page, 3, at)) for at in places] == ["red", "grey", "blue"]
        page.press("d")
    assert [tip(page, 3, across) for across in places] == [
        ["heavy", "300 ms → 600 ms, +100.0%"], ["light", "200 ms → 210 ms, +5.0%, within noise"],
        ["work", "100 ms → 0 s, gone"]]
    for side, names in ("before", ["light", "work"]), ("after", ["heavy", "light"]):
        page.click(f"#sides [value={side}]")
        page.reload()
        assert [tip(page, 3, across)[0] for across in (0.7, 0.9)] == names
    page.click("#inverted")
    assert tip(page, 2, 0.9) == ["work", "200 ms → 210 ms, +5.0%, within noise"]


def test_a_comparison_judges_noise_as_diff_does(browser, program):
    def write(path, weight_of):
        Path(path).write_text("".join(f"main;f{i} {weight_of(i)}\n" for i in range(90)))

    write("a.folded", lambda i: 400)
    write("b.folded", lambda i: 400 + (-1) ** i * 3 * i)
    rows = json_lines(tacho("diff", "--json", "-o", "page.html", "a.folded", "b.folded").stdout)
    browser.open_page("page.html")
    noise = dict(browser.each("tbody tr", "[e.cells[4].textContent, e.cells[2].matches('.noise')]"))
    expected = {row["symbol"]: bool(row["noise"]) for row in rows if "symbol" in row}
    assert 20 < sum(expected.values()) < 70
    assert {name: noise[name] for name in expected} == expected


def test_a_comparison_pairs_two_builds(browser, program):
    for path, level in ("before.data", "-O1"), ("after.data", "-O0"):
        make_up(program("spin.c", level), path=path)
    tacho("diff", "-o", "page.html", "before.data", "after.data")
    browser.open_page("page.html")
    assert [row[:3] for row in browser.each("tbody tr", CELLS) if row[4] == "heavy"] == [
        ["300.0 ms", "300.0 ms", "0.0 ms"]]
    assert browser.each(".worse, .better", "e.textContent") == []
    assert "LOOP" in browser.text("#source")
    tacho("diff", "-o", "bare.html", "--no-source", "before.data", "after.data")
    assert "LOOP" not in Path("bare.html").read_text()


def test_diff_refuses_a_page_that_it_cannot_write(program):
    make_up_pair(program("spin.c"))
    for options, reason in [("-o page.txt before.data after.data", "does not say which format"),
                            ("-o a.html before.data after.data after.data", "compares two files"),
                            ("--no-source before.data after.data", "add -o FILE.html"),
                            ("-o a.html -C x before.data after.data", "no sample passes")]:
        assert reason in refusal("diff", *options.split())
    assert not Path("a.html").exists()
