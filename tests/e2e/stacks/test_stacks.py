"""Programs whose stacks are known."""

import ctypes
import functools
import os
import platform
import re
from pathlib import Path

import pytest
from harness import IS_ROOT, PROGRAMS, need, perf, perf_record, run, tacho
from stack_tools import BASE, PID, build_id_record, functions, read_stacks, record, sample
from stack_tools import words, write_recording

OPTIMISED = ("-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls")
USER, USER_DEFERRED = -512, -640


@pytest.fixture(params=["perf", "tacho"])
def unwound(request):
    """The stacks of a command, unwound from perf's copies or by tacho as it records."""
    natively = functools.partial(tacho, "record", "--no-runtimes")
    recorder = perf_record if request.param == "perf" else natively

    def stacks_of(*command, copy=16384, rate=999):
        how = ("-e", "cpu-clock:u", "-F", rate, "--call-graph", f"dwarf,{copy}")
        recorder(*how, "-m", 2048 if IS_ROOT else 256, "-o", "perf.data", "--", *command)
        return read_stacks()[0]

    return stacks_of


def spinning(stacks):
    found = [stack for stack in stacks if stack.names[0] == "spin"]
    assert len(found) >= 5
    return found


@pytest.mark.parametrize("depth, frame_bytes", [(62, 144), (130, 144), (300, 144), (40, 1024)])
def test_recursion_is_rooted_at_main(program, unwound, depth, frame_bytes):
    """A frame takes 64 bytes more than the array in it."""
    command = (program("stacks.c", *OPTIMISED), "recurse", depth, frame_bytes)
    for stack in spinning(unwound(*command, copy=65528, rate=499)):
        assert stack.names_in("stacks") == ["spin", *["recurse"] * depth, "main", "_start"]
        assert stack.end == "whole"


def test_a_stack_larger_than_the_copy_is_marked_and_counted(program, unwound):
    for stack in spinning(unwound(program("stacks.c", *OPTIMISED), "recurse", 200, 4096)):
        assert set(stack.names[1:]) == {"recurse"}
        assert stack.end == "copy ended"
    assert re.search(r"\d.*truncated", tacho("report", "--stdio").stderr)


def test_every_thread_has_its_callers(program, unwound):
    stacks = spinning(unwound(program("stacks.c", *OPTIMISED), "threads"))
    assert len({stack.tid for stack in stacks}) == 4
    for stack in stacks:
        assert (stack.names[:3], stack.end) == (["spin", "worker", "start_thread"], "whole")


def test_a_signal_handler_leads_to_what_it_interrupted(program, unwound):
    for stack in spinning(unwound(program("stacks.c", *OPTIMISED), "signal")):
        assert stack.names_in("stacks") == ["spin", "handler", "interrupted", "main", "_start"]
        assert stack.end == "whole"


def test_the_vdso_leads_to_its_caller(program, unwound):
    stacks = unwound(program("stacks.c", *OPTIMISED), "clock")
    in_vdso = [stack for stack in stacks if stack.frames[0].image == "[vdso]"]
    assert len(in_vdso) >= 5
    for stack in in_vdso:
        assert (stack.names_in("stacks"), stack.end) == (["read_clock", "main", "_start"], "whole")


def test_perfs_frames_are_ours(program):
    command = (program("stacks.c", *OPTIMISED), "recurse", 10, 100)
    perf_record("-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", "perf.data", *command)
    script = ("script", "--no-inline", "-F", "ip,sym")

    def in_spin(text):
        stacks = (re.findall(r"^\s+\w+ (.*)", block, re.M) for block in text.split("\n\n"))
        return [names for names in stacks if names[:1] == ["spin"]]

    assert in_spin(tacho(*script).stdout) == in_spin(perf(*script).stdout) != []


