"""An ordinary user's DWARF recording among 200 busy threads, and with little locked memory."""

import json
import os
import re
import subprocess
from pathlib import Path

from measure import HERE, TACHO, Bench, output_of

WITHOUT_PRIVILEGE = ("setpriv", "--bounding-set=-all") if os.geteuid() == 0 else ()
CPU_US = 8_000_000
# 512 KiB for each CPU is what 16 of them leave, and 25 threads on 2 are as many as 200 on 16.
CASES = [("200 threads", 200, 8192), ("small buffers", 1, 512), ("both", 25, 512)]


def measure(bench: Bench, name: str, locked_kib: int, *arguments: int) -> None:
    limits = ["prlimit", f"--memlock={locked_kib * 1024}", "--rtprio=0", *WITHOUT_PRIVILEGE]
    command = [*limits, TACHO, "record", "-N", "--call-graph", "dwarf", "./crowd", *arguments]
    said = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    kept, lost = map(int, re.findall(r"(\d+) samples, .*, (\d+) lost", said.stderr)[0])
    lines = map(json.loads, output_of(TACHO, "script", "--json").splitlines())
    samples = [line for line in lines if line["type"] == "sample"]
    weight = sum(sample["period"] for sample in samples)
    whole = sum(sample["period"] for sample in samples if sample["stack_end"] == "whole")
    rate = f"% at {kept / weight * 1e9:.0f} Hz"
    bench.at_most(f"{name}: lost", 100 * lost / (kept + lost), 1, rate)
    bench.at_least(f"{name}: whole stacks", 100 * whole / weight, 99, "%")


def run(bench: Bench) -> None:
    source = HERE.parent / "tests" / "programs" / "crowd.c"
    output_of("cc", "-O1", "-g", "-pthread", source, "-o", Path("crowd"))
    for name, threads, locked_kib in CASES:
        each = min(CPU_US // threads, CPU_US // 2)
        measure(bench, f"{name}, shallow", locked_kib, threads, each, 0)
        measure(bench, f"{name}, 40 KiB deep", locked_kib, threads, 0, each)
