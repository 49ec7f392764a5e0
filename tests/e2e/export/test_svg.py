"""The SVG flame graph, in Chromium."""

import time
from datetime import datetime
from pathlib import Path

import pytest

from browser import Browser
from export_tools import make_up
from harness import need, tacho

SHOWN = ".graph g:not(.outside)"
STACKS = """\
main;std::vector<int, std::allocator<int> >::operator[](unsigned long) 40
main;parse;malloc 10
main;parse;parse;calloc 5
main;parse 15
main;solve 30
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(need("chromium"), tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.resize(1280, 800)
    yield chromium
    chromium.settle()
    assert chromium.problems == [] and chromium.requests[1:] == []


def show(browser, stacks):
    Path("a.folded").write_text(stacks)
    tacho("export", "-i", "a.folded", "-o", "a.svg")
    browser.open("a.svg")
    return browser


@pytest.fixture
def svg(browser):
    return show(browser, STACKS)


def labels(svg, selector):
    return svg.each(selector, "e.dataset.label")


def search(svg, query):
    svg.press("Escape", "/", *query)
    return svg.text("#matched"), labels(svg, ".found")


def test_search_sees_the_names_that_are_shown(svg):
    assert search(svg, "ALLOC") == ("15.0% of all", ["malloc", "calloc"])
    assert search(svg, "parse") == ("30.0% of all", ["parse", "parse"])
    assert search(svg, "all")[0] == "15.0% of all"
    assert search(svg, "operator[]") == ("40.0% of all", ["std::vector::operator[]"])
    assert search(svg, "allocator<") == ("40.0% of all", ["std::vector::operator[]"])
    assert search(svg, "allocator") == ("No match", [])


def test_search_takes_regular_expressions(svg):
    assert search(svg, "^(m|c)alloc$") == ("15.0% of all", ["malloc", "calloc"])
    assert search(svg, "/^s.l|^cal/") == ("35.0% of all", ["calloc", "solve"])
    assert search(svg, "a[") == ("No match, and not a valid pattern", [])


def test_the_matched_share_follows_the_zoom(svg):
    search(svg, "alloc")
    svg.click("[data-label=parse] rect")
    assert svg.text("#matched") == "50.0% of parse, 15.0% of all"
    svg.click("#reset")
    assert svg.text("#matched") == "" and not labels(svg, ".found, .outside")


def test_frames_too_narrow_to_draw_make_the_share_a_lower_bound(browser):
    svg = show(browser, "main;malloc 50000\nmain;solve;malloc 1\nmain;solve 49999\n")
    assert search(svg, "malloc") == ("at least 50.0% of all", ["malloc"])


def test_each_event_has_its_own_zoom_and_share(browser, program):
    make_up(program("spin.c"))
    tacho("export", "-o", "a.svg")
    browser.open("a.svg")
    assert search(browser, "main")[0] == "100.0% of cpu-clock; 100.0% of page-faults"
    browser.click("[data-label=light] rect")
    shown = f"[data-event=cpu-clock]{SHOWN}"
    assert labels(browser, shown) == ["all", "first", "main", "work", "light"]
    assert set(browser.each(f"{shown} rect", "Math.round(e.width.baseVal.value)")) == {1260}
    assert not labels(browser, "[data-event=page-faults] .outside")


def test_it_fits_its_window_with_text_of_one_size(svg):
    heights = set()
    for width in (360, 2000, 900):
        svg.resize(width, 800)
        svg.wait_for(f"document.documentElement.viewBox.baseVal.width === {width}")
        boxes = dict(svg.each(SHOWN, "[e.dataset.label, e.getBoundingClientRect().toJSON()]"))
        assert (boxes["all"]["left"], boxes["all"]["right"]) == pytest.approx((10, width - 10))
        assert boxes["solve"]["width"] == pytest.approx(0.3 * (width - 20), abs=0.1)
        assert max(svg.each("text, #bar *", "e.getBoundingClientRect().right")) <= width
        heights |= set(svg.each("[data-label=main] text", "e.getBoundingClientRect().height"))
    assert len(heights) == 1


def test_it_says_when_the_recording_was_made(svg, program):
    assert not svg.each(".subtitle", "1")
    start = time.time()
    tacho("record", "-q", "--", program("spin.c"), 0.02)
    tacho("export", "-o", "b.svg")
    svg.open("b.svg")
    when = datetime.fromisoformat(svg.text(".subtitle").removeprefix("Recorded from "))
    assert start - 1 < when.timestamp() < time.time()


def cursor_after(svg, *keys):
    svg.press(*keys)
    return svg.ask("document.activeElement?.dataset.label")


def test_it_works_by_keyboard(svg):
    assert cursor_after(svg, "Tab") == "all"
    assert cursor_after(svg, *["ArrowDown"] * 3) == "std::vector::operator[]"
    assert "std::allocator<int> >::operator[](unsigned long) (40, 40%)" in svg.text("#details")
    assert cursor_after(svg, "ArrowLeft", "ArrowLeft", "ArrowLeft") == "parse"
    assert cursor_after(svg, "ArrowRight") == "solve"
    svg.press("Enter")
    assert labels(svg, SHOWN)[-2:] == ["main", "solve"]
    assert cursor_after(svg, "ArrowRight") == "solve"
    assert cursor_after(svg, "Backspace", "ArrowUp") == "main" and not labels(svg, ".outside")
    assert cursor_after(svg, "/", *"alloc", "Enter") == "malloc"
    assert [cursor_after(svg, key) for key in "nnN"] == ["calloc", "malloc", "calloc"]
    svg.press("Enter", "Escape")
    assert not labels(svg, ".found, .outside")
    assert svg.each("[tabindex]", "1") == [1]


def test_the_cursor_and_the_toolbar_stay_in_view(browser):
    browser.resize(800, 300)
    svg = show(browser, ";".join(f"f{depth}" for depth in range(40)) + " 1\n")
    assert cursor_after(svg, "/", *"f39", "Enter") == "f39"
    bar, cursor = (svg.each(it, "e.getBoundingClientRect().toJSON()")[0]
                   for it in ("#bar", "[data-label=f39]"))
    assert bar["top"] == pytest.approx(0, abs=1) and bar["bottom"] < cursor["bottom"] <= 300
    assert svg.ask("document.documentElement.scrollWidth <= innerWidth")
