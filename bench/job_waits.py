"""What record --wall costs a program that switches 100,000 times a second. It needs root."""

import os
from pathlib import Path

from measure import BUILD, TACHO, Bench, output_of

SWITCHES_PER_SECOND = 100_000
TURNS = 200_000


def play(recorder: list[object], turns: int, work: int) -> tuple[float, int]:
    """Seconds and context switches, as the program itself measured them."""
    home = ["env", f"HOME={Path.cwd()}", f"XDG_CACHE_HOME={Path.cwd()}"]
    program = BUILD / "bench" / "switches"
    seconds, switches = output_of(*home, *recorder, program, turns, work).split()
    return float(seconds), int(switches)


def work_for_the_rate() -> int:
    work = 5000
    for _ in range(5):
        seconds, switches = min(play([], TURNS // 10, work) for _ in range(3))
        work = round(work * switches / seconds / SWITCHES_PER_SECOND)
    return work


def run(bench: Bench) -> None:
    what = "record --wall, at 100,000 switches a second"
    if os.geteuid():
        bench.show(what, "needs root")
        return
    work = work_for_the_rate()
    recorders: list[list[object]] = [
        [],
        [TACHO, "record", "--call-graph", "dwarf", "--"],
        [TACHO, "record", "--wall", "--"],
    ]
    runs = [[play(recorder, TURNS, work) for recorder in recorders] for _ in range(bench.rounds)]
    alone, dwarf, wall = (min(turn[i] for turn in runs) for i in range(len(recorders)))
    detail = f"times as long as with dwarf ({wall[0]:.2f} s, {dwarf[0]:.2f} s)"
    bench.at_most(what, wall[0] / dwarf[0], 1.15, detail)
    bench.show("the program alone", f"{alone[1] / alone[0]:.0f} switches a second")
    size = Path("perf.data").stat().st_size / runs[-1][2][1]
    bench.show("the recording", f"{size:.0f} bytes a switch")
