#!/usr/bin/python3
"""How right Python's frames are, with BPF and without, and what they cost, beside py-spy."""

import argparse
import http.client
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "tests/e2e/support")]

from measure import TACHO, Bench, Command, output_of  # noqa: E402
from python_tools import (  # noqa: E402
    ON_CPU,
    SHAPES,
    UNREAD,
    WITHOUT_PRIVILEGE,
    Frame,
    by_shape,
    stack_of,
    tally,
)

VERSIONS = ["debian", *(f"3.{minor}" for minor in range(9, 16)), "3.13t", "3.14t"]
RECORD = [TACHO, "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf"]
WAYS: dict[str, Command] = {"without BPF": [*WITHOUT_PRIVILEGE, *RECORD]}
if os.geteuid() == 0:
    WAYS = {"BPF": RECORD, **WAYS}
ROUNDS = {"numpy": 500, "library": 150, "server": 10000}
IN_STEP = {**os.environ, "RECORDING": "perf.data"}

Function = tuple[str, str]  # its plain name, and its file's


def installed(package: str, program: str) -> Path:
    return Path(output_of(ROOT / "scripts/fetch-tools", package).strip(), "bin", program)


def python_of(version: str) -> Path:
    if version == "debian":
        return Path("/usr/bin/python3")
    package = "python-freethreading" if version.endswith("t") else "python"
    return installed(f"{package}={version.rstrip('t')}", "python3")


def py_spy(rate: int, *options: str) -> Command:
    output = ["--format", "raw", "--output", "peer.folded"]
    return [installed("py-spy", "py-spy"), "record", "--rate", rate, *output, *options, "--"]


def start(*command: object, env: dict[str, str] | None = None) -> "subprocess.Popen[str]":
    words = [str(word) for word in command]
    return subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=env
    )


def py_spy_reads(python: Path) -> bool:
    Path("peer.folded").write_text("")
    start(*py_spy(100), python, SHAPES, "steady", 0.5).communicate()
    return "spin" in Path("peer.folded").read_text()


def script() -> str:
    return output_of(TACHO, "script", "--json", "-F", "+srcline")


def known_answers(bench: Bench, python: Path, way: str) -> None:
    program = [python, SHAPES, ",".join(ON_CPU), 0.7, Path("native.so").resolve()]
    Path("perf.data").unlink(missing_ok=True)
    start(*WAYS[way], *program, env=IN_STEP).communicate()
    launched = {shape: tally(stacks) for shape, stacks in by_shape(script()).items()}

    Path("perf.data").unlink()
    # A process can be read only by one that has all of its capabilities.
    with start(*WAYS[way][: -len(RECORD)], *program[:3], 0.25, program[4], env=IN_STEP) as process:
        assert process.stdout and process.stdout.readline()
        output_of(*WAYS[way], "-p", process.pid)
    attached = {shape: tally(stacks) for shape, stacks in by_shape(script()).items()}

    def percent(verdict: str, *tallies: Counter[str]) -> float:
        total = sum(tallies, Counter[str]())
        return 100 * total[verdict] / max(total.total(), 1)

    target = 99 if way == "BPF" else 95
    for how, shapes in (("launched", launched), ("attached", attached)):
        least, shape = min((percent("right", shapes.get(name, Counter())), name) for name in ON_CPU)
        detail = f"% (least: {shape}, {least:.1f})"
        bench.at_least(f"{way}: right, {how}", percent("right", *shapes.values()), target, detail)
    bench.at_least(f"{way}: right, 1,000 frames", percent("right", launched["deep"]), target, "%")
    wrong = percent("impossible", *launched.values(), *attached.values())
    bench.at_most(f"{way}: impossible", wrong, 0.1, "%")


def run_real(profiler: Command, python: Path, program: str, rounds: int) -> tuple[float, float]:
    """The seconds that a round took, and the profiler's CPU time as a share of the program's."""
    seconds = share = float("nan")
    with start(*profiler, python, SHAPES.with_name("real.py"), program, rounds) as process:
        for line in process.stdout or ():
            if line.startswith("port"):
                for _ in range(rounds):
                    client = http.client.HTTPConnection("127.0.0.1", int(line.split()[1]))
                    client.request("GET", "/items")
                    client.getresponse().read()
                    client.close()
            elif line.startswith("seconds"):
                seconds, own_cpu = map(float, line.split()[1:])
                ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
                share = 100 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") / own_cpu
    return seconds / rounds, share


