"""tacho export: every format holds the same samples."""

import gzip
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from export_tools import (AWKWARD_NAMES, HEAVY, LIGHT, MS, READERS, SAMPLES, START_NS, expected,
                          exported, lines_of, make_up, page_data, pprof, record_awkward_names,
                          report_totals, totals, unescape)
from harness import PROGRAMS, TACHO, need, refusal, run, tacho
from stack_tools import PID, functions

FORMATS = [*READERS, "html"]


@pytest.fixture
def spin(program):
    make_up(program("spin.c"))
    return program("spin.c")


@pytest.mark.parametrize("format", READERS)
def test_each_stack_has_its_weight_under_its_event_and_thread(spin, format):
    assert exported(format) == expected()


@pytest.mark.parametrize("format", READERS)
def test_inputs_are_added_together(spin, format):
    assert exported(format, "-i", "perf.data", "-i", "perf.data") == expected(SAMPLES * 2)


@pytest.mark.parametrize("options, keeps", [
    (["--comms", "second"], lambda sample: sample.tid != PID),
    (["--tid", PID], lambda sample: sample.tid == PID),
    (["-S", "light"], lambda sample: sample.stack == LIGHT),
    (["--time", "5.1,5.2"], lambda sample: 100 <= sample.ms <= 200),
    (["-e", "PAGE-FAULTS"], lambda sample: sample.event == "page-faults"),
])
def test_filters(spin, options, keeps):
    assert exported("jsonl", *options) == expected(filter(keeps, SAMPLES))
    weights = exported("firefox", *options).values()
    assert sorted(weights) == sorted(expected(filter(keeps, SAMPLES)).values())


def test_a_real_recording_has_the_totals_of_its_report_on_any_number_of_threads(program):
    tacho("record", "-qN", "-e", "cpu-clock/name=cpu-clock/u,page-faults:u",
          "--call-graph", "dwarf", program("spin.c"), "0.1")
    report = report_totals()
    assert len(report) == 2
    for format in FORMATS:
        for jobs in "1", "3":
            tacho("export", "--format", format, "-o", jobs, "--jobs", jobs)
        assert Path("1").read_bytes() == Path("3").read_bytes(), format
        if format == "html":
            assert {e["name"]: e["weight"] for e in page_data("1")["events"]} == report
        else:
            assert totals(READERS[format]("1")) == report, format


def test_awkward_names_stay_text_and_keep_their_samples(program):
    record_awkward_names(program)
    seen = []
    for format in READERS:
        weights = exported(format)
        assert format == "pprof" or b"\x1b" not in Path("exported").read_bytes()
        spinners = Counter()
        for (_, thread, stack), weight in weights.items():
            if stack[-1].startswith("spin_"):
                spinners[unescape(thread), stack[-1]] += weight
        for number, name in enumerate(AWKWARD_NAMES):
            assert spinners[name, f"spin_{number}"] > 5 * MS, format
        seen.append(totals(weights))
    assert seen == [report_totals()] * len(READERS)


def test_units_are_stated(spin):
    def text(format):
        return tacho("export", "--format", format).stdout

    done = tacho("export")
    assert "choose one with -e" in done.stderr
    assert done.stdout.splitlines()[::3] == [
        f"[event cpu-clock (ns)];first;main;work;heavy {300 * MS}",
        "[event page-faults (count)];second;main;work;light 21",
    ]
    assert tacho("export", "-e", "page-faults").stdout == "second;main;work;light 21\n"
    assert "cpu-clock: 500 ms in 500 samples" in text("svg")
    assert "page-faults: 21 events in 3 samples" in text("svg")
    units = [profile["unit"] for profile in json.loads(text("speedscope"))["profiles"]]
    assert units == ["nanoseconds", "nanoseconds", "none"]
    tacho("export", "-o", "both.pprof")
    assert ("cpu-clock_samples/count cpu-clock/nanoseconds[dflt] page-faults_samples/count "
            "page-faults/count") in pprof("-raw", "both.pprof")


def test_jsonl_has_the_documented_columns_and_steps_of_time(spin):
    tacho("export", "-o", "a.jsonl", "--tid", PID, "--time-quantum", "250ms")
    rows = [json.loads(line) for line in lines_of("a.jsonl")]
    assert rows[0] == {
        "host": None, "event": "cpu-clock", "unit": "nanoseconds", "pid": PID, "tid": PID,
        "thread": "first", "time_ns": START_NS, "state": "running", "samples": 250,
        "weight": 250 * MS, "stack": list(HEAVY), "labels": {}, "unix_time_ns": None,
    }
    assert [(row["time_ns"] - START_NS, row["samples"]) for row in rows[1:]] == [
        (250 * MS, 50), (250 * MS, 100)]


def test_firefox_keeps_each_samples_time_and_tells_events_apart(spin):
    threads = json.loads(tacho("export", "--format", "firefox").stdout)["threads"]
    assert [thread["samples"]["timeDeltas"] for thread in threads] == [
        [0] + [1] * 399, [100] + [1] * 99, [0, 100, 100]]
    assert len({thread["tid"] for thread in threads}) == 3


