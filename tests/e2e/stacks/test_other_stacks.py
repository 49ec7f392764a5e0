"""Stacks that go on elsewhere, or begin in unusual ways."""

import platform
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, need, need_kernel, need_root, run, tacho
from stack_tools import paths_among, read_stacks, record_stacks

FRAME_POINTERS = ("-O1", "-fno-omit-frame-pointer")
NO_BPF = "dwarf,65528"
x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is for x86")


def spinning(stacks, name="spin"):
    found = [stack for stack in stacks if stack.names[0] == name]
    assert len(found) >= 5
    return found


def test_a_stack_deeper_than_the_copy_goes_on_by_frame_pointers(program):
    stacks = record_stacks(program("truncated.c", *FRAME_POINTERS), 100, method=NO_BPF)
    for stack in spinning(stacks):
        assert stack.names[:103] == ["spin", *["descend"] * 101, "main"]
        assert stack.end == "whole"


def test_frame_pointers_are_not_followed_through_a_function_that_has_none(program):
    stacks = record_stacks(program("truncated.c", *FRAME_POINTERS), "gap", method=NO_BPF)
    for stack in spinning(stacks):
        assert (stack.names[-2:], stack.end) == (["descend", "without_pointer"], "copy ended")


def test_a_handler_on_an_alternate_stack_leads_to_what_it_interrupted(program):
    path = program("truncated.c", *FRAME_POINTERS)
    for stack in spinning(record_stacks(path, "trap", method=NO_BPF)):
        assert stack.names_in("truncated") == ["spin", "descend", "handler", "trapping", "main"]
        assert stack.end == "whole"


@pytest.mark.parametrize(
    "mode, paths",
    [
        ("deep", {"main left descend spin_left", "main right descend spin_right"}),
        ("signal", {"main left handler spin_left", "main right handler spin_right"}),
    ],
)
def test_bpf_copies_what_the_kernel_does_not(program, mode, paths):
    """The callers take turns too fast for a later look at the stack to get them right."""
    need_root()
    stacks = record_stacks(program("far.c"), mode)
    stacks = [stack for stack in stacks if stack.names[0].startswith("spin_")]
    whole = [stack for stack in stacks if stack.end == "whole"]
    assert len(whole) >= 20 and sum(stack.end == "whole" for stack in stacks[-20:]) >= 18
    found = paths_among(whole, *" ".join(paths).split())
    assert {path.replace("descend " * 39, "") for path in found} == paths


def test_a_page_that_was_never_touched_cuts_only_the_first_stacks(program):
    stacks = spinning(record_stacks(program("far.c"), "hole", method=NO_BPF), "spin_left")
    assert {stack.end for stack in stacks[-20:]} == {"whole"}


def test_a_probes_breakpoint_is_not_taken_for_the_code():
    need_root()
    Path("calls.c").write_text(
        "__attribute__((noinline)) void spin(void) { for (volatile int i = 0; i < 1e6; i++); }\n"
        "__attribute__((noinline)) void at_once(void) { spin(); __asm__ volatile(\"\"); }\n"
        "int main(void) { for (int i = 0; i < 50; i++) at_once(); }\n"
    )
    run(need("gcc"), "-O2", "-o", "calls", "calls.c")
    stacks = spinning(record_stacks("-e", "uprobe:./calls:at_once", "./calls"))
    assert {(*stack.names[:3], stack.end) for stack in stacks} == {
        ("spin", "at_once", "main", "whole")
    }


