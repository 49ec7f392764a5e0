"""Reading what `stat` prints, and making up recordings of counts."""

import json
import struct
from pathlib import Path

from harness import TACHO, run

SOFTWARE, HARDWARE, CACHE, DUMMY = 1, 0, 3, 9


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def rows(*args, wrap=(), **options):
    """The objects of `stat -j`."""
    done = run(*wrap, TACHO, "stat", "-j", *args, **options)
    return json_lines(done.stderr)


def by_event(table):
    """Each event's count, or the words that stand in for one."""
    values = {row["event"]: row["counter-value"] for row in table if "event" in row}
    return {name: text if text[0] == "<" else float(text) for name, text in values.items()}


def counts(*args, **options):
    return by_event(rows(*args, **options))


def figures(*args, **options):
    """The metrics and derived figures, by the last word of their labels."""
    table = rows(*args, **options)
    return {r["metric-unit"].split("  ")[-1]: r["metric-value"] for r in table if r["metric-unit"]}


def record(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("=IHH", kind, 0, 8 + len(body)) + body


def made_up(events, cpus=((0, 0),), elapsed_ns=2 * 10**9, path="perf.data"):
    """
    A recording of whole CPUs, each a socket and a core. An event is a name, its readings, and
    perhaps a type and a config; a reading for each CPU is a count, or (count, enabled, running).
    """
    data = b"PERFILE2" + struct.pack("=Q", 16)
    for id_, (_, _, *attr) in enumerate(events, 1):
        kind, config = attr or (SOFTWARE, DUMMY)
        data += record(64, struct.pack("=IIQ112xQ", kind, 128, config, id_))
    places = b"".join(struct.pack("=II", core, socket) for socket, core in cpus)
    data += record(80, struct.pack("=QII", 7, len(cpus), len(cpus)))
    data += record(80, struct.pack("=QII", 13, 0, 0) + places)
    for id_, (name, *_) in enumerate(events, 1):
        data += record(78, struct.pack("=QQ", 2, id_) + name.encode() + b"\0")
    data += record(73, struct.pack("=Qq16x", 1, -1))
    data += record(74, struct.pack(f"=HH{len(cpus)}H", 0, len(cpus), *range(len(cpus))))
    for id_, (_, readings, *_) in enumerate(events, 1):
        for cpu, reading in enumerate(readings if isinstance(readings, list) else [readings]):
            reading = reading if isinstance(reading, tuple) else (reading, elapsed_ns, elapsed_ns)
            data += record(76, struct.pack("=QII3Q", id_, cpu, 0, *reading))
    Path(path).write_bytes(data + record(77, struct.pack("=QQ", 1, elapsed_ns)))