def test_speedscope_is_in_time_order_with_a_quantum(spin):
    text = tacho("export", "--format", "speedscope", "--time-quantum", "100ms").stdout
    assert json.loads(text)["profiles"][0]["weights"] == [100 * MS] * 4


def test_pprof_has_mappings_build_ids_and_lines(spin):
    tacho("export", "-o", "a.pb.gz", "-e", "cpu-clock")
    assert gzip.decompress(Path("a.pb.gz").read_bytes())
    raw = pprof("-raw", "a.pb.gz")
    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", spin).stdout)[1]
    start, offset = re.search(rf"1: (\w+)/\w+/(\w+) {spin} {build_id} \[FN\]\[FL\]\[LN\]\[IN\]",
                              raw).groups()
    address, line = re.search(rf"(\w+) M=1 heavy {PROGRAMS}/spin.c:(\d+)", raw).groups()
    assert int(address, 16) - int(start, 16) + int(offset, 16) in functions(spin)["heavy"]
    assert "LOOP(300000)" in (PROGRAMS / "spin.c").read_text().splitlines()[int(line) - 1]
    assert "samples/count cpu/nanoseconds[dflt]" in raw
    assert re.search(r"300ms 60.00% .* heavy", pprof("-top", "a.pb.gz"))


@pytest.mark.parametrize("stacks", [[], ["--call-graph", "dwarf"]], ids=["flat", "stacks"])
def test_inlined_calls_are_frames(stacks):
    Path("a.c").write_text("""
        static inline __attribute__((always_inline)) void inner(void)
        { for (volatile int i = 0; i < 20000000; i++); }
        int main(void) { inner(); }""")
    run(need("gcc"), "-g", "-O1", "a.c")
    tacho("record", "-qN", "-e", "cpu-clock", *stacks, "./a.out")
    for format in READERS:
        assert exported(format).most_common(1)[0][0][2][-2:] == ("main", "inner"), format
    tacho("export", "-o", "a.pprof")
    assert "inner (inline)" in pprof("-top", "a.pprof")
    assert exported("folded", "--no-inline").most_common(1)[0][0][2][-1] == "main"


def test_stacks_that_were_cut_short_are_marked(program):
    tacho("record", "-qN", "-e", "cpu-clock", "--call-graph", "dwarf,8", program("spin.c"), "0.05")
    assert exported("folded").most_common(1)[0][0][2][0] == "[cut short]"
    assert "of stacks are truncated" in tacho("export", "--format", "svg").stdout


def test_time_off_the_cpu_has_its_state():
    tacho("record", "-qN", "--wall", "sleep", "0.2")
    tacho("export", "-o", "a.jsonl")
    rows = [json.loads(line) for line in lines_of("a.jsonl")]
    assert sum(row["weight"] for row in rows if row["state"] == "sleeping") > 100 * MS
    assert {row["host"] for row in rows} == {os.uname().nodename}
    assert totals(exported("jsonl")) == report_totals()
    tacho("export", "-o", "a.pprof")
    assert re.search(r"(?s)wall/nanoseconds.*state:\[sleeping\]", pprof("-raw", "a.pprof"))


@pytest.mark.parametrize("name, format", [
    ("a.folded", "folded"), ("A.SVG", "svg"), ("a.html", "html"), ("a.pprof", "pprof"),
    ("a.json", "firefox"), ("a.speedscope.json", "speedscope"), ("a.jsonl", "jsonl"),
    ("a.json.gz", "firefox"),
])
def test_the_extension_chooses_the_format(spin, name, format):
    tacho("export", "-o", name)
    written = Path(name).read_bytes()
    assert (gzip.decompress(written) if name.endswith(".gz") else written) == tacho(
        "export", "--format", format, text=False).stdout


@pytest.mark.parametrize("options, message", [
    (["--format", "fodled"], "did you mean 'folded'"),
    (["-o", "a.png"], "does not say which format"),
    (["-o", "a.svg", "-e", "cycles"], "the events are cpu-clock, page-faults"),
    (["-o", "a.svg", "--comms", "frist"], "did you mean 'first'"),
    (["-o", "a.svg", "-e", "page-faults", "--tid", PID], "no sample"),
    (["-o", "a.svg", "--time-quantum", "1s"], "no use for --time-quantum"),
    (["-o", "a.svg", "-i", "absent"], "cannot open absent"),
    (["-o", "absent/a.svg"], "cannot create absent/a.svg"),
    (["-o", "perf.data", "--format", "svg"], "is an input"),
    (["-o", "/dev/full", "--format", "svg"], "No space left"),
    (["-o", "/dev/full", "--format", "pprof"], "No space left"),
])
def test_a_refusal_names_its_cause_and_loses_nothing(spin, options, message):
    Path("a.svg").write_text("old")
    shutil.copy("perf.data", "copy")
    assert message in refusal("export", *options)
    assert sorted(os.listdir()) == ["a.svg", "copy", "perf.data"]
    assert Path("a.svg").read_text() == "old"
    assert Path("perf.data").read_bytes() == Path("copy").read_bytes()


def test_pprof_is_not_written_to_a_terminal(spin):
    done = run(need("script"), "-qec", f"{TACHO} export --format pprof", "/dev/null", status=129)
    assert "name a file with -o" in done.stdout
