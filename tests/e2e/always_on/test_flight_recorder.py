"""record --last: what a snapshot has, and what sets one off."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import need_root, perf, refusal, tacho
from record_tools import CLOCK, Recorder, callers, perf_lines, read, record, samples, wait_until
from report_tools import rows
from service_tools import Service, snapshots


@pytest.fixture
def service(program):
    return program("service.c", "-fno-omit-frame-pointer")


def functions(path="perf.data"):
    return {name for sample in samples(path) for name in callers(sample)}


def slowest(path):
    """Of the slowest call: its heaviest stack, that one's weight, all of it, and the warnings."""
    done = tacho("export", "-i", path, "--slowest", 1, "--causes")
    stacks = {stack: int(weight) for stack, weight in
              (line.rsplit(" ", 1) for line in done.stdout.splitlines())}
    heaviest = max(stacks, key=stacks.get)
    return heaviest, stacks[heaviest], sum(stacks.values()), done.stderr


@pytest.mark.parametrize("flags", [(), ("-z",), ("--wall",)])
def test_a_snapshot_has_the_latest_stretch_and_all_that_names_it(service, flags):
    with Service(*CLOCK, "--last", "1s", "--label", "env=prod", *flags, service) as recorder:
        recorder.do("early 200")
        recorder.tell("snapshot")
        time.sleep(1.5)
        recorder.do("late 100")
        recorder.tell("snapshot")
        assert not Path("perf.data").exists()
        recorder.stop()
    before, after = snapshots()
    assert {"early", "main"} <= functions(before) and "late" not in functions(before)
    assert {"late", "main"} <= functions(after) and "early" not in functions(after)
    found, warnings = read(after)
    assert {sample["comm"] for sample in found} == {"service"} and "warning" not in warnings
    assert len(perf_lines("time", after)) == len(found)
    assert "spin" in perf("script", "-i", after).stdout
    keyed = rows("-i", after, "--no-children", "-s", "label:env")
    assert {row["label:env"] for row in keyed if "label:env" in row} == {"prod"}
    assert "early" not in functions()


def test_a_process_that_started_and_ended_within_the_stretch_keeps_its_names(service, program):
    script = f"echo ok; read a; {program('spin.c')} 0.1; echo ok; read a"
    with Service(*CLOCK, "--last", "30s", "sh", "-c", script) as recorder:
        recorder.do("")
        recorder.send_signal(signal.SIGUSR2)
        [snapshot] = snapshots(1)
        recorder.stop()
    assert {"heavy", "work"} <= functions(snapshot)


def test_pythons_functions_are_defined_in_every_snapshot():
    script = ("import os, sys, time\n"
              "def busy():\n"
              "    end = time.process_time() + 0.2\n"
              "    while time.process_time() < end: sum(range(10000))\n"
              "while os.write(1, b'ok\\n') and sys.stdin.readline(): busy()\n")
    with Service(*CLOCK, "--last", "1s", sys.executable, "-c", script) as recorder:
        recorder.do("")
        time.sleep(1.5)
        recorder.do("")
        recorder.stop()
    assert "busy" in functions()


@pytest.mark.parametrize("flags", [("--last", "40K"), ("--overwrite", "-m", 8, "-g")])
def test_a_size_bounds_it(service, flags):
    limit = 40960 if "--last" in flags else 32768 * os.cpu_count()
    with Service(*CLOCK, "-F", 1000, *flags, service) as recorder:
        recorder.do("early 100")
        recorder.do(f"late {limit // 40}")
        recorder.stop()
    assert "late" in functions() and "early" not in functions()
    assert Path("perf.data").stat().st_size < limit + 40000


def test_a_slow_call_is_caught_and_explained(service):
    need_root()
    with Service("--last", "10s", "--trigger", "handle>1s", service) as recorder:
        recorder.do("serve 300")
        recorder.tell("ping")
        assert not snapshots()
        recorder.do("stall 2000")
        recorder.do("serve 300")
        [snapshot] = snapshots(1)
        recorder.do("stall 1100")
        assert "triggered: a call of handle took 2" in recorder.stop()
    assert snapshots() == [snapshot]
    stack, weight, _, _ = slowest(snapshot)
    assert ";main;handle;flush_log;" in stack and "nanosleep" in stack
    assert weight == pytest.approx(2e9, rel=0.1)


def test_a_call_that_hangs_is_caught_once(service):
    need_root()
    flags = ("--calls", "handle", "--trigger", "calls > 200ms", "--trigger-interval", "100ms")
    with Service("--last", "1s", *flags, service) as recorder:
        recorder.do("serve 20")
        recorder.do("hang")
        [snapshot] = snapshots(1)
        time.sleep(1)
        assert snapshots() == [snapshot]
        assert "a call of handle has not returned" in recorder.stop()
    for path in snapshot, "perf.data":
        found = json.loads(tacho("report", "-i", path, "--calls", "--json").stdout)
        assert found["slowest"][0]["outcome"] == "running"
        assert found["slowest"][0]["duration_ns"] > 2e8
        assert ";handle;answer_and_listen;" in slowest(path)[0]


