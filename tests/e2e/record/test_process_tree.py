"""Which processes are measured: existing children, daemons, exited pids and setuid programs."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import TACHO, need_root, refusal, tacho
from record_tools import Recorder, Talker, read_some, running, samples, wait_until

JSON = ("-j", "-v", "-e", "faults:u")
FAULTS = 200  # in each call of work() in family.c
EVERY_FAULT = ("-e", "faults:u", "-c", 1)
NOBODY = 65534


@pytest.fixture
def family(program):
    return program("family.c")


def workers():
    """How many faults each process took in work()."""
    return Counter(sample["pid"] for sample in samples() if sample["sym"] == "work")


def end_input(process):
    process.stdin.close()
    process.stdin = None


def stat_output(text):
    """The first count, and the warnings by kind."""
    lines = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    counts = [line["counter-value"] for line in lines if "counter-value" in line]
    return counts[0], {line["kind"]: line["message"] for line in lines if "kind" in line}


def stat(*args, **options):
    return stat_output(tacho("stat", *JSON, *args, **options).stderr)


@pytest.mark.parametrize(
    "command, flags, measured",
    [("record", [], 0), ("record", ["--tree"], 3), ("run", [], 3), ("run", ["--no-tree"], 0)],
)
def test_existing_children(family, command, flags, measured):
    with running(family, "prefork") as server:
        options = (*EVERY_FAULT, "--call-graph", "fp", *flags, "-p", server.pid)
        with Recorder(*options, command=command) as recorder:
            end_input(server)
            messages = recorder.finish()
    assert ("leaves out 3 child processes" in messages) == (not measured)
    if measured:
        assert [count >= FAULTS for count in workers().values()] == [True] * measured
    else:
        assert not workers()


def test_stat_and_top_count_the_children_that_they_leave_out(family):
    with running(family, "prefork") as server:
        assert "3 child" in stat("-p", server.pid, "true")[1]["tasks-not-measured"]
        assert not stat("--tree", "-p", server.pid, "true")[1]
        top = ("top", "--stdio", "--duration", "100ms", "-p", server.pid)
        for flags, warns in (([], True), (["--tree"], False)):
            done = tacho(*top, *flags)
            assert ("3 child" in done.stdout + done.stderr) == warns


def test_children_born_while_attaching_are_recorded_once(family):
    with running(family, "breed") as parent:
        with Recorder(*EVERY_FAULT, "-m", "4M", "--tree", "-p", parent.pid) as recorder:
            end_input(parent)
            children = int(read_some(parent.stdout.fileno()))
            recorder.finish()
    faults = workers()
    assert len(faults) == children
    assert all(FAULTS <= count < FAULTS + 10 for count in faults.values())


def test_stat_counts_a_tree(family):
    with running(family, "prefork") as server:
        flags = (*JSON, "--tree", "-p", server.pid)
        with Recorder(*flags, command="stat") as counter:
            end_input(server)
            assert 3 * FAULTS <= float(stat_output(counter.finish())[0]) < 4 * FAULTS


def test_stat_counts_children_born_while_attaching_once(family):
    with running(family, "breed") as parent:
        flags = (*JSON, "--tree", "-p", parent.pid)
        with Recorder(*flags, command="stat") as counter:
            end_input(parent)
            children = int(read_some(parent.stdout.fileno()))
            faults, warnings = stat_output(counter.finish())
    doubtful = int(warnings.get("tasks-not-measured", "0").split()[0])
    # A child takes a few faults besides its work, and one may be half made when time is up.
    assert (children - doubtful - 1) * FAULTS <= float(faults) <= (children + 1) * (FAULTS + 50)


def test_tacho_is_no_part_of_its_parents_tree():
    with Talker("sh", "-c", f'"{TACHO}" stat {" ".join(JSON)} -p $$ true; exit') as shell:
        assert not stat_output(shell.finish())[1]


def test_a_pid_that_has_gone_is_skipped(family):
    with subprocess.Popen(["true"]) as gone:
        pass
    with running(family, "single") as alive:
        for flag in ("-p", "-t"):
            assert str(gone.pid) in stat(flag, f"{gone.pid},{alive.pid}", "true")[1]["target-gone"]
        assert "skipped" in tacho("record", "-p", f"{alive.pid},{gone.pid}", "true").stderr
    assert f"there is no process {gone.pid}" in refusal("record", "-p", gone.pid, "true")


@pytest.mark.parametrize("command", ["record", "run", "stat"])
def test_a_daemon_is_reported(family, command):
    with Talker(TACHO, command, family, "daemon") as measuring:
        measuring.wait()
        assert "add --tree" in measuring.finish(3)
    assert "still running" not in tacho(command, "sh", "-c", "true & wait").stderr


def wait_until_reaped(parent):
    children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
    wait_until(lambda: not children.read_text())


@pytest.mark.parametrize("command", ["record", "run", "stat"])
def test_tree_waits_for_a_daemon(family, command):
    flags = ("-j", "-e", "faults:u") if command == "stat" else EVERY_FAULT
    with Talker(TACHO, command, "--tree", *flags, family, "daemon") as measuring:
        measuring.hear()
        wait_until_reaped(measuring)
        time.sleep(0.2)
        messages = measuring.finish(3)
    assert "still running" not in messages
    if command == "stat":
        assert float(stat_output(messages)[0]) > FAULTS
    else:
        assert sum(workers().values()) >= FAULTS


@pytest.mark.parametrize("command, status", [("record", -signal.SIGINT), ("stat", 3)])
def test_ctrl_c_ends_the_wait_for_a_daemon(family, command, status):
    with Talker(TACHO, command, "--tree", family, "daemon") as measuring:
        measuring.hear()
        wait_until_reaped(measuring)
        measuring.send_signal(signal.SIGINT)
        measuring.wait(60)
        messages = measuring.finish(status)
    assert "still running" in messages and "add --tree" not in messages
    assert "wrote perf.data" in messages or "time elapsed" in messages


@pytest.mark.parametrize("flags", [("-t", os.getpid()), ("--no-inherit",)])
def test_tree_is_refused_where_it_would_do_nothing(flags):
    for command in ("record", "stat"):
        assert "--tree" in refusal(command, "--tree", *flags, "true")


@pytest.fixture(params=[0o4700, 0o2710])
def privileged(request, family):
    need_root()
    shutil.copy(family, "privileged")
    os.chown("privileged", NOBODY, NOBODY)
    os.chmod("privileged", request.param)
    yield "./privileged"
    os.unlink("privileged")


def test_a_setuid_program_is_reported(privileged, family):
    for path, warns in ((privileged, True), (family, False)):
        for command in ([path], [path, "single"], ["sh", "-c", f"{path} single; true"]):
            assert ("events-dropped" in stat(*command, status=None)[1]) == warns
            messages = tacho("record", *command, status=None).stderr
            assert ("privileged was not measured" in messages) == warns


def test_attaching_measures_a_setuid_program(privileged):
    with running(privileged, "single") as process:
        with Recorder(*EVERY_FAULT, "-p", process.pid) as recorder:
            end_input(process)
            assert "not measured" not in recorder.finish()
    assert workers()[process.pid] >= FAULTS


def test_a_loop_of_short_processes_is_not_taken_for_setuid():
    loop = ("sh", "-c", "for i in $(seq 300); do (:); /bin/true; done")
    assert not stat(*loop)[1]
    assert "not measured" not in tacho("record", *loop).stderr
