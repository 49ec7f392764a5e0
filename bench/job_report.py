"""report against the faster perf's, on the standard recordings."""

from collections import Counter
from pathlib import Path

from measure import BUILD, TACHO, Bench, output_of

JOBS: list[tuple[str, list[str], int]] = [
    ("flat.data", [], 25),
    ("fp.data", ["--no-inline"], 60),
    ("dwarf.data", ["--no-inline"], 45),
    ("dwarf.data", [], 60),
]


def rows(program: object, data: Path) -> Counter[tuple[str, ...]]:
    """Samples by command, image and symbol. perf's faults in stubs and callers play no part."""
    text = output_of(
        program, "report", "--stdio", "-q", "-i", data, "--no-children", "-g", "none",
        "--no-inline", "-t", "\x01", "-F", "sample,comm,dso,symbol",
    )
    samples: Counter[tuple[str, ...]] = Counter()
    for line in filter(None, text.splitlines()):
        count, comm, image, symbol = (cell.strip() for cell in line.split("\x01"))
        unnamed = symbol[4:].startswith("0x") or "@plt" in symbol or symbol[4:] == "_init"
        unnamed |= image == "[vdso]"
        samples[comm, image, "" if unnamed else symbol[:200]] += int(count)
    return samples


def run(bench: Bench) -> None:
    for name in sorted({name for name, _, _ in JOBS}):
        data = bench.data(name)
        bench.same(f"report {name}: rows", rows(TACHO, data), rows("perf", data))
    for name, flags, target in JOBS:
        data = bench.data(name)
        what = " ".join(["report", *flags, name])
        ours, peer = bench.against_perfs(what, ["report", "--stdio", *flags, "-i", data], target)
        [floor] = bench.costs([BUILD / "bench" / "floor", data])
        bench.smaller(what, ours, peer, 0.5)
        bench.show(what, f"{ours.seconds / floor.seconds:.2f} times the floor")

    flat = [TACHO, "report", "--stdio", "--no-children", "-g", "none", "-i", bench.data("fp.data")]
    by_line, by_symbol = bench.costs([*flat, "-s", "srcline"], [*flat, "-s", "symbol"])
    bench.at_most(
        "report -s srcline fp.data", by_line.seconds, round(2 * by_symbol.seconds + 0.3, 3), "s"
    )
