"""script against the faster perf's, on the standard recordings."""

import subprocess
from itertools import zip_longest

from measure import TACHO, Bench, Command

JOBS = [("flat.data", 20), ("fp.data", 30)]


def share_alike(ours: Command, peer: Command) -> float:
    """The percentage of lines that are equal. They are too many to hold."""
    first, second = (
        subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for words in (ours, peer)
    )
    alike = lines = 0
    with first, second:
        for our_line, their_line in zip_longest(first.stdout or (), second.stdout or ()):
            alike += our_line == their_line
            lines += 1
    return 100 * alike / max(lines, 1)


def run(bench: Bench) -> None:
    for name, target in JOBS:
        script = ["script", "--no-inline", "-i", bench.data(name)]
        ours, peer = [TACHO, *script], ["perf", *script]
        # The rest are in PLT stubs and the vDSO, which perf misnames.
        bench.at_least(f"script {name}: text", share_alike(ours, peer), 99, "% of lines equal")
        bench.against_perfs(f"script {name}", script, target)
