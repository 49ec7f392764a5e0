"""Threads that were blocked before recording began have their callers, and no false ones."""

import json
from pathlib import Path

import pytest

from harness import PROGRAMS, need, run, tacho
from record_tools import callers, record, running, samples, wait_until

OURS = {"main", "start", "serve", "stale", "plain", "leaf_call", "recursive", "buffered",
        "allocating", "aligned", "by_pointer", "handler", "middle"}
SHAPES = ["plain", "leaf_call", "buffered", "allocating", "aligned", "by_pointer", "handler"]
EXPECTED = {
    "blocked": ["main"],
    "recursive": [*["recursive"] * 3, "serve", "start"],
    **{shape: [shape, "serve", "start"] for shape in SHAPES},
}


def all_blocked(pid):
    stats = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat")]
    return all(any(f"({name}) S " in stat for stat in stats) for name in (*EXPECTED, "ambiguous"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-omit-frame-pointer", "-O0 -static"])
def test_callers_are_recovered(compiler, flags):
    run(need(compiler), *flags.split(), "-pthread", "-o", "blocked", PROGRAMS / "blocked.c")
    with running("./blocked") as target:
        wait_until(lambda: all_blocked(target.pid))
        record("--wall", "-p", target.pid, "--duration", "10ms")
    stacks = {sample["comm"]: sample for sample in samples()}
    assert "middle" not in callers(stacks.pop("ambiguous"))
    assert {name: [f for f in callers(s) if f in OURS] for name, s in stacks.items()} == EXPECTED
    assert {sample["stack_end"] for sample in stacks.values()} == {"whole"}


def test_a_stack_that_cannot_be_proved_is_reported_by_its_weight(program):
    with running(program("blocked.c")) as target:
        wait_until(lambda: all_blocked(target.pid))
        record("--wall", "-p", target.pid, "--duration", "10ms")
    warnings = map(json.loads, tacho("report", "--json").stderr.splitlines())
    (warning,) = [warning for warning in warnings if warning["kind"] == "truncated-stacks"]
    assert warning["share"] == pytest.approx(0.1, abs=0.01)
    assert "ambiguous (blocked)" in warning["message"]
    assert "while the thread was blocked" in warning["message"]
