"""Waits for locks, on made-up recordings."""

import pytest

from export_tools import MS
from harness import tacho
from report_tools import rows
from schedule_tools import LOCK, TIMER, Schedule
from stack_tools import PID

MAIN = PID
LOCKING = {"function": "own_mutex_lock", "resource": LOCK}


@pytest.fixture
def schedule(program):
    return Schedule(program("lockers.c"))


def path_of(path):
    """In ms, by thread and function."""
    report = rows("-i", path, "--critical-path", "--no-children", "-g", "none", "-F",
                  "period,tid,sym")
    return {(int(row["tid"].split(":")[0]), row["symbol"]): round(row["period"] / MS)
            for row in report}


@pytest.mark.parametrize("idles", [False, True])
def test_a_holder_explains_only_the_wait_for_it(schedule, idles):
    """The end of the process kills it just after."""
    flusher = schedule.main.fork(1)
    while flusher.ms < 400:
        (flusher.sleep(flusher.ms + 2, TIMER) if idles else flusher.run("work", flusher.ms + 2))
    flusher.sleep(410, TIMER, "light").run(None, 411).exit()
    schedule.main.run("heavy", 402).sleep(410, flusher, **LOCKING).run("heavy", 411).exit()
    expected = {(MAIN, "heavy"): 403, (1, "light"): 8}
    assert path_of(schedule.write()) == expected
    tacho("archive", "-o", "a.tar.zst")
    assert path_of("a.tar.zst") == expected


def test_a_barrier_is_no_lock(schedule):
    slower = schedule.main.fork(1).run("light", 420)
    schedule.main.run("heavy", 400).sleep(420, slower, resource=LOCK).run("heavy", 430).exit()
    assert path_of(schedule.write()) == {(1, "light"): 420, (MAIN, "heavy"): 10}


@pytest.mark.parametrize("second_from", [50, 150])
def test_a_holder_that_waits_for_a_lock_itself(schedule, second_from):
    first = schedule.main.fork(1).run("light", 200)
    second = schedule.main.fork(2).run("work", second_from).sleep(200, first, **LOCKING)
    second.run("work", 210)
    schedule.main.run("heavy", 100).sleep(210, second, **LOCKING).run("heavy", 220).exit()
    before = max(second_from - 100, 0)
    assert path_of(schedule.write()) == {
        (MAIN, "heavy"): 110, (1, "light"): 100 - before, (2, "work"): 10 + before}


def test_threads_that_take_turns_leave_out_their_work_between(schedule):
    main, other = schedule.main, schedule.main.fork(1)
    other.run("light", 10)
    for turn in range(10):
        holder, waiter = (other, main) if turn % 2 else (main, other)
        holder.run("heavy", holder.ms + 20)
        waiter.sleep(holder.ms, holder, **LOCKING)
        holder.run("light", holder.ms + 10)
    main.run("heavy", 220).exit()
    found = path_of(schedule.write())
    assert sum(ms for (_, function), ms in found.items() if function == "heavy") >= 200


@pytest.mark.parametrize("function, heavy_ms", [("own_mutex_lock", 1440), ("work", 390)])
def test_wakers_go_back_through_hand_offs(schedule, function, heavy_ms):
    """Only a lock is handed on: a condition's waiters each have their own waker."""
    waker = schedule.main.fork(1).run("heavy", 400)
    waker.wakes_in = "heavy"
    for place in range(4):
        thread = schedule.main.fork(2 + place).run(None, [10, 51, 52, 53][place])
        thread.sleep(waker.ms, waker, function, LOCK).run("light", thread.ms + 1)
        waker, thread.wakes_in = thread, "light"
    flags = ("--wakers", "--wall", "off", "-g", "none", "-F", "period_children,sym")
    report = rows("-i", schedule.write(), *flags)
    assert {row["symbol"]: row["period_children"] for row in report}["heavy"] == heavy_ms * MS
    with open("perf.data", "rb") as file:
        assert rows("-i", "-", *flags, input=file.read(), text=False) == report
