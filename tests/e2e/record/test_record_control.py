"""Attaching, starting and stopping, series of files, and time off the CPU."""

import json
import os
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import TACHO, need_kernel, need_root, run
from record_tools import (
    CLOCK,
    TICKS,
    Recorder,
    Talker,
    callers,
    perf_lines,
    read,
    read_some,
    record,
    running,
    samples,
    wait_until,
)


@pytest.fixture
def recorded(program):
    return program("recorded.c", "-no-pie")


def test_attaching_amid_churn_never_fails(recorded):
    with running(recorded, "churn") as target:
        for _ in range(50):
            with Recorder("-e", "cpu-clock:u", "-F", 20000, "-N", "-p", target.pid) as recorder:
                target.ask()
                recorder.stop()
            spinners = {s["tid"] for s in samples() if (s["comm"], s["sym"]) == ("spinner", "spin")}
            assert len(spinners) == 8


@pytest.mark.parametrize("attempt", range(5))
def test_threads_born_while_attaching_are_sampled_once(recorded, attempt):
    need_root()
    with running(recorded, "breed", 300) as target:
        with Recorder("-e", "syscalls:sys_enter_getppid", "-p", target.pid) as recorder:
            target.ask()
            recorder.stop()
    assert Counter(Counter(sample["tid"] for sample in samples()).values()) == {5: 300}
    assert {sample["comm"] for sample in samples()} == {"recorded"}


def test_one_thread_can_be_chosen(recorded):
    with running(recorded, "churn") as target:
        tasks = Path(f"/proc/{target.pid}/task")
        tid = sorted(map(int, os.listdir(tasks)))[4]
        with Recorder(*CLOCK, "-F", 20000, "-t", tid) as recorder:
            target.ask()
            recorder.stop()
    assert {sample["tid"] for sample in samples()} == {tid}
    assert "spin" in {sample["sym"] for sample in samples()}


def test_it_ends_with_its_targets(recorded):
    with running(recorded, "spin", 30) as first, running(recorded, "spin", 30) as second:
        both = f"{first.pid},{second.pid}"
        with Recorder(*CLOCK, "--call-graph", "dwarf", "-p", both) as recorder:
            for target in first, second:
                target.ask()
                target.finish()
            recorder.finish()
    assert {s["pid"] for s in samples() if "main" in callers(s)} == {first.pid, second.pid}
    assert any("spin" in line for line in perf_lines("ip,sym"))


def test_a_deleted_program_is_attached_to(recorded):
    run("cp", recorded, "gone")
    with running("./gone", "spin", 30) as target:
        os.remove("gone")
        with Recorder(*CLOCK, "-p", target.pid) as recorder:
            target.ask()
            recorder.stop()
    assert sum(sample["sym"] == "spin" for sample in samples()) > 50


def test_the_limit_on_open_files_is_raised_or_named(recorded):
    with running(recorded, "breed", 100) as target:
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 100)
        line = f"{TACHO} record -e cs -p {target.pid} true"
        run("sh", "-c", f"ulimit -Sn 64; {line}")
        assert "ulimit -n" in run("sh", "-c", f"ulimit -n 64; {line}", status=1).stderr


def test_control_turns_sampling_on_and_off(recorded):
    need_root()
    with Recorder(*TICKS, "-D", -1, recorded, "serve", 10) as recorder:
        recorder.hear()
        for command in "ping", "enable", "disable", f"enable {TICKS[1]}", "disable":
            recorder.tell(command)
            recorder.ask()
        recorder.finish()
    assert [(s["comm"], "getppid" in s["sym"]) for s in samples()] == [("recorded", True)] * 20


def test_control_works_through_fifos(recorded):
    os.mkfifo("ctl")
    os.mkfifo("ack")
    with Talker(TACHO, "record", "--control", "fifo:ctl,ack", recorded, "nap", 100000) as recorder:
        with open("ctl", "w", buffering=1) as commands, open("ack") as acks:
            for command in "disable", "enable", "stop":
                print(command, file=commands)
                assert read_some(acks.fileno()).startswith(b"ack\n")
        assert "wrote perf.data" in recorder.finish()


def test_delay_and_duration_bound_the_samples(recorded):
    need_root()
    began_ns = time.monotonic_ns()
    record(*TICKS, "-D", 300, "--duration", "300ms", recorded, "nap", 100000)
    times = [sample["time_ns"] for sample in samples()]
    assert min(times) > began_ns + 0.3e9 and 0 < max(times) - min(times) < 2e9


def test_a_recorder_that_is_held_up_still_samples_for_the_duration(recorded):
    need_root()
    hold_up = 'sleep 0.1; kill -STOP $PPID; sleep 1.4; kill -CONT $PPID; exec "$0" nap 100000'
    record(*TICKS, "-D", 1000, "--duration", "300ms", "sh", "-c", hold_up, recorded)
    assert samples()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file_and_ends_the_command(recorded, number):
    with Recorder(*CLOCK, recorded, "spin", 20) as recorder:
        recorder.hear()
        recorder.ask()
        recorder.send_signal(number)
        assert read_some(recorder.stdout.fileno()) == b""  # nobody is left to write
        assert "wrote perf.data" in recorder.finish(-number)
    found, warnings = read()
    assert len(found) == len(perf_lines("ip")) > 50 and "unfinished" not in warnings


