"""How report's time and memory grow with the recording, and shrink with threads."""

import os
import struct
import subprocess
from pathlib import Path

from measure import BUILD, TACHO, Bench

REPORT = [TACHO, "report", "--stdio", "--no-inline", "-i"]
SMALL = {"samples": 300_000, "processes": 300, "threads": 10, "mappings": 30, "depth": 20}


def first_tenth(path: Path) -> Path:
    """The same file with a shorter data section. The features stay where they are."""
    content = bytearray(path.read_bytes())
    start, size = struct.unpack_from("=QQ", content, 40)
    end = start
    while end < start + size // 10:
        end += struct.unpack_from("=H", content, end + 6)[0]
    features = sum(byte.bit_count() for byte in content[72:104])
    content[end:end + 16 * features] = content[start + size:start + size + 16 * features]
    struct.pack_into("=Q", content, 48, end - start)
    Path("tenth.data").write_bytes(content)
    return Path("tenth.data")


def synthesize(name: str, sizes: dict[str, int]) -> str:
    with open(name, "wb") as file:
        command = [str(word) for word in (BUILD / "bench" / "synthesize", *sizes.values())]
        subprocess.run(command, stdout=file, check=True)
        os.fsync(file.fileno())  # or writing it back would take a core from the runs
    return name


def run(bench: Bench) -> None:
    for name in ("flat.data", "fp.data"):
        data = bench.data(name)
        whole, tenth = bench.costs([*REPORT, data], [*REPORT, first_tenth(data)])
        bench.at_most(f"{name} over its first tenth: time", whole.seconds / tenth.seconds, 11)
        bench.smaller(f"{name} over its first tenth", whole, tenth, 1.5)

    synthesize("small.data", SMALL)
    for what, size in SMALL.items():
        synthesize("large.data", {**SMALL, what: size * 10})
        large, small = bench.costs([*REPORT, "large.data"], [*REPORT, "small.data"], rounds=3)
        bench.at_most(f"ten times the {what}: time", large.seconds / small.seconds, 12)
        if what == "samples":
            bench.smaller("ten times the samples", large, small, 1.5)

    synthesize("large.data", {**SMALL, "samples": 21_000_000})
    one, two = bench.costs(*([*REPORT, "large.data", "--jobs", n] for n in (1, 2)), rounds=2)
    gigabytes = Path("large.data").stat().st_size / 1e9
    bench.at_most(f"a recording of {gigabytes:.1f} GB", two.megabytes, 300, "MB")
    bench.faster("two threads against one", two, one, 1.6)

    # Virtual CPUs may share a core, so show what two processes that share nothing else gain.
    floor = [BUILD / "bench" / "floor", bench.data("flat.data")]
    alone, together = bench.costs(floor, ["sh", "-c", '"$@" & "$@"; wait', "sh", *floor])
    gain = 2 * alone.seconds / together.seconds
    bench.show("two floors at once against one after the other", f"{gain:.2f} times faster")
