"""trace: counts beside strace's, text beside perf's, and paths whose truth is known."""

import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import TACHO, need, need_root, refusal, run, tacho, with_tracefs
from span_tools import Trace
from stack_tools import words

ENTER, EXIT = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"


@pytest.fixture
def calls(program):
    need_root()
    return program("system_calls.c")


def counts(text, row=r"^   (?P<name>\w+) +(?P<calls>\d+) +(?P<errors>\d+) "):
    """How often each call returned, and how often it failed."""
    found = Counter()
    for match in re.finditer(row, text, re.M):
        found[match["name"]] += int(match["calls"])
        found[match["name"], "errors"] += int(match["errors"] or 0)
    return +found


def test_the_summary_has_straces_counts(calls):
    theirs = run(need("strace"), "-f", "-c", "-U", "name,calls,errors", calls, "family").stderr
    theirs = counts(theirs, r"^(?!total)(?P<name>\w+) +(?P<calls>\d+) *(?P<errors>\d*)$")
    ours = counts(tacho("trace", "-s", calls, "family").stderr)
    # Whether joining a thread has to wait is a matter of luck.
    for racy in ("futex", ("futex", "errors")):
        del ours[racy], theirs[racy]
    assert ours == theirs
    assert (ours["getppid"], ours["fsync", "errors"], ours["execve"]) == (2000, 28, 2)
    assert (ours["ppoll"], ours["ppoll", "errors"], ours["rt_sigreturn"]) == (3, 2, 1)


def test_chosen_calls_keep_their_counts(calls):
    done = tacho("trace", "-e", "fsync,*poll,rt_sigreturn", "--errno-summary", calls, "family")
    assert counts(done.stderr) == {
        **{"fsync": 28, "ppoll": 3, "rt_sigreturn": 1},
        **{("fsync", "errors"): 28, ("ppoll", "errors"): 2, ("rt_sigreturn", "errors"): 1},
    }
    assert done.stderr.count("EBADF: 7\n") == 4 and "ERESTARTNOHAND: 2\n" in done.stderr
    others = tacho("trace", "-s", "--summary-mode=total", "-e", "!fsync", calls, "family").stderr
    assert re.search(r"getppid +2000 ", others) and "fsync" not in others


def test_a_flood_of_calls_loses_none(calls):
    """The buffers hold all of them, however late they are read."""
    done = tacho("trace", "-s", "-m", "32M", calls, 100_000)
    assert counts(done.stderr)["getppid"] == 100_000 and "lost" not in done.stderr


def check_paths(text):
    seeks = re.findall(r"lseek\(fd: \d+(?:<(.*)>)?, offset: (\d+)", text)
    truth = {**{1000 + i: f"file{i}" for i in range(50)}, 3000: "/dev/null", 4000: "/dev/null"}
    assert {int(offset): path for path, offset in seeks} == {**truth, 2000: "", 5000: ""}
    assert "overwritten" not in text


def test_paths_are_those_of_the_instant(calls):
    text = tacho("trace", calls, "paths").stderr
    check_paths(text)
    assert re.search(r'"file7", flags: WRONLY\|CREAT, mode: 0600\) += 3\n', text)
    assert re.search(r"offset: 2000, whence: SET\) += -1 ESPIPE \(Illegal seek\)\n", text)
    check_paths(tacho("trace", "-e", "lseek", calls, "paths").stderr)
    assert "file7" not in tacho("trace", "--no-paths", calls, "paths").stderr


def test_a_path_stays_text():
    need_root()
    name = Path("a\x1b[2J>\n")
    name.touch()
    with name.open() as stdin:
        done = tacho("trace", "-o-", "-e", "read", "cat", stdin=stdin)
    assert r"/a\x1b[2J\>\x0a>, buf" in done.stdout and "\x1b" not in done.stdout


def test_attaching_knows_the_open_files():
    need_root()
    script = "exec 7>>log; while :; do echo >&7; sleep 0.02; done"
    with subprocess.Popen(["sh", "-c", script]) as target:
        try:
            while not Path("log").exists():
                time.sleep(0.01)
            command = [TACHO, "trace", "-S", "-e", "write", "-p", str(target.pid)]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
                lines = (line for line, _ in zip(tracer.stderr, range(500)))
                found = any(f"write(fd: 1<{Path.cwd()}/log>" in line for line in lines)
                tracer.send_signal(signal.SIGINT)
                summary = tracer.stderr.read()
        finally:
            target.kill()
    assert found and tracer.returncode == 0 and counts(summary)["write"]


def test_stacks_need_no_frame_pointers(calls):
    done = tacho("trace", "-e", "fsync", "--call-graph", "dwarf", "--max-events", 1, calls, "last")
    frames = [line.split()[0] for line in done.stderr.splitlines()[1:]]
    assert "work" in frames and "main" in frames and done.stderr.count("fsync(") == 1


def summary(text):
    """The lines without their decimals, and those in units of their last digit."""
    # Rows of equal time may come in any order.
    lines = "\n".join(sorted(text.split("Summary")[1].split("\n")))
    decimal = re.compile(r"\d+\.\d+")
    figures = [int(figure.replace(".", "")) for figure in decimal.findall(lines)]
    return decimal.sub(lambda figure: "#" * len(figure[0]), lines), figures


