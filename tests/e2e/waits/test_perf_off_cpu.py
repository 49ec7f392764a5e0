"""Files of `perf record --off-cpu`. They are made up, as that loads BPF for the whole system."""

import struct
from pathlib import Path

import pytest

from export_tools import MS, START_NS
from harness import tacho
from stack_tools import BASE, PID, build_id_record, functions, padded_path, record, words

TID = PID + 1
TOTALS_NS = 0xFFFFFFFF << 32
IP, THREAD, TIME, CHAIN, PERIOD, RAW = 1, 2, 4, 0x20, 0x100, 0x400


def write(spin, fields, samples):
    software, bpf_output, sample_id_all = 1, 10, 1 << 18
    attr = struct.pack("=II", software, 128) + words(bpf_output, 1, fields, 0, sample_id_all)
    ids = words(PID << 32 | PID)
    data = [b"PERFILE2", words(16), record(64, attr.ljust(128, b"\0") + words(1)),
            record(78, words(2, 1) + b"offcpu-time".ljust(16, b"\0")), build_id_record(spin),
            record(3, ids + b"sleeper\0" + ids + words(1)),
            record(1, ids + words(BASE, 1 << 30, 0) + padded_path(spin) + ids + words(2)),
            record(7, ids + words(PID << 32 | TID, 3) + ids + words(3))]
    Path("perf.data").write_bytes(b"".join(data + [record(9, sample) for sample in samples]))


def chain(spin, function):
    code = functions(spin)
    return words(3, -512, *(BASE + code[name][len(code[name]) // 2] for name in (function, "main")))


def in_raw(spin, function, time_ns, ms, ids):
    """The sample's own fields are those of whichever thread ran before."""
    raw = struct.pack("=II", *ids) + words(ms * MS) + chain(spin, function) + words(0) + bytes(4)
    return words(0, 0, time_ns) + struct.pack("=I", len(raw)) + raw


def shown(*flags):
    return set(tacho("export", "--no-inline", *flags).stdout.splitlines())


@pytest.mark.parametrize("ids", [(PID, TID), (TID, PID)])
def test_the_raw_data_of_newer_perf(program, ids):
    spin = program("spin.c")
    write(spin, IP | THREAD | TIME | RAW, [in_raw(spin, "heavy", START_NS, 700, ids),
                                           in_raw(spin, "light", TOTALS_NS, 30, (PID, TID))])
    expected = {f"sleeper;main;heavy {700 * MS}", f"sleeper;main;light {30 * MS}"}
    assert shown() == shown("--wall=off") == expected
    assert tacho("script", "-G", "-F", "pid,tid,period").stdout.split() == [
        f"{PID}/{TID}", str(700 * MS), f"{PID}/{TID}", str(30 * MS)]
    assert "nanoseconds" in tacho("export", "--format=speedscope").stdout


def test_the_totals_of_perf_6_1(program):
    spin = program("spin.c")
    sample = words(0, TID << 32 | PID, TOTALS_NS, 700 * MS) + chain(spin, "heavy")
    write(spin, IP | THREAD | TIME | PERIOD | CHAIN, [sample])
    assert shown("--wall=off") == {f"sleeper;main;heavy {700 * MS}"}
