"""report --latency, and the parallelism key and filter."""

from pathlib import Path

import pytest

from export_tools import MS, make_up
from harness import perf, perf_record, refusal, tacho
from record_tools import CLOCK, record
from report_tools import rows
from schedule_tools import Schedule

SELF = ("--no-children", "-g", "none")


def serial_phase(spin, wall):
    """light runs alone for 300 ms, and then heavy for 200 ms in each of four threads."""
    schedule = Schedule(spin, wall)
    schedule.main.run("light", 300)
    workers = [schedule.main.fork(tid).run("heavy", 500).exit() for tid in range(1, 5)]
    schedule.main.sleep(500, workers[0]).exit()
    return schedule.write()


@pytest.fixture(params=["switches", "wall"])
def phases(request, program):
    serial_phase(program("spin.c"), request.param == "wall")
    return ("--wall", "on") if request.param == "wall" else ()


def shares(key, figure, *flags, **options):
    return {row[key]: round(row[figure], 2) for row in rows(*flags, **options)}


def test_a_serial_phase_comes_first(phases):
    first, second = rows("--latency", *SELF, *phases)
    assert (first["symbol"], first["latency"], second["latency"]) == ("light", 60, 40)
    assert second["overhead"] == pytest.approx(100 * 800 / 1100)
    assert list(first)[1:3] == ["latency", "overhead"]
    assert [row["symbol"] for row in rows(*SELF, *phases)] == ["heavy", "light"]
    assert [row["symbol"] for row in rows("-s", "latency,sym", *SELF, *phases)][0] == "light"
    assert [row["symbol"] for row in rows("--latency", "-F", "sym", *SELF, *phases)][0] == "light"


def test_callers_have_their_callees_latency(phases):
    found = shares("symbol", "latency_children", "--latency", "-g", "none", *phases)
    assert list(found.items()) == [("main", 100), ("light", 60), ("heavy", 40)]


def test_the_key(phases):
    report = rows("-F", "parallelism,latency,period", *SELF, *phases)
    assert [(row["parallelism"], row["latency"], row["period"] / MS) for row in report] == [
        (1, 60, 300), (4, 40, 800)]


def test_the_filters(phases):
    flags = ("symbol", "latency", "--latency", *SELF, *phases)
    assert shares(*flags, "--parallelism", "2-8") == {"heavy": 40}
    assert shares(*flags, "--parallelism", "1,3", "--percentage", "relative") == {"light": 100}
    assert shares(*flags, "--symbols", "heavy,work") == {"heavy": 40}
    assert shares(*flags, "--percent-limit", 50) == {"light": 60}
    assert shares(*flags, "--time", "5.2,5.4") == {"light": 50, "heavy": 50}
    assert "no sample passes" in refusal("report", "--stdio", "--parallelism", 2)
    assert "--parallelism" in refusal("report", "--stdio", "--parallelism", "many")


def test_idle_time_goes_to_those_who_wait(program):
    """To a thread that wants a CPU, if there is one."""
    schedule = Schedule(program("spin.c"))
    other = schedule.main.fork(1)
    schedule.main.run("heavy", 100).preempted(300, "heavy").sleep(2000, None, "light").exit()
    other.sleep(1700).run("heavy", 2000).exit()
    schedule.write()
    report = rows("-F", "latency,parallelism,state,sym", *SELF)
    assert {(r["parallelism"], r["state"], r["symbol"]): r["latency"] for r in report} == {
        (1, "running", "heavy"): 20, (0, "preempted", "heavy"): 10,
        (0, "sleeping", "light"): 35, (0, "sleeping", "work"): 35,
    }
    by_step = shares("time", "latency", "-F", "time,latency", "--time-quantum", "200ms", *SELF)
    assert list(by_step.values()) == [10] * 10


def test_a_pipe_is_read_twice(phases):
    piped = rows("-i", "-", "--latency", *phases, input=Path("perf.data").read_bytes(), text=False)
    assert piped == rows("--latency", *phases)


def test_it_needs_context_switches(program):
    make_up(program("spin.c"))
    for flags in (["--latency"], ["-s", "parallelism"], ["--parallelism", 1], ["-F", "+latency"]):
        assert "record with --latency or --wall" in refusal("report", "--stdio", *flags)


def test_record_latency(program):
    record("--latency", *CLOCK, program("spin.c"), 0.1)
    assert "# Overhead   Latency  Command" in tacho("report", "--stdio").stdout
    assert shares("parallelism", "latency", "-s", "parallelism") == {1: 100}


def test_perfs_context_switches(program):
    """The figures are worked out here from perf's own list of the records."""
    spin = program("spin.c")
    script = f"{spin} 0.1 & {spin} 0.2; wait"
    perf_record("-o", "perf.data", "--switch-events", *CLOCK, "sh", "-c", script)
    assert "Latency" not in tacho("report", "--stdio").stdout
    text = perf("script", "-F", "tid,period", "--show-switch-events", "--show-task-events").stdout
    running, expected = set(), {}
    for tid, first, *rest in map(str.split, text.splitlines()):
        if first.isdigit() or rest[:1] == ["IN"] or rest[:1] == ["exec:"]:
            running.add(tid)
        elif "SWITCH" in first or "EXIT" in first:
            running.discard(tid)
        if first.isdigit():
            expected[len(running)] = expected.get(len(running), 0) + int(first)
    assert {r["parallelism"]: r["period"] for r in rows("-F", "parallelism,period")} == expected


def test_a_thread_that_fell_asleep_with_sampling_off(program):
    schedule = Schedule(program("spin.c"), wall=False)
    schedule.set_sampling(True, 100)
    schedule.main.fork(1).run(None, 100).run("heavy", 200).exit()
    schedule.main.run(None, 200).exit()
    assert [row["parallelism"] for row in rows("-i", schedule.write(), "-s", "parallelism")] == [1]
