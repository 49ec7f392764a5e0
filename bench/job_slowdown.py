"""How much each way of recording slows a program that computes, and one that switches."""

from collections.abc import Callable
from pathlib import Path

from measure import BUILD, TACHO, Bench, Command, newest_perf, output_of, samply

RATE_HZ = 4000
MODES: dict[str, list[str]] = {
    "flat": [],
    "-g": ["-g"],
    "dwarf": ["--call-graph", "dwarf"],
    "--wall": ["--wall"],
}
# perf's way to see every wait with its stack, as --wall does.
PERF_WALL = ["--call-graph", "dwarf", "-e", "context-switches/period=1/", "--switch-events"]


def seconds_under(recorder: Command, program: Command) -> float:
    """The program's own elapsed time, without the recorder's start and end."""
    home = ["env", f"HOME={Path.cwd()}", f"XDG_CACHE_HOME={Path.cwd()}"]
    output_of(*home, *recorder, BUILD / "bench" / "cost", "inner", *program)
    for path in Path().glob("out.*"):
        path.unlink()  # or writing it back would slow the next run
    return float(Path("inner").read_text().split()[0])


def recorders_for(mode: str) -> dict[str, Command]:
    record = ["record", "-e", "cpu-clock", "-F", RATE_HZ, "-o", "out.data"]
    theirs = PERF_WALL if mode == "--wall" else MODES[mode]
    recorders: dict[str, Command] = {
        "tacho": [TACHO, *record, *MODES[mode], "--"],
        "perf": [*newest_perf(), *record, "--no-bpf-event", *theirs, "--"],
    }
    if mode == "dwarf":
        recorders["samply"] = [samply(), "record", "-r", RATE_HZ, "-s", "-o", "out.json", "--"]
    return recorders


def compare(bench: Bench, name: str, program_for: Callable[[str], Command]) -> None:
    for mode in MODES:
        alone_too: dict[str, Command] = {"alone": [], "again": []}
        recorders = alone_too | recorders_for(mode)
        runs = [
            {who: seconds_under(words, program_for(mode)) for who, words in recorders.items()}
            for _ in range(bench.rounds)
        ]
        best = {who: min(run[who] for run in runs) for who in recorders}
        alone = sorted((best.pop("alone"), best.pop("again")))
        percent = {who: 100 * (seconds / alone[0] - 1) for who, seconds in best.items()}
        ours = percent.pop("tacho")
        peers = ", ".join(f"{who} {share:.1f}" for who, share in percent.items())
        detail = f"% ({peers}; noise {100 * (alone[1] / alone[0] - 1):.1f})"
        bench.at_most(f"slowdown, {name}: {mode}", ours, round(min(percent.values()), 2), detail)


def run(bench: Bench) -> None:
    def computing(mode: str) -> Command:
        return [bench.data("workload-fp" if mode == "-g" else "workload"), "-n", 40]

    compare(bench, "computing", computing)
    compare(bench, "switching", lambda _: [BUILD / "bench" / "switches", 50_000, 3000])
