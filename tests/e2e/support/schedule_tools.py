"""Making up recordings of threads that run, wait and wake each other. Times are in ms."""

import struct
from pathlib import Path

from export_tools import MS, START_NS
from stack_tools import BASE, PID, build_id_record, functions, padded_path, record, words

EVENTS = ("cpu-clock", "off-cpu-sleeping", "off-cpu-preempted", "off-cpu-runnable")
COMM, EXIT, FORK, SAMPLE, SWITCH = 3, 4, 7, 9, 14
TIMER = "timer"
FILE, PIPE, SOCKET, CHILD, LOCK = range(1, 6)


def ns(ms):
    return START_NS + round(ms * MS)


class Schedule:
    """Of spin.c, as if recorded with --wall, or else with --latency."""

    def __init__(self, spin, wall=True, wakers=True):
        self.spin, self.wall, self.code, self.records = spin, wall, functions(spin), []
        self.events = EVENTS[:1] if not wall else EVENTS if wakers else EVENTS[:3]
        self.main = Thread(self, PID, PID, 0)
        self.main.add(COMM, words(PID << 32 | PID) + b"main".ljust(8, b"\0"), misc=1 << 13)

    def set_sampling(self, on, ms):
        self.records.append((ms, record(78, words(0x0200006F68636174, 1, ns(ms), on))))

    def write(self, path="perf.data"):
        ip_tid_time_chain_id_period, raw = 0x167, 0x400
        sample_id_all, exclude_guest, context_switch = 1 << 18, 1 << 20, 1 << 26
        data = [b"PERFILE2", words(16)]
        for number, name in enumerate(self.events, 1):
            attr = struct.pack("=II", 1, 128) + words(0, 1000, ip_tid_time_chain_id_period | raw, 0)
            attr += words(sample_id_all | exclude_guest | (0 if self.wall else context_switch))
            data.append(record(64, attr.ljust(120, b"\0") + b"tacho\0\0\2" + words(number)))
            data.append(record(78, words(2, number) + name.encode().ljust(24, b"\0")))
        data.append(build_id_record(self.spin))
        mapping = words(PID << 32 | PID, BASE, 1 << 30, 0) + padded_path(self.spin)
        data.append(record(1, mapping + words(PID << 32 | PID, 0, 1)))
        data += [data for _, data in sorted(self.records, key=lambda pair: pair[0])]
        Path(path).write_bytes(b"".join(data))
        return path


class Thread:
    """Each call goes on from the time at which the last one ended."""

    def __init__(self, schedule, pid, tid, ms):
        self.schedule, self.pid, self.tid, self.ms = schedule, pid, tid, ms
        self.wakes_in = None  # the function from which it wakes others

    def add(self, kind, body, misc=0, ms=None):
        ms = self.ms if ms is None else ms
        if kind != SAMPLE:
            body += words(self.tid << 32 | self.pid, ns(ms), 1)
        header = struct.pack("=IHH", kind, 2 | misc, 8 + len(body))
        self.schedule.records.append((ms, header + body))

    def stack(self, function):
        code = self.schedule.code
        return [BASE + code[name][len(code[name]) // 2] for name in (function, "main")]

    def sample(self, event, function, ms, period_ms, raw=b""):
        chain = self.stack(function)
        raw += b"\0" * (-(len(raw) + 4) % 8)
        fields = words(chain[0], self.tid << 32 | self.pid, ns(ms), EVENTS.index(event) + 1,
                       round(period_ms * MS), 3, -512, *chain)
        self.add(SAMPLE, fields + struct.pack("=I", len(raw)) + raw, ms=ms)

    def run(self, function, until, period_ms=1):
        """With a sample in the middle of each ms, unless there is no function."""
        for step in range(round(until - self.ms) if function else 0):
            self.sample("cpu-clock", function, self.ms + step + 0.5, period_ms)
        self.ms = until
        return self

    def wait(self, event, function, until, waker=None, resource=0):
        if not self.schedule.wall:
            self.add(SWITCH, b"", misc=1 << 13 | (event != "off-cpu-sleeping") << 14)
            self.add(SWITCH, b"", ms=until)
            self.ms = until
        start = self.ms
        while self.ms < until:
            end = min(self.ms + 1000, until)
            by = waker if end == until else None
            kind, pid, tid = (2, 0, 0) if by is TIMER else (1, by.pid, by.tid) if by else (0, 0, 0)
            chain = [-512, *by.stack(by.wakes_in)] if kind == 1 and by.wakes_in else []
            raw = struct.pack("=I3Q6I4B", 52, ns(start), ns(until) if by else 0, 0, 0, pid, tid,
                              len(chain), 0, end < until, 0, resource, kind, 0)
            raw += words(*chain) + b"\0"
            self.sample(event, function, end, end - self.ms, raw)
            self.ms = end
        return self

    def sleep(self, until, waker=None, function="work", resource=0):
        return self.wait("off-cpu-sleeping", function, until, waker, resource)

    def runnable(self, until, function="work"):
        return self.wait("off-cpu-runnable", function, until)

    def preempted(self, until, function="work"):
        return self.wait("off-cpu-preempted", function, until)

    def fork(self, tid, process=False):
        child = Thread(self.schedule, tid if process else self.pid, tid, self.ms)
        self.add(FORK, struct.pack("=4IQ", child.pid, self.pid, tid, self.tid, ns(self.ms)))
        if not self.schedule.wall:
            child.add(SWITCH, b"")
        return child

    def exit(self):
        self.add(EXIT, struct.pack("=4IQ", self.pid, 1, self.tid, 1, ns(self.ms)))
        return self
