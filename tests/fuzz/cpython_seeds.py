"""The memory of small CPython processes, as cpython.c takes it: `inner`, called by `outer`."""

import struct

BASE = 0x10000
CODE, STRING, BYTES, FRAME, FUNCTION, DICT, TUPLE = (BASE + 0x200 + 0x40 * i for i in range(7))
RUNTIME, STACK, SNAPSHOT, HEAP = (BASE + offset for offset in (0x400, 0x600, 0x900, 0xB00))
TID = 7
RBX = 3


class Memory(bytearray):
    def put(self, address, *words):
        struct.pack_into(f"<{len(words)}Q", self, address - BASE, *words)

    def new(self, fields, tail=b""):
        """An object with words at these offsets, and then bytes."""
        address = BASE + len(self)
        self.extend(bytes(max(fields) + 8) + tail + bytes(-len(tail) % 8))
        for offset, word in fields.items():
            self.put(address + offset, word)
        return address

    def string(self, text, minor):
        last = {40: 0} if minor < 12 else {}
        return self.new({8: STRING, 16: len(text), 32: 0x64, **last}, text.encode() + b"\0")

    def bytes(self, content):
        return self.new({8: BYTES, 16: len(content), 24: 0}, content)


def old_frames(memory, minor):
    def code(name, *nested):
        constants = memory.new(dict(zip(range(8, 99, 8), (TUPLE, len(nested), *nested))))
        bytecode = memory.bytes(bytes(16))
        fields = {8: CODE, 32: 1 << 32, 40: 1, 48: bytecode, 56: constants, 152: 0}
        fields |= {104: memory.string("a.py", minor), 112: memory.string(name, minor)}
        return memory.new(fields | {120: memory.bytes(b"\4\1\x0c\2")}), bytecode + 32

    inner, bytecode = code("inner")
    outer, _ = code("outer", inner)
    keys = memory.new({8: 8, 32: 1, 64: 0})
    scope = memory.new({8: DICT, 24: 1, 32: keys, 40: 0})
    at = (16, 24, 104) if minor == 9 else (48, 16, 40)
    fields = dict(zip(at, (outer, scope, memory.string("A.outer", minor))))
    memory.put(keys + 64, memory.new({8: FUNCTION, 112: 0, **fields}))
    caller = memory.new({8: FRAME, 32: outer, 48: scope, 104: 0})
    top = memory.new({8: FRAME, 24: caller, 32: inner, 48: scope, 104: 0})
    return top, inner, bytecode + 6


def new_frames(memory, minor):
    start = 184 if minor == 11 else 192

    def code(name):
        name, table = memory.string(name, minor), memory.bytes(b"\xd9\0\0\xed\x02")
        return memory.new({8: CODE, 16: 8, 112: name, 120: name, 128: name, 136: table, 208: 0})

    def frame(code, caller, is_first):
        links = {32: code, 48: caller, 64: is_first << 32} if minor == 11 else {0: code, 8: caller}
        return memory.new({**links, 56: code + start + 4, 80: 0})

    inner, outer, shim = code("inner"), code("outer"), STACK + 0x80
    memory.put(shim + 64, 3 << 48)
    top = frame(inner, frame(outer, shim if minor > 11 else 0, True), False)
    return top, inner, inner + start + 6


def threads(memory, minor, top):
    if minor < 11:
        state = memory.new({24: top, 176: memory.new({48: TID})})
    elif minor == 11:
        state = memory.new({56: memory.new({8: top}), 160: TID})
    else:
        state = memory.new({56: memory.new({0: top}) if minor == 12 else top, 144: TID})
    interpreter = memory.new({{9: 8, 10: 8, 11: 16}.get(minor, 72): state})
    if minor < 13:
        memory.put(RUNTIME + (32 if minor < 11 else 40), interpreter)
        return
    thread, frame, code = {13: (23, 29, 35), 14: (26, 32, 40)}[minor]
    memory.put(RUNTIME, int.from_bytes(b"xdebugpy", "little"), 0, 0, 0, 0, 504, 0, 0, 0, 72)
    memory.put(RUNTIME + 8 * thread, 56, 136, 144)
    memory.put(RUNTIME + 8 * frame, 8, 0, 56, 0, 70)
    memory.put(RUNTIME + 8 * code, 112, 0, 0, 136, 68, 0, 0, 0, 192, 200 * (minor == 14))
    memory.put(RUNTIME + 504, interpreter)


def process(minor):
    memory = Memory(HEAP - BASE)
    memory.put(CODE + 24, memory.new({0: int.from_bytes(b"code", "little")}))
    top, code, pointer = (old_frames if minor < 11 else new_frames)(memory, minor)
    threads(memory, minor, top)
    memory.put(BASE, 3 << 24 | minor << 16 | 0xF0, 0, 0, 0, 3, 0b110 if minor < 11 else 0b10)
    memory.put(BASE + 64, 0b100, *[0] * RBX, pointer, 0, 0, top)
    memory.put(SNAPSHOT + 16, TID | 1 << 32 | 1 << 48, top, code, pointer, 0, 1 << 32)
    return bytes(memory + bytes(256))


def processes():
    return [process(minor) for minor in range(9, 15)]
