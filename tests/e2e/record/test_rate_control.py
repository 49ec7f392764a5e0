"""With small buffers or among busy threads, the rate gives way and the stacks stay complete."""

import os

import pytest
from harness import TACHO, run
from python_tools import WITHOUT_PRIVILEGE
from record_tools import CLOCK, callers, record, samples

DWARF = (*CLOCK, "--call-graph", "dwarf")
SMALL = (*DWARF, "-m", "512K")
FULL_RATE_NS = 250_000


@pytest.fixture
def crowd(program):
    return program("crowd.c", "-pthread", "-fomit-frame-pointer")


def under(function, path="perf.data"):
    return [sample for sample in samples(path) if function in callers(sample)]


def complete_share(chosen):
    weight = sum(sample["period"] for sample in chosen)
    return sum(sample["period"] for sample in chosen if "worker" in callers(sample)) / weight


def test_deep_stacks_lower_the_rate_and_not_the_copy(crowd):
    record(*SMALL, crowd, 1, 0, 400_000)
    deep = under("deep")
    assert complete_share(deep) == 1
    assert min(sample["period"] for sample in deep) > 3 * FULL_RATE_NS


def test_shallow_stacks_get_the_full_rate_until_they_grow(crowd):
    record(*SMALL, crowd, 1, 700_000, 700_000)
    shallow, deep = under("shallow"), under("deep")
    assert FULL_RATE_NS in {sample["period"] for sample in shallow}
    assert complete_share(shallow) == 1
    assert complete_share(deep[-(len(deep) // 4):]) == 1
    # Two levels at once would double this, and none would leave a hole.
    assert sum(sample["period"] for sample in shallow + deep) == pytest.approx(1.4e9, rel=0.2)


@pytest.mark.parametrize("rate", [("-F", 4000), ("-c", FULL_RATE_NS)])
def test_a_rate_that_was_asked_for_is_kept(crowd, rate):
    done = record(*SMALL, *rate, crowd, 1, 100_000, 0)
    assert {sample["period"] for sample in samples()} == {FULL_RATE_NS}
    assert "of each stack is copied" in done.stderr


def test_several_events_have_their_rate_lowered_once(crowd):
    done = record(*SMALL, "-e", "task-clock", crowd, 1, 0, 200_000)
    assert "so that buffers of 512 KiB can hold complete stacks" in done.stderr
    assert len({sample["period"] for sample in samples()}) == 1
    assert complete_share(under("deep")) == 1


def test_an_ordinary_users_rate_follows_the_threads(crowd):
    cpu = min(os.sched_getaffinity(0))
    limits = ("taskset", "-c", cpu, "prlimit", "--rtprio=0", *WITHOUT_PRIVILEGE)
    done = run(*limits, TACHO, "record", *SMALL, crowd, 12, 0, 60_000)
    deep = under("deep")
    assert complete_share(deep) == 1
    assert sorted(sample["period"] for sample in deep)[len(deep) // 2] > 10 * FULL_RATE_NS
    assert "Hz on average" in done.stderr
