"""top's memory over ten minutes of short processes; TACHO_SOAK_SECONDS sets another time."""

import subprocess

from job_record_memory import STREAM, soak
from measure import Bench


def run(bench: Bench) -> None:
    # Ten refreshes a second, so that the fading history is full early on.
    flags = ["--stdio", "-d", "100ms", "--call-graph", "dwarf", "-s", "pid,dso,symbol"]
    with subprocess.Popen(["sh", "-c", STREAM]) as shell:
        try:
            soak(bench, "top", *flags, "-p", str(shell.pid))
        finally:
            shell.terminate()
