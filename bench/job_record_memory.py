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


def soak(bench: Bench, command: str, *flags: str) -> None:
    seconds = float(os.environ.get("TACHO_SOAK_SECONDS", 600))
    readings = []
    with subprocess.Popen([str(TACHO), command, *flags], stdout=subprocess.DEVNULL) as tacho:
        try:
            for _ in range(READINGS):
                time.sleep(seconds / READINGS)
                readings.append(resident_megabytes(tacho.pid))
        finally:
            tacho.terminate()
    part = READINGS // 6
    early, late = statistics.median(readings[part:2 * part]), statistics.median(readings[-part:])
    detail = f"times the early ({late:.0f} MB, {early:.0f} MB)"
    bench.at_most(f"{command} for {seconds:g} s: late memory", late / early, 1.1, detail)


def run(bench: Bench) -> None:
    soak(bench, "record", "-q", "-z", "--wall", "--call-graph", "dwarf", "sh", "-c", STREAM)
