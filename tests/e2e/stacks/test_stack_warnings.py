"""Each warning about stacks or symbols has the true cause, and a hint that works."""

import json
import os
from pathlib import Path

import pytest

from export_tools import HEAVY, MS, Sample, make_up
from harness import need, run, tacho
from stack_tools import PID

FRAME_POINTERS = ("-fno-omit-frame-pointer", "-O0")


def warnings(kind, command=("report",)):
    """By subject, from standard error."""
    lines = tacho(*command, "--json").stderr.splitlines()
    return {w["subject"]: w for w in map(json.loads, lines) if w["kind"] == kind}


def record(*args, stacks="dwarf", **options):
    tacho("record", "-q", "-e", "cpu-clock:u", "-F", 999, "--call-graph", stacks, *args, **options)


def main_warning(*args, **options):
    """The truncation that most of the recording has, on which report and script agree."""
    record(*args, **options)
    found = [
        max(warnings("truncated-stacks", [command]).values(), key=lambda w: w["share"])
        for command in ("report", "script")
    ]
    assert found[0] == found[1] and found[0]["share"] > 0.3
    return found[0]


def share_under(function):
    lines = [line.rsplit(" ", 1) for line in tacho("export").stdout.splitlines()]
    weights = [(int(weight), function in stack.split(";")) for stack, weight in lines]
    return sum(weight for weight, under in weights if under) / sum(w for w, _ in weights)


@pytest.mark.parametrize("keep", [(), ("--keep-stacks",)])
def test_a_larger_copy_is_advised_only_if_there_is_one(program, keep):
    deep = program("truncated.c")
    warning = main_warning(*keep, deep, 20, stacks="dwarf,4096")
    assert "descend (truncated)" in warning["message"] and "dwarf,65528" in warning["hint"]
    record(*keep, deep, 20, stacks="dwarf,65528")
    assert share_under("main") > 0.9

    warning = main_warning(*keep, deep, 80, stacks="dwarf,65528")
    assert "65528" not in warning["hint"] and "-fno-omit-frame-pointer" in warning["hint"]
    record(program("truncated.c", *FRAME_POINTERS), 80)
    assert share_under("main") > 0.9


def test_the_kernels_frame_limit(program):
    deep = program("truncated.c", *FRAME_POINTERS)
    assert "--call-graph dwarf" in main_warning(deep, 20, stacks="fp,10")["hint"]
    record(deep, 20, stacks="dwarf,65528")
    assert share_under("main") > 0.9


def test_a_signal_stack(program):
    path = program("truncated.c", *FRAME_POINTERS)
    warning = main_warning(path, "signal", stacks="dwarf,65528")
    assert "alternate stack" in warning["message"] and "65528" not in warning["hint"]


def test_code_that_shows_nothing_of_its_caller():
    """It is the cold part of a function, and never returns."""
    Path("cold.c").write_text(
        "#include <stdlib.h>\n"
        "__attribute__((cold, noinline)) void rare(void) { __asm__ volatile(\"\"); }\n"
        "int main(int count) {\n"
        "    if (count == 2) { rare(); for (volatile int i = 0; i < 1e8; i++); exit(0); }\n"
        "}\n"
    )
    flags = ("-O2", "-freorder-blocks-and-partition", "-o", "cold", "cold.c")
    run(need("gcc"), *flags, "-fno-asynchronous-unwind-tables")
    warning = main_warning("./cold", "rare")
    assert "main.cold" in warning["message"] and "-fasynchronous-unwind-tables" in warning["hint"]
    run("gcc", *flags, "-fasynchronous-unwind-tables")
    record("./cold", "rare")
    assert share_under("_start") > 0.9


def test_go_is_told_to_have_its_stacks_unwound_at_once(tmp_path_factory):
    Path("main.go").write_text(
        "package main\n"
        "// void spin(void) { for (volatile long i = 0; i < 100000000; i++); }\n"
        'import "C"\n'
        "func main() { C.spin() }\n"
    )
    cache = os.environ.get("GOCACHE", tmp_path_factory.getbasetemp() / "go")
    run(need("go"), "build", "-o", "cgo", "main.go", env={"GOCACHE": cache}, timeout=600)
    warning = main_warning("--keep-stacks", "./cgo")
    assert "runtime.asmcgocall" in warning["message"] and "without --keep-stacks" in warning["hint"]
    record("./cgo")
    assert share_under("main.main") > 0.9


def test_java_is_told_of_its_option():
    Path("Fib.java").write_text(
        "class Fib { static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
        " public static void main(String[] a) { fib(41); } }"
    )
    run(need("javac"), "Fib.java")
    record("-N", need("java"), "Fib")
    assert all("-fasync" not in str(w) for w in warnings("truncated-stacks").values())
    assert all("debug symbols" not in str(w) for s, w in warnings("unsymbolized").items()
               if "JIT" in s)
    record("-N", "java", "-XX:+PreserveFramePointer", "Fib")
    assert share_under("JavaMain") > 0.5
    assert "PreserveFramePointer" not in str(warnings("truncated-stacks"))


def test_shares_are_of_weight_within_one_event(program):
    """One sample in a thousand has no symbol, but it has half of its event's weight."""
    spin = program("spin.c")
    samples = [Sample("cpu-clock", PID, ms, HEAVY, MS) for ms in range(1000)]
    samples += [Sample("page-faults", PID, 1, HEAVY, 1) for _ in range(5)]
    make_up(spin, [*samples, Sample("page-faults", PID, 2, HEAVY, 5)])
    data = bytearray(Path("perf.data").read_bytes())
    data[-80:-72] = bytes(8)  # the last sample's address
    Path("perf.data").write_bytes(data)
    (warning,) = warnings("unsymbolized").values()
    assert warning["share"] == 0.5 and "page-faults" in warning["message"]
