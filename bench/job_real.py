"""perf's default report against ours, on recordings that perf makes of real programs."""

import shlex
from pathlib import Path

from job_report import rows
from measure import HERE, TACHO, Bench, Command, output_of

PYTHON = """
import ast, json, pathlib, re, sysconfig, time
while time.process_time() < 8:
    for path in sorted(pathlib.Path(sysconfig.get_path("stdlib")).glob("[a-f]*.py")):
        json.dumps(re.findall(r"\\w+", ast.dump(ast.parse(path.read_bytes()))))
"""
RUST = 'while ((SECONDS < 10)); do rustc -O -g -o rust.out "$0" || exit; done'
SHORT = "for i in $(seq 1000); do ls / | sort | wc; done"

STACKS = ["-F", "1000", "--call-graph", "dwarf"]
RECORDINGS: dict[str, Command] = {
    "python": [*STACKS, "/usr/bin/python3", "-c", PYTHON],
    "python-compressed": ["-z", *STACKS, "/usr/bin/python3", "-c", PYTHON],
    "rust-build": [*STACKS, "bash", "-c", RUST, HERE.parent / "tests/programs/inlining.rs"],
    "3000-processes": ["-F", "20000", "-g", "bash", "-c", SHORT],
}
RECORD = ["perf", "record", "-q", "-e", "cpu-clock", "-m", "2048"]

# perf asks addr2line about each frame, which in a compiler's libraries takes many minutes.
PATIENCE = 60
IMPATIENT = ["sh", "-c", f'timeout {PATIENCE} "$@" || test $? = 124', "sh"]


def recording(bench: Bench, name: str) -> Path:
    path = bench.directory / f"{name}.data"
    if not path.exists():
        bench.directory.mkdir(parents=True, exist_ok=True)
        if name in RECORDINGS:
            output_of(*RECORD, "-o", path, *RECORDINGS[name])
        else:
            words = [*RECORD, "-o", "-", "-F", "20000", "-g", "/usr/bin/python3", "-c", PYTHON]
            output_of("sh", "-c", f'{shlex.join(words)} >"$0"', path)
    return path


def run(bench: Bench) -> None:
    for name in (*RECORDINGS, "python-piped"):
        path = recording(bench, name)

        def report(*words: object) -> Command:
            if name in RECORDINGS:
                return [*words, "--stdio", "-i", path]
            return ["sh", "-c", 'cat "$0" | "$@" --stdio -i -', path, *words]

        # Functions that the linker folded have several names, and the two may choose differently.
        our_rows, peer_rows = rows(TACHO, path), rows("perf", path)
        equal = (our_rows & peer_rows).total() / max(our_rows.total(), peer_rows.total())
        bench.at_least(f"{name}: rows", 100 * equal, 99.9, "% of samples equal")
        ours, peer, plain = bench.costs(
            report(TACHO, "report"),
            [*IMPATIENT, *report("perf", "report")],
            report("perf", "report", "--no-inline"),
        )
        stopped = ", perf stopped unfinished" if peer.seconds >= PATIENCE else ""
        bench.faster(f"report {name}{stopped}", ours, peer, 5)
        bench.faster(f"report {name}, against perf --no-inline", ours, plain, 1)
        if name not in RECORDINGS:
            # From a pipe, perf leaves out children and inline frames unasked.
            same = ["report", "--no-children", "--no-inline"]
            ours, peer = bench.costs(report(TACHO, *same), report("perf", *same))
            bench.faster(f"report {name}, on equal output", ours, peer, 5)
