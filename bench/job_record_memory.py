"""The recorder's memory over ten minutes of short processes, or TACHO_SOAK_SECONDS."""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path

from measure import TACHO, Bench

READINGS = 60
STREAM = "while :; do ls / | wc -l >/dev/null; sleep 0.002; done"


def resident_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024


def run(bench: Bench) -> None:
    seconds = float(os.environ.get("TACHO_SOAK_SECONDS", 600))
    flags = ["-q", "-z", "--wall", "--call-graph", "dwarf"]
    readings = []
    with subprocess.Popen([str(TACHO), "record", *flags, "sh", "-c", STREAM]) as recorder:
        try:
            for _ in range(READINGS):
                time.sleep(seconds / READINGS)
                readings.append(resident_megabytes(recorder.pid))
        finally:
            recorder.terminate()
    part = READINGS // 6
    early, late = statistics.median(readings[part:2 * part]), statistics.median(readings[-part:])
    detail = f"times the early ({late:.0f} MB, {early:.0f} MB)"
    bench.at_most(f"record for {seconds:g} s: late memory", late / early, 1.1, detail)
