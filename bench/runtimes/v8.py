#!/usr/bin/python3
"""How right JavaScript's frames are, and what they cost, beside Node's own --cpu-prof."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "tests/e2e/support")]

import node_tools  # noqa: E402
from measure import TACHO, Bench, Command, output_of, recorder_percent  # noqa: E402
from node_tools import SHAPES, UNREAD, Stack, fault_of, hot, is_on_right_line  # noqa: E402

RECORD = [TACHO, "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf"]
CPU_PROF = ["--cpu-prof", "--cpu-prof-name=peer.json", "--cpu-prof-interval=1001"]
TSC: Command = ["/usr/bin/tsc", "--noEmit", "-p", ROOT / "web"]

Function = tuple[str, str]  # its name, and its file's


def recorded(*command: object) -> list[Stack]:
    output_of(*RECORD, *command)
    return node_tools.parse(output_of(TACHO, *node_tools.SCRIPT))


def attached(*command: object) -> list[Stack]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(1)
            return recorded("-p", process.pid, "--duration", "2s")
        finally:
            process.kill()


def percent(test: Callable[[Stack], object], stacks: list[Stack]) -> float:
    return 100 * sum(bool(test(stack)) for stack in stacks) / len(stacks)


def known_answers(bench: Bench, node: Path) -> None:
    def is_right_and_deep(stack: Stack) -> bool:
        return is_on_right_line(stack) and stack.names().count("descend") == 300

    launched = hot(recorded(node, SHAPES, "lines", 2000))
    bench.at_least("right, launched", percent(is_on_right_line, launched), 95, "%")
    joined = hot(attached(node, SHAPES, "lines", 60000))
    bench.at_least("right, attached", percent(is_on_right_line, joined), 95, "%")
    deep = hot(recorded(node, SHAPES, "deep", 2000))
    bench.at_least("right, under 300 frames", percent(is_right_and_deep, deep), 95, "%")
    mixed = hot(recorded(node, SHAPES, "calls,builtins,garbage,regexp,wasm", 1000))
    bench.at_most("impossible", percent(fault_of, mixed), 0.1, f"% of {len(mixed)}")
    bench.at_least("complete", percent(Stack.is_complete, mixed), 99, "%")


def shares(functions: Iterable[Function]) -> dict[Function, float]:
    """The two name anonymous functions differently, so those are left out."""
    counts = Counter(f for f in functions if f[0] and not f[0].startswith(("(", "[")) and f[1])
    return {function: 100 * count / counts.total() for function, count in counts.most_common()}


def by_cpu_prof() -> dict[Function, float]:
    profile = json.loads(Path("peer.json").read_text())
    frames = {node["id"]: node["callFrame"] for node in profile["nodes"]}
    return shares(
        (frames[at]["functionName"], Path(frames[at]["url"]).name) for at in profile["samples"]
    )


def by_tacho(stacks: list[Stack]) -> dict[Function, float]:
    """--cpu-prof gives the collector's time to no function, and V8's other work to its caller."""
    unseen = re.compile("CollectGarbage|^node::profiler::")  # and it does not sample its own saving
    mutating = (s for s in stacks if not any(unseen.search(f.name) for f in s.frames))
    scripted = ([frame for frame in stack.frames if frame.is_javascript()] for stack in mutating)
    return shares((frames[-1].name, Path(frames[-1].file).name) for frames in scripted if frames)


def real_program(bench: Bench, node: Path) -> None:
    """tacho and the peer watch the same run, as no two runs compile the same code."""
    scripted = [s for s in recorded(node, *TSC) if any(f.is_javascript() for f in s.frames)]
    unread = percent(lambda stack: any(f.name == UNREAD for f in stack.frames), scripted)
    bench.at_most("tsc, with unread frames", unread, 5, f"% of {len(scripted)}")

    mine, theirs = by_tacho(recorded(node, *CPU_PROF, *TSC)), by_cpu_prof()
    top = {*list(mine)[:10], *list(theirs)[:10]}
    gap, (name, _) = max((abs(mine.get(f, 0) - theirs.get(f, 0)), f) for f in top)
    bench.at_most("tsc, top ten against --cpu-prof", gap, 3, f"points ({name})")
    for function in list(mine)[:10]:
        print(f"  {mine[function]:5.2f} {theirs.get(function, 0):5.2f} ", *function)


def slowdown(bench: Bench, node: Path, what: str, shape: str) -> None:
    program: Command = [SHAPES, shape, 1500]
    commands: dict[str, Command] = {
        "alone": [node, *program],
        "tacho": [*RECORD, node, *program],
        "--cpu-prof": [node, *CPU_PROF, *program],
    }
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(bench.rounds):
        for name, command in commands.items():
            rates[name].append(float(output_of(*command).split("ok\n")[1].split()[0]))
    slower = {name: 100 * (max(rates["alone"]) / max(rate) - 1) for name, rate in rates.items()}
    bench.at_most(f"{what}, slower under tacho", slower["tacho"], 2, "%")
    bench.show(f"{what}, slower under --cpu-prof", f"{slower['--cpu-prof']:.2f} %")


def overhead(bench: Bench, node: Path) -> None:
    for what, shape in (("few frames", "lines"), ("300 frames", "deep")):
        slowdown(bench, node, what, shape)
        share = recorder_percent(RECORD, [node, SHAPES, shape, 5000])
        bench.at_most(f"{what}, recorder", share, 10, "% of a CPU")
    share = recorder_percent(RECORD, [node, *TSC])
    bench.at_most("tsc, recorder", share, 10, "% of its CPU time")


JOBS = {"answers": known_answers, "programs": real_program, "overhead": overhead}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=["20", "22", "24"], metavar="VERSION")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each timed command")
    parser.add_argument("--only", choices=JOBS)
    options = parser.parse_args()
    bench = Bench(Path(), options.rounds)
    for version in options.versions:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            print(f"\nNode {version}")
            prefix = output_of(ROOT / "scripts/fetch-tools", f"nodejs={version}").strip()
            for job in [options.only] if options.only else JOBS:
                JOBS[job](bench, Path(prefix, "bin/node"))
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
