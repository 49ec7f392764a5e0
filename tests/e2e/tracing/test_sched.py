"""sched latency and timehist, on simulated schedules."""

import random
import re

import pytest
from harness import need_root, perf, refusal, tacho
from span_tools import Trace

SWITCH, WAKEUP, WAKING = (f"sched:sched_{name}" for name in ("switch", "wakeup", "waking"))
RUNTIME, MIGRATE = "sched:sched_stat_runtime", "sched:sched_migrate_task"
RUNNABLE, SLEEPING, BLOCKED, PREEMPTED = 0, 1, 2, 256
MS = 1_000_000


class Schedule(Trace):
    def __init__(self, threads, wakeups=(WAKEUP,)):
        super().__init__(SWITCH, RUNTIME, MIGRATE, *wakeups)
        self.threads, self.running, self.wakeups = {0: "swapper", **threads}, [0, 0], wakeups
        for tid, name in threads.items():
            self.name(tid, name, tid // 10 * 10)

    def at(self, ms):
        self.time = (100_000 + ms) * MS
        return self

    def switch(self, to, state=RUNNABLE):
        old, self.running[self.cpu] = self.running[self.cpu], to
        self.hit(SWITCH, old, self.threads[old], old, 120, state, self.threads[to], to, 120)

    def about(self, event, tid, *values):
        self.hit(event, self.running[self.cpu], self.threads[tid], tid, *values)

    def wake(self, tid):
        for event in self.wakeups:
            self.about(event, tid, 120, self.cpu)
            self.time += 1000


def simulate(states):
    """Threads of three processes share two CPUs, and leave them in these states."""
    names = {10: "server", 11: "worker", 12: "worker", 13: "worker", 20: "a b", 30: "short"}
    trace, chance = Schedule(names).at(0), random.Random(1)
    ready, asleep = [], list(names)
    for step in range(600):
        trace.time += chance.randrange(1000, 3 * MS)
        trace.cpu = step if step < 2 else chance.randrange(2)
        old = trace.running[trace.cpu]
        if asleep and step > 1 and chance.random() < 0.45:
            ready.append(asleep.pop(chance.randrange(len(asleep))))
            trace.wake(ready[-1])
            if chance.random() < 0.2:
                trace.about(MIGRATE, ready[-1], 120, trace.cpu, 1 - trace.cpu)
        elif ready or old:
            state = chance.choice(states) if old else RUNNABLE
            if old:
                trace.about(RUNTIME, old, chance.randrange(MS))
                trace.time += 1
            trace.switch(ready.pop(0) if ready else 0, state)
            if old:
                (asleep if state else ready).append(old)
    trace.exit(30)
    return trace.save()


def both(*args):
    ours = tacho("sched", *args)
    assert not ours.stderr
    return ours.stdout, perf("sched", *args).stdout


@pytest.mark.parametrize("flags", ["", "-p", "-p -s max", "-s runtime,avg", "-p -s switch,pid"])
def test_latency_is_perfs(flags):
    simulate([RUNNABLE, SLEEPING, BLOCKED])
    ours, theirs = both("latency", *flags.split())
    assert ours == theirs and ours.count("avg:") in (4, 6)


@pytest.mark.parametrize("flags", ["", "-w -M -V", "-n --state", "-wn -p 10", "-t 11,20", "-C 1"])
def test_timehist_is_perfs(flags):
    simulate([SLEEPING, BLOCKED])
    ours, theirs = both("timehist", *flags.split())
    assert ours == theirs and ours.count("\n") > 20


@pytest.mark.parametrize("flags", ["-s -M", "-s --state", "-S -M", "-sM -C 1", "-sM -p 30"])
def test_timehists_summary_is_perfs(flags):
    simulate([SLEEPING, BLOCKED])
    ours, theirs = both("timehist", *flags.split())
    assert ours == theirs and "Terminated tasks:\n                     short[30]" in ours


def known_schedule(wakeups):
    """Thread 11 waits 3 ms after it is woken, and 10 waits 20 ms after it is preempted."""
    trace = Schedule({10: "first", 11: "second\x1b"}, wakeups)
    trace.at(0).switch(10)
    trace.at(1).wake(11)
    trace.at(4).switch(11, PREEMPTED)
    trace.at(5).about(MIGRATE, 10, 120, 1, 0)
    trace.at(24).switch(10, SLEEPING)
    trace.at(30).switch(0, BLOCKED)
    return trace


@pytest.mark.parametrize("wakeups", [[WAKING], [WAKEUP], [WAKING, WAKEUP]])
def test_delays_follow_wakeups_and_preemptions(wakeups):
    known_schedule(wakeups).save()
    rows = re.findall(r"  (\S+) .* max: +(\S+) ms", tacho("sched", "latency").stdout)
    assert rows == [("first:10", "20.000"), (r"second\x1b:11", "3.000")]

    lines = tacho("sched", "-i", "perf.data", "timehist", "--state").stdout.splitlines()[4:]
    assert [line.split()[2:] for line in lines] == [
        ["first[10]", "0.000", "0.000", "4.000", "R"],
        [r"second\x1b[11/10]", "0.000", "3.000", "20.000", "S"],
        ["first[10]", "20.000", "20.000", "6.000", "D"],
    ]


def test_a_window_cuts_runs_but_not_the_waits_before_them():
    known_schedule([WAKING]).save()
    lines = tacho("sched", "timehist", "--time", "100.010,100.026").stdout.splitlines()[3:]
    assert [line.split()[3:] for line in lines] == [
        ["0.000", "3.000", "14.000"],
        ["20.000", "20.000", "2.000"],
    ]


def test_summaries_count_migrations_and_a_busy_cpu_is_not_idle():
    known_schedule([WAKING]).save()
    summary = tacho("sched", "timehist", "-s").stdout
    assert re.search(r"first\[10\] .* 1\n", summary)
    assert "CPU  0 idle for      0.000  msec" in summary and "CPU  1 did not switch" in summary
    assert "avg:" not in tacho("sched", "latency", "-C", "1").stdout


def test_no_delay_spans_lost_records():
    trace = known_schedule([WAKING])
    trace.at(31).wake(11)
    trace.at(32).lose()
    trace.at(900).switch(11)
    done = tacho("sched", "latency", "-i", trace.save())
    assert "869" not in done.stdout and "5 records were lost" in done.stderr


def test_a_recording_of_one_program_gets_a_warning():
    need_root()
    events = "sched:sched_switch,sched:sched_waking,sched:sched_stat_runtime"
    tacho("record", "-g", "-e", events, "sh", "-c", "for i in 1 2 3 4 5; do sleep 0.01; done")
    done = tacho("sched", "timehist")
    assert re.search(r" sleep\[\d+\] .* <- ", done.stdout) and "record all CPUs" in done.stderr


def test_mistakes_are_explained():
    Trace(WAKEUP).save()
    assert "has no sched:sched_switch events" in refusal("sched", "latency")
    assert "did you mean 'latency'" in refusal("sched", "latncy")
    assert "record, latency, timehist" in refusal("sched")
    assert "use 'tacho script'" in refusal("sched", "script")
    assert "'min' is not a sort key" in refusal("sched", "latency", "-s", "avg,min")
    assert "not one range" in refusal("sched", "timehist", "--time", "10%")
