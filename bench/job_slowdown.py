"""How much each way of recording slows a program that computes, and one that switches."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from measure import BUILD, TACHO, Bench, Command, newest_perf, output_of, samply

RATE_HZ = 4000
RUNS_A_ROUND = 5  # as the differences are smaller than the noise of one run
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


def samply_records() -> bool:
    """Above this level it refuses even root."""
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 1


def recorders_for(mode: str) -> dict[str, Command]:
    record = ["record", "-e", "cpu-clock", "-F", RATE_HZ, "-o", "out.data"]
    theirs = PERF_WALL if mode == "--wall" else MODES[mode]
    recorders: dict[str, Command] = {
        "tacho": [TACHO, *record, *MODES[mode], "--"],
        "perf": [*newest_perf(), *record, "--no-bpf-event", *theirs, "--"],
    }
    if mode == "dwarf" and samply_records():
        recorders["samply"] = [samply(), "record", "-r", RATE_HZ, "-s", "-o", "out.json", "--"]
    return recorders


def compare(bench: Bench, name: str, program_for: Callable[[str], Command]) -> None:
    for mode in MODES:
        alone_too: dict[str, Command] = {"alone": [], "again": []}
        recorders = alone_too | recorders_for(mode)
        runs = [
            {who: seconds_under(words, program_for(mode)) for who, words in recorders.items()}
            for _ in range(bench.rounds * RUNS_A_ROUND)
        ]
        percent = {
            who: 100 * median(run[who] / run["alone"] - 1 for run in runs) for who in recorders
        }
        del percent["alone"]
        ours, noise = percent.pop("tacho"), abs(percent.pop("again"))
        peers = ", ".join(f"{who} {share:.1f}" for who, share in percent.items())
        detail = f"% ({peers}; noise {noise:.1f})"
        bench.at_most(f"slowdown, {name}: {mode}", ours, round(min(percent.values()), 2), detail)


def run(bench: Bench) -> None:
    def computing(turns: int, mode: str) -> Command:
        return [bench.data("workload-fp" if mode == "-g" else "workload"), "-n", turns]

    if not samply_records():
        bench.show("slowdown: samply", "left out: it needs perf_event_paranoid at 1 or below")
    compare(bench, "computing briefly", partial(computing, 40))
    compare(bench, "computing", partial(computing, 200))
    compare(bench, "switching", lambda _: [BUILD / "bench" / "switches", 50_000, 3000])
