"""Decoding a Perfetto trace, as strictly as its trace processor."""

import collections
from pathlib import Path
from typing import NamedTuple

from export_tools import MS, START_NS
from harness import tacho
from schedule_tools import TIMER, Schedule
from stack_tools import PID


class Slice(NamedTuple):
    tid: int
    category: str
    name: str
    start_ns: int
    end_ns: int
    depth: int
    arguments: dict


class Trace(NamedTuple):
    threads: dict  # names, by tid
    slices: list
    flows: list  # the waker's tid and time, and the woken thread's
    samples: list  # event, tid, time and stack


def varint(data, at):
    value = shift = 0
    while data[at] >= 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(data):
    """A list of values for each field of a message."""
    found, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = (8, at) if key & 7 == 1 else varint(data, at)
        assert key & 7 in (0, 1, 2)
        if key & 7:
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    assert at == len(data)
    return found


def read_trace(path):
    trace, sequences, tids = Trace({}, [], [], []), {}, {}
    open_slices, clocks, flows = collections.defaultdict(list), collections.Counter(), {}
    for packet in map(fields, fields(Path(path).read_bytes())[1]):
        [sequence] = packet[10]
        if packet[13] == [1]:
            timebase = [fields(fields(each)[1][0]) for each in fields(packet[59][0])[12]]
            sequences[sequence] = {"event": timebase and timebase[0][10][0].decode()}
        known = sequences[sequence]
        for kind, items in (fields(packet[12][0]) if packet[12] else {}).items():
            for item in map(fields, items):
                assert known.setdefault((kind, item[1][0]), item) is item

        def text(kind, iid):
            return known[kind, iid][2][0].decode()

        for track in map(fields, packet[60]):
            thread = track[4] and fields(track[4][0])
            tids[track[1][0]] = thread[2][0] if thread else track[5] and tids[track[5][0]]
            if thread:
                trace.threads[thread[2][0]] = thread[5][0].decode()
        for sample in map(fields, packet[66]):
            frames = [known[6, frame] for frame in known[7, sample[4][0]][2]]
            assert all((19, frame[3][0]) in known for frame in frames)
            stack = tuple(text(5, frame[2][0]) for frame in frames)
            trace.samples.append((known["event"], sample[3][0], packet[8][0], stack))
        for event in map(fields, packet[11]):
            [track], [kind], [time_ns] = event[11], event[9], packet[8]
            here, stack = (tids[track], time_ns), open_slices[track]
            if kind != 3:
                assert time_ns >= clocks[track]
                clocks[track] = time_ns
            if kind == 1:
                arguments = {text(3, a[1][0]): text(29, a[17][0]) for a in map(fields, event[4])}
                stack.append(Slice(tids[track], text(1, event[3][0]), text(2, event[10][0]),
                                   time_ns, 0, len(stack), arguments))
            elif kind == 2:
                trace.slices.append(stack.pop()._replace(end_ns=time_ns))
            flows.update((flow, here) for flow in event[47])
            trace.flows.extend((*flows.pop(flow), *here) for flow in event[48])
    assert not flows and not any(open_slices.values())
    return trace


def exported_trace(*args):
    tacho("export", "-o", "trace.pftrace", *args)
    return read_trace("trace.pftrace")


def ms_of(time_ns):
    return (time_ns - START_NS) / MS


def make_up_handover(spin):
    """The main thread sleeps until a worker wakes it. Both take 1.5 s."""
    schedule = Schedule(spin)
    worker = schedule.main.fork(PID + 1)
    schedule.main.run("light", 100).sleep(1300, worker).runnable(1350).run("light", 1500)
    worker.run("heavy", 400).preempted(500).run("heavy", 1400).sleep(1500, TIMER)
    return schedule.write()
