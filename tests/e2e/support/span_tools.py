"""Made-up recordings of the tracepoints that trace, sched and lock read."""

import struct
from pathlib import Path

from name_tools import KERNEL, KERNEL_BASE, USER, padded
from stack_tools import words

STATES = ", ".join(f'{{ {1 << bit}, "{letter}" }}' for bit, letter in enumerate("SDTtXZPI"))
PRINT_STATE = (
    f'"prev_state=%s", REC->prev_state & 255 ? __print_flags(REC->prev_state, "|", {STATES}) : "R"'
)
WAKEUP = "comm:16s pid:i prio:i target_cpu:i"
# Each tracepoint's fields, with their codes for `struct`.
TRACEPOINTS = {
    "sched:sched_switch": "prev_comm:16s prev_pid:i prev_prio:i prev_state:q "
    "next_comm:16s next_pid:i next_prio:i",
    "sched:sched_wakeup": WAKEUP,
    "sched:sched_waking": WAKEUP,
    "sched:sched_stat_runtime": "comm:16s pid:i runtime:Q",
    "sched:sched_migrate_task": "comm:16s pid:i prio:i orig_cpu:i dest_cpu:i",
    "lock:contention_begin": "lock_addr:Q flags:I",
    "lock:contention_end": "lock_addr:Q ret:i",
    "raw_syscalls:sys_enter": "id:q args:48s",
    "raw_syscalls:sys_exit": "id:q ret:q",
}
TYPES = {"16s": "char {}[16]", "48s": "unsigned long {}[6]", "i": "int {}", "I": "u32 {}"}
PAGE_HEADER = "".join(
    f"\tfield: u64 {name};\toffset:{8 * index};\tsize:8;\tsigned:0;\n"
    for index, name in enumerate(["timestamp", "commit", "overwrite", "data"])
).encode()
KERNEL_FRAMES = 2**64 - 128


def fields(name):
    common = "common_type:H common_flags:B common_preempt_count:B common_pid:i "
    return [field.split(":") for field in (common + TRACEPOINTS[name]).split()]


def format_of(name, number):
    text, offset = f"name: {name.split(':')[1]}\nID: {number}\nformat:\n", 0
    for field, code in fields(name):
        size, signed = struct.calcsize(code), int(code in "iq")
        declaration = TYPES.get(code, "long {}" if signed else "u64 {}").format(field)
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
        text += "\n" if field == "common_pid" else ""
        offset += size
    return text + "\nprint fmt: " + (PRINT_STATE if "switch" in name else '""') + "\n"


def string(text):
    return struct.pack("=I", len(padded(text))) + padded(text)


class Trace:
    """A recording in file form. Set `time` and `cpu` before adding each record."""

    def __init__(self, *names, arch="x86_64", stacks=False):
        self.names, self.arch, self.stacks = names, arch, stacks
        self.time, self.cpu, self.pids, self.data = 0, 0, {}, bytearray()

    def ids(self, tid):
        return struct.pack("=ii", self.pids.get(tid, tid), tid)

    def add(self, kind, body, tid, mode=0):
        body += self.ids(tid) + words(self.time, self.cpu, 1)
        self.data += struct.pack("=IHH", kind, mode, 8 + len(body)) + body

    def name(self, tid, name, pid=None):
        self.pids[tid] = pid or tid
        self.add(3, self.ids(tid) + padded(name), tid)

    def task(self, kind, tid, parent):
        ids = (self.pids.get(tid, tid), self.pids.get(parent, parent), tid, parent)
        self.add(kind, struct.pack("=iiiiQ", *ids, self.time), tid)

    def fork(self, tid, parent):
        self.task(7, tid, parent)

    def exit(self, tid):
        self.task(4, tid, tid)

    def lose(self):
        self.add(2, words(1, 5), 0)

    def map(self, tid, path, start, size=4096, offset=0, mode=USER):
        self.add(1, self.ids(tid) + words(start, size, offset) + padded(path), tid, mode)

    def map_kernel(self):
        self.map(-1, "[kernel.kallsyms]_text", KERNEL_BASE, 1 << 20, KERNEL_BASE, KERNEL)

    def hit(self, name, tid, *values, stack=()):
        number = self.names.index(name) + 1
        values = [value.encode() if isinstance(value, str) else value for value in values]
        raw = struct.pack("=" + "".join(c for _, c in fields(name)), number, 0, 0, tid, *values)
        raw += bytes((4 - len(raw)) % 8)
        body = words(number, KERNEL_BASE) + self.ids(tid) + words(self.time, self.cpu, 1)
        body += words(1 + len(stack), KERNEL_FRAMES, *stack) if self.stacks else b""
        body += struct.pack("=I", len(raw)) + raw
        self.data += struct.pack("=IHH", 9, KERNEL, 8 + len(body)) + body

    def tracing_data(self):
        data = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("=I", 4096)
        data += b"header_page\0" + words(len(PAGE_HEADER)) + PAGE_HEADER
        data += b"header_event\0" + words(0)
        data += struct.pack("=II", 0, len(self.names))
        for number, name in enumerate(self.names, 1):
            text = format_of(name, number).encode()
            data += name.split(":")[0].encode() + struct.pack("=xIQ", 1, len(text)) + text
        return data + bytes(16)

    def save(self, path="perf.data"):
        count, sample_type = len(self.names), 0x10587 | self.stacks << 5
        events = words(*range(1, count + 1))
        for index in range(count):
            attr = struct.pack("=II", 2, 128) + words(index + 1, 1, sample_type, 0, 1 << 18 | 2)
            events += attr.ljust(128, b"\0") + words(104 + 8 * index, 8)
        features = {1: self.tracing_data(), 6: string(self.arch), 7: struct.pack("=II", 2, 2)}
        start = 104 + len(events)
        table, at = b"", start + len(self.data) + 16 * len(features)
        for feature in features.values():
            table, at = table + words(at, len(feature)), at + len(feature)
        sections = words(104 + 8 * count, 144 * count, start, len(self.data), 0, 0)
        header = b"PERFILE2" + words(104, 144) + sections
        header += words(sum(1 << bit for bit in features), 0, 0, 0)
        Path(path).write_bytes(header + events + self.data + table + b"".join(features.values()))
        return path
