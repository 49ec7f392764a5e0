"""JavaScript stacks, and judging those of tests/programs/v8/shapes.js by its source."""

import functools
import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

SHAPES = Path(__file__).resolve().parents[2] / "programs" / "v8" / "shapes.js"
LINES = ["", *SHAPES.read_text().splitlines()]
SHAPE_LIST = next(text for text in LINES if text.startswith("const shapes ="))
UNREAD = "[unknown JavaScript]"
TOP_LEVEL = "(anonymous shapes.js:1)"
SCRIPT = ("script", "--json", "-F", "+srcline", "--full-source-path", "--no-inline")
TIERS = ("ignition", "sparkplug", "maglev", "turbofan")


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    image: str

    def is_javascript(self) -> bool:
        return self.image == "[javascript]"


class Stack(NamedTuple):
    tid: int
    frames: list[Frame]  # of user space, the outermost first
    end: str

    def own(self) -> list[Frame]:
        """The frames that are in shapes.js."""
        return [frame for frame in self.frames if frame.file.endswith("shapes.js")]

    def names(self) -> list[str]:
        return [frame.name for frame in self.own()]

    def is_complete(self) -> bool:
        return self.end == "whole" and all(frame.name != UNREAD for frame in self.frames)


@functools.cache
def has_maglev(node: Path) -> bool:
    return int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) >= 24


def flags_for(node: Path, tier: str) -> tuple[str, ...]:
    """Those that keep functions from going past a tier. Without Maglev, Sparkplug stands for it."""
    below_maglev = ("--no-opt", "--no-maglev") if has_maglev(node) else ("--no-opt",)
    return {
        "ignition": (*below_maglev, "--no-sparkplug"),
        "sparkplug": (*below_maglev, "--always-sparkplug"),
        "maglev": ("--no-opt",),
        "turbofan": (),
    }[tier]


def parse(text: str) -> list[Stack]:
    """The stacks in the output of SCRIPT."""
    found = []
    for line in text.splitlines():
        sample = json.loads(line)
        if sample["type"] != "sample":
            continue
        frames = [
            Frame(f.get("sym") or "", f.get("file") or "", f.get("line") or 0, dso)
            for f in reversed(sample.get("stack", []))
            if not (dso := f.get("dso") or "").startswith("[kernel")
        ]
        found.append(Stack(sample["tid"], frames, sample.get("stack_end")))
    return found


@functools.cache
def functions_at(line: int) -> set[str]:
    """The names of the functions whose text includes a line of shapes.js."""
    names = {TOP_LEVEL}
    for number, text in enumerate(LINES[: line + 1]):
        if opened := re.match(r"( *)(?:return )?function\*? (\w+)\(.*\{$", text):
            closed = [later.startswith(opened[1] + "}") for later in LINES[number:line]]
            names |= set() if any(closed) else {opened[2]}
    return names


def calls(caller: Frame, callee: str) -> bool:
    text = LINES[caller.line]
    if caller.name == "repeat":
        return "shapes[shape]()" in text and f" {callee}" in SHAPE_LIST
    is_named = bool(re.search(rf"\b{callee}\b", text))
    return is_named and not re.search(rf"function\*? {callee}\(", text)


def fault_of(stack: Stack) -> str | None:
    """Why a stack cannot occur in shapes.js, or None."""
    own = stack.own()
    if stack.is_complete() and own and own[0].name != TOP_LEVEL:
        return f"it starts in {own[0].name}"
    for frame in own:
        if frame.line and frame.name not in functions_at(frame.line):
            return f"line {frame.line} is not in {frame.name}"
    known = [frame for frame in stack.frames if frame in own or frame.name == UNREAD]
    for caller, callee in zip(known, known[1:]):
        if caller.line and callee.name != UNREAD and not calls(caller, callee.name):
            return f"{caller.name} does not call {callee.name} at line {caller.line}"
    return None


def is_on_right_line(stack: Stack) -> bool:
    """Whether it is in the loop of spin that its caller asked for."""
    if len(stack.frames) < 2:
        return False
    caller, leaf = stack.frames[-2:]
    is_right = leaf.name == "spin" and LINES[leaf.line].endswith(f"// {caller.name}")
    return is_right and stack.is_complete() and not fault_of(stack)


def hot(found: list[Stack]) -> list[Stack]:
    """Each thread's stacks, from its first in a shape to its last."""
    kept = []
    for tid in {stack.tid for stack in found}:
        own = [stack for stack in found if stack.tid == tid]
        inside = [i for i, stack in enumerate(own) if "repeat" in stack.names()]
        kept += own[inside[0]:inside[-1] + 1] if inside else []
    return kept
