"""What `trace -s` adds to a program that does little but system calls, beside `strace -c`."""

import re
import subprocess

from measure import TACHO, Bench, Command


def dd(calls: int) -> Command:
    return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={calls // 2}"]


def seconds_per_call(tracer: Command, calls: int) -> tuple[float, str]:
    """By the program's own clock, so that neither tracer's start counts; and what was printed."""
    words = [str(word) for word in (*tracer, "env", "LC_ALL=C", *dd(calls))]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    return float(re.findall(r"copied, (\S+) s", text)[0]) / calls, text


def run(bench: Bench) -> None:
    tracers: list[tuple[Command, int]] = [
        ([], 2_000_000),
        ([TACHO, "trace", "-s"], 2_000_000),
        (["strace", "-f", "-c"], 100_000),
    ]
    rounds = [[seconds_per_call(*tracer)[0] for tracer in tracers] for _ in range(bench.rounds)]
    alone, ours, peer = (min(times[i] for times in rounds) for i in range(len(tracers)))
    detail = f"of strace's ({(ours - alone) * 1e6:.2f} us a call, {(peer - alone) * 1e6:.2f} us)"
    bench.at_most("trace -s: slowdown", (ours - alone) / (peer - alone), 0.1, detail)

    calls = 20_000_000
    seconds, text = seconds_per_call([TACHO, "trace", "-s"], calls)
    bench.at_least("trace -s: a flood's rate", 1e-6 / seconds, 1, "million calls a second")
    writes = int(re.findall(r" write +(\d+)", text)[0])
    bench.same("trace -s: the flood's count", (writes >= calls // 2, "lost" in text), (True, False))