def test_a_stripped_program_is_unwound_to_its_start(unwound):
    query = "with recursive n(i) as (select 1 union all select i + 1 from n limit 300000)"
    stacks = unwound(need("sqlite3"), ":memory:", f"{query} select sum(i) from n", copy=32768)
    working = [stack for stack in stacks if "sqlite3_step" in stack.names]
    assert len(working) >= 5
    assert {(stack.frames[-1].image, stack.end) for stack in working} == {("sqlite3", "whole")}


def test_many_short_compiler_runs_are_unwound():
    Path("empty.c").write_text("int main(void) { return 0; }\n")
    loop = f"for i in $(seq 50); do {need('gcc')} -c empty.c; done"
    tacho("record", "-e", "cpu-clock:u", "-F", 999, "--call-graph", "dwarf", "sh", "-c", loop)
    stacks = read_stacks()[0]
    assert len(stacks) >= 100
    assert sum(stack.end == "whole" for stack in stacks) >= 0.97 * len(stacks)
    assert sum(stack.frames[0].image != "?" for stack in stacks) == len(stacks)


def test_an_image_is_not_read_again_for_each_run(program):
    path, libc, opened_or_closed = program("spin.c"), ctypes.CDLL(None), 0x30
    loop = f"for i in $(seq 20); do {path} 0.005; done"
    perf_record("-e", "cpu-clock:u", "--call-graph", "dwarf", "-o", "perf.data", "sh", "-c", loop)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        libc.inotify_add_watch(events.fileno(), bytes(path), opened_or_closed)
        assert len({stack.tid for stack in read_stacks()[0] if "work" in stack.names}) == 20
        assert len(events.read(4096)) <= 2 * 32  # once more in search of a debug file


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_frame_pointer_stacks_are_doubted_only_without_frame_pointers(program, flag):
    command = (program("truncated.c", "-O0", flag), 5)
    tacho("record", "-e", "cpu-clock:u", "-g", *command)
    warned = "--call-graph dwarf" in tacho("report", "--stdio").stderr
    assert warned == (flag == "-fomit-frame-pointer")


def test_a_frame_pointer_stack_at_the_kernels_limit_is_marked(program):
    command = (program("stacks.c", "-O0", "-fno-omit-frame-pointer"), "recurse", 200, 16)
    perf_record("-e", "cpu-clock:u", "--call-graph", "fp,50", "-o", "perf.data", *command)
    assert ("too deep", 50) in {(s.end, len(s.frames)) for s in spinning(read_stacks()[0])}


def test_jit_code_is_left_by_its_frame_pointers(unwound):
    script = """
        function inner() { let x = 0; for (let i = 0; i < 1e6; i++) x += i % 7; return x; }
        function outer() { let x = 0; for (let i = 0; i < 60; i++) x += inner(); return x; }
        outer();"""
    node = (need("node"), "--perf-basic-prof", "--interpreted-frames-native-stack")
    stacks = unwound(*node, "--no-turbo-inlining", "-e", script, copy=32768, rate=499)
    inner = [stack for stack in stacks if "inner" in stack.names[0]]
    Path(f"/tmp/perf-{inner[0].tid}.map").unlink()
    whole = [s for s in inner if s.end == "whole" and any("outer" in name for name in s.names)]
    assert len(whole) >= 0.9 * len(inner)


@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_go_stacks_are_whole_even_in_a_leaf_without_a_frame(flags, tmp_path_factory):
    cache = {"GOCACHE": tmp_path_factory.getbasetemp() / "go"}
    run(need("go"), "build", f"-ldflags={flags}", PROGRAMS / "leaf.go", env=cache)
    tacho("record", "-e", "cpu-clock:u", "--call-graph", "dwarf", "./leaf")
    stacks = [stack for stack in read_stacks()[0] if stack.names[0] == "main.leaf"]
    assert {(*stack.names[1:4], stack.end) for stack in stacks} == {
        ("main.caller", "main.main", "runtime.main", "whole")
    }
    assert {Path(stack.frames[0].file).name for stack in stacks} == {"leaf.go"}


