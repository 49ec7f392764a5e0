"""A perf map belongs to one life of one process, and never leaks a file that is not its user's."""

import contextlib
import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TACHO, need, need_root, run, tacho
from name_tools import UNKNOWN, Names, by_perf, by_tacho
from record_tools import samples

RECORDERS = pytest.mark.parametrize("record", [by_tacho, by_perf])
NO_CACHE = {"TACHO_CACHE_MIB": 0}


@pytest.fixture
def jit(program):
    yield program("jit.c")
    for path in maps():
        path.unlink(missing_ok=True)


def maps():
    return [Path(line) for line in Path("maps.list").read_text().split()]


def runs(*args, **options):
    """The names of the JIT function, in the order in which they ran."""
    names = Names(*args, **options)
    leaves = (
        leaf
        for leaf, sample in zip(names.leaves, names.samples)
        if "/tmp/perf-" in (sample["dso"] or "")
    )
    return [leaf for leaf, _ in itertools.groupby(leaves)]


def after(setup, *command):
    """Run a command under the pid for which `setup` has made $map."""
    return ("sh", "-c", f'map=/tmp/perf-$$.map; {setup}; exec "$@"', "sh", *command)


def replace_map(name="successor"):
    time.sleep(0.02)
    maps()[0].write_text(f"50000000 10 {name}\n")


