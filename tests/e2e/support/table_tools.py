"""Taking the unwind tables out of programs, to compare their stacks with and without."""

import json
import struct
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PT_GNU_EH_FRAME = 0x6474E550
File = str | Path
Place = tuple[str, str]  # a file and an offset


def hide_tables(source: File, copy: File, symbols: bool = True) -> None:
    """Write a copy of a 64-bit ELF file in which nothing has moved, but no table can be found."""
    data = bytearray(Path(source).read_bytes())
    segments, sections = struct.unpack_from("<QQ", data, 0x20)
    segment_size, count, section_size, _, names = struct.unpack_from("<5H", data, 0x36)
    for at in range(segments, segments + count * segment_size, segment_size):
        if struct.unpack_from("<I", data, at)[0] == PT_GNU_EH_FRAME:
            struct.pack_into("<I", data, at, 0)
    start, size = struct.unpack_from("<QQ", data, sections + names * section_size + 0x18)
    text = data[start:start + size].replace(b"_frame", b"_-----")
    data[start:start + size] = text if symbols else text.replace(b".symtab", b".------")
    Path(copy).parent.mkdir(parents=True, exist_ok=True)
    Path(copy).write_bytes(data)


def stacks_of(tacho: File, recording: File, *options: File) -> Iterator[tuple[list[Place], bool]]:
    """Each sample's frames, and whether they are complete."""
    command = [tacho, "script", "--json", "--no-inline", "-i", recording, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        for sample in map(json.loads, script.stdout or ()):
            frames = [(frame["dso"], frame["offset"]) for frame in sample.get("stack", [])]
            yield frames, sample.get("stack_end") == "whole"
    assert script.returncode == 0


class Comparison(NamedTuple):
    samples: int  # that are complete by the tables
    complete: int  # of those, without
    wrong: Counter[Place]  # samples, by the last frame that was right
    truncated: Counter[Place]  # likewise


def compare(tacho: File, recording: File, root: File, symbols: bool = True) -> Comparison:
    """`recording` has copies of stacks. `root` gets the copies of its files."""
    true = list(stacks_of(tacho, recording, "--symfs", "/"))
    for path in {path for frames, _ in true for path, _ in frames if path and path[0] == "/"}:
        hide_tables(path, f"{root}/{path}", symbols)
    samples, complete, wrong, truncated = 0, 0, Counter[Place](), Counter[Place]()
    derived = stacks_of(tacho, recording, "--symfs", root)
    for (expected, known), (found, whole) in zip(true, derived, strict=True):
        # On AArch64, the table of _start also covers the jump to main, as if it had no caller.
        if not known or len(expected) == 1:
            continue
        samples += 1
        agreed = next((i for i, (a, b) in enumerate(zip(expected, found)) if a != b), None)
        if agreed is not None or len(found) > len(expected) or (whole and found != expected):
            wrong[found[(agreed or min(len(found), len(expected))) - 1]] += 1
        elif whole:
            complete += 1
        else:
            truncated[found[-1]] += 1
    return Comparison(samples, complete, wrong, truncated)
