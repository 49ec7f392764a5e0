"""Whether a stack of shapes.py is right, by that program's source."""

import ast
import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

SHAPES = Path(__file__).resolve().parents[2] / "programs/cpython/shapes.py"
SOURCE = SHAPES.read_text()
LINES = ["", *SOURCE.splitlines()]
NATIVE = ("native_left", "native_right", "native_apply")
UNREAD = "[unknown Python]"
TRUNCATED = "[cut short]"
ON_CPU = (
    *("steady", "calls", "recursion", "exceptions", "generators", "coroutines", "names"),
    *("extension", "callbacks", "deep", "threads", "forks", "replaced"),
)
SHAPE_NAMES = (*ON_CPU, "slow_coroutines", "sleeps")
# Root without capabilities is an ordinary user to the kernel, but can read what the tests make.
WITHOUT_PRIVILEGE = ("setpriv", "--bounding-set=-all") if os.geteuid() == 0 else ()


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    is_python: bool


def functions(node: ast.AST, scope: str) -> dict[str, range]:
    """The lines of each function, by qualified name."""
    found = {}
    for child in ast.iter_child_nodes(node):
        inner = scope
        if isinstance(child, ast.ClassDef):
            inner = f"{scope}{child.name}."
        elif isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ListComp)):
            name = scope + getattr(child, "name", f"<{type(child).__name__.lower()}>")
            first = min(part.lineno for part in (child, *getattr(child, "decorator_list", ())))
            found[name] = range(first, (child.end_lineno or first) + 1)
            inner = f"{name}.<locals>."
        found.update(functions(child, inner))
    return found


FUNCTIONS = functions(ast.parse(SOURCE), "")


def stack_of(sample: str) -> list[Frame]:
    """From a line of `script --json -F +srcline`, outermost first."""
    fields = json.loads(sample)
    return [Frame(TRUNCATED, "", 0, False)] * (fields.get("stack_end") != "whole") + [
        Frame(at["sym"] or "", at.get("file", ""), at.get("line", 0), at["dso"] == "[python]")
        for at in reversed(fields.get("stack", []))
    ]


def own_frames(stack: list[Frame]) -> list[Frame]:
    """From the call of the shape inwards: those of the program and its library, and the marks."""
    frames = [
        frame
        for frame in stack
        if frame.file == str(SHAPES) or frame.name.startswith((*NATIVE, "made_", UNREAD))
    ]
    return frames[1:] if frames and frames[0].name == "<module>" else frames


def may_call(caller: Frame, callee: Frame) -> bool:
    if UNREAD in (caller.name, callee.name) or (caller.is_python and not caller.line):
        return True
    if not caller.is_python:
        return (caller.name, callee.name) == ("native_apply", "called_back")
    if caller.name.startswith("made_"):
        return callee.name == "spin"
    if LINES[caller.line].strip() == "shape()":
        return callee.name in SHAPE_NAMES
    line = LINES[caller.line].replace('_{number}")()', callee.name[4:])
    name = callee.name.split(".")[-1].replace("<listcomp>", "for").strip("<>")
    return not line.lstrip().startswith(("def", "async def")) and bool(re.search(name, line))


def may_be_at(frame: Frame) -> bool:
    if frame.name.startswith("made_"):
        return frame.line in (0, 1, 2 + int(frame.name[5:]))
    return frame.file != str(SHAPES) or frame.line in (0, *FUNCTIONS.get(frame.name, ()))


def is_underway(stack: list[Frame]) -> bool:
    return any(frame.name in ("main", "worker") for frame in own_frames(stack))


def verdict(stack: list[Frame]) -> str:
    """right, unread or impossible; or other, if it has no frame of the program."""
    frames = own_frames(stack)
    known = [frame for frame in frames if frame.name not in (UNREAD, "<module>")]
    if not all(map(may_be_at, known)) or not all(
        may_call(caller, callee) for caller, callee in zip(frames, frames[1:])
    ):
        return "impossible"
    if not frames and all(frame.name not in (UNREAD, TRUNCATED) for frame in stack):
        return "other"
    if any(frame.name in (UNREAD, TRUNCATED) for frame in stack) or any(
        frame.is_python and not frame.line for frame in known
    ):
        return "unread"
    return "right" if is_underway(stack) else "impossible"


def by_shape(script: str) -> dict[str, list[list[Frame]]]:
    """The stacks of each shape, from its first known one until the next shape's."""
    stacks: dict[str, list[list[Frame]]] = defaultdict(list)
    pending: list[list[Frame]] = []
    shape = ""
    for stack in map(stack_of, script.splitlines()):
        names = [frame.name for frame in own_frames(stack)]
        if "await_last_sample" in names:
            break
        shape = next((name for name in names[:2] if name in SHAPE_NAMES), shape)
        shape = "threads" if names[:1] == ["worker"] else shape
        pending.append(stack)
        if is_underway(stack):
            stacks[shape] += pending if stacks[shape] else [stack]
            pending = []
    stacks.pop("", None)
    return stacks


def tally(stacks: list[list[Frame]]) -> Counter[str]:
    """The verdicts, but for the samples of threads and processes as they start and end."""
    return Counter(word for word in map(verdict, stacks) if word != "other")
