"""A hint is given only where it helps. Those that change the system are in tests/guest/hints.sh."""

import os
import re
import signal
from pathlib import Path

import pytest
from harness import refusal
from record_tools import Recorder, record, wait_until

EVERY_FAULT = ("-e", "faults:u", "-c", 1)


def lose_records(family, *flags, command="record"):
    """Fill a one-page buffer while the recorder is stopped."""
    with Recorder(*EVERY_FAULT, "-m", 1, *flags, family, "single", command=command) as recorder:
        recorder.hear()
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        recorder.stdin.write(b"\n")
        children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
        wait_until(lambda: ") Z " in Path(f"/proc/{int(children.read_text())}/stat").read_text())
        recorder.send_signal(signal.SIGCONT)
        return recorder.finish()


@pytest.mark.parametrize("command", ["record", "run"])
def test_the_buffer_that_a_loss_advises_can_be_had(program, command):
    messages = lose_records(program("family.c"), "-g", command=command)
    assert "the kernel dropped" in messages, messages
    (size,) = re.findall(r"use larger buffers \(-m (\d+)K\)", " ".join(messages.split()))
    assert f"buffer has {size} KiB" in record("-v", "-m", f"{size}K", "true").stderr


def test_the_buffer_that_a_stack_needs_can_be_had():
    flags = ("-e", "cpu-clock", "--call-graph", "dwarf,65528")
    size = re.search(r"-m (\d+K)", refusal("record", *flags, "-m", 1, "true"))[1]
    record(*flags, "-m", size, "true")


def test_hints_follow_the_errno():
    Path("file").touch()
    Path("directory").mkdir()
    assert "chmod +x ./file" in refusal("record", "./file")
    assert "chmod" not in refusal("record", "./directory")
    assert "mkfifo" in refusal("record", "--control", "fifo:absent", "true")
    assert "mkfifo" not in refusal("record", "--control", "fifo:file/below", "true")
