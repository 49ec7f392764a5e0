"""The public library, through its headers and examples."""

import os
import struct
from pathlib import Path

import pytest
from harness import BUILD, ROOT, need, run, tacho
from name_tools import Recording, build_id, by_tacho, padded
from stack_tools import BASE, functions, words
from trace_tools import FORMAT, thing, trace_recording

HEADERS = sorted((ROOT / "include" / "tacho").glob("*.h"))


def example(name, *args, **options):
    done = run(BUILD / "examples" / name, "perf.data", *args, **options)
    return [line.split("\t") for line in done.stdout.splitlines()]


@pytest.mark.parametrize("compiler, language", [("gcc", "c99"), ("g++", "c++11")])
def test_each_header_compiles_alone(compiler, language):
    flags = (f"-std={language}", "-Wall", "-Wextra", "-Werror", "-fsyntax-only")
    run(need(compiler), *flags, f"-I{ROOT}/include", "-x", language[:-2], *HEADERS)


@pytest.fixture
def spin(program):
    path = program("spin.c")
    known = functions(path)
    recording = Recording("box", "6.1.0", "x86_64")
    command = [struct.pack("=I", len(padded(word))) + padded(word) for word in ("rec", "a b")]
    recording.add(80, words(11) + struct.pack("=I", 2) + b"".join(command) + bytes(4))
    recording.add(80, words(21, 100, 900)).add(80, words(29, 1 << 32 | 1, 5000, 40))
    recording.expect(path, build_id(path)).map(path)
    recording.sample(*(BASE + known[name][0] for name in ["heavy"] * 5 + ["light"] * 2 + ["main"]))
    os.utime(recording.save(), ns=(0, 4_000_000_000_000_000_007))
    return path


def test_a_recording_describes_itself(spin):
    assert example("summary")[:6] == [
        ["libtacho", tacho("version").stdout.split()[2]],
        ["host", "box", "6.1.0", "x86_64"],
        ["command", "rec", "a b"],
        ["samples", "100", "900"],
        ["written", "4000000000000000007"],
        ["started", "5060"],
    ]


def test_a_report_has_numbers_filters_and_warnings(spin):
    lines = example("summary", "light,heavy,absent")
    rows = [line[1:] for line in lines if line[0] == "row"]
    assert rows == [["62.5", "5", "heavy"], ["25.0", "2", "light"]]
    assert ["warning", "no-match", "0.00", "absent"] in lines


@pytest.mark.parametrize("symbols", ["", "light"])
def test_a_report_exports_what_the_command_does(program, symbols):
    by_tacho("--call-graph", "dwarf", program("spin.c"), "0.05")
    expected = tacho("export", *(("--symbols", symbols) if symbols else ())).stdout
    plain, exported = example("summary", symbols), example("summary", symbols, "out.folded")
    # Only a report that reads the stacks can warn of them.
    assert [line for line in exported if line[:2] != ["warning", "truncated-stacks"]] == plain
    assert "light" in expected and Path("out.folded").read_text() == expected
    for name in ("a.svg", "a.html", "a.pprof", "a.json", "a.speedscope.json", "a.jsonl"):
        example("summary", symbols, name)
        assert name == "a.pprof" or "light" in Path(name).read_text()
    example("summary", symbols, "a.unknown", status=1)


def test_a_frame_has_its_build_id(spin):
    offset = functions(spin)["heavy"][0]
    expected = [f"{build_id(spin)}+{offset:x}"]
    assert example("print_stacks", "--build-ids")[0] == expected
    Recording().map(spin).sample(BASE + offset, 16).save()
    assert example("print_stacks", "--build-ids") == [expected, ["+10"]]


def test_tracepoint_fields(spin):
    assert example("print_fields") == [[""]] * 8
    trace_recording({7: FORMAT + '""\n'}, [(7, thing(-3, 4))])
    expected = "level=-3 count=4 where=0xabc pair=0100000002000000 text=hello"
    assert example("print_fields") == [[expected]]
