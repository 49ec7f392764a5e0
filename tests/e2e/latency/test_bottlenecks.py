"""Programs that measure the cause of their own elapsed time, under run --wall."""

import json
import re
import sys

import pytest

from harness import need_root, refusal, tacho
from record_tools import seconds
from report_tools import rows

UNSAMPLED = "[unsampled]"
# While another process closes a tracepoint, a fork or an exit under --wall sleeps for up to 0.2 s.
pytestmark = pytest.mark.usefixtures("whole_machine")


def conclude(*command):
    """The summary, and what the command printed."""
    done = tacho("run", "--wall", "--json", "--no-page", *command)
    return json.loads(done.stderr.splitlines()[-1]), done.stdout


class Bottleneck:
    def __init__(self, program, mode):
        need_root()
        self.summary, printed = conclude(program("bottlenecks.c"), mode)
        self.cause_ns, start, end = map(int, printed.split())
        self.time = ("--time", f"{seconds(start)},{seconds(end)}")
        self.path = self.summary["critical_path"]
        assert end - start <= self.path["ns"] <= self.summary["elapsed_ns"]

    def on_path(self, key):
        figure = "period_children" if key == "symbol" else "period"
        report = rows("--critical-path", "-g", "none", "-F", f"{figure},{key}", *self.time)
        return {row[key]: row[figure] for row in report}

    def first(self, state):
        """On a busy machine, the first cause of all is the wait for a CPU."""
        return next(cause for cause in self.path["causes"]
                    if cause["state"] == state and cause["function"] != UNSAMPLED)

    def assert_cause(self, function, decoy):
        """While its host stops a virtual machine, the clock goes on and there are no samples."""
        found = self.on_path("symbol")
        assert found[function] <= 1.05 * self.cause_ns
        assert found[function] + found.get(UNSAMPLED, 0) >= 0.95 * self.cause_ns
        assert found[function] > found.get(decoy, 0)


def test_a_serial_phase(program):
    run = Bottleneck(program, "serial")
    run.assert_cause("serial_phase", decoy="parallel_phase")
    assert run.first("running")["text"] == "running serial_phase"
    assert run.first("running")["ns"] > run.first("sleeping")["ns"]
    first = rows("--latency", "--wall", "on", "--no-children", "-g", "none")[0]
    assert first["symbol"] == "serial_phase"


def test_the_slow_stage_of_a_pipeline(program):
    run = Bottleneck(program, "pipeline")
    run.assert_cause("slow_stage", decoy="quick_stage")
    assert run.first("running")["function"] == "slow_stage"
    wait = next(wait for wait in run.summary["waits"] if wait["resource_kind"] == "pipe")
    assert re.fullmatch(r"in read on a pipe(, woken by \w+)?, from quick_stage", wait["text"])


def test_too_many_threads_for_the_cpus(program):
    run = Bottleneck(program, "crowd")
    states = run.on_path("state")
    assert states["preempted"] + states["runnable"] == pytest.approx(run.cause_ns, rel=0.05)
    assert run.path["causes"][0]["text"].startswith("waiting for a CPU")
    levels = run.summary["ns_by_parallelism"]
    assert run.summary["threads"] == 9 and sum(levels[2:]) < levels[1] / 20


def test_an_idle_pool(program):
    run = Bottleneck(program, "pool")
    run.assert_cause("slow_device", decoy="idle_worker")
    assert run.first("sleeping")["text"] == "in clock_nanosleep, from slow_device"
    assert not [wait for wait in run.summary["waits"] if wait["state"] == "sleeping"]
    everything = {row["symbol"]: row["overhead_children"] for row in rows("-g", "none")}
    assert everything["idle_worker"] > 5 * everything["slow_device"]


def test_the_screen_names_a_lock_and_its_holder(program):
    need_root()
    screen = tacho("run", "--wall", "--no-page", program("bottlenecks.c"), "lock").stderr
    path, threads, waits = re.findall(
        r"^(?:Critical path|Threads running|Longest waits).*\n(?:.+\n)+", screen, re.M)
    assert re.search(r"\d+% running(.|\n)*% [█-▏]+ +running rebuild\n", path)
    assert re.search(r"on average, of 2\n.*1 for \d+%", threads)
    assert "for table_lock, held by rebuild, from lookup\n" in waits and "join" not in waits


def test_the_rows_of_the_path_add_up(program):
    """Each of the three states may have a rest of under 1%."""
    need_root()
    screen = tacho("run", "--wall", "--no-page", program("bottlenecks.c"), "scattered").stderr
    path = re.search(r"^Critical path.*\n(?:.+\n)+", screen, re.M)[0]
    assert 96.5 < sum(map(float, re.findall(r"^ +(\d+\.\d)%", path, re.M))) < 100.5
    assert "in other sleeps" in path


def test_the_gil_goes_by_its_name():
    need_root()
    script = ("import threading, time\n"
              "def crunch():\n"
              "    while time.thread_time() < 0.1: sum(range(1000))\n"
              "for _ in range(3): threading.Thread(target=crunch).start()")
    summary, _ = conclude(sys.executable, "-c", script)
    causes = summary["waits"] + summary["critical_path"]["causes"]
    assert any(re.match(r"for the GIL.*, from crunch", cause["text"]) for cause in causes)


def test_there_is_no_path_through_a_pause(program):
    summary, _ = conclude("-D", 20, program("bottlenecks.c"), "pool")
    assert "critical_path" not in summary and summary["waits"]


def test_threads_that_are_asleep_when_sampling_begins():
    summary, _ = conclude("-D", 200, "sh", "-c", "sleep 1; true")
    asleep_ns, *running_ns = summary["ns_by_parallelism"]
    assert sum(running_ns) < asleep_ns / 4 and asleep_ns < summary["elapsed_ns"] - 190e6
    path = {row["state"]: row["period"] for row in rows("--critical-path", "-F", "period,state")}
    assert sum(path.values()) == pytest.approx(asleep_ns + sum(running_ns), rel=0.01)
    assert path.get("running", 0) < path["sleeping"] / 4


def test_json_without_wall(program):
    done = tacho("run", "--json", program("spin.c"), 0.1)
    *warnings, summary = map(json.loads, done.stderr.splitlines())
    assert all(warning["type"] == "warning" for warning in warnings)
    assert (summary["type"], summary["page"], summary["ending"]) == ("run", "perf.html", "finished")
    assert summary["functions"][0]["name"] == "heavy" and "waits" not in summary
    assert "choose one" in refusal("run", "--json", "-q", "true")
