"""The page, in Chromium."""

import os
import shutil
from pathlib import Path

import pytest

from browser import Browser
from call_tools import record_calls
from export_tools import (
    AWKWARD_NAMES, make_up, make_up_wall, page_data, record_awkward_names, unescape,
)
from harness import PROGRAMS, need, need_root, run, tacho
from perfetto_tools import make_up_handover
from stack_tools import PID

ROW, LANE = 18, 20
CELLS = "[...e.children].map(cell => cell.textContent)"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(need("chromium"), tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.settle()
    assert chromium.problems == []
    assert [url for url in chromium.requests if not url.startswith("data:")][1:] == []


def show(browser, *options):
    tacho("export", "-o", "page.html", *options)
    browser.open_page("page.html")
    return browser


@pytest.fixture
def page(browser, program):
    make_up(program("spin.c"))
    return show(browser)


def table(page):
    return [(name, own, total) for own, total, name, _ in page.each("tbody tr", CELLS)]


def tip(page, row, across):
    page.hover(page.point("#flame canvas", across, (row + 0.5) * ROW))
    return page.each("#tip:not([hidden]) :is(.name, b)", "e.textContent")


def test_zoom_and_invert(page):
    assert page.text("#summary") == "500 ms · 500 samples"
    assert tip(page, 4, 0.55) == ["heavy", "60.0% · 300 ms"]
    assert tip(page, 4, 0.65) == ["light", "20.0% · 100 ms"]
    page.click("#flame canvas", across=0.65, down=4.5 * ROW)
    assert (page.text("#unzoom"), page.text("#chosen")) == ("✕ light", "light")
    assert tip(page, 4, 0.01) == tip(page, 4, 0.99) == ["light", "20.0% · 100 ms"]
    page.click("#unzoom")
    assert tip(page, 4, 0.01)[0] == "heavy"
    page.click("#inverted")
    assert [tip(page, row, 0.5)[0] for row in (1, 2, 3, 4)] == ["heavy", "work", "main", "first"]
    assert tip(page, 3, 0.99) == ["work", "20.0% · 100 ms"]


def test_search(page):
    for query, matched, rows in [("WORK", "100.0% matched", 1), ("/heavy|li/", "80.0% matched", 2),
                                 ("he.vy", "No match", 0), ("/(/", "Not a valid pattern", 4)]:
        page.press("/", *query)
        assert (page.text("#matched"), len(table(page))) == (matched, rows)
        page.press("Escape", "Escape")
    assert page.text("#matched") == ""


def test_range_thread_and_event(page):
    page.drag(page.point("#plot", 1 - 1e-3), page.point("#plot", 0.625))
    assert page.text("#range") == "250 ms – 400 ms"
    assert page.text("#summary") == "150 ms of 500 ms · 150 samples"
    assert table(page)[:2] == [("light", "66.7%", "66.7%"), ("heavy", "33.3%", "33.3%")]
    page.click("#plot")
    page.click("#lane-names :nth-child(3)")
    assert table(page) == [("work", "100.0%", "100.0%"), ("main", "", "100.0%")]
    page.pick("#thread", "first")
    assert page.text("#summary") == "400 ms of 500 ms · 400 samples"
    page.pick("#event", "page-faults")
    assert page.text("#summary") == "21 events · 3 samples"
    assert table(page)[0] == ("light", "100.0%", "100.0%")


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


def test_keyboard(page):
    def tab_to(selector):
        for _ in range(20):
            page.press("Tab")
            if page.ask(f"document.activeElement.matches('{selector}')"):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("#plot")
    page.press("ArrowRight", "ArrowRight")
    page.press("ArrowRight", shift=True)
    assert page.text("#summary") == "40 ms of 500 ms · 40 samples"
    page.press("Escape")
    tab_to("#flame")
    page.press(*["ArrowDown"] * 4, "ArrowRight", "Enter")
    assert (page.text("#unzoom"), page.text("#spoken")) == ("✕ light", "light: 20.0% · 100 ms")
    page.press("Escape")
    assert page.text("#unzoom") == ""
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
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(24, 25, 28)"]
    assert table(page)[0][0] == "ns::box::get"
    page.press("d", "n")
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(255, 255, 255)"]
    assert table(page)[0][0] == "ns::box<int, long>::get(char)"


def test_awkward_names_stay_text(browser, program):
    record_awkward_names(program)
    page = show(browser, "--title", "</title><script>alert(1)</script>")
    lanes = [unescape(lane.rsplit(" (")[0]) for lane in page.each("#lane-names *", "e.textContent")]
    assert set(AWKWARD_NAMES) <= set(lanes)
    page.pick("#thread", "</script>")
    assert table(page)[0][0] == "spin_3"
    assert page.text("td.image") == "my program"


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
    pixels = page.ask(f"""{{
        const canvas = document.querySelector('#plot canvas'), {{ width, height }} = canvas;
        const {{ data }} = canvas.getContext('2d').getImageData(0, 0, width, height);
        {[[int((row + 0.5) * LANE), ms / 1500] for row, ms in places]}
            .map(([y, across]) => 4 * (y * width + Math.round(across * width)))
            .map(at => `rgb(${{data.slice(at, at + 3).join(', ')}})`)
    }}""")
    assert pixels == list(legend.values())[:4]

    assert timeline_tip(page, 1, 0.5) == []
    assert timeline_tip(page, 1, 1300 / 1500) == [f"main ({PID + 1}) woke main ({PID})", "1.2 s"]
    page.click("#plot", across=1300 / 1500, down=1.5 * LANE)
    assert page.text("#range") == "100 ms – 1.3 s"
    assert page.text("#summary").startswith("1.2 s of 3 s")


def test_the_timeline_leads_to_the_slowest_call(browser, program):
    record_calls(["handle"], program("calls/server.c"), "sleep")
    page = show(browser)
    assert page.text("#lane-names button") == "Calls of handle"
    assert len(page_data("page.html")["spans"]) >= 500
    page.click("#lane-names button")
    box = page.each("#selection", "[parseFloat(e.style.left), parseFloat(e.style.width)]")[0]
    assert timeline_tip(page, 0, (box[0] + box[1] / 2) / 100)[0] == "handle"
    shares = {name: float(total.strip("<%")) for name, _, total in table(page)}
    assert shares["cause"] > 50