@contextlib.contextmanager
def waiting(*command):
    """Start a command, and give it once the JIT program says that it waits."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([str(word) for word in command], **pipes) as process:
        process.stdout.readline()
        yield process


def await_file(pattern):
    deadline = time.time() + 60
    while not list(Path.home().glob(pattern)):
        assert time.time() < deadline, pattern
        time.sleep(0.02)


@RECORDERS
def test_an_earlier_processs_map_names_nothing(jit, record):
    record(*after("echo 50000000 10 stale >$map; touch -d '1 minute ago' $map", jit, "spin"))
    assert runs() == [UNKNOWN] and '"kind":"no-jit-symbols"' in Names().warnings
    assert runs("perf.data", "--symfs", "/") == ["stale"]  # as the hint says
    tacho("archive", "-o", "archive")
    assert runs("archive") == [UNKNOWN]


def test_nor_do_its_lines_when_the_map_is_appended_to(jit):
    stale = "echo 50000000 10 stale >$map; touch -d '1 minute ago' $map"
    by_tacho(*after(stale, jit, "spin", "spin", "other=new"))
    assert runs() == [UNKNOWN]


def test_a_map_older_than_an_attached_process_names_nothing(jit):
    stale = "echo 50000000 10 stale >$map; touch -d '1 minute ago' $map"
    with waiting(*after(stale, jit, "wait", *["spin"] * 100)) as process:
        process.stdin.close()
        by_tacho("-p", process.pid, "--", "sleep", "0.5")
        process.kill()
    assert runs() == [UNKNOWN]


@pytest.mark.parametrize(
    "record, env, kept",
    [(by_tacho, {}, "own"), (by_tacho, NO_CACHE, UNKNOWN), (by_perf, {}, UNKNOWN)],
)
def test_a_map_that_was_replaced_after_the_recording(jit, record, env, kept):
    record(jit, "write=own", "spin", env=env)
    assert runs(env=env) == ["own"]
    replace_map()
    assert runs(env=env) == [kept]
    assert "successor" not in tacho("report", "--stdio", env=env).stdout


def test_a_map_that_only_a_later_process_wrote(jit):
    by_tacho(jit, "spin")
    replace_map()
    assert runs() == [UNKNOWN]


@RECORDERS
def test_a_process_may_write_its_map_after_the_recording(jit, record):
    with waiting(jit, "wait", *["spin"] * 100) as process:
        process.stdin.close()
        record("-p", process.pid, "--", "sleep", "0.5")
        replace_map("late")  # as jcmd makes a JVM do
        assert runs() == ["late"]
        process.kill()
    assert runs() == ["late"]


@pytest.mark.parametrize("second", ["write=second", "append=second"])
def test_an_exec_starts_another_life(jit, second):
    by_tacho(jit, "write=first", "spin", "spin", "spin", "exec", second, "spin")
    assert runs() == ["first", "second"]
    tacho("archive", "-o", "archive")
    assert runs("archive", env={"XDG_CACHE_HOME": Path.cwd()}) == ["first", "second"]


def test_perfs_recording_of_an_exec_has_only_the_last_map(jit):
    by_perf(jit, "write=first", "spin", "exec", "write=second", "spin")
    assert runs() == [UNKNOWN, "second"]
    tacho("archive", "-o", "archive")
    assert runs("archive") == [UNKNOWN, "second"]


@RECORDERS
def test_the_map_from_before_an_exec_stays_with_its_program(jit, record):
    # Without a clock, the exec is dated by perf's file, which may be created long before.
    clock = ("-k", "mono") if record is by_perf else ()
    record(*clock, jit, "write=first", "spin", "exec", "spin")
    assert runs()[-1] == UNKNOWN


def test_a_pid_that_is_used_twice(jit):
    need_root()
    again = "echo 99 >/proc/sys/kernel/ns_last_pid"
    script = f"{again}; {jit} write=first spin spin spin; {again}; {jit} write=second spin"
    inside = ("unshare", "--pid", "--fork", "--mount-proc")
    run(*inside, TACHO, "record", "-e", "cpu-clock:u", "sh", "-c", script + "; true")
    assert len(set(maps())) == 1
    assert runs() == ["first", "second"]


def test_inputs_do_not_share_a_pids_map(jit):
    need_root()
    for name in ("first", "second"):
        inside = ("unshare", "--pid", "--fork", "--mount-proc", TACHO, "record", "-o", name)
        run(*inside, "-e", "cpu-clock:u", jit, f"write=in_{name}", "spin")
    report = tacho("report", "--stdio", "-s", "sym", "-i", "first", "-i", "second").stdout
    assert "in_first" in report and "in_second" in report


@RECORDERS
def test_a_forked_child_has_its_parents_code(jit, record):
    record(jit, "write=shared", "spin", "fork", "spin")
    assert runs() == ["shared"] and len({sample["pid"] for sample in Names().samples}) == 2


def test_so_it_has_in_every_rotated_file(jit):
    by_tacho("--switch-output=1s", jit, "write=shared", "spin", "fork", *["spin"] * 5)
    maps()[0].unlink()
    files = list(filter(samples, Path().glob("perf.data.*")))
    assert len(files) > 1 and {name for file in files for name in runs(file)} == {"shared"}


def test_a_killed_recorder_leaves_a_copy(jit):
    steps = ("write=own", "spin", "wait")
    with waiting(TACHO, "record", "-e", "cpu-clock:u", jit, *steps) as recorder:
        await_file(".cache/tacho/images/*.map.partial")
        recorder.send_signal(signal.SIGKILL)
    maps()[0].unlink()
    assert runs() == ["own"]


@pytest.mark.parametrize(
    "plant", ["ln -s $PWD/secret $map; chown -h 65534 $map", "ln secret $map", "cp -p secret $map"]
)
def test_root_copies_nothing_that_the_processs_user_cannot_read(jit, plant):
    need_root()
    need("tar")
    Path("secret").write_text("50000000 10 top_secret\n")
    os.chmod("secret", 0o600)
    planting = f"map=$(cat maps.list); {plant}; touch -c $map"
    steps = ("nobody", "wait", "spin", "spin")
    with waiting(TACHO, "record", "-e", "cpu-clock:u", jit, *steps) as one:
        run("sh", "-c", planting)
        one.stdin.close()
    assert runs("perf.data", "-f") == [UNKNOWN]
    tacho("archive", "-f", "-o", "archive")
    assert b"top_secret" not in run("tar", "-xOf", "archive", text=False).stdout
    for entry in Path.home().glob(".cache/tacho/images/*"):
        assert b"top_secret" not in entry.read_bytes()


def test_another_users_own_map_is_copied_but_needs_force(jit):
    need_root()
    by_tacho(jit, "nobody", "write=theirs", "spin")
    maps()[0].unlink()
    assert runs() == [UNKNOWN] and runs("perf.data", "-f") == ["theirs"]
