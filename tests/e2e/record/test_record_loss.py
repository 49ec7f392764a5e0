"""Killed recorders, full disks, full buffers, and tacho repair."""

import os
import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import TACHO, need, need_root, perf, perf_record, refusal, run, tacho, with_tracefs
from record_tools import (
    CLOCK,
    TICKS,
    Recorder,
    Talker,
    perf_lines,
    read,
    record,
    samples,
    wait_until,
)


@pytest.fixture
def recorded(program):
    return program("recorded.c", "-no-pie")


def test_a_hundred_kills_each_lose_under_half_a_second(recorded):
    need_root()

    def kill(seed):
        path, flags = f"{seed}.data", ["-z"] * (seed % 2)
        napper = ("nice", "-n", -20, recorded, "nap", 9000)  # a busy machine must not stall it
        with Recorder("-e", "cs", "-c", 1, *flags, "-N", "-o", path, *napper) as r:
            began_ns = time.monotonic_ns()
            time.sleep(random.Random(seed).uniform(0, 1.2))
            killed_ns = time.monotonic_ns()
            r.kill()
        return path, began_ns, killed_ns

    with ThreadPoolExecutor(10) as pool:
        kills = list(pool.map(kill, range(100)))
    for path, began_ns, killed_ns in kills:
        found, warnings = read(path)
        assert "unfinished" in warnings and {sample["event"] for sample in found} <= {"cs"}
        assert killed_ns - max([began_ns] + [sample["time_ns"] for sample in found]) < 0.5e9


def kill_after_work(recorded, *flags):
    with Recorder(*flags, recorded, "spin", 50) as recorder:
        recorder.hear()
        recorder.ask()
        wait_until(lambda: sum(sample["sym"] == "spin" for sample in samples()) > 100)
        recorder.kill()


def test_a_killed_recorders_file_has_names_for_perf_too(recorded):
    kill_after_work(recorded, "-e", "cpu-clock/name=mine/,cs")
    ours = [[sample["event"] + ":", sample["sym"]] for sample in samples()]
    theirs = [line.split()[::2] for line in perf_lines("event,ip,sym")]
    assert len(ours) == len(theirs)
    assert ours.count(["mine:", "spin"]) == theirs.count(["mine:", "spin"])


@pytest.mark.parametrize("flags", [(), ("-z",)])
def test_a_full_disk_keeps_what_fitted(program, flags):
    need_root()
    os.mkdir("small")
    script = 'mount -t tmpfs -o size=12k none small; "$@"; status=$?; cp small/* .; exit $status'
    command = (TACHO, "record", *CLOCK, *flags, "-o", "small/perf.data", program("spin.c"), 60)
    done = run("unshare", "--mount", "sh", "-c", script, "sh", *command, status=1)
    assert "No space left" in done.stderr and "tacho repair" in done.stderr
    found, warnings = read()
    assert sum(sample["sym"] == "heavy" for sample in found) > 50 and "unfinished" in warnings
    assert flags or len(perf_lines("ip")) == len(found)


@pytest.mark.parametrize("writes_again", [False, True])
def test_loss_is_counted_once_stored_and_shown(recorded, writes_again):
    need_root()
    with Recorder(*TICKS, "-m", 1, recorded, "serve", 1000) as recorder:
        recorder.hear()
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.ask()
        recorder.send_signal(signal.SIGCONT)
        if writes_again:
            recorder.tell("ping")
            recorder.ask()
        summary = recorder.finish()
    lost = int(re.search(r"(\d+) lost", summary)[1])
    found, warnings = read()
    assert lost > 800 and lost + len(found) == 1000 * (1 + writes_again)
    assert f"dropped {lost} records: a buffer was full, or samples came too fast" in summary
    assert "(-m 512K)" in summary and f"{lost} records were lost" in warnings
    assert f"Total Lost Samples: {lost}\n" in perf("report", "--stdio", "-i", "perf.data").stdout


def check_repair(*flags, path="perf.data"):
    before = samples(path)
    tacho("repair", "-i", path, *flags)
    output = flags[-1] if flags else path
    after, warnings = read(output)
    assert len(before) == len(after) == len(perf_lines("ip", output)) > 0
    assert [sample["time_ns"] for sample in before] == [sample["time_ns"] for sample in after]
    assert "unfinished" not in warnings and "cut" not in warnings
    return after


def test_repair_makes_our_compressed_tracepoints_readable(recorded):
    need_root()
    kill_after_work(recorded, *CLOCK, "-e", "raw_syscalls:sys_enter", "-z")
    original = Path("perf.data").read_bytes()
    check_repair()
    assert any("NR" in line for line in perf("script", "-i", "perf.data").stdout.splitlines())
    assert Path("perf.data.unrepaired").read_bytes() == original
    assert "nothing to repair" in tacho("repair").stderr
    assert Path("perf.data.unrepaired").read_bytes() == original


@pytest.mark.parametrize("flags", [CLOCK, (*CLOCK, "-z"), ("-e", "raw_syscalls:sys_enter")])
def test_repair_saves_what_a_killed_perf_left(recorded, flags):
    command = (need("perf"), "record", "--no-bpf-event", "-m", 1, "-o", "perf.data", *flags)
    with Talker(*with_tracefs(*command, recorded, "spin", 100)) as recorder:
        recorder.hear()
        recorder.ask()
        wait_until(lambda: recorder.ask() or len(samples()) > 100)
        recorder.kill()
    events = {sample["event"] for sample in check_repair("-o", "whole.data")}
    assert events == {flags[1]}


def test_repair_takes_cut_files_pipes_and_directories(program):
    spin = program("spin.c")
    record(*CLOCK, spin, 0.1)
    os.truncate("perf.data", 10003)
    check_repair()
    piped = perf_record(*CLOCK, "-o", "-", spin, 0.1, text=False).stdout
    Path("piped.data").write_bytes(piped[:-1001])
    check_repair(path="piped.data")
    perf_record(*CLOCK, "--threads", "-o", "directory", spin, 0.1)
    check_repair("-o", "whole.data", path="directory")


def test_repair_refuses_what_it_cannot_mend():
    assert "cannot open perf.data" in refusal("repair")
    Path("perf.data").write_text("some text that is long enough")
    assert "not a perf.data file" in refusal("repair")
    assert "-o" in refusal("repair", "-i", "-")
    assert os.listdir() == ["perf.data"]
