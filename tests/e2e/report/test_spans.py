"""A wait has a start and an end, and is split at the edges of time ranges and steps."""

import json
import re
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path

import pytest

from export_tools import (
    MS,
    READERS,
    START_NS,
    exported,
    lines_of,
    make_up_wall,
    page_data,
    pprof,
    svg_graphs,
)
from harness import ROOT, refusal, tacho
from record_tools import record, running, samples, wait_until
from report_tools import rows
from service_tools import read_otlp

RELEASED = ROOT / "tests" / "fixtures" / "0.1" / "wall.data"


@pytest.fixture
def wall(program):
    """In ms: asleep in light to 250, running in heavy to 350, and asleep in work to 1000."""
    return make_up_wall(program("spin.c"))


def ms_by_leaf(*flags):
    return {stack[-1]: ns / MS for (*_, stack), ns in exported("jsonl", *flags).items()}


@pytest.mark.parametrize(
    "ranges, expected",
    [
        ("0%-100%", {"light": 250, "heavy": 100, "work": 650}),
        ("0%-10%", {"light": 100}),
        ("50%-60%", {"work": 100}),
        ("10%/10", {"work": 100}),
        ("20%-40%", {"light": 50, "heavy": 100, "work": 50}),
        ("80%-90%,0%-5%,50%-60%", {"light": 50, "work": 200}),
        ("60%-80%,50%-70%,55%-60%", {"work": 300}),
        ("5.5,5.625", {"work": 125}),
        (",5.1 5.9,", {"light": 100, "work": 100}),
    ],
)
def test_a_range_holds_its_own_part(wall, ranges, expected):
    assert ms_by_leaf("--time", ranges) == expected
    report = rows("--time", ranges, "--no-children", "-g", "none", "-F", "period,sample,sym")
    assert {row["symbol"]: row["period"] / MS for row in report} == expected
    assert all(row["sample"] == 1 for row in report if row["symbol"] != "heavy")
    shown = Counter()
    for line in tacho("script", "-G", "-F", "period,ip,sym", "--time", ranges).stdout.splitlines():
        shown[line.split()[-1]] += int(line.split()[0]) / MS
    assert shown == expected


def test_slices_of_a_released_recording_add_up():
    parts = [sum(ms_by_leaf("-i", RELEASED, "--time", f"25%/{n}").values()) for n in (1, 2, 3, 4)]
    assert sum(parts) == pytest.approx(229.039890, abs=1e-6)
    assert parts == pytest.approx([229 / 4] * 4, rel=0.15)


def test_each_step_holds_its_own_part(wall):
    report = rows("--no-children", "-g", "none", "-F", "time,period,sample")
    assert [row["period"] for row in report] == [100 * MS] * 10
    assert sum(row["sample"] for row in report) == 102
    tacho("export", "-o", "a.jsonl", "--time-quantum", "200ms")
    table = [json.loads(line) for line in lines_of("a.jsonl")]
    assert {((r["time_ns"] - START_NS) / MS, r["stack"][-1]): r["weight"] / MS for r in table} == {
        (0, "light"): 200, (200, "light"): 50, (200, "heavy"): 100, (200, "work"): 50,
        (400, "work"): 200, (600, "work"): 200, (800, "work"): 200,
    }
    assert sum(row["samples"] for row in table) == 102


def test_viewers_get_waits_at_their_time(wall):
    tacho("export", "-o", "a.json")
    (thread,) = json.loads(Path("a.json").read_text())["threads"]
    times, weights = accumulate(thread["samples"]["timeDeltas"]), thread["samples"]["weight"]
    tenths = Counter()
    for ms, weight in zip(times, weights):
        tenths[(ms + 1e-6) // 100] += weight
    assert tenths == pytest.approx(dict.fromkeys(range(10), 100))
    tacho("export", "-o", "a.speedscope.json", "--time-quantum", "50ms")
    (profile,) = json.loads(Path("a.speedscope.json").read_text())["profiles"]
    assert profile["weights"] == [50 * MS] * 20
    tacho("export", "-o", "a.pprof")
    assert "Duration: 1s" in pprof("-raw", "a.pprof")


def test_diff_compares_parts_of_waits(wall):
    lines = tacho("diff", "--json", "--sort=", "--time", "0%-10%:50%-80%", wall, wall).stdout
    assert re.search(rf"{100 * MS}\b.*{300 * MS}\b", lines)


def test_too_many_steps_are_refused(wall):
    assert "larger --time-quantum" in refusal("report", "-s", "time", "--time-quantum", "1ns")


def test_each_rotated_file_holds_its_own_part(program):
    with running(program("recorded.c"), "serve") as target:
        wait_until(lambda: ") S " in Path(f"/proc/{target.pid}/stat").read_text())
        before = time.monotonic_ns()
        record("--wall", "-p", target.pid, "--switch-output=300ms", "--duration", "1s")
        elapsed = time.monotonic_ns() - before
    files = sorted(Path().glob("perf.data.*"))
    waits = [sum(sample["period"] for sample in samples(file)) for file in files]
    assert len(waits) > 1 and min(waits[:-1]) >= 250 * MS and 1000 * MS <= sum(waits) <= elapsed


def test_top_shows_a_wait_as_it_goes_on(program):
    with running(program("recorded.c"), "serve") as target:
        flags = ("--wall", "-z", "-d", "0.3", "--duration", "950ms", "-s", "state")
        text = tacho("top", "--stdio", "-p", target.pid, *flags).stdout
    assert text.count("sleeping\n") > 1 or text.count("samples/s") < 3, text


def exported_total(format, *args):
    weights = exported(format, *args)
    if format == "svg":  # its labels are rounded to microseconds
        return sum(int(graph.get("data-weight")) for graph in svg_graphs("exported").values())
    return sum(weights.values())


def test_every_export_adds_up_several_recordings_of_waits():
    """Each input is closed before the next is read, and its extent is asked for after that."""
    record("--wall", "-o", "first.data", "sleep", 0.1)
    record("--wall", "-o", "second.data", "sleep", 0.01)
    both = ("-i", "first.data", "-i", "second.data")
    for format in READERS:
        apart = [exported_total(format, *one) for one in (both[:2], both[2:])]
        assert exported_total(format, *both) == sum(apart)
    tacho("export", "-o", "a.otlp", *both)
    pushed = read_otlp(Path("a.otlp").read_bytes())
    assert min(row["duration_ns"] for row in pushed) > 110 * MS
    tacho("export", "-o", "a.html", *both)
    assert page_data("a.html")