@pytest.mark.parametrize("flags", [(), ("-static",), ("-static", "-s")])
def test_a_fiber_is_complete_at_its_entry(program, flags):
    stacks = record_stacks(program("truncated.c", *flags), "fiber")
    shallowest = min(len(stack.frames) for stack in stacks[len(stacks) // 2:][:20])
    # A rare sample is in the middle of the switch back.
    assert sum(stack.end != "whole" for stack in stacks) <= 1 and shallowest == 2
    if "-s" not in flags:
        assert {tuple(s.names) for s in spinning(stacks)} == {("spin", "__start_context")}


def test_a_fiber_of_boost_is_complete_at_its_entry(program):
    for stack in spinning(record_stacks(program("detours.cpp", "-lboost_context"), "fiber")):
        assert (stack.names[-1], stack.end) == ("make_fcontext", "whole")


@pytest.mark.parametrize("flags", [(), ("-static", "-fno-omit-frame-pointer")])
def test_the_middle_of_a_throw(program, flags):
    stacks = record_stacks("-F", 4999, program("detours.cpp", *flags, "-lboost_context"))
    whole = [stack for stack in stacks if stack.end == "whole"]
    assert len(whole) >= 0.99 * len(stacks)
    assert paths_among(whole, "main", "catcher", "middle", "thrower") - {"", "main"} <= {
        "main catcher",
        "main catcher middle",
        "main catcher middle thrower",
    }


@pytest.mark.parametrize("flags", [("-O2",), ("-O0",)])
def test_a_return_probe_does_not_cut_the_stack(program, flags):
    need_root()
    path = shutil.copy(program("leaves.c", *flags, "-fno-optimize-sibling-calls"), "./probed")
    stacks = spinning(record_stacks("-e", f"uretprobe:{path}:leaf", path), "leaf")
    assert paths_among(stacks, "main", "first", "second", "leaf") == {
        "main first leaf",
        "main second leaf",
    }
    assert {stack.end for stack in stacks} == {"whole"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_frame_pointer_stacks_have_the_caller_of_a_leaf(compiler):
    flags = ("-O2", "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
    run(need(compiler), *flags, "-o", "leaves", PROGRAMS / "leaves.c")
    stacks = record_stacks("./leaves", "libc", method="fp")
    assert {tuple(s.names[:3]) for s in spinning(stacks, "leaf")} == {("leaf", "first", "main")}
    in_libc = [stack for stack in stacks if "memset" in stack.names[0]]
    assert {tuple(stack.names[1:3]) for stack in in_libc} == {("clearing", "main")}
    assert "unreliable" not in tacho("report", "--stdio").stderr


def test_a_leaf_whose_frame_is_larger_than_the_copy_is_warned_of(program):
    tacho("record", "-e", "cpu-clock:u", "-g", program("far.c"), "hole")
    assert "stacks are unreliable" in tacho("report", "--stdio").stderr


def test_a_probe_at_a_functions_start_has_its_caller_once(program):
    need_root()
    path = shutil.copy(program("leaves.c", "-O0"), "./probed")
    tacho("record", "-g", "-e", f"uprobe:{path}:leaf", path)
    assert {tuple(stack.names[:3]) for stack in read_stacks()[0]} == {
        ("leaf", "first", "main"),
        ("leaf", "second", "main"),
    }


@x86_64
@pytest.mark.parametrize(
    "flags", ["-O0", "-O2", "-O2 -static", "-O2 -fno-asynchronous-unwind-tables"]
)
@pytest.mark.parametrize("mode", ["recurse", "signal", "threads"])
def test_32_bit_programs(program, flags, mode):
    path = program("stacks.c", "-m32", "-g0", "-fno-optimize-sibling-calls", *flags.split())
    expected = {
        "recurse": "main recurse recurse spin",
        "signal": "main interrupted handler spin",
        "threads": "worker spin",
    }[mode]
    stacks = spinning(record_stacks(path, mode, 2, 16))
    assert paths_among(stacks, *expected.split()) == {expected}
    assert {stack.end for stack in stacks} == {"whole"}


@x86_64
def test_32_bit_programs_have_their_own_vdso(program):
    need_kernel()
    path = program("stacks.c", "-m32")
    tacho("record", "-e", "cpu-clock", "--call-graph", "dwarf", path, "clock")
    in_vdso = [stack for stack in read_stacks()[0] if stack.names_in("[vdso]")]
    assert len(in_vdso) >= 5
    assert sum(stack.end == "whole" for stack in in_vdso) >= 0.99 * len(in_vdso)
    assert not any("getrandom" in name for stack in in_vdso for name in stack.names)
