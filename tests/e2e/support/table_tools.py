"""Taking the unwind tables out of programs, to compare their stacks with and without."""

import json
import struct
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

PT_GNU_EH_FRAME = 0x6474E550


def hide_tables(source, copy, symbols=True):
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


def stacks_of(tacho, recording, *options):
    """Each sample's frames, as pairs of a file and an offset, and whether they are complete."""
    command = [tacho, "script", "--json", "--no-inline", "-i", recording, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        for sample in map(json.loads, script.stdout):
            frames = [(frame["dso"], frame["offset"]) for frame in sample.get("stack", [])]
            yield frames, sample.get("stack_end") == "whole"
    assert script.returncode == 0


class Comparison(NamedTuple):
    samples: int  # that are complete by the tables
    complete: int  # of those, without
    wrong: Counter  # samples, by the last frame that was right
    truncated: Counter  # likewise


def compare(tacho, recording, root, symbols=True, files="/"):
    """`recording` has copies of stacks, and its files are under `files`. `root` gets the copies."""
    true = list(stacks_of(tacho, recording, "--symfs", files))
    for path in {path for frames, _ in true for path, _ in frames if path and path[0] == "/"}:
        hide_tables(f"{files}/{path}", f"{root}/{path}", symbols)
    samples, complete, wrong, truncated = 0, 0, Counter(), Counter()
    derived = stacks_of(tacho, recording, "--symfs", root)
    for (expected, known), (found, whole) in zip(true, derived, strict=True):
        if not known:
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
