"""Java stacks, and judging those of tests/programs/hotspot/Shapes.java by its source."""

import functools
import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parents[2] / "programs" / "hotspot"
LINES = ["", *(SOURCES / "Shapes.java").read_text().splitlines()]
UNREAD = "[unknown Java]"
EVERYWHERE = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints")
SCRIPT = ("script", "--json", "--no-inline", "-F", "+srcline")
# Calls whose line does not have the name of what they reach in Shapes.
INDIRECT = {
    ("inC", "fromC"),
    ("handles", "throughLambda"),
    ("throughLambda", "lambda$static$0"),
    ("stay", "<init>"),
    ("<init>", "<init>"),
}


class Frame(NamedTuple):
    name: str
    file: str
    line: int
    image: str

    def is_java(self) -> bool:
        return self.image == "[java]"


class Stack(NamedTuple):
    thread: str
    frames: list[Frame]  # of user space, the outermost first
    end: str

    def names(self) -> list[str]:
        return [frame.name for frame in self.frames]

    def own(self) -> list[Frame]:
        """The frames that are in Shapes.java."""
        return [frame for frame in self.frames if frame.file == "Shapes.java"]

    def methods(self) -> list[str]:
        return [frame.name.rpartition(".")[2] for frame in self.own()]

    def is_complete(self) -> bool:
        return self.end == "whole" and UNREAD not in self.names()


def home_of(java: Path) -> Path:
    return java.resolve().parents[1]


def build(java: Path, directory: Path) -> None:
    """Compile the programs, and their native library as native.so."""
    home, library = home_of(java), directory / "native.so"
    javac = [f"{home}/bin/javac", "-J-XX:TieredStopAtLevel=1", "-d", str(directory)]
    gcc = ["gcc", "-O2", "-shared", "-fPIC", f"-I{home}/include", f"-I{home}/include/linux"]
    subprocess.run([*javac, *SOURCES.glob("*.java")], check=True)
    subprocess.run([*gcc, "-o", library, SOURCES / "native.c"], check=True)


def parse(script: str) -> list[Stack]:
    """The stacks in what tacho prints for SCRIPT."""
    found = []
    for sample in map(json.loads, script.splitlines()):
        if sample["type"] != "sample":
            continue
        frames = [
            Frame(frame.get("sym") or "", frame.get("file") or "", frame.get("line") or 0, image)
            for frame in reversed(sample.get("stack", []))
            if not (image := frame.get("dso") or "").startswith("[kernel")
        ]
        found.append(Stack(sample["comm"], frames, sample.get("stack_end")))
    return found


@functools.cache
def method_at(line: int) -> str | None:
    """The name of the method that a line of Shapes.java is in."""
    if "->" in LINES[line]:
        return "lambda$static$0"
    for text in reversed(LINES[: line + 1]):
        if declared := re.match(r" +(?:\w+ )*(?:long|void) (\w+)\(.*\{$", text):
            return declared[1]
    return None


def fault_of(stack: Stack) -> str | None:
    """Why a stack cannot occur in the hot thread of Shapes, or None."""
    own, methods = stack.own(), stack.methods()
    if stack.is_complete() and methods[:1] not in ([], ["run"]):
        return f"it starts in {methods[0]}"
    for frame, method in zip(own, methods):
        if frame.line and method != "<init>" and method_at(frame.line) != method:
            return f"line {frame.line} is not in {method}"
    for frame, caller, callee in zip(own, methods, methods[1:]):
        if f"{callee}(" not in LINES[frame.line] and (caller, callee) not in INDIRECT:
            return f"{caller} does not call {callee} at line {frame.line}"
    return None


def is_on_hot_line(stack: Stack) -> bool:
    """Whether the function, its line, and every caller and its line are right."""
    if not stack.is_complete() or fault_of(stack) or not stack.own():
        return False
    return stack.frames[-1] == stack.own()[-1] and LINES[stack.frames[-1].line].endswith("// hot")
