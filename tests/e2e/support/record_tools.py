"""Driving a recorder that runs in the background, and reading what it wrote."""

import contextlib
import json
import os
import select
import subprocess
import time

from harness import TACHO, perf, tacho

PATIENCE_S = 60
CLOCK = ("-e", "cpu-clock")
TICKS = ("-e", "syscalls:sys_enter_getppid")  # one for each tick() of recorded.c


def record(*args, **options):
    return tacho("record", *args, **options)


def read(path="perf.data", **options):
    """The samples as dictionaries, and the warnings."""
    flags = ("--json", "--no-inline", "-F", "comm,pid,tid,time,period,event,ip,sym,dso")
    done = tacho("script", *flags, "-i", path, status=None, **options)
    assert done.returncode == 0 or "has no samples" in done.stderr, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return [line for line in lines if line["type"] == "sample"], done.stderr


def samples(path="perf.data"):
    return read(path)[0]


def seconds(ns):
    """A sample's time as --time takes it."""
    return f"{ns // 10**9}.{ns % 10**9:09}"


def callers(sample):
    return [frame["sym"] for frame in sample.get("stack", [])]


def perf_lines(fields, path="perf.data"):
    """One line for each sample, as perf reads them."""
    return perf("script", "-G", "-F", fields, "-i", path).stdout.splitlines()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def read_some(fd):
    assert select.select([fd], [], [], PATIENCE_S)[0]
    return os.read(fd, 4096)


class Talker(subprocess.Popen):
    """A process whose standard streams lead to recorded.c, which answers each line."""

    def __init__(self, *args, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([str(arg) for arg in args], bufsize=0, **pipes, **options)

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)

    def hear(self):
        assert read_some(self.stdout.fileno()) == b"ok\n"

    def ask(self):
        self.stdin.write(b"\n")
        self.hear()

    def finish(self, status=0):
        messages = self.communicate(timeout=PATIENCE_S)[1].decode()
        assert self.returncode == status and "Sanitizer" not in messages, messages
        return messages


@contextlib.contextmanager
def running(*command):
    with Talker(*command) as process:
        process.hear()
        yield process


class Recorder(Talker):
    """tacho record, run or stat, which has begun by the time that this is made."""

    def __init__(self, *args, command="record", **options):
        (commands, self.commands), (self.acks, acks) = os.pipe(), os.pipe()
        control = f"--control=fd:{commands},{acks}"
        super().__init__(TACHO, command, control, *args, pass_fds=(commands, acks), **options)
        os.close(commands)
        os.close(acks)
        self.tell("ping")

    def __exit__(self, *details):
        os.close(self.commands)
        os.close(self.acks)
        super().__exit__(*details)

    def tell(self, command):
        os.write(self.commands, f"{command}\n".encode())
        assert read_some(self.acks) == b"ack\n\0", self.stderr.read()

    def stop(self):
        self.tell("stop")
        return self.finish()