@pytest.mark.parametrize("flags", [("--last", "1s"), ("--switch-output=1s",)])
def test_of_a_call_that_is_older_than_the_file_only_the_rest_is_shown(service, flags):
    need_root()
    with Service(*flags, "--calls", "handle", service) as recorder:
        recorder.do("hang")
        time.sleep(2.3)
        recorder.stop()
    path = "perf.data" if "--last" in flags else snapshots()[-1]
    stack, weight, total, warnings = slowest(path)
    assert ";handle;answer_and_listen;" in stack and weight > 0.99 * total
    assert "began before this file did" in warnings and "unsampled" not in warnings


def test_use_of_the_cpu_sets_off_snapshots_and_each_is_handed_over(service):
    Path("keep").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >>handed\n')
    Path("keep").chmod(0o755)
    name = "-a $(touch x) b"
    flags = ("--trigger", "cpu>5%/500ms", "--trigger-interval", "100ms", f"--output={name}")
    with Service("--last", "5s", *flags, "--on-file", "./keep s3cret", service) as recorder:
        time.sleep(0.7)
        assert not Path("handed").exists()
        recorder.do("late 400")
        wait_until(Path("handed").exists)
        assert "triggered: the use of the CPU reached" in recorder.stop()
    words = Path("handed").read_text().splitlines()
    assert set(words[::2]) == {"s3cret"} and words[-1] == f"./{name}" and not Path("x").exists()
    assert words[1].startswith(f"./{name}.2") and "late" in functions(words[1])
    assert b"s3cret" not in Path(name).read_bytes()


def test_a_snapshot_that_cannot_be_saved_stops_nothing(service):
    Path("out").mkdir()
    with Service(*CLOCK, "--last", "30s", "-o", "out/a.data", service) as recorder:
        recorder.do("early 100")
        Path("out").rename("away")
        recorder.tell("snapshot")
        Path("away").rename("out")
        assert "a snapshot was not saved" in recorder.stop()
    assert "early" in functions("out/a.data")


def test_on_file_follows_a_series_and_reports_failure(service):
    with Service(*CLOCK, "--switch-output", "--on-file", "exit 3 #", service) as recorder:
        recorder.tell("snapshot")
        messages = recorder.stop()
    assert messages.count("--on-file exited with 3 for perf.data.2") == len(snapshots()) == 2


def test_an_old_file_is_removed_only_after_its_command(service):
    hook = "until test -e go; do sleep 0.05; done; ls >>handed"
    flags = ("--last", "1s", "--switch-max-files", 1, "--on-file", hook)
    with Service(*CLOCK, *flags, service) as recorder:
        for _ in range(3):
            recorder.tell("snapshot")
        made = snapshots()
        Path("go").touch()
        assert "warning" not in recorder.stop()
    assert Path("handed").read_text().split() == [*map(str, made), "perf.data"]
    assert len(made) == 3 and snapshots() == made[2:]


def test_a_signal_ends_the_wait_for_a_command_that_hangs(service):
    with Service(*CLOCK, "--last", "1s", "--on-file", "touch begun; tail -n0 -f", service) as job:
        job.tell("snapshot")
        wait_until(Path("begun").exists)
        job.send_signal(signal.SIGTERM)
        wait_until(Path("perf.data").exists)
        assert job.poll() is None
        job.send_signal(signal.SIGTERM)
        assert job.wait() == -signal.SIGTERM
        assert b"was not run for perf.data" in job.stderr.read()


def test_sigusr2_ends_no_recording(service):
    with Service(*CLOCK, "-g", service) as recorder:
        recorder.send_signal(signal.SIGUSR2)
        recorder.do("late 100")
        recorder.stop()
    assert "late" in functions()


def test_snapshot_is_ignored_by_what_cannot_take_one(service):
    for command in ("record", "stat"):
        with Recorder(*CLOCK, service, command=command) as recorder:
            recorder.tell("snapshot")
            assert "ignored the control command 'snapshot'" in recorder.stop()


@pytest.mark.parametrize("flags, message", [
    (("--trigger", "cpu>50%"), "add --last"),
    (("--last", "5s", "--trigger", "cpu>50"), "not a percentage"),
    (("--last", "5s", "--trigger", "cpu"), "in quotes"),
    (("--last", "5s", "--trigger", "calls>1s"), "add --calls"),
    (("--last", "5s", "--trigger-interval", "5s"), "needs a trigger"),
    (("--last", "0s"), "0s"),
    (("--last", "5s", "-o", "-"), "not a pipe"),
    (("--last", "5s", "-o", "/nowhere/a.data"), "/nowhere"),
    (("--last", "5s", "--switch-output=1M"), "by size"),
    (("--on-file", "echo;"), "unfinished"),
    (("--on-file", "true", "--on-file", "true"), "twice"),
])
def test_mistakes_are_refused_before_the_command_runs(flags, message):
    assert message in refusal("record", *flags, "touch", "ran")
    assert not Path("ran").exists()


def test_the_defaults_are_complete_stacks_at_a_low_rate(program):
    record("--last", "5s", *CLOCK, program("spin.c"), 0.1)
    assert {sample["period"] for sample in samples()} == {10**9 // 499}
    assert "main" in functions()
    record("--last", "5s", *CLOCK, "--call-graph", "no", "-F", 1000, program("spin.c"), 0.1)
    assert {sample["period"] for sample in samples()} == {10**6}
    assert "main" not in functions()
