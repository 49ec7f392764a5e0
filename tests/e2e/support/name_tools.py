"""Reading the names in a recording, and making up recordings of any machine."""

import json
import os
import re
import struct
from collections import Counter
from pathlib import Path

from harness import need, perf_record, run, tacho
from stack_tools import BASE, PID, sections, words

KERNEL, USER = 1, 2
KERNEL_BASE = 0xFFFF_FFFF_9000_0000
UNKNOWN = "[unknown]"
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")


class Names:
    """What `tacho script` makes of a recording."""

    def __init__(self, path="perf.data", *flags, **options):
        done = tacho("script", "--json", "-i", path, *flags, **options)
        self.samples = [json.loads(line) for line in done.stdout.splitlines()]
        self.warnings = done.stderr
        self.leaves = [sample["sym"] or UNKNOWN for sample in self.samples]

    def leaves_in(self, image):
        inside = (image in (sample["dso"] or "") for sample in self.samples)
        return Counter(leaf for leaf, wanted in zip(self.leaves, inside) if wanted)

    def stacks_of(self, leaf):
        return Counter(
            tuple(frame["sym"] for frame in sample["stack"])
            for sample, name in zip(self.samples, self.leaves)
            if name == leaf
        )


def by_perf(*args, event="cpu-clock:u", **options):
    return perf_record("-q", "-e", event, "-o", "perf.data", *args, **options)


def by_tacho(*args, event="cpu-clock:u", **options):
    return tacho("record", "-e", event, "-o", "perf.data", *args, **options)


def build_id(path):
    return re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", path).stdout)[1]


def split_debug(path, debug, *flags):
    """Move a program's symbols and DWARF to another file."""
    Path(debug).parent.mkdir(parents=True, exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", *flags, path, debug)
    run(need("strip"), path)


def padded(text):
    name = os.fsencode(text)
    return name + bytes(8 - len(name) % 8)


class Recording:
    """A made-up recording in pipe form, of one process."""

    def __init__(self, host=None, release=None, arch=None, pid=PID):
        self.thread = pid << 32 | pid
        self.bytes = bytearray(b"PERFILE2" + words(16))
        attr = struct.pack("=II", 1, 128) + words(0, 1000, 0x107, 0, 1 << 18)
        self.add(64, attr.ljust(128, b"\0") + words(1))
        for feature, text in {3: host, 4: release, 6: arch}.items():
            if text:
                self.add(80, words(feature) + struct.pack("=I", len(padded(text))) + padded(text))

    def add(self, kind, body, mode=0):
        self.bytes += struct.pack("=IHH", kind, mode, 8 + len(body)) + body
        return self

    def map(self, path, start=BASE, size=1 << 30, offset=0, mode=USER):
        thread = self.thread if mode == USER else 2**32 - 1
        body = words(thread, start, size, offset) + padded(path)
        return self.add(1, body + words(self.thread, 0), mode)

    def map_kernel(self, start=KERNEL_BASE, identity=None):
        if identity:
            self.expect("[kernel.kallsyms]", identity, KERNEL)
        return self.map("[kernel.kallsyms]_text", start, 1 << 26, start, KERNEL)

    def expect(self, path, identity, mode=USER):
        body = struct.pack("=i24s", -1, bytes.fromhex(identity)) + padded(path)
        return self.add(67, body + bytes(4), mode)

    def sample(self, *addresses, time=1, mode=USER):
        for address in addresses:
            self.add(9, words(address, self.thread, time, 1000), mode)
        return self

    def save(self, path="perf.data"):
        Path(path).write_bytes(self.bytes)
        return path


def recording_of(path, offsets, **origin):
    """Samples at file offsets of a program, which the recording knows by its build-id."""
    path = Path(path).absolute()
    recording = Recording(**origin).expect(path, build_id(path)).map(path)
    return recording.sample(*(BASE + offset for offset in offsets)).save()


def symbols_at(assembly, *offsets):
    """The symbols at offsets into the code."""
    Path("code.s").write_text(f".text\n{assembly}\n")
    run(need("gcc"), "-shared", "-nostdlib", "-Wl,--build-id", "-o", "code.so", "code.s")
    start = sections("code.so")[".text"].offset
    return Names(recording_of("code.so", [start + offset for offset in offsets]), timeout=30).leaves


def function(name, body=".skip 16"):
    return f".type {name},%function\n{name}:\n{body}\n.size {name},.-{name}\n"
