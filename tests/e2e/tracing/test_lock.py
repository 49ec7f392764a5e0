"""lock contention, on made-up waits."""

import random
from pathlib import Path

import pytest
from harness import perf, refusal, tacho
from name_tools import KERNEL_BASE
from span_tools import Trace

BEGIN, END = "lock:contention_begin", "lock:contention_end"
SPIN, READ, WRITE, MUTEX = 1, 2, 4, 32
SYMBOLS = """_text __sched_text_start __mutex_lock mutex_lock down_read down_write __sched_text_end
__lock_text_start _raw_spin_lock __lock_text_end one two three entry _etext""".split()
TABLE_LOCK, HEAP = KERNEL_BASE + (2 << 20), 0xFFFF_8880_0000_0000


def stack(*names):
    return [KERNEL_BASE + SYMBOLS.index(name) * 0x1000 + 0x20 for name in names]


def new_trace(stacks=True):
    lines = [f"{KERNEL_BASE + i * 0x1000:x} T {name}\n" for i, name in enumerate(SYMBOLS)]
    Path("kallsyms").write_text("".join(lines) + f"{TABLE_LOCK:x} D table_lock\n")
    trace = Trace(BEGIN, END, stacks=stacks)
    trace.map_kernel()
    for tid in (10, 11, 12):
        trace.name(tid, f"thread{tid}")
    trace.time = 10**9
    return trace


def wait(trace, tid, lock, flags, ns, frames=(), last_frames=None):
    trace.hit(BEGIN, tid, lock, flags, stack=frames)
    trace.time += ns // 2
    if flags == MUTEX | SPIN:
        trace.hit(BEGIN, tid, lock, MUTEX, stack=frames)
    trace.time += ns - ns // 2
    trace.hit(END, tid, lock, 0, stack=last_frames or frames)
    trace.time += 10


def contention(*flags):
    return tacho("lock", "--kallsyms", "kallsyms", "contention", *flags).stderr


@pytest.mark.parametrize(
    "flags", ["", "-k contended -E 3", "-F wait_min,avg_wait -k wait_max", "--stack-skip 0", "-t"]
)
def test_contention_is_perfs(flags):
    trace, chance = new_trace(), random.Random(1)
    sites = [
        (MUTEX | SPIN, 10**9, stack("__mutex_lock", "mutex_lock", "one", "two", "entry")),
        (READ, 10**6, stack("down_read", "down_read", "down_read", "three", "entry")),
        (WRITE, 10**4, stack("down_write", "one", "three", "entry")),
        (SPIN, 900, stack("_raw_spin_lock", "two", "three", "one", "entry")),
    ]
    for _ in range(300):
        kind, longest, frames = chance.choice(sites)
        wait(trace, chance.randint(10, 12), HEAP + kind, kind, chance.randrange(longest), frames)
    trace.save()
    theirs = perf("lock", "--kallsyms", "kallsyms", "contention", *flags.split()).stderr
    assert contention(*flags.split()) == theirs.replace(" :1", " thread1")
    assert theirs.count("\n") >= 5


def test_a_wait_belongs_to_the_stack_that_began_it():
    trace = new_trace()
    first, second = stack("_raw_spin_lock", "one"), stack("_raw_spin_lock", "two")
    wait(trace, 10, TABLE_LOCK, SPIN, 700, first, second)
    trace.time += 10**9
    wait(trace, 10, TABLE_LOCK, SPIN, 100, first)
    wait(trace, 11, HEAP, WRITE, 50, second)
    trace.hit(BEGIN, 11, HEAP, WRITE, stack=second)
    trace.time += 1
    trace.lose()
    trace.time += 10**9
    trace.hit(END, 11, HEAP, 0, stack=second)
    trace.save()
    assert contention("-q", "-x,", "--stack-skip=0").splitlines() == [
        "2, 800, 700, 400, spinlock, one+0x20",
        "2, 50, 50, 50, rwsem:W, two+0x20",
    ]
    assert contention("-l", "-x;", "-F", "wait_total").splitlines()[:3] == [
        "# output: total wait; address; symbol; type",
        f"800; {TABLE_LOCK:x}; table_lock; spinlock",
        f"50; {HEAP:x}; ; rwsem",
    ]
    assert contention("-q", "-Y", "mutex,rwsem", "-t", "--output", "rows") == ""
    assert Path("rows").read_text().split()[-2:] == ["11", "thread11"]


def test_mistakes_are_explained():
    trace = new_trace(stacks=False)
    wait(trace, 10, HEAP, SPIN, 5)
    trace.save()
    assert "has no stacks" in refusal("lock", "contention")
    assert "tacho lock record" in refusal("lock", "contention", "-b")
    assert "lock contention -l" in refusal("lock", "report")
    assert "'spin' is not a type" in refusal("lock", "contention", "-Y", "spin")
    assert "is a recording" in refusal("lock", "contention", "-t", "--output", "perf.data")
