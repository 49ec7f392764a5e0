"""Source text is shown only if it is what ran, and root shows only what its namer could read."""

import os
import shutil
import struct
import tempfile
import time
from pathlib import Path

import pytest
from harness import need, need_root, run, tacho
from name_tools import Recording, by_tacho, recording_of
from stack_tools import BASE, functions

NOBODY = 65534
CODE = "int main(void) { for (volatile long i = 0; i < 30000000; i++); } /* %s */\n"


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def shown(text, *flags):
    """Whether annotate shows it. The page must agree."""
    tacho("export", *flags, "-o", "page.html")
    found = text in tacho("annotate", *flags).stdout
    assert (text in Path("page.html").read_text()) == found
    return found


def build(compiler="gcc", *flags):
    Path("main.c").write_text(CODE % "ORIGINAL")
    run(need(compiler), "-g", *flags, "-o", "main", "main.c")
    age("main.c", 300)
    age("main", 200)
    recording_of("main", functions("main")["main"])


def edit(seconds_ago):
    Path("main.c").write_text(CODE % "MODIFIED")
    age("main.c", seconds_ago)


def test_edited_source_is_not_shown():
    build()
    assert shown("ORIGINAL")
    edit(100)
    assert not shown("MODIFIED")
    assert '"changed":true' in Path("page.html").read_text()
    screen = tacho("run", "./main").stderr
    assert "main.c:1" in screen and "MODIFIED" not in screen


def test_the_hint_shows_a_fresh_checkout():
    build()
    os.utime("main.c")
    assert not shown("ORIGINAL") and "--source-dir" in tacho("annotate").stderr
    assert shown("ORIGINAL", "--source-dir", ".")


@pytest.mark.parametrize("flags", [(), ("-gz",), ("-gdwarf64",), ("-O1", "-gsplit-dwarf")])
def test_a_checksum_overrules_the_times(flags):
    build("clang", "-gdwarf-5", *flags)
    os.utime("main.c")
    assert shown("ORIGINAL") and not tacho("annotate").stderr
    edit(400)
    assert not shown("MODIFIED") and not shown("MODIFIED", "--source-dir", ".")


@pytest.mark.parametrize("copy", ["cache", "archive"])
def test_a_copy_of_the_program_keeps_its_time(copy):
    build()
    by_tacho("./main")
    tacho("archive", "-o", "kept.tar.zst")
    flags = ("-i", "kept.tar.zst") if copy == "archive" else ()
    os.unlink("main")
    assert shown("ORIGINAL", *flags)
    if copy == "archive":
        shutil.rmtree(Path.home() / ".cache")
    edit(100)  # before the recording, but after the build
    assert not shown("MODIFIED", *flags)


def test_a_program_touched_after_the_recording_vouches_for_nothing():
    build()
    age("perf.data", 150)
    edit(100)
    os.utime("main")
    assert not shown("MODIFIED")


@pytest.fixture
def public(monkeypatch):
    """A working directory that all users can reach, with files that only root can read."""
    need_root()
    with tempfile.TemporaryDirectory(dir="/tmp") as path:
        os.chmod(path, 0o755)
        monkeypatch.chdir(path)
        for name, mode in {"closed": 0o700, "closed/open": 0o755, "theirs": 0o755}.items():
            os.mkdir(name)
            os.chmod(name, mode)
        files = {"closed/open/text": 0o644, "private": 0o600, "plain": 0o644, "theirs/own": 0o600}
        for name, mode in files.items():
            Path(name).write_text("THE_TEXT\n")
            os.chmod(name, mode)
            age(name, 300)
        os.symlink("../closed/open/text", "theirs/link")
        for name in ("theirs", "theirs/own", "theirs/link"):
            os.lchown(name, NOBODY, NOBODY)
        yield Path(path)


def build_naming(source, owner=0, output="main"):
    Path("main.c").write_text(f'#line 1 "{source}"\n' + CODE % "")
    run(need("gcc"), "-g", "-o", output, "main.c")
    os.chown(output, owner, owner)
    recording_of(output, functions(output)["main"])


@pytest.mark.parametrize(
    "source, for_root, for_them",
    [
        ("plain", True, True),
        ("theirs/own", True, True),
        ("private", True, False),
        ("closed/open/text", True, False),
        ("closed/../plain", True, False),
        ("/proc/self/cwd/closed/open/text", True, False),
        ("theirs/link", False, False),
    ],
)
def test_root_shows_what_the_owner_of_the_program_could_read(public, source, for_root, for_them):
    build_naming(source)
    assert shown("THE_TEXT") == for_root
    build_naming(source, NOBODY)
    assert shown("THE_TEXT") == for_them


def test_an_acl_counts(public):
    entries = [(1, 6, 0), (2, 0, NOBODY), (4, 4, 0), (16, 4, 0), (32, 4, 0)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr("plain", "system.posix_acl_access", acl)
    build_naming("plain", NOBODY)
    assert not shown("THE_TEXT")


def test_the_cache_and_archives_do_not_make_a_program_roots(public):
    build_naming("private", NOBODY)
    by_tacho("./main")
    tacho("archive", "-o", "kept.tar.zst")
    os.unlink("main")
    assert not shown("THE_TEXT") and not shown("THE_TEXT", "-i", "kept.tar.zst")


def test_their_debug_file_directory_and_recording_count(public):
    build_naming("private")
    os.chown("perf.data", NOBODY, NOBODY)
    assert not shown("THE_TEXT", "-f")
    os.unlink("perf.data")
    build_naming("private", output="theirs/main")
    assert not shown("THE_TEXT")
    build_naming("private")
    run("objcopy", "--only-keep-debug", "main", "main.debug")
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=main.debug", "main")
    assert shown("THE_TEXT")
    os.chown("main.debug", NOBODY, NOBODY)
    assert not shown("THE_TEXT")


def test_a_containers_program_is_not_roots(public):
    build_naming("private")
    os.mkdir("container")
    shutil.move("main", "container/app")
    Recording().map("/app").sample(BASE + functions("container/app")["main"][0]).save()
    assert "private:1" in tacho("annotate", "--symfs", "container").stdout
    assert not shown("THE_TEXT", "--symfs", "container")


def test_a_named_directory_opens_only_what_is_below_it(public):
    build_naming("/build/text", NOBODY)
    assert shown("THE_TEXT", "--source-dir", "closed/open")
    os.mkdir("closed/open/empty")
    build_naming("/../text", NOBODY)
    assert not shown("THE_TEXT", "--source-dir", "closed/open/empty")
