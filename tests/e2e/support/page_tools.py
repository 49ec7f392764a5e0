"""Reading the page in a browser, and what Chromium and Firefox must both do with its address."""

from pathlib import Path

from export_tools import HEAVY, LIGHT, MS, RECURSIVE, SAMPLES, Sample, make_up
from harness import tacho
from stack_tools import PID

ROW, LANE = 19, 17
CELLS = "[...e.children].map(cell => cell.textContent)"


def show(browser, *options, fragment=""):
    tacho("export", "-o", "page.html", *options)
    browser.open_page("page.html", fragment)
    return browser


def table(page):
    return [(name, own, total) for own, total, name, _ in page.each("tbody tr", CELLS)]


def lanes(page):
    """Each lane's name, after a space for a thread, and its share."""
    return [tuple(lane) for lane in page.each(
        ".lane", "[(e.matches('.thread') ? ' ' : '') + e.querySelector('.label').textContent,"
                 " e.querySelector('.figure').textContent]")]


def limits(page):
    return dict(page.each(".chip", "[e.dataset.kind, e.textContent]"))


def frame_point(page, row, across):
    [scrolled] = page.each("#flame", "e.scrollTop")
    return page.point("#flame canvas", across, (row + 0.5) * ROW - scrolled)


def click_frame(page, row, across):
    point = frame_point(page, row, across)
    page.drag(point, point)


def tip(page, row, across):
    page.hover(frame_point(page, row, across))
    return page.each("#tip:not([hidden]) :is(.name, b)", "e.textContent")


def pixel(page, selector, across, down):
    """Red, green and blue in a canvas. It is read through a copy, or Chromium warns of the cost."""
    return page.each(selector, f"""{{
        const copy = new OffscreenCanvas(1, 1).getContext('2d');
        copy.drawImage(e, -Math.round({across} * e.width), -{down});
        return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
    }}""")[0]


def frame_colour(page, row, across):
    return pixel(page, "#flame canvas", across, (row + 1) * ROW - 4)


def seen(page):
    """All that says what the view is: controls and figures."""
    return page.ask("""[
        ...[...document.querySelectorAll('select')].map(e => e.selectedOptions[0].text),
        document.querySelector('#search').value,
        ...[...document.querySelectorAll('[aria-pressed=true], [aria-current=true], .chip,' +
            '[aria-sort$=ing], #summary, #matched, #lane-names, tbody, #detail')]
            .map(e => e.textContent),
        document.querySelector('#selection:not([hidden])')?.style.cssText ?? '',
        document.documentElement.className,
    ]""")


def make_up_states(spin):
    """SAMPLES as a recording of --wall, in which the second thread then sleeps."""
    sleeping = "off-cpu-sleeping"
    samples = [sample for sample in SAMPLES if sample.event == "cpu-clock"]
    samples.append(Sample(sleeping, PID + 1, 399, LIGHT, 199 * MS))
    return make_up(spin, samples, events={"cpu-clock": 0, sleeping: 0})


def check_history(page, steps):
    """Each step is one of Back and Forward, survives a reload, and has a link."""
    views = [seen(page)]
    for step in steps:
        step()
        views.append(seen(page))
        assert views[-1] != views[-2]
    page.reload()
    assert seen(page) == views[-1]
    for view in views[-2::-1]:
        page.travel(-1)
        assert seen(page) == view
    for view in views[1:]:
        page.travel(1)
        assert seen(page) == view

    page.click("#copy-link")
    page.wait_for("document.querySelector('#toast').textContent === 'Link copied'")
    address, fragment = page.ask("navigator.clipboard.readText()").split("#")
    assert address == Path("page.html").resolve().as_uri()
    page.open_page("page.html", "#" + fragment)
    assert seen(page) == views[-1]
    page.click("#reset")
    assert (seen(page), page.ask("location.hash")) == (views[0], "")
    page.travel(-1)
    assert seen(page) == views[-1]


def check_history_of_states(browser, spin):
    make_up_states(spin)
    page = show(browser)
    check_history(page, [
        lambda: page.pick("#state", "Running"),
        lambda: click_frame(page, 4, 0.3),
        lambda: page.pick("#thread", "\u2003first"),
        lambda: page.drag(page.point("#plot", 0.25), page.point("#plot", 0.5)),
        lambda: page.click("#inverted"),
        lambda: click_frame(page, 2, 0.5),
        lambda: page.press("/", *"/a|&%#/"),
        lambda: page.click("[data-sort=name]"),
        lambda: page.click("tbody tr:last-child"),
    ])
    assert limits(page) == {"state": "Running", "zoom": "heavy", "thread": f"first ({PID})",
                            "range": "100 ms – 200 ms", "leaf": "heavy from work"}
    assert page.text("#summary") == "100 ms of 699 ms · 100 samples"


def check_history_of_events(browser, spin):
    make_up(spin)
    page = show(browser)
    check_history(page, [lambda: page.pick("#thread", "first"),
                         lambda: page.pick("#event", "page-faults")])
    assert page.text("#summary") == "21 events · 3 samples"


def check_another_document(browser, spin):
    """Browsers put back what a form had, which need not be what the figures are of."""
    make_up_states(spin)
    page = show(browser)
    start = seen(page)
    page.pick("#state", "Sleeping")
    chosen = seen(page)
    Path("other.html").write_text("<!DOCTYPE html><link rel=icon href=data:,><p id=other>")
    page.leave("location.href = 'other.html'", "#other")
    page.leave("history.back()", "#summary")
    page.wait_for_page()
    assert seen(page) == chosen
    page.travel(-1)
    assert seen(page) == start


def check_bad_addresses(browser, spin):
    make_up(spin)
    page = show(browser)
    start = seen(page)
    for fragment in ("%", "%E0%A4%A&=&&=x", "event=cycles&thread=1&process=x&state=running",
                     "range=9e9-1&zoom=--&leaf=nothing&chosen=-1", "range=900-950&range=",
                     "range=1.2.3-4&sort=-&side=after&theme=x&inverted=yes&flipped=7",
                     "__proto__=1&constructor=2&sort=toString&thread=__proto__"):
        page.ask(f"new Promise(done => {{ onhashchange = () => done();"
                 f"location.hash = {fragment!r}; }})")
        assert (seen(page), page.ask("location.hash")) == (start, "")
    assert page.text("#toast") == "Part of the link does not apply to this profile"

    click_frame(page, 4, 0.7)
    page.drag(page.point("#plot", 0.5), page.point("#plot", 1 - 1e-3))
    assert limits(page) == {"zoom": "light", "range": "200 ms – 400 ms"}
    old = page.ask("location.hash")
    make_up(spin, [Sample("cpu-clock", PID, ms, LIGHT if ms % 2 else RECURSIVE, MS)
                   for ms in range(300)])
    assert limits(show(page, fragment=old)) == {"zoom": "light", "range": "200 ms – 300 ms"}
    make_up(spin, [Sample("cpu-clock", PID, ms, HEAVY, MS) for ms in range(100)])
    assert limits(show(page, fragment=old)) == {"zoom": "work"}


ADDRESS_CHECKS = [check_history_of_states, check_history_of_events, check_another_document,
                  check_bad_addresses]
