"""record against perf's: how fast it starts, what it costs, and what it writes and loses."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import BUILD, TACHO, Bench, cost_of, output_of

WORKLOAD_SECONDS = 4


@dataclass
class Recording:
    cpu_seconds: float  # the recorder's own
    workload_seconds: float
    size: int
    samples: int
    lost: int


def warm() -> list[str]:
    """Both keep copies of what they sample, which only the first run has to make."""
    return ["env", f"HOME={Path.cwd()}", f"XDG_CACHE_HOME={Path.cwd()}"]


def record(recorder: list[object], flags: str, workload: Path) -> Recording:
    start = [*warm(), *recorder, "-e", "cpu-clock", *flags.split(), "-o", "out.data"]
    output_of(*start, workload, 0.1)
    both = cost_of([*start, BUILD / "bench" / "cost", "inner", workload, WORKLOAD_SECONDS])
    inner = float(Path("inner").read_text().split()[1])
    script = [str(TACHO), "script", "-G", "-F", "tid", "-i", "out.data"]
    shown = subprocess.run(script, capture_output=True, text=True, check=True)
    lost = re.search(r"(\d+) records were lost", shown.stderr)
    size, samples = Path("out.data").stat().st_size, shown.stdout.count("\n")
    return Recording(both.cpu_seconds - inner, inner, size, samples, int(lost[1]) if lost else 0)


def start_up(bench: Bench) -> None:
    true = ["record", "-o", "true.data", "true"]
    for program in TACHO, "perf":
        output_of(*warm(), program, "record", "-F", "max", "-o", "true.data", "true")
    ours, peer, lean, cold = bench.costs(
        [*warm(), TACHO, *true],
        [*warm(), "perf", *true],
        [*warm(), "perf", "record", "--no-bpf-event", *true[1:]],
        [TACHO, *true],
    )
    bench.faster("record true", ours, peer, 20)
    for what, ratio in (
        ("perf with --no-bpf-event", lean.seconds / ours.seconds),
        ("with an empty cache", peer.seconds / cold.seconds),
    ):
        bench.show(f"record true, {what}", f"{ratio:.2f} times faster")


def run(bench: Bench) -> None:
    start_up(bench)
    tacho: list[object] = [TACHO, "record"]
    perf: list[object] = ["perf", "record", "--no-bpf-event"]

    ours, peer = (record(tool, "-F 4000 -g", bench.data("workload-fp")) for tool in (tacho, perf))
    detail = f"of perf's ({ours.cpu_seconds:.3f} s, {peer.cpu_seconds:.3f} s)"
    bench.at_most("record -F 4000 -g: CPU", ours.cpu_seconds / peer.cpu_seconds, 1, detail)

    flags = "-F 4000 --call-graph dwarf"
    ours, peer = (record(tool, flags, bench.data("workload")) for tool in (tacho, perf))
    smaller = peer.size / peer.samples / (ours.size / ours.samples)
    bench.at_least(f"record {flags}: size", smaller, 25, "times smaller, for each sample")
    bench.at_most(f"record {flags}: lost", ours.lost, 0, f"(perf: {peer.lost})")

    flags = "-F 999 --call-graph dwarf"
    ours = record(tacho, flags, bench.data("workload"))
    lines = output_of(TACHO, "script", "--json", "--no-inline", "-i", "out.data").splitlines()
    whole = sum(json.loads(line).get("stack_end") == "whole" for line in lines)
    bench.at_least(f"record {flags}: whole stacks", 100 * whole / ours.samples, 99, "%")
    bench.at_most(f"record {flags}: size", ours.size / ours.samples, 300, "bytes a sample")
    bench.at_most(f"record {flags}: lost", ours.lost, 0)
    share = 100 * ours.cpu_seconds / ours.workload_seconds
    bench.at_most(f"record {flags}: CPU", share, 5, "% of the workload's")