STEPPED_PATHS = {
    "main",
    "main realigned",
    "main realigned leaf",
    "main lazily_bound",
    "main in_vdso",
    "main cloning",
    "main interrupted",
    "main interrupted handler",
    "main interrupted handler leaf",
    "main ends_in_call",
    "main ends_in_call never_returns",
}


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2",
        "-O2 -fuse-ld=lld",
        "-O2 -no-pie -fno-pie",
        "-O2 -static",
        "-O2 -fno-plt",
        "-O2 -Wl,--no-eh-frame-hdr",
        "-O2 -fno-asynchronous-unwind-tables",
        "-O2 -fno-asynchronous-unwind-tables -gz",
        "-O2 -fcf-protection -Wl,-z,ibtplt",
    ],
)
def test_every_instruction_has_its_whole_stack(program, flags):
    if "ibtplt" in flags and platform.machine() != "x86_64":
        pytest.skip("those flags are for x86-64")
    stepped = run(program("stepper.c"), program("frames.c", *flags.split()), text=False)
    Path("perf.data").write_bytes(stepped.stdout)
    stacks = read_stacks()[0]
    ours = set(" ".join(STEPPED_PATHS).split())
    assert {" ".join(n for n in s.names[::-1] if n in ours) for s in stacks} == STEPPED_PATHS
    assert {(stack.names[-1], stack.end) for stack in stacks} == {("_start", "whole")}


@pytest.mark.parametrize("flags", ["", "-mbranch-protection=standard", "-static"])
def test_aarch64_recordings_are_unwound_on_any_host(flags):
    libraries = "/usr/aarch64-linux-gnu"
    sources = (PROGRAMS / "stacks.c", PROGRAMS / "self_sampler.c")
    run(need("aarch64-linux-gnu-gcc"), "-g", *OPTIMISED, *flags.split(), "-o", "stacks", *sources)
    command = (need("qemu-aarch64"), "-L", libraries, "stacks", "recurse", 150, 100)
    recorded = run(*command, text=False).stdout
    build_ids = b"".join(map(build_id_record, ["stacks", f"{libraries}/lib/libc.so.6"]))
    Path("perf.data").write_bytes(recorded[:16] + build_ids + recorded[16:])
    for stack in spinning(read_stacks()[0]):
        assert stack.names[:152] == ["spin", *["recurse"] * 150, "main"]
        assert (stack.names[-1], stack.end) == ("_start", "whole")
        assert Path(stack.frames[1].file).name == "stacks.c"


def test_lbr_stacks_name_each_call(program):
    path = program("spin.c")
    at = functions(path)
    calls = [(at["work"][-1], at["heavy"][0]), (at["main"][0], at["work"][0])]
    branches = b"".join(words(BASE + source, BASE + target, 0) for source, target in calls)
    chain = words(2, USER, BASE + at["heavy"][4])
    samples = [sample(at["heavy"][4], chain + words(len(calls)) + branches)]
    write_recording(path, samples, sample_type=1 << 5 | 1 << 11, branch_type=1 | 1 << 11)
    assert [stack.names for stack in read_stacks()[0]] == [["heavy", "work", "main"]]


def test_deferred_callchains_join_the_samples_that_wait_for_them(program):
    path = program("spin.c")
    at = {name: BASE + offsets[4] for name, offsets in functions(path).items() if offsets[4:]}
    kernel = -0x7F000000

    def waiting(cookie):
        return sample(0, words(4, -128, kernel, USER_DEFERRED, cookie))

    def deferred(cookie, *names):
        return record(22, words(cookie, len(names), *(at[n] for n in names), PID << 32 | PID))

    records = [waiting(7), waiting(7), deferred(7, "heavy", "work", "main")]
    records += [waiting(8), waiting(9), deferred(9, "light", "work"), waiting(10)]
    write_recording(path, records, sample_type=1 << 5, flags=1 << 18 | 1 << 38)
    assert [stack.names[1:] for stack in read_stacks()[0]] == [
        *[["heavy", "work", "main"]] * 2,
        [],
        ["light", "work"],
        [],
    ]
