"""Reading stacks through the public API, and making up samples at chosen places in a program."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, need, run, tacho

PID = 4242
BASE = 0x7000_0000_0000  # where made-up recordings map the whole of a file


class Frame(NamedTuple):
    offset: int
    image: str
    name: str
    file: str
    line: int
    inlined: bool


class Stack(NamedTuple):
    tid: int
    end: str
    frames: list

    @property
    def names(self):
        return [frame.name for frame in self.frames]

    def names_in(self, image):
        return [frame.name for frame in self.frames if frame.image == image]


def read_stacks(path="perf.data", *flags):
    """Each sample's stack, and the warnings."""
    done = run(BUILD / "examples" / "print_stacks", path, *flags)
    stacks = []
    for line in done.stdout.split("\n")[:-1]:
        tid, *fields = line.split("\t")
        if tid.isdigit():
            stacks.append(Stack(int(tid), fields[0], []))
        else:
            offset, image, name, file, number, inlined = fields
            frame = Frame(int(offset, 16), image, name, file, int(number), bool(inlined))
            stacks[-1].frames.append(frame)
    return stacks, done.stderr


def record_stacks(*command, method="dwarf"):
    """The user stacks of a command, which may begin with more options."""
    tacho("record", "-e", "cpu-clock:u", "-F", 999, "--call-graph", method, *command)
    return read_stacks()[0]


def paths_among(stacks, *names):
    """The different stacks, from the root, with only these functions."""
    return {" ".join(name for name in stack.names[::-1] if name in names) for stack in stacks}


class Section(NamedTuple):
    address: int
    offset: int
    size: int


def sections(path):
    table = run(need("readelf"), "-SW", path).stdout
    rows = re.findall(r"\] (\.\S+) +\S+ +([0-9a-f]{8,16}) (\w+) (\w+)", table)
    return {name: Section(*(int(number, 16) for number in numbers)) for name, *numbers in rows}


def functions(path):
    """The file offsets that each function covers."""
    text = sections(path)[".text"]
    rows = re.findall(r"^(\w+) (\w+) [tTW] (.*)", run(need("nm"), "-S", path).stdout, re.M)
    starts = ((name, int(at, 16) - text.address + text.offset, size) for at, size, name in rows)
    return {name: range(start, start + int(size, 16)) for name, start, size in starts}


def words(*values):
    return struct.pack(f"={len(values)}Q", *(value % 2**64 for value in values))


def record(kind, body):
    return struct.pack("=IHH", kind, 2, 8 + len(body)) + body


def padded_path(path):
    name = bytes(Path(path).resolve())
    return name + bytes(8 - len(name) % 8)


def build_id_record(path):
    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", path).stdout)[1]
    body = struct.pack("=i24s", -1, bytes.fromhex(build_id)) + padded_path(path)
    return record(67, body + bytes(4))


def sample(offset, rest=b"", period=1000):
    return record(9, words(BASE + offset, PID << 32 | PID, period) + rest)


def write_recording(
    program, records, path="perf.data", period=1000, sample_type=0, flags=0, branch_type=0
):
    """A recording of cpu-clock whose samples have an address, a thread, a period and the rest."""
    attr = struct.pack("=II", 1, 128) + words(0, period, 0x103 | sample_type, 0, flags, 0, 0, 0)
    attr = (attr + words(branch_type)).ljust(128, b"\0")
    mapping = words(PID << 32 | PID, BASE, 1 << 30, 0) + padded_path(program)
    start = b"PERFILE2" + words(16) + record(64, attr + words(1)) + record(1, mapping)
    Path(path).write_bytes(start + b"".join(records))
    return path
