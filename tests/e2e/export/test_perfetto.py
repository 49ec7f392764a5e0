"""export --format perfetto. scripts/test-consumers also loads it in Perfetto."""

from collections import Counter
from pathlib import Path

import pytest
from call_tools import calls, record_calls
from export_tools import (AWKWARD_NAMES, SAMPLES, START_NS, MS, make_up, record_awkward_names,
                          unescape)
from harness import refusal, tacho
from perfetto_tools import exported_trace, make_up_handover, ms_of
from stack_tools import PID


def states(trace, tid):
    return [(s.category, ms_of(s.start_ns), ms_of(s.end_ns)) for s in trace.slices if s.tid == tid]


def test_each_sample_has_its_event_thread_time_and_stack(program):
    make_up(program("spin.c"))
    trace = exported_trace()
    assert trace.threads == {PID: "first", PID + 1: "second"} and not trace.slices
    expected = Counter((s.event, s.tid, START_NS + s.ms * MS, s.stack) for s in SAMPLES)
    assert Counter(trace.samples) == expected
    twice = exported_trace("-i", "perf.data", "-i", "perf.data")
    assert Counter(twice.samples) == expected + expected
    assert {sample[0] for sample in exported_trace("-e", "page-faults").samples} == {"page-faults"}


def test_states_and_wakeups(program):
    make_up_handover(program("spin.c"))
    trace = exported_trace()
    assert states(trace, PID) == [("running", 0.5, 100), ("sleeping", 100, 1300),
                                  ("runnable", 1300, 1350), ("running", 1350, 1499.5)]
    assert states(trace, PID + 1) == [("running", 0.5, 400), ("preempted", 400, 500),
                                      ("running", 500, 1400), ("sleeping", 1400, 1500)]
    assert [s.arguments for s in trace.slices if s.category == "sleeping"] == [
        {"waker": f"{PID + 1}:main", "stack": "main;work"},
        {"waker": "[timer]", "stack": "main;work"},
    ]
    assert trace.flows == [(PID + 1, START_NS + 1300 * MS, PID, START_NS + 1300 * MS)]
    assert len(trace.samples) == 250 + 1300


def test_filters_leave_gaps(program):
    make_up_handover(program("spin.c"))
    trace = exported_trace("--tid", PID, "--time", "5.05,5.2 6.4,6.45")
    assert list(trace.threads) == [PID] and not trace.flows
    assert states(trace, PID) == [("running", 50.5, 100), ("sleeping", 100, pytest.approx(200)),
                                  ("running", 1400.5, 1449.5)]
    assert {s.category for s in exported_trace("--wall", "on").slices} <= {"running"}
    assert "running" not in {s.category for s in exported_trace("--wall", "off").slices}


def test_calls_nest_or_take_a_track_of_their_own(program):
    record_calls(["recursive", "yields"], program("calls/shapes.c", "-O2"))
    slices = [s for s in exported_trace().slices if s.category == "call"]
    assert sorted((s.name, s.tid, s.start_ns, s.end_ns - s.start_ns) for s in slices) == sorted(
        (name, call["tid"], call["start_ns"], call["duration_ns"])
        for name, function in calls("--slowest", 1000)[0].items() for call in function["slowest"])
    assert Counter(s.depth for s in slices) == {0: 62, 1: 45, 2: 30, 3: 15}
    for jobs in "1", "3":
        tacho("export", "--format", "perfetto", "-o", jobs, "--jobs", jobs)
    assert Path("1").read_bytes() == Path("3").read_bytes()


def test_names_stay_text(program):
    record_awkward_names(program)
    assert set(AWKWARD_NAMES) <= {unescape(name) for name in exported_trace().threads.values()}


def test_folded_text_has_no_times():
    assert "needs the times" in refusal("export", "-i", "-", "-o", "a.pftrace", input="a;b 1\n")
