"""Every output is complete or absent, private, and never written over or through something else."""

import contextlib
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from export_tools import make_up
from harness import PROGRAMS, TACHO, need_root, refusal, run, tacho
from record_tools import wait_until

NOBODY = 65534
# Each writes to the path that is put in place of the braces.
RESULTS = [
    ("export", "--format", "svg", "-o", "{}"),
    ("diff", "--flame-graph", "{}", "perf.data", "perf.data"),
    ("archive", "-o", "{}"),
    ("run", "-q", "-o", "new.data", "--html", "{}", "sh", "-c", "for i in $(seq 9999); do :; done"),
    ("stat", "-e", "cs", "-o", "{}", "true"),
    ("stat", "-e", "cs", "--append", "-o", "{}", "true"),
]
RECORDINGS = [
    ("record", "-q", "-o", "{}", "true"),
    ("record", "-q", "--timestamp-filename", "-o", "{}", "true"),
    ("repair", "-o", "{}"),
    ("stat", "record", "-e", "cs", "-o", "{}", "true"),
]


def to(path, command):
    return [word.replace("{}", path) for word in command]


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture(autouse=True)
def recording(program):
    make_up(program("spin.c"))
    os.chmod("perf.data", 0o600)
    usual = os.umask(0o022)
    yield Path("perf.data").read_bytes()
    os.umask(usual)


@pytest.mark.parametrize("command", RESULTS, ids=" ".join)
def test_a_result_never_replaces_a_recording_or_a_program(command, recording):
    Path("plain.svg").write_bytes(recording)
    Path("packed.svg").write_bytes(run("gzip", input=recording, text=False).stdout)
    Path("program.svg").write_bytes(Path("/bin/true").read_bytes())
    os.symlink("plain.svg", "link.svg")
    for path in map(Path, ("plain.svg", "packed.svg", "program.svg", "link.svg")):
        before = path.read_bytes()
        assert "will not overwrite" in refusal(*to(path.name, command))
        assert path.read_bytes() == before


def test_a_forgotten_picture_does_not_cost_folded_text():
    Path("before.txt").write_text("main;work 1\n")
    assert "not an SVG" in refusal("diff", "--flame-graph", "before.txt", "perf.data")
    assert Path("before.txt").read_text() == "main;work 1\n"
    for _ in range(2):
        tacho("diff", "--flame-graph", "picture", "perf.data", "perf.data")


@pytest.mark.parametrize("name", ["a.html", "a.svg", "a.pprof", "a.json", "a.folded.gz"])
def test_an_export_is_as_private_as_its_inputs_and_its_predecessor(name):
    tacho("export", "-o", name)
    assert mode(name) == 0o600
    os.chmod("perf.data", 0o644)
    tacho("export", "-o", name)
    assert mode(name) == 0o600
    os.unlink(name)
    tacho("export", "-o", name)
    assert mode(name) == 0o644
    os.chmod("perf.data", 0o600)
    tacho("export", "-o", name)
    assert mode(name) == 0o600


def test_a_page_with_private_source_is_private():
    Path("spin.c").write_bytes((PROGRAMS / "spin.c").read_bytes())
    os.chmod("spin.c", 0o600)
    run("gcc", "-g", "-O1", "spin.c")
    make_up("a.out")
    os.chmod("perf.data", 0o644)
    tacho("export", "-o", "with.html")
    tacho("export", "-o", "without.html", "--no-source")
    assert "LOOP" in Path("with.html").read_text()
    assert (mode("with.html"), mode("without.html")) == (0o600, 0o644)


def foreign_link(target, path):
    os.symlink(target, path)
    os.lchown(path, NOBODY, NOBODY)


@pytest.mark.parametrize("command", RESULTS + RECORDINGS, ids=" ".join)
def test_another_users_link_leads_only_to_their_own_directories(command):
    need_root()
    os.mkdir("private", 0o700)
    os.mkdir("theirs")
    os.chown("theirs", NOBODY, NOBODY)
    Path("private/kept.svg").write_text("kept")
    foreign_link("../private/kept.svg", "theirs/file.svg")
    foreign_link("../private/new.svg", "theirs/dangling.svg")
    foreign_link("../private", "theirs/directory")
    os.symlink("theirs/directory", "ours")
    for path in ("theirs/file.svg", "theirs/dangling.svg"):
        tacho(*to(path, command), status=None)
    for path in ("theirs/directory/kept.svg", "ours/new.svg"):
        assert "belongs to another user" in refusal(*to(path, command))
    assert os.listdir("private") == ["kept.svg"] and Path("private/kept.svg").read_text() == "kept"

    foreign_link("theirs/result.svg", "fair.svg")
    tacho(*to("fair.svg", command))
    assert os.path.islink("fair.svg") and list(Path("theirs").glob("result.svg*"))


