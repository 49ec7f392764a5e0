"""Samples taken part way through execve, when the process has no stack to copy."""

import struct
from pathlib import Path

import pytest
from harness import need, run
from stack_tools import BASE, PID, functions, padded_path, read_stacks, record, words

KERNEL, KERNEL_CODE = -128, 0xFFFF_FFFF_8100_0000
CALLCHAIN, REGS_USER, STACK_USER = 1 << 5, 1 << 12, 1 << 13
X86_SP_AND_IP, ARM_SP_AND_PC = 3 << 7, 3 << 31
SOURCE = "void my_execve(void) {} void other(void) {} int main(void) {}"


def stack_without_a_copy(program, pc):
    registers = X86_SP_AND_IP if Path(program).read_bytes()[18] == 62 else ARM_SP_AND_PC
    attr = struct.pack("=II", 1, 128) + words(0, 1000, 3 | CALLCHAIN | REGS_USER | STACK_USER)
    attr = (attr + words(0, 0, 0, 0, 0, 0, registers, 8192)).ljust(128, b"\0")
    body = words(KERNEL_CODE, PID << 32 | PID, 2, KERNEL, KERNEL_CODE, 2, 0x7FFC_0000, pc, 0)
    Path("perf.data").write_bytes(
        b"PERFILE2"
        + words(16)
        + record(64, attr + words(1))
        + record(1, words(PID << 32 | PID, BASE, 1 << 30, 0) + padded_path(program))
        + struct.pack("=IHH", 9, 1, 8 + len(body))
        + body
    )
    (stack,), _ = read_stacks()
    return stack.end == "whole", stack.names[1:]


@pytest.fixture
def exec_caller():
    run(need("gcc"), "-x", "c", "-o", "program", "-", input=SOURCE)
    return "program"


def test_the_call_of_execve_is_a_complete_stack(exec_caller):
    pc = BASE + functions(exec_caller)["my_execve"][1]
    assert stack_without_a_copy(exec_caller, pc) == (True, ["my_execve"])


def test_the_old_programs_address_is_left_out(exec_caller):
    assert stack_without_a_copy(exec_caller, 0x1234_0000) == (True, [])


def test_any_other_call_without_a_copy_is_truncated(exec_caller):
    pc = BASE + functions(exec_caller)["other"][1]
    assert stack_without_a_copy(exec_caller, pc) == (False, ["other"])
