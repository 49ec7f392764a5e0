"""Programs without a build-id are identified by their content, and kept like any other."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TACHO, need_root, perf, run, tacho
from name_tools import UNKNOWN, Names, by_perf, by_tacho
from record_tools import samples

NO_CACHE = {"TACHO_CACHE_MIB": 0}
CHANGES = {
    "cp": "cp omega prog",
    "cp -p": "cp -p omega prog",
    "rename": "cp omega new; mv new prog",
    "rebuild": "rm prog; cp omega prog",
}
BOTH = "./prog 0.3; sleep 0.2; {}; ./prog 0.3"


@pytest.fixture(autouse=True)
def builds(program):
    """Two programs of one size and age that differ only in a name. ./prog is the first."""
    for name in ("alpha", "omega"):
        shutil.copy(program("spin.c", f"-Dheavy={name}", "-Wl,--build-id=none"), name)
        os.utime(name, (1e9, 1e9))
    shutil.copy2("alpha", "prog")


def hottest(*args, **options):
    """The hottest function of each run of ./prog, in order."""
    names, by_pid = Names(*args, **options), {}
    for sample, leaf in zip(names.samples, names.leaves):
        if "/prog" in (sample["dso"] or ""):
            by_pid.setdefault(sample["pid"], []).append(leaf)
    return [max(leaves, key=leaves.count) for leaves in by_pid.values()]


@pytest.mark.parametrize("change", CHANGES)
def test_replaced_while_recording(change):
    by_tacho("sh", "-c", BOTH.format(CHANGES[change]))
    os.unlink("prog")
    assert hottest() == ["alpha", "omega"]
    tacho("archive", "-o", "archive")
    assert hottest("archive", env={"XDG_CACHE_HOME": Path.cwd()}) == ["alpha", "omega"]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "record, env, kept",
    [(by_tacho, {}, "alpha"), (by_tacho, NO_CACHE, UNKNOWN), (by_perf, {}, UNKNOWN)],
)
def test_replaced_afterwards(change, record, env, kept):
    record("./prog", "0.05", env=env)
    assert hottest(env=env) == ["alpha"]
    run("sh", "-c", "sleep 0.02; " + CHANGES[change])
    assert hottest(env=env) == [kept]


def test_the_same_content_will_do_from_any_file():
    by_tacho("./prog", "0.05", env=NO_CACHE)
    run("sh", "-c", "rm prog; cp alpha prog")
    assert hottest(env=NO_CACHE) == ["alpha"]


def test_a_file_that_perf_recorded_and_chmod_touched_can_be_vouched_for():
    by_perf("./prog", "0.05")
    run("sh", "-c", "sleep 0.02; chmod 700 prog")
    assert hottest() == [UNKNOWN] and "--symfs /" in Names().warnings
    assert hottest("perf.data", "--symfs", "/") == ["alpha"]


def test_symfs_may_have_the_unstripped_program():
    run("strip", "prog")
    by_tacho("./prog", "0.05")
    mirror = Path("root", *Path.cwd().parts[1:])
    mirror.mkdir(parents=True)
    shutil.copy("alpha", mirror / "prog")
    assert hottest("perf.data", "--symfs", "root") == ["alpha"]


def test_a_program_that_was_overwritten_before_the_recorder_looked_gets_no_symbols():
    script = "kill -STOP $PPID; ./prog 0.1; cp -p omega prog; ./prog 0.1; kill -CONT $PPID"
    by_tacho("sh", "-c", script)
    assert hottest() == [UNKNOWN, "omega"]


def test_it_does_not_inherit_the_build_id_of_its_path(program):
    shutil.copy(program("spin.c"), "prog")
    by_tacho("sh", "-c", BOTH.format(CHANGES["cp"]))
    assert hottest() == ["heavy", "omega"]


def test_in_a_pipe():
    script = BOTH.format(CHANGES["cp -p"]) + "; sleep 0.2; rm prog"
    done = tacho("record", "-e", "cpu-clock:u", "-o", "-", "sh", "-c", script, text=False)
    Path("perf.data").write_bytes(done.stdout)
    assert hottest() == ["alpha", "omega"]


def test_in_rotated_files():
    by_tacho("--switch-output=1s", "./prog", "1.3")
    shutil.copy2("omega", "prog")
    files = list(filter(samples, Path().glob("perf.data.*")))
    assert len(files) > 1 and "omega" not in {leaf for one in files for leaf in Names(one).leaves}
    assert hottest(sorted(files)[1]) == ["alpha"]


def test_in_top():
    script = "read line; " + BOTH.format(CHANGES["cp"]) + "; sleep 0.2; rm prog"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE) as shell:
        command = [TACHO, "top", "--stdio", "-d", "3", "-e", "cpu-clock:u", "-p", str(shell.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as top:
            top.stdout.readline()
            shell.stdin.close()
            shown = top.stdout.read()
    assert "alpha" in shown and "omega" in shown


def test_after_the_recorder_is_killed():
    command = [TACHO, "record", "-e", "cpu-clock:u", "sh", "-c", "./prog 0.2; echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        content, deadline = Path("prog").read_bytes(), time.time() + 60
        while not any(f.read_bytes() == content for f in Path.home().glob(".cache/*/*/*.elf")):
            assert time.time() < deadline
            time.sleep(0.02)
        time.sleep(0.3)
        recorder.send_signal(signal.SIGKILL)
    shutil.copy2("omega", "prog")
    assert hottest() == ["alpha"]


def test_in_a_container():
    need_root()
    shutil.copy("omega", "prog")
    by_tacho("unshare", "--mount", "sh", "-c", "mount --bind alpha prog && ./prog 0.3")
    os.unlink("alpha")
    assert hottest() == ["alpha"]


def test_perf_reads_it_and_no_build_id_is_invented():
    by_tacho("./prog", "0.1")
    assert "alpha" in perf("report", "--stdio").stdout
    for flags in ([], ["--with-hits"]):
        for line in tacho("buildid-list", *flags).stdout.splitlines():
            assert not line.endswith("/prog") or line.startswith(" " * 40)
