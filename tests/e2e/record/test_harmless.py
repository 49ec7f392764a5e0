"""Measuring a program neither changes it nor spoils its stacks."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest
from harness import need, need_root, refusal, run, tacho
from record_tools import record, samples

MANY_EVENTS = ",".join(["cs"] * 40)  # more than the soft limit on files allows
SHOW_STATE = ("grep", "-haE", r"^(Sig(Blk|Ign)|Umask|Cpus_allowed|Max |prio|policy)|PATH=")
STATE_FILES = [f"/proc/self/{name}" for name in ("status", "limits", "sched", "environ")]


def unusual_state():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGPIPE])
    for number in (signal.SIGCHLD, signal.SIGBUS, signal.SIGINT, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    os.nice(3)


@pytest.mark.parametrize("command", [(*SHOW_STATE, *STATE_FILES), ("ls", "/proc/self/fd")])
@pytest.mark.parametrize(
    "how, times",
    [
        (("run",), 1),
        (("run", "--no-jit-maps"), 1),
        (("record", "-e", MANY_EVENTS), 1),
        (("stat", "-r", 2, "-e", MANY_EVENTS), 2),
    ],
)
def test_the_command_inherits_what_it_would_have(command, how, times):
    env = dict.fromkeys(("ASAN_OPTIONS", "TSAN_OPTIONS"), "handle_sigbus=0")
    alone = run(*command, preexec_fn=unusual_state, env=env).stdout
    assert tacho(*how, "--", *command, preexec_fn=unusual_state, env=env).stdout == alone * times


GO = """package main

//go:noinline
func work(n int) int { return n + 1 }
func main()          { println(work(1)) }
"""


def build_go(tmp_path_factory, *flags):
    Path("main.go").write_text(GO.replace("\n\n", '\nimport "C"\n', "c-shared" in str(flags)))
    cache = {"GOCACHE": tmp_path_factory.getbasetemp() / "go-cache"}
    run(need("go"), "build", *flags, "-o", "program", "main.go", env=cache)


@pytest.mark.parametrize("form", ["plain", "stripped", "library", "no sections"])
def test_return_probes_in_go_are_refused(form, tmp_path_factory):
    flags = {"stripped": ["-ldflags=-s -w"], "library": ["-buildmode=c-shared", "-ldflags=-s"]}
    build_go(tmp_path_factory, *flags.get(form, []))
    if form == "no sections":
        with open("program", "r+b") as file:
            for offset, size in ((0x28, 8), (0x3C, 4)):  # e_shoff; e_shnum and e_shstrndx
                file.seek(offset)
                file.write(bytes(size))
    for command in ("record", "stat"):
        for place in ("main.work", "0x1000"):
            message = refusal(command, "-e", f"uretprobe:./program:{place}", "touch", "ran")
            assert "has Go code" in message and "uprobe:" in message
    assert not Path("ran").exists()


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_an_entry_probe_works_in_go(flags, tmp_path_factory):
    need_root()
    build_go(tmp_path_factory, *flags)
    record("-e", "uprobe:./program:main.work", "./program")
    assert {sample["sym"] for sample in samples()} == {"main.work"}


@pytest.mark.parametrize(
    "place, cause",
    [
        ("main+4", "corrupt its stack"),
        ("_start", "no return address"),
        ("__sigsetjmp", "returns twice"),
        ("dlsym@GLIBC_2.34", "looks up its caller"),
    ],
)
def test_return_probes_that_break_c_are_refused(program, place, cause):
    assert cause in refusal("record", "-e", f"uretprobe:{program('spin.c')}:{place}", "true")


def test_a_return_probe_warns_of_exceptions(program):
    need_root()
    Path("throws.cpp").write_text("int main(int count, char **) { if (count > 1) throw 1; }")
    run(need("g++"), "-o", "throws", "throws.cpp")
    for path, warns in (("./throws", True), (program("spin.c"), False)):
        messages = tacho("stat", "-e", f"uretprobe:{path}:main", "true").stderr
        assert ("exception" in messages) == warns


@pytest.fixture
def precise_pmu(program):
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": program("precise_pmu.c", "-shared", "-fPIC"), "ASAN_OPTIONS": sanitizer}


@pytest.mark.parametrize(
    "flags, precision, warns",
    [
        (["record"], 3, False),
        (["record", "-g"], 3, False),
        (["run", "-g"], 3, False),
        (["run"], 0, False),
        (["record", "--call-graph", "dwarf"], 0, False),
        (["record", "--keep-stacks"], 0, False),
        (["record", "--wall"], 0, False),
        (["record", "-e", "cycles:pp", "-g"], 2, False),
        (["record", "-e", "cycles:pp", "--call-graph", "dwarf"], 2, True),
        (["run", "-e", "cycles:P"], 3, True),
    ],
)
def test_stack_copies_go_without_precision(precise_pmu, flags, precision, warns):
    messages = tacho(*flags, "true", env=precise_pmu).stderr
    found = re.search(r"precise_ip: (\d)", tacho("evlist", "-v").stdout)
    assert (int(found[1]) if found else 0) == precision
    assert ("precise event" in messages) == warns


def test_falling_back_from_the_default_event_takes_one_line():
    assert len(record("--all-user", "true").stderr.splitlines()) <= 2  # and the summary
