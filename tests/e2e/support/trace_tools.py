"""Synthetic recordings of tracepoints."""

import struct

from name_tools import Recording
from stack_tools import words

FORMAT = """\
name: thing
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:int level;\toffset:8;\tsize:4;\tsigned:1;
\tfield:unsigned int count;\toffset:12;\tsize:4;\tsigned:0;
\tfield:void * where;\toffset:16;\tsize:8;\tsigned:0;
\tfield:u32 pair[2];\toffset:24;\tsize:8;\tsigned:0;
\tfield:__data_loc char[] text;\toffset:32;\tsize:4;\tsigned:1;

print fmt: """


def thing(level, count):
    """A sample's data, for FORMAT."""
    return struct.pack("=HHiiIQIII8s", 7, 0, 1, level, count, 0xABC, 1, 2, 6 << 16 | 36, b"hello")


def trace_recording(formats, samples, path="perf.data"):
    """`formats` has texts by id. Each sample is an id and its data, of 8n + 4 bytes."""
    recording = Recording()
    del recording.bytes[16:]
    tracing = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("=I", 4096)
    tracing += b"header_page\0" + words(0) + b"header_event\0" + words(0)
    tracing += struct.pack("=II", 0, 1) + b"test\0" + struct.pack("=I", len(formats))
    for number, text in formats.items():
        attr = struct.pack("=II", 2, 128) + words(number, 1, 0x10507, 0, 0)
        recording.add(64, attr.ljust(128, b"\0") + words(number))
        tracing += words(len(text.encode())) + text.encode()
    tracing += bytes(16 + -len(tracing) % 8)
    recording.add(66, struct.pack("=II", len(tracing), 0)).bytes += tracing
    for number, data in samples:
        body = words(number, 0, recording.thread, 1, 1) + struct.pack("=I", len(data)) + data
        recording.add(9, body, 2)
    return recording.save(path)
