"""Each call is timed from its own entry to its own end, or is counted as having none."""

import collections
import platform
import shutil

import pytest
from call_tools import calls, record_calls
from harness import PROGRAMS, need, need_root, refusal, run

SHAPES = (
    "recursive tail_call ping into_library with_cold_part with_switch jumps_out yields loops"
    " vector_first"
).split()


def check(output, functions, **others):
    """The calls that returned are just those that the program printed, within their times."""
    printed = collections.defaultdict(list)
    for name, *times in map(str.split, output.splitlines()):
        printed[name].append([int(time) for time in times])
    found, warnings = calls("--slowest", 100000)
    assert list(found) == functions and set(printed) == set(functions)
    for name, function in found.items():
        expected = {"returned": len(printed[name]), "tail_call": 0, "no_return": 0, "lost": 0,
                    "running": 0}
        assert function["outcomes"] == {**expected, **others.get(name, {})}, name
        spans = [
            (call["start_ns"], call["start_ns"] + call["duration_ns"])
            for call in function["slowest"]
        ]
        for before, first, last, after in printed[name]:
            assert any(before <= start <= first and last <= end <= after for start, end in spans)
    return found, warnings


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_way_out_of_a_function(compiler):
    run(need(compiler), "-O2", "-pthread", "-o", "shapes", PROGRAMS / "calls" / "shapes.c")
    output = record_calls(SHAPES, "-e", "cpu-clock", "./shapes").stdout
    found, warnings = check(
        output, SHAPES, jumps_out={"no_return": 12}, into_library={"tail_call": 1}
    )
    assert warnings == {"inexact-calls"}
    assert len({call["tid"] for call in found["recursive"]["slowest"]}) == 3
    assert {call["caller"] for call in found["recursive"]["slowest"]} == {"recursive", "in_thread"}


def test_exceptions_pass_through_and_are_counted(program):
    functions = ["app::parse", "app::dispatch"]
    output = record_calls(functions, program("calls/throws.cpp", "-O2")).stdout
    others = {"app::parse": {"no_return": 12}, "app::dispatch": {"no_return": 3}}
    assert not check(output, functions, **others)[1]


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",)])
def test_go_moves_its_stacks_and_panics(flags, tmp_path_factory):
    need_root()
    cache = {"GOCACHE": tmp_path_factory.getbasetemp() / "go-cache", "CGO_ENABLED": 0}
    run(need("go"), "build", *flags, "-o", "stacks", PROGRAMS / "calls" / "stacks.go", env=cache)
    functions = ["main.grow", "main.fail"]
    output = record_calls(functions, "-e", "cpu-clock", "./stacks").stdout
    check(output, functions, **{"main.fail": {"no_return": 8 * 40}})


def test_what_cannot_be_timed_is_refused(program):
    need_root()
    shapes = program("calls/shapes.c", "-O2")
    shutil.copy(need("sleep"), "stripped")
    cases = [
        (("--calls=recursiv", shapes), "did you mean 'recursive'"),
        (("--calls=main", "./stripped"), "write PATH:FUNCTION"),
        (("--calls=_start", shapes), "no instruction that returns"),
        (("--calls=absent:main", shapes), "absent"),
        ((f"--calls={shapes}:", shapes), "names no function"),
        (("--calls=ping", f"--calls={shapes}:ping", shapes), "given twice"),
        (("--calls=main", "no-such-command"), "there is no command"),
        ((f"--calls={__file__}:main", shapes), "not an ELF file"),
    ]
    if platform.machine() == "x86_64":
        cases.append((("--calls=has_data", shapes), "data among its instructions"))
    for args, message in cases:
        assert message in refusal("record", *args)