def shares(functions: Iterable[Function]) -> dict[Function, float]:
    counts = Counter(functions)
    return {function: 100 * count / counts.total() for function, count in counts.most_common()}


def by_py_spy() -> dict[Function, float]:
    leaf = r"(?:^|;)([^;\n]+?) \((?:[^;\n]*/)?([^;/:\n]+)(?::\d+)?\) (\d+)$"
    found = re.findall(leaf, Path("peer.folded").read_text(), re.MULTILINE)
    return shares((name, file) for name, file, count in found for _ in range(int(count)))


def by_tacho(stacks: list[list[Frame]]) -> dict[Function, float]:
    return shares((s[-1].name.rpartition(".")[2], Path(s[-1].file).name) for s in stacks)


def real_program(bench: Bench, python: Path, program: str, has_peer: bool) -> None:
    """Both watch the same run. py-spy stops the program, and gets a rate that it can keep up."""
    for way, recorder in WAYS.items():
        run_real([*recorder, *(py_spy(300) if has_peer else ())], python, program, ROUNDS[program])
        theirs = by_py_spy() if has_peer else {}
        every = ([f for f in stack_of(line) if f.is_python] for line in script().splitlines())
        stacks = [stack for stack in every if stack]
        mine = by_tacho(stacks)
        unread = sum(any(frame.name == UNREAD for frame in stack) for stack in stacks)
        bench.show(f"{way}: {program}, with unknown frames", f"{100 * unread / len(stacks):.1f} %")
        if not theirs:
            continue
        top = {*list(mine)[:10], *list(theirs)[:10]}
        gap, (name, _) = max((abs(mine.get(f, 0) - theirs.get(f, 0)), f) for f in top)
        bench.at_most(f"{way}: {program}, top ten against py-spy", gap, 3, f"points ({name})")
        for function in list(mine)[:10]:
            print(f"  {mine[function]:5.2f} {theirs.get(function, 0):5.2f} ", *function)


def overhead(bench: Bench, python: Path, has_peer: bool) -> None:
    profilers: dict[str, Command] = {"alone": [], **WAYS}
    if has_peer:
        profilers |= {"py-spy": py_spy(999), "py-spy --native": py_spy(999, "--native")}
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in profilers}
    for _ in range(bench.rounds):
        for name, profiler in profilers.items():
            if not name.startswith("py-spy"):
                runs[name].append(run_real(profiler, python, "library", ROUNDS["library"]))
            elif not runs[name]:  # it can hardly let the program run at this rate
                runs[name].append(run_real(profiler, python, "library", 10))
    briefly = run_real([], python, "library", 10)[0]
    at_length = min(seconds for seconds, _ in runs.pop("alone"))
    for name, results in runs.items():
        alone = at_length if name in WAYS else briefly
        slower = 100 * (min(seconds for seconds, _ in results) / alone - 1)
        share = statistics.median(share for _, share in results)
        if name in WAYS:
            bench.at_most(f"{name}: slower", slower, 2, "%")
            bench.at_most(f"{name}: recorder", share, 10, "% of a CPU")
        else:
            bench.show(f"{name}: slower; its CPU time", f"{slower:.0f} %; {share:.0f} %")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=VERSIONS, metavar="VERSION")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each timed command")
    parser.add_argument("--only", choices=["answers", "programs", "overhead"])
    options = parser.parse_args()
    bench = Bench(Path(), options.rounds)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for version in options.versions:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            print(f"\nCPython {version}")
            python, source = python_of(version), SHAPES.with_name("native.c")
            output_of("gcc", "-O1", "-shared", "-fPIC", "-o", "native.so", source)
            has_peer = py_spy_reads(python)
            for way in WAYS if options.only in (None, "answers") else ():
                known_answers(bench, python, way)
            for program in ROUNDS if options.only in (None, "programs") else ():
                if program != "numpy" or version == "debian":  # that has python3-numpy
                    real_program(bench, python, program, has_peer)
            if options.only in (None, "overhead"):
                overhead(bench, python, has_peer)
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