def test_under_nohup_a_hangup_ends_nothing(recorded):
    with running("nohup", TACHO, "record", *CLOCK, recorded, "spin", 20) as recorder:
        recorder.send_signal(signal.SIGHUP)
        recorder.ask()
        recorder.send_signal(signal.SIGTERM)
        assert "wrote perf.data" in recorder.finish(-signal.SIGTERM)


def test_a_command_that_will_not_end_is_killed():
    with Recorder(*CLOCK, "sh", "-c", "trap '' TERM; echo ok; read never") as recorder:
        recorder.hear()
        recorder.tell("stop")
        assert read_some(recorder.stdout.fileno()) == b""
        assert "was killed" in recorder.finish()


def test_it_stops_at_a_size(program):
    messages = record(*CLOCK, "--max-size", "20K", program("spin.c"), 60).stderr
    assert "--max-size" in messages and 20 << 10 < Path("perf.data").stat().st_size < 200 << 10


def series():
    return sorted(Path().glob("perf.data.2*"))


def test_each_file_of_a_series_stands_alone(recorded):
    need_root()
    with Recorder(*TICKS, "--call-graph", "dwarf", "--switch-output", recorded, "serve", 10) as r:
        r.hear()
        for count in 1, 2:
            r.ask()
            r.send_signal(signal.SIGUSR2)
            wait_until(lambda: len(series()) == count)
        r.ask()
        r.finish()
    assert len(os.listdir()) == len(series()) == 3
    for path in series():
        found = samples(path)
        assert [(s["comm"], "serve" in callers(s)) for s in found] == [("recorded", True)] * 10
        assert [line.split()[::2] for line in perf_lines("comm,ip,sym", path)] == [
            ["recorded", found[0]["sym"]]
        ] * 10


@pytest.mark.parametrize("when", ["100ms", "1B"])
def test_only_the_newest_files_are_kept(recorded, when):
    need_kernel()
    flags = (f"--switch-output={when}", "--switch-max-files", 2)
    written = record("-e", "cs", "-z", *flags, recorded, "nap", 700).stderr.splitlines()
    paths = [line.split()[2][:-1] for line in written if "wrote" in line]
    assert len(paths) > 2 and sorted(os.listdir()) == paths[-2:]


def time_under(found, event, function):
    return sum(s["period"] for s in found if s["event"] == event and function in callers(s))


def test_waiting_is_weighed_by_time_not_by_switches(recorded):
    need_root()
    once_us, often_us = map(int, record("--wall", recorded, "sleeps").stdout.split())
    found = samples()
    for function, us in ("one_long_sleep", once_us), ("many_short_sleeps", often_us):
        waits = (time_under(found, f"off-cpu-{s}", function) for s in ("sleeping", "runnable"))
        assert sum(waits) == pytest.approx(us * 1000, rel=0.1)
    assert Counter(line.strip()[:-1] for line in perf_lines("event")) == Counter(
        sample["event"] for sample in found
    )


def test_the_time_of_a_switch_is_counted_once(recorded):
    """The kernel's clock runs from before the end of the wait, by microseconds in a guest."""
    need_root()
    done = run(TACHO, "run", "--wall", "--json", recorded, "doze")
    summary = json.loads(done.stderr.splitlines()[-1])
    found = samples()
    waited_ns = sum(s["period"] for s in found if s["event"] != "cpu-clock")
    assert sum(s["period"] for s in found) <= 1.02 * summary["elapsed_ns"]
    assert waited_ns < summary["cpu_ns"] + waited_ns <= 1.02 * summary["elapsed_ns"]


def test_being_preempted_is_told_from_sleeping(recorded, whole_machine):
    need_root()
    record("--wall", recorded, "contend")
    found = samples()
    assert time_under(found, "cpu-clock", "rival") == pytest.approx(0.2e9, rel=0.25)
    assert time_under(found, "off-cpu-preempted", "rival") > 0.1e9
    assert time_under(found, "off-cpu-sleeping", "rival") == 0
    assert time_under(found, "off-cpu-sleeping", "contend") > 0.15e9


def test_a_thread_that_never_wakes_has_its_time_and_stack(recorded):
    need_root()
    with running(recorded, "serve") as target:
        wait_until(lambda: ") S " in Path(f"/proc/{target.pid}/stat").read_text())
        with Recorder("--wall", "-D", -1, "-p", target.pid) as recorder:
            time.sleep(0.2)
            before = time.monotonic_ns()
            recorder.tell("enable")
            time.sleep(0.2)
            recorder.tell("disable")
            most_ns = time.monotonic_ns() - before
            time.sleep(0.2)
            recorder.stop()
    assert 0.2e9 <= time_under(samples(), "off-cpu-sleeping", "serve") <= most_ns
