"""What many cores would gain: each command's serial share, and how many CPUs the recorder serves.

The programs in span/ run the jobs of 16 workers one after another, and time them. What is serial
is all outside those jobs, and the longest job of each batch.
"""

import os
import resource
import subprocess
import tempfile
from dataclasses import dataclass

from measure import BUILD, TACHO, Bench, Command, output_of

SPAN = BUILD / "bench" / "span"
FORMATS = ("folded", "svg", "pprof", "html", "firefox")
COMMANDS: list[tuple[str, list[str]]] = [
    ("large-flat.data", ["report", "--stdio"]),
    ("large-fp.data", ["report", "--stdio", "--no-inline"]),
    ("large-fp.data", ["report", "--stdio"]),
    *(("large-fp.data", ["export", "--format", name, "-o", "out"]) for name in FORMATS),
    ("large-flat.data", ["script"]),
]
RATE_HZ = 4000
REPEATS = 4


@dataclass
class Timing:
    output: str
    cpu_seconds: float
    in_jobs: float
    in_longest: float
    in_busiest: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timing_of(command: Command, keeps_output: bool = False) -> Timing:
    with tempfile.TemporaryDirectory() as cache:
        before = children_seconds()
        done = subprocess.run(
            list(map(str, command)), check=True, text=True, stderr=subprocess.PIPE,
            stdout=subprocess.PIPE if keeps_output else subprocess.DEVNULL,
            env={**os.environ, "XDG_CACHE_HOME": cache},
        )
    runs = [line.split()[1:] for line in done.stderr.splitlines() if line.startswith("pool ")]
    sums = (sum(float(run[i]) for run in runs) for i in range(3))
    return Timing(done.stdout, children_seconds() - before, *sums)


def serial_shares(bench: Bench) -> None:
    for name, words in COMMANDS:
        runs = [timing_of([SPAN / "tacho", *words, "-i", bench.data(name)]) for _ in range(3)]
        run = min(runs, key=lambda each: each.cpu_seconds)
        share = 100 * (1 - (run.in_jobs - run.in_longest) / run.cpu_seconds)
        what = " ".join(["serial:", *(words[:3]), name])
        detail = f"% of {run.cpu_seconds:.2f} s of CPU"
        if words[0] == "script":
            bench.show(what, f"{share:.2f} {detail}")
        else:
            bench.at_most(what, share, 10, detail)


def replay(bench: Bench, jobs: int) -> tuple[float, Timing, int]:
    """The recorder's seconds, its jobs' part of them, and the samples."""
    command = [SPAN / "replay", bench.data("dwarf.data"), f"{jobs}.data", jobs, REPEATS]
    runs = [timing_of(command, keeps_output=True) for _ in range(3)]
    best = min(runs, key=lambda each: float(each.output.split()[1]))
    samples, seconds = best.output.split()
    return float(seconds), best, int(samples)


def recorder(bench: Bench) -> None:
    alone, _, samples = replay(bench, 1)
    shared, jobs, _ = replay(bench, 16)
    stacks = [output_of(TACHO, "script", "-F", "tid,ip", "-i", f"{n}.data") for n in (1, 16)]
    bench.same("replay: stacks, with 16 workers and with none", *stacks)
    serial = shared - jobs.in_jobs
    bench.show("replay: one thread for everything", f"{samples / alone:,.0f} samples a second")
    bench.show("replay: one unwinding thread", f"{samples / jobs.in_jobs:,.0f} samples a second")
    bench.show("replay: serial cost", f"{serial / samples * 1e9:.0f} ns a sample")
    cpus = samples / (serial + jobs.in_busiest) / RATE_HZ
    bench.at_least("replay: projected, with 16 workers", cpus, 128, "CPUs at 4 kHz")


def run(bench: Bench) -> None:
    recorder(bench)
    serial_shares(bench)
