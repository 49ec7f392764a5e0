"""Every wait names its call, its resource and its waker. See waits.c for the scenes."""

import json
import os
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import IS_ROOT, TACHO, need, need_root, perf, refusal, run, tacho
from record_tools import record, running, samples, wait_until

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups") if IS_ROOT else ()


@pytest.fixture
def waits(program):
    return program("waits.c")


@pytest.fixture
def on_disk(monkeypatch):
    """/tmp may be in memory, where nothing waits."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        monkeypatch.chdir(directory)
        yield


def facts_in(output):
    facts = dict(line.split() for line in output.splitlines())
    return facts | {"waited_ns": pytest.approx(int(facts["waited_ns"]), rel=0.05)}


def play(waits, scene, *flags):
    need_root()
    return facts_in(record("--wall", *flags, waits, scene).stdout)


def rows(keys, *flags, comm="waiter"):
    """The waiter's time off the CPU, the longest first: (the keys' values, nanoseconds)."""
    text = tacho("report", "--wall=off", f"--comms={comm}", "--no-children", "-gnone", "--json",
                 "--fields", f"period,{keys}", *flags).stdout
    found = [row for row in map(json.loads, text.splitlines()) if "period" in row]
    return [(tuple(row[key] for key in keys.split(",")), row["period"]) for row in found]


def stacks(*flags):
    text = tacho("export", "--wall=off", "--no-inline", *flags).stdout
    return Counter({line.rpartition(" ")[0]: int(line.split()[-1]) for line in text.splitlines()})


def time_under(*parts, flags=()):
    return sum(ns for stack, ns in stacks(*flags).items() if all(part in stack for part in parts))


def test_a_hot_lock_and_its_holder(waits):
    facts = play(waits, "lock")
    found = rows("syscall,resource,waker")
    helper = f"{facts['helper']}:helper"
    assert found[0] == (("futex", "table_lock", helper), facts["waited_ns"])
    assert ("futex", "pool+0x28", helper) in dict(found)
    assert time_under(";look_up;", ";[futex table_lock];[woken by helper];", ";hold;rebuild;",
                      flags=["--wakers"]) == facts["waited_ns"]
    assert not time_under("table_lock", "recycle", flags=["--wakers"])
    assert "rebuild" in tacho("report", "--stdio", "--wakers", "--comms=waiter").stdout
    assert "woken by helper" in tacho("export", "--wakers", "--format=svg").stdout


def test_waits_have_their_callers_by_frame_pointers(program):
    facts = play(program("waits.c", "-fno-omit-frame-pointer"), "pipe", "-g")
    assert time_under(";fetch;") == facts["waited_ns"]
    assert "unreliable" not in tacho("report", "--stdio").stderr


@pytest.mark.parametrize("scene", ["pipe", "tcp", "unix"])
def test_a_slow_peer(waits, scene):
    facts = play(waits, scene)
    cause = ("read", facts["resource"], f"{facts['helper']}:helper")
    assert rows("syscall,resource,waker")[0] == (cause, facts["waited_ns"])
    assert time_under(";fetch;", ";put;send_slowly;", flags=["--wakers"]) == facts["waited_ns"]


def test_the_sender_of_a_packet_wakes_whoever_polls_for_it(waits):
    facts = play(waits, "epoll")
    cause = ("epoll_wait", "anon_inode:[eventpoll]", f"{facts['helper']}:helper")
    assert rows("syscall,resource,waker")[0] == (cause, facts["waited_ns"])


def test_a_descriptor_that_is_closed_and_reused(waits):
    facts = play(waits, "reuse")
    slow, quick = (f"[read {Path(name).resolve()}]" for name in ("slow.fifo", "quick.fifo"))
    assert time_under(";fetch_anew;", slow, flags=["--causes"]) == facts["waited_ns"]
    assert time_under(";chat_anew;", quick, flags=["--causes"])
    assert not time_under(";chat_anew;", slow, flags=["--causes"])


@pytest.mark.parametrize("flags", [(), ("-k", "monotonic_raw")], ids=["bpf", "proc"])
@pytest.mark.parametrize("scene, call", [
    ("sendfile", "sendfile"), ("splice", "splice"), ("tee", "tee"), ("select", "select"),
    ("select-wide", "select"), ("select-two", "select"), ("relative", "openat"), ("at", "openat"),
    ("link", "openat")])
def test_the_resource_of_a_call(program, scene, call, flags):
    need_root()
    resource = record("--wall", *flags, program("resources.c"), scene).stdout.strip()
    found = [keys[1] for keys, _ in rows("syscall,resource", comm="resources") if call in keys[0]]
    assert found[0] == resource


def test_waits_after_another_thread_calls_exec(program):
    resources, before = program("resources.c"), time.monotonic_ns()
    record("--wall", resources, "exec")
    elapsed_ns = time.monotonic_ns() - before
    keys, ns = rows("state,syscall", comm="sleep")[0]
    assert keys == ("sleeping", "clock_nanosleep") and 285e6 < ns < min(elapsed_ns, 500e6)


def test_a_wait_without_a_stack_has_a_name(waits):
    play(waits, "crowd")
    assert ("runnable", "[no stack]") in dict(rows("state,symbol"))
    assert "0" * 16 not in tacho("report", "--stdio").stdout
    assert time_under("[no stack]") == dict(rows("symbol", comm="waiter,main"))["[no stack]",]


def test_fdatasync(waits, on_disk):
    facts = play(waits, "sync")
    sleeps = [keys for keys, _ in rows("state,symbol,syscall,resource") if keys[0] == "sleeping"]
    assert ("sleeping", "fdatasync", "fdatasync", str(Path("journal").resolve())) in sleeps
    # In a virtual machine, the thread's own clock counts the waking of an idle CPU as running.
    least, most = 0.95 * facts["waited_ns"].expected, int(facts["syncing_ns"])
    assert least <= time_under(";commit;fdatasync") <= most
    assert "fdatasync;" not in "\n".join(stacks())
    assert any(stack.endswith("schedule") for stack in stacks("--kernel-waits"))


def test_a_page_fault(waits, on_disk):
    play(waits, "fault")
    assert ("[page fault]", "") in dict(rows("syscall,resource"))


def test_too_many_threads(waits, whole_machine):
    """Alone, as a test that closes a tracepoint would hold up the start of each thread."""
    facts = play(waits, "crowd")
    states = {keys[0]: ns for keys, ns in rows("state")}
    assert states["runnable"] + states.get("preempted", 0) == facts["waited_ns"]
    assert states["runnable"] > states["sleeping"]
    assert dict(rows("syscall,waker")).keys() >= {("clock_nanosleep", "[timer]")}


def test_a_long_wait_has_its_waker_in_all_of_its_pieces(waits):
    facts = play(waits, "child")
    cause = ("wait4", f"child {facts['helper']}", f"{facts['helper']}:helper")
    assert rows("syscall,resource,waker")[0] == (cause, facts["waited_ns"])
    assert rows("syscall")[0] == (("wait4",), facts["waited_ns"])
    assert sum(s["comm"] == "waiter" and "sleeping" in s["event"] for s in samples()) > 1


def test_a_long_wait_among_many_short_ones_keeps_its_stack(waits):
    # With room for every switch, in case a sanitizer or a busy machine holds the recorder up.
    facts = play(waits, "storm", "--call-graph=dwarf,1024", "-m", "128M")
    assert time_under(";ask_once;") == facts["waited_ns"]
    assert time_under(";ask_once;", ";put;stall;", flags=["--wakers"]) == facts["waited_ns"]
    # Known stacks are not copied, and so have no kernel frames.
    assert any(";ask_often;" in stack and stack.endswith("read")
               for stack in stacks("--kernel-waits"))
    assert "out of order" not in perf("report", "--stdio", "-gnone").stderr


def test_wakers_in_a_pid_namespace(waits):
    need_root()
    facts = facts_in(run(need("unshare"), "--pid", "--fork", "--mount-proc", TACHO, "record",
                         "--wall", waits, "pipe").stdout)
    cause = (facts["resource"], f"{facts['helper']}:helper")
    assert rows("resource,waker")[0] == (cause, facts["waited_ns"])


@pytest.mark.parametrize("scene, call, caller", [("lock", "futex", ";look_up;"),
                                                 ("tcp", "read", ";fetch;")])
def test_an_ordinary_user_gets_long_waits_from_proc(waits, scene, call, caller, monkeypatch):
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        monkeypatch.chdir(directory)
        for file in (TACHO, waits):
            shutil.copy(file, ".")
        facts = facts_in(run(*NOBODY, "./tacho", "record", "-N", "--wall", "./waits", scene,
                             env={"HOME": directory}).stdout)
        shutil.chown("perf.data", os.geteuid())
        resource = facts.get("resource", "table_lock")
        found = dict(rows("syscall,resource"))[call, resource]
        # A recorder without priority may sleep through a wait on a busy machine.
        assert 0.5 * facts["waited_ns"].expected < found < 1.05 * facts["waited_ns"].expected
        assert time_under(caller, f"[{call} {resource}]", flags=["--causes"]) == found


def test_root_without_bpf_is_told_and_gets_long_waits_with_their_wakers(waits):
    need_root()
    done = record("--wall", "-k", "monotonic_raw", waits, "pipe")
    facts = facts_in(done.stdout)
    assert "get their causes" in done.stderr and "leave out -k" in done.stderr
    cause = ("read", facts["resource"], f"{facts['helper']}:helper")
    assert rows("syscall,resource,waker")[0] == (cause, facts["waited_ns"])


def test_a_thread_that_was_blocked_before():
    with running("sh", "-c", "echo ok; read line") as target:
        wait_until(lambda: " S " in Path(f"/proc/{target.pid}/stat").read_text())
        record("--off-cpu", "-p", target.pid, "--duration", "10ms")
        pipe = os.readlink(f"/proc/{target.pid}/fd/0")
    assert any(stack.endswith(f";[read {pipe}]") for stack in stacks("--causes"))


@pytest.mark.parametrize("rate", [(), ("-c", "1")])
def test_wall_goes_with_any_event(rate):
    record("--wall", "-e", "page-faults", *rate, "sleep", "0.05")
    text = tacho("report", "--stdio", "-gnone").stdout
    assert "of event 'wall-clock'" in text and "of event 'page-faults" in text
    assert all(s["period"] == 250000 for s in samples() if s["event"].startswith("cpu-clock"))


def test_script_has_each_wait(waits):
    facts = play(waits, "pipe")
    lines = map(json.loads, tacho("script", "--json", "-F+wait").stdout.splitlines())
    wait = {"syscall": "read", "resource": facts["resource"], "waker": f"{facts['helper']}:helper"}
    assert any(wait.items() <= line.items() for line in lines)
    text = tacho("script", "-F+wait").stdout
    assert f" read {facts['resource']} woken by {wait['waker']}" in text


def test_what_needs_a_wall_recording():
    record("-e", "cpu-clock", "sh", "-c", "for i in $(seq 3000); do :; done")
    for flags in (("--wakers",), ("--causes",), ("--sort", "resource")):
        assert "record with --wall" in refusal("report", *flags)
    assert "needs --wall" in refusal("record", "--all-wakers", "true")