def test_both_read_both_recordings(calls):
    run(*with_tracefs(need("perf"), "trace", "record", "--no-bpf-event", "-o", "theirs", calls, 99))
    tacho("trace", "record", "-o", "ours", calls, 99)
    for path in ("ours", "theirs"):
        theirs = run(*with_tracefs("perf", "trace", "-i", path, "-s")).stderr
        ours = tacho("trace", "-i", path, "-s").stderr
        assert counts(ours)["getppid"] == 99
        (our_layout, our_figures), (their_layout, their_figures) = map(summary, (ours, theirs))
        assert our_layout == their_layout
        # perf's total is a mean times a count, so a half may be rounded the other way.
        assert our_figures == pytest.approx(their_figures, abs=1)


class Calls(Trace):
    def __init__(self, arch="x86_64"):
        super().__init__(ENTER, EXIT, arch=arch)
        self.name(10, "main")
        self.name(11, "helper", 10)
        self.time = 10**9

    def enter(self, tid, number, *arguments):
        self.time += 1_000_410
        self.hit(ENTER, tid, number, words(*arguments).ljust(48, b"\0"))

    def leave(self, tid, number, result=0):
        self.time += 200_300
        self.hit(EXIT, tid, number, result)

    def call(self, tid, number, *arguments, result=0):
        self.enter(tid, number, *arguments)
        self.leave(tid, number, result)

    def lines(self, *flags):
        text = tacho("trace", "-i", self.save(), "-o", "-", *flags).stdout
        return [re.sub(" +", " ", line).strip() for line in text.splitlines()]


@pytest.mark.parametrize("flags", ["", "-T", "--no-comm", "--failure", "--duration 1"])
def test_lines_are_perfs(flags):
    need_root()
    trace = Calls()
    trace.leave(10, 0, 5)
    trace.call(10, 9, 0, 8192, 3, 0x22, 2**32 - 1, result=0x7F00_0000_0000)
    trace.enter(11, 0, 4, 0x1000, 512)
    trace.call(10, 8, 3, 10, 2, result=-29)
    trace.call(10, 202, 0x2000, 0x81, 1)
    trace.leave(11, 0, 512)
    trace.call(11, 62, 77, 15, result=-3)
    trace.enter(10, 231, 1)
    ours = tacho("trace", "-i", trace.save(), *flags.split()).stderr
    assert ours == run(*with_tracefs("perf", "trace", "-i", "perf.data", *flags.split())).stderr


def test_each_process_has_its_own_numbers():
    trace = Calls()
    trace.fork(20, 10)
    trace.enter(20, 59)
    trace.map(20, "[vdso]", 0xF7F0_0000)
    trace.leave(20, 11)
    trace.call(20, 4, 1, 0, 2, result=2)
    trace.call(10, 4, result=-14)
    trace.call(10, 999, 1)
    assert [line.split("): ")[1] for line in trace.lines()] == [
        "main/20 execve() = 0",
        "main/20 write(fd: 1, count: 2) = 2",
        "main/10 stat() = -1 EFAULT (Bad address)",
        "main/10 syscall_999(arg0: 0x1) = 0",
    ]
    arm = Calls("aarch64")
    arm.call(10, 56, 2**64 - 100, 0x10, 0o40000, 0o777, result=3)
    assert arm.lines()[0].endswith("openat(dfd: CWD, filename: 0x10, flags: RDONLY|DIRECTORY) = 3")


def test_no_call_spans_lost_records():
    trace = Calls()
    trace.enter(10, 0, 3)
    trace.lose()
    trace.time += 10**9
    trace.leave(10, 0)
    trace.call(10, 0, 3)
    assert "read 2 0 0.200 0.200 0.200 0.200 0.00%" in trace.lines("-s")


def test_mistakes_are_explained():
    assert "did you mean 'openat'" in refusal("trace", "-e", "opnat", "true")
    assert "tacho record -e" in refusal("trace", "-e", "sched:sched_switch", "true")
    assert "nothing to record" in refusal("trace", "-i", Calls().save(), "true")
    assert "before 'record'" in refusal("trace", "-s", "record", "true")
    assert "use -S for both" in refusal("trace", "-i", "perf.data", "-s", "--failure")
    assert "is a recording" in refusal("trace", "-i", "perf.data", "-o", "perf.data")
    assert "its architecture is mips" in refusal("trace", "-i", Calls("mips").save())
    assert "tacho trace record" in refusal("trace", "-i", Trace(ENTER).save())


@pytest.mark.parametrize(
    "command", ["trace", "sched", "sched latency", "sched timehist", "lock", "lock contention"]
)
def test_each_of_perfs_flags_is_known(command):
    usage = run(*with_tracefs(need("perf"), *command.split(), "-h"), status=None).stderr
    flags = re.findall(r"^    (?:(-\w), |    )(--[\w-]+)", usage, re.M)
    assert len(flags) > 2
    for flag in filter(None, sum(flags, ())):
        done = tacho(*command.split(), flag, "--help", "--help", status=None)
        assert "unknown option" not in done.stderr, flag
