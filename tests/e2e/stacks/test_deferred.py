"""--call-graph fp,defer. A kernel before 6.19 walks the same frames at once."""

from collections import Counter

import pytest
from harness import TACHO, perf, refusal, run, tacho, with_tracefs
from record_tools import CLOCK, callers, record, samples

DEFER = ("--call-graph", "fp,defer")


@pytest.mark.parametrize("flags", [(), ("--keep-stacks",), ("-B", "--keep-stacks", "-z")])
def test_samples_get_their_user_frames(program, flags):
    record(*CLOCK, *DEFER, *flags, program("spin.c", "-O0"), 0.1)
    hot = Counter(tuple(callers(each)[:3]) for each in samples() if each["sym"] == "heavy")
    assert hot["heavy", "work", "main"] > 0.95 * hot.total() > 0
    assert "DEFERRED" not in tacho("report", "--stats").stdout


def test_a_long_sleep_keeps_its_frames_and_the_file_its_order(program):
    """Its frames come several rounds after its sample, while another process is sampled."""
    sleeper = program("recorded.c", "-no-pie", "-O0")
    command = f"{sleeper} sleeps & while kill -0 $! 2>/dev/null; do sleep 0.02; done"
    event = ("-e", "syscalls:sys_enter_clock_nanosleep")
    run(*with_tracefs(TACHO, "record", *event, *DEFER, "sh", "-c", command))
    own = [sample for sample in samples() if sample["comm"] == "recorded"]
    assert len(own) == 101 and "one_long_sleep" in callers(own[0])
    assert all("many_short_sleeps" in callers(sample) for sample in own[1:])
    theirs = perf("script", "-G", "-F", "time", "--ns")
    times = theirs.stdout.split()
    assert not theirs.stderr and times == sorted(times, key=lambda time: float(time[:-1]))


def test_a_sample_whose_thread_never_returns_is_kept():
    run(*with_tracefs(TACHO, "record", "-e", "syscalls:sys_enter_exit_group", *DEFER, "true"))
    assert len(samples()) == 1


def test_mistakes():
    tacho("record", "--dry-run", "--call-graph", "fp,32,defer", "true")
    assert "only stacks by frame pointers" in refusal("record", "--call-graph=dwarf,defer", "true")
    assert "'defre' is not" in refusal("record", "--call-graph=fp,defre,8", "true")
    assert "leave out ',defer'" in refusal("record", "--wall", *DEFER, "true")
