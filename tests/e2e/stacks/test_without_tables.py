"""Code whose unwind tables are missing or wrong."""

import platform
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS, TACHO, need, run, tacho
from stack_tools import build_id_record, paths_among, read_stacks, record_stacks
from table_tools import compare

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is for x86-64")
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
STEPPED = {"realigned", "realigned leaf", "interrupted handler leaf", "ends_in_call never_returns"}


def step_through(program, path):
    Path("perf.data").write_bytes(run(program("stepper.c"), path, text=False).stdout)


@pytest.mark.parametrize("symbols", [True, False])
@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", "-O0"), ("gcc", "-O2 -static"), ("gcc", "-Os -fno-plt"), ("clang", "-O2")],
)
def test_every_instruction_has_the_stack_that_its_table_gives(program, compiler, flags, symbols):
    run(need(compiler), *flags.split(), "-D_GNU_SOURCE", "-o", "frames", PROGRAMS / "frames.c")
    step_through(program, Path("frames").resolve())
    found = compare(TACHO, "perf.data", "bare", symbols)
    assert found.samples > 150 and not found.wrong
    assert found.complete >= 0.99 * found.samples, found.truncated


def test_a_real_program_has_the_stacks_that_its_tables_give():
    query = "with recursive n(i) as (select 1 union all select i + 1 from n limit 100000)"
    query += " select count(distinct hex(i * i) || 'x') from n"
    how = ("-N", "-e", "cpu-clock:u", "-F", 9999, "--keep-stacks", "--call-graph", "dwarf,16384")
    tacho("record", *how, need("sqlite3"), ":memory:", query)
    found = compare(TACHO, "perf.data", "bare", symbols=False)
    assert found.samples > 100 and not found.wrong
    assert found.complete >= 0.99 * found.samples, found.truncated


@pytest.mark.parametrize("flags", ["-O2", "-O0 -mbranch-protection=standard"])
def test_aarch64_has_the_stacks_that_its_tables_give(flags):
    sources = (PROGRAMS / "sorting.c", PROGRAMS / "self_sampler.c")
    options = (*flags.split(), "-static", "-pthread", "-DPERIOD_US=200")
    run(need("aarch64-linux-gnu-gcc"), *options, "-o", "sorting", *sources)
    recorded = run(need("qemu-aarch64"), "-singlestep", "sorting", text=False).stdout
    Path("perf.data").write_bytes(recorded[:16] + build_id_record("sorting") + recorded[16:])
    found = compare(TACHO, "perf.data", "bare", symbols=False)
    assert found.samples > 100 and not found.wrong
    assert found.complete >= 0.99 * found.samples, found.truncated


@pytest.mark.parametrize("flags", ["-static", "-static -s", ""])
def test_musl(flags):
    options = ("-O2", *NO_TABLES, *flags.split())
    run(need("musl-gcc"), *options, "-o", "sorting", PROGRAMS / "sorting.c")
    stacks = record_stacks("./sorting", "thread")
    assert len({stack.tid for stack in stacks}) == 2
    assert {stack.end for stack in stacks} <= {"whole", "copy ended"}  # printf has a large buffer
    assert sum(stack.end == "whole" for stack in stacks) >= 0.75 * len(stacks)
    assert "memset" not in {stack.names[-1] for stack in stacks}  # its symbol has no size
    if "-s" not in options:
        paths = paths_among(stacks, "main", "in_thread", "sort", "order")
        assert {"main sort order", "in_thread sort order"} <= paths
        assert not any(path.startswith(("sort", "order")) for path in paths)


def test_every_instruction_of_musl(program):
    options = ("-O2", "-static", "-D_GNU_SOURCE", *NO_TABLES)
    run(need("musl-gcc"), *options, "-o", "frames", PROGRAMS / "frames.c")
    step_through(program, Path("frames").resolve())
    stacks = read_stacks()[0]
    assert paths_among(stacks, *" ".join(STEPPED).split()) >= STEPPED
    assert {(*stack.names[-3:], stack.end) for stack in stacks} == {
        ("main", "libc_start_main_stage2", "_start", "whole")
    }


def test_every_instruction_of_assembly(program):
    step_through(program, program("handwritten.c", "-Wl,-z,now"))
    callers = ("pushing", "realigning", "dispatching", "aborting")
    leaves = (*callers, "tail_calling", "misdescribed", "red_zoned", "leaf")
    stacks = read_stacks()[0]
    assert paths_among(stacks, "main", "middle", *leaves) == {
        "main",
        "main middle",
        *(f"main middle {name}" for name in leaves),
        *(f"main middle {name} leaf" for name in callers),
    }
    assert {(stack.names[-1], stack.end) for stack in stacks} == {("_start", "whole")}


def test_openssls_rules_that_read_below_the_stack_pointer():
    Path("zeros").write_bytes(bytes(50 << 20))
    stacks = record_stacks(need("openssl"), "sha512", "zeros", "zeros")
    hashing = [stack for stack in stacks if "SHA512_Update" in stack.names]
    assert len(hashing) > len(stacks) / 2
    assert sum(stack.end == "whole" for stack in stacks) >= 0.99 * len(stacks)


def through_generated(stack):
    ours = ("main", "run", "interpreter", "helper", "spin", "JIT")
    names = ("JIT" if "JIT" in frame.image else frame.name for frame in stack.frames[::-1])
    return " ".join(name for name in names if name in ours)


@pytest.mark.parametrize(
    "mode, options, path",
    [
        ("called", (), "main run JIT"),
        ("described", ("--keep-stacks",), "main run JIT"),
        ("trace", (), "main run interpreter JIT"),
        ("trace", ("--keep-stacks",), "main run interpreter JIT"),
        ("callback", (), "JIT"),
    ],
)
def test_jit_code_without_frame_pointers(program, mode, options, path):
    stacks = record_stacks(*options, program("generated.c"), mode)
    paths = Counter(path for path in map(through_generated, stacks) if "JIT" in path)
    assert paths.pop(path) >= 5 and paths.pop(f"{path} spin") >= 5
    # Its first and last few instructions may differ from the rest.
    assert paths.total() < 5 and set(paths) <= {"JIT", "main run interpreter helper JIT"}


def test_luajit():
    script = "local x = 0 for i = 1, 5e6 do x = x + math.sin(i) + #tostring(i % 1000) end"
    stacks = record_stacks(need("luajit"), "-e", script)
    traces = [stack for stack in stacks if any("JIT" in frame.image for frame in stack.frames)]
    assert len(traces) > len(stacks) / 2
    rooted = [s for s in traces if s.end == "whole" and {"lua_pcall", "main"} <= set(s.names)]
    assert len(rooted) >= 0.98 * len(traces)


@pytest.mark.parametrize("name", ["libnode.so.108", "other"])
def test_a_stripped_program_with_frame_pointers(program, name):
    bare = program("spin.c", "-O0", "-g0", "-s", *NO_TABLES)
    stacks = record_stacks(shutil.copy(bare, f"./{name}"), 0.05)
    ends = [stack.end for stack in stacks if stack.frames[0].image == name]
    assert ends.count("whole") > 0.9 * len(ends)
