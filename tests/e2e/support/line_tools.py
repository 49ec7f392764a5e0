"""Lines and inline frames at chosen places, beside llvm-symbolizer's; and damaging DWARF."""

import json
import os
import random
from pathlib import Path

from harness import need, run
from stack_tools import functions, read_stacks, sample, sections, write_recording

SEED = 5


def code_offsets(path, count):
    offsets = sorted({offset for code in functions(path).values() for offset in code})
    return sorted(random.Random(SEED).sample(offsets, min(count, len(offsets))))


def frames_at(path, offsets, *flags):
    stacks, warnings = read_stacks(write_recording(path, map(sample, offsets)), *flags)
    assert len(stacks) == len(offsets)
    return [stack.frames for stack in stacks], warnings


def llvm_frames(path, offsets):
    text = sections(path)[".text"]
    addresses = "".join(f"{offset - text.offset + text.address:#x}\n" for offset in offsets)
    command = (need("llvm-symbolizer"), "-e", path, "--output-style=JSON", "--no-demangle")
    answers = run(*command, input=addresses).stdout.splitlines()
    return [json.loads(answer)["Symbol"] for answer in answers]


def agree(ours, theirs):
    """llvm-symbolizer does not qualify a function that has no linker's name."""

    def place(file, line):
        return (os.path.normpath(file), line) if line else None

    places = [place(frame["FileName"], frame["Line"]) for frame in theirs]
    return [place(frame.file, frame.line) for frame in ours] == places and all(
        f"::{frame.name}".endswith("::" + other["FunctionName"])
        for frame, other in zip(ours[:-1], theirs)
    )


def check_against_llvm(path, count, reference=None):
    offsets = code_offsets(reference or path, count)
    ours, warnings = frames_at(path, offsets, "--mangled")
    pairs = list(zip(ours, llvm_frames(reference or path, offsets), strict=True))
    assert [pair for pair in pairs if not agree(*pair)][:3] == []
    assert sum(len(frames) > 1 for frames in ours) > len(ours) / 4
    assert not warnings
    return len(offsets)


def damaged_copies(path, section, count):
    """Write "damaged" again and again, each time with other faults in the section."""
    original, place, dice = Path(path).read_bytes(), sections(path)[section], random.Random(SEED)
    for _ in range(count):
        content = bytearray(original)
        for _ in range(dice.choice([1, 4, 30])):
            content[place.offset + dice.randrange(place.size)] = dice.choice(
                [0, 0x7F, 0x80, 0xFF, dice.randrange(256)]
            )
        Path("damaged").write_bytes(content)
        yield


ROUNDS = int(os.environ.get("TACHO_DAMAGE_ROUNDS", 5))