def test_another_users_fifo_gets_nothing():
    need_root()
    os.mkfifo("fifo")
    os.chown("fifo", NOBODY, NOBODY)
    for command in RESULTS[:3] + RECORDINGS[:1]:
        assert "belongs to another user" in refusal(*to("fifo", command))


def test_our_own_links_and_descriptors_are_written_through():
    os.mkdir("real")
    os.symlink("real", "directory")
    os.symlink("directory/target.folded", "link.folded")
    tacho("export", "-o", "link.folded")
    text = Path("real/target.folded").read_text()
    assert os.path.islink("link.folded") and "heavy" in text
    assert tacho("export", "--format", "folded", "-o", "/dev/stdout").stdout == text
    run("sh", "-c", f"{TACHO} export --format folded -o /dev/stdout >>link.folded")
    assert Path("link.folded").read_text() == text * 2


def test_stat_writes_into_the_file_that_its_caller_holds():
    with open("counts", "w+") as held:
        tacho("stat", "-e", "cs", "-x,", "-o", "counts", "true")
        assert ",cs" in held.read()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_leaves_nothing(number, tmp_path):
    def writing():
        with contextlib.suppress(FileNotFoundError):  # one was closed meanwhile
            links = (os.readlink(fd) for fd in Path(f"/proc/{repair.pid}/fd").iterdir())
            return any(link.startswith(f"{tmp_path}/") for link in links)

    piped = tacho("record", "-q", "-o", "-", "true", text=False).stdout
    before = sorted(os.listdir())
    with subprocess.Popen([TACHO, "repair", "-i-", "-o", "out"], stdin=subprocess.PIPE) as repair:
        repair.stdin.write(piped)
        repair.stdin.flush()
        wait_until(writing)
        repair.send_signal(number)
        assert repair.wait() == -number
    assert sorted(os.listdir()) == before


def commands_in(path):
    return tacho("report", "--header-only", "-i", path).stdout


@contextlib.contextmanager
def long_recording(*args, **options):
    command = ("sh", "-c", "touch started; read line; true", "long-one")
    words = [TACHO, "record", *args, *command]
    with subprocess.Popen(words, stdin=subprocess.PIPE, **options) as recorder:
        yield
    assert recorder.returncode == 0


@pytest.mark.parametrize("meanwhile", ["two recorders", "removed", "moved"])
def test_the_recorder_that_finishes_last_has_the_name(meanwhile):
    os.unlink("perf.data")
    with long_recording("-q"):
        wait_until(lambda: os.path.exists("started") and os.path.exists("perf.data"))
        if meanwhile == "two recorders":
            tacho("record", "-q", "true", "first")
            tacho("record", "-q", "true", "second")
            (part,) = Path().glob("*.part")
            assert "long-one" in commands_in(part) and "second" in commands_in("perf.data")
        elif meanwhile == "removed":
            os.unlink("perf.data")
        else:
            os.rename("perf.data", "perf.data.old")
            Path("perf.data").write_text("what perf would put here")
    assert "long-one" in commands_in("perf.data") and mode("perf.data") == 0o600
    assert "warning" not in tacho("script").stderr and not list(Path().glob("*.part"))
    if meanwhile == "two recorders":
        assert "second" in commands_in("perf.data.old")


def test_two_series_in_one_directory_keep_all_their_files():
    os.unlink("perf.data")
    with open("log", "a") as log, long_recording("--switch-output=20ms", stderr=log):
        with long_recording("--switch-output=20ms", stderr=log):
            wait_until(lambda: len(list(Path().glob("perf.data.2*"))) > 20)
    files = sorted(path.name for path in Path().glob("perf.data*"))
    assert all(Path("log").read_text().count(name) == 1 for name in files)
    assert Path("log").read_text().count("perf.data.2") == len(files)
    assert all("warning" not in tacho("report", "--stats", "-i", name).stderr for name in files)
