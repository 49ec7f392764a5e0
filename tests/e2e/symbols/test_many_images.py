"""Descriptors, memory and warnings stay bounded with many inputs and many programs."""

import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TACHO, run, tacho
from name_tools import Names, build_id, by_tacho, recording_of

COUNT = 150
LIMIT = 64


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, LIMIT))


def variants(program, count):
    """Copies of spin, each with a build-id and a name for heavy() of its own: v0000 and so on."""
    original = program("spin.c")
    content, identity = original.read_bytes(), bytes.fromhex(build_id(original))
    for n in range(count):
        path = Path(f"p{n}")
        changed = content.replace(identity, n.to_bytes(4, "big") + identity[4:])
        path.write_bytes(changed.replace(b"heavy\0", b"v%04d\0" % n))
        path.chmod(0o755)
        yield path


def offset_of_heavy(program):
    lines = run("nm", program("spin.c")).stdout.splitlines()
    return next(int(line.split()[0], 16) for line in lines if line.endswith(" heavy"))


def inputs(paths):
    return [word for path in paths for word in ("-i", path)]


@pytest.mark.parametrize("archived", [False, True])
def test_more_inputs_of_different_programs_than_descriptors(program, archived):
    offset = offset_of_heavy(program)
    for n, path in enumerate(variants(program, COUNT)):
        recording_of(path, [offset])
        if archived:
            tacho("archive", "-o", f"{n}.data")
            path.unlink()
        else:
            os.rename("perf.data", f"{n}.data")
    files = [f"{n}.data" for n in range(COUNT)]
    for command in (
        ["report", "--stdio", "-s", "sym,srcline", *inputs(files)],
        ["export", "--format", "folded", "-o", "-", *inputs(files)],
    ):
        shown = tacho(*command, preexec_fn=few_descriptors).stdout
        assert [n for n in range(COUNT) if f"v{n:04}" not in shown] == []


def test_inputs_of_one_program_open_it_once(program):
    shutil.copy(program("spin.c"), "spin")
    recording_of("spin", [offset_of_heavy(program)])
    os.mkfifo("last")
    command = [TACHO, "report", "--stdio", "-s", "sym", *inputs(["perf.data"] * 2 + ["last"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as report:
        with open("last", "wb") as last:
            os.unlink("spin")
            last.write(Path("perf.data").read_bytes())
        rows = [line for line in report.stdout if line.strip() and not line.startswith("#")]
    assert len(rows) == 1 and "100.00%" in rows[0] and "heavy" in rows[0]


def test_a_stripped_copy_does_not_stand_in_for_the_original(program):
    for name in ("stripped", "complete"):
        shutil.copy(program("spin.c"), name)
        os.rename(recording_of(name, [offset_of_heavy(program)]), f"{name}.data")
    run("strip", "stripped")
    assert "heavy" in tacho("report", "--stdio", *inputs(["stripped.data", "complete.data"])).stdout


def test_warnings_of_many_inputs_are_merged(program):
    offset = offset_of_heavy(program)
    for n, path in enumerate(variants(program, 40)):
        os.rename(recording_of(path, [offset]), f"{n}.data")
        path.unlink()
    same = tacho("report", "--stdio", *inputs(["0.data"] * 40)).stderr
    assert same.count("not found") == 1 and "0.data and 39 more inputs" in same
    different = tacho("report", "--stdio", *inputs(f"{n}.data" for n in range(40))).stderr
    assert different.count("not found") == 5 and "35 in all" in different


def test_the_recorder_keeps_more_programs_than_it_has_descriptors(program):
    paths = list(variants(program, 80))
    start = "for p in p*[0-9]; do ./$p 0.02 & done; wait"
    by_tacho("sh", "-c", start + "; rm p*[0-9]", preexec_fn=few_descriptors)
    leaves = set(Names().leaves)
    assert [n for n in range(len(paths)) if f"v{n:04}" not in leaves] == []


def test_the_recorder_releases_what_nothing_maps(program):
    list(variants(program, 20))
    held = "cat /proc/$PPID/maps; ls -l /proc/$PPID/fd"
    wait = f"for i in $(seq 300); do ({held}) | grep -q $PWD/p[0-9] || exit 0; sleep 0.1; done"
    by_tacho("sh", "-c", f"for p in p*[0-9]; do ./$p 0.01; done; {wait}; exit 1")
