"""buildid-cache and --buildid-dir, beside perf's."""

import os
import shutil
from pathlib import Path

import pytest
from harness import need, need_root, perf, refusal, run, tacho
from name_tools import Names, build_id, by_tacho, recording_of
from stack_tools import functions


@pytest.fixture
def app(program):
    return Path(shutil.copy(program("spin.c"), "app")).resolve()


def cache(*args, program=tacho):
    return program("buildid-cache", *args).stdout.splitlines()


def files_in(directory):
    return [path for path in Path(directory).rglob("*") if path.is_symlink() or path.is_file()]


@pytest.mark.parametrize("writer, reader", [(tacho, perf), (perf, tacho)])
def test_each_tool_uses_what_the_other_added(app, writer, reader):
    line = f"{build_id(app)} {app}"
    recording_of(app, [functions(app)["main"].start])
    tacho("repair")
    assert cache("-M", "perf.data", program=reader) == [line]
    cache("-a", "app", program=writer)
    assert (cache("-l", program=reader), cache("-M", "perf.data", program=reader)) == ([line], [])
    os.rename(app, "moved")
    assert "main" in reader("script", "-F", "ip,sym").stdout
    cache("-r", "moved", program=reader)
    assert not files_in(Path.home() / ".debug")


def test_a_copy_is_not_changed_with_its_original(app, program):
    recording_of(app, [functions(app)["main"].start])
    old = f"{build_id(app)} {app}"
    cache("-a", app)
    shutil.copy(program("pages.c"), app)
    cache("-a", app)
    new = f"{build_id(app)} {app}"
    assert Names().leaves == ["main"]
    assert (cache("-l"), cache("--list-all")) == ([new], sorted([old, new]))


def test_remove_takes_one_build_and_purge_takes_all(app, program):
    other = program("leaves.c")
    cache("-a", f"{app},{other}")
    shutil.copy(program("pages.c"), app)
    cache("-a", app)
    cache("-r", app)
    assert len(cache("--list-all")) == 2
    cache("-a", app)
    app.unlink()
    assert tacho("buildid-cache", "-v", "-p", "app").stderr.count("Removing") == 2
    assert cache("--list-all") == [f"{build_id(other)} {other}"]


def test_update_replaces_a_stripped_copy(app):
    recording_of(app, [functions(app)["main"].start])
    os.rename(app, "full")
    run(need("strip"), "-o", "stripped", "full")
    cache("-a", "stripped")
    cache("-a", "full")
    assert Names().leaves != ["main"]
    cache("-u", "full")
    assert Names().leaves == ["main"]
    assert [line.split()[1] for line in cache("-l")] == [os.path.realpath("full")]


def test_the_recorders_copies_are_listed_and_purged(app):
    by_tacho("-q", app, 0.05)
    line = f"{build_id(app)} {app}"
    assert line in cache("-l") and cache("-M", "perf.data") == []
    cache("-p", app)
    assert cache("-M", "perf.data") == [line]
    cache("-a", "perf.data")
    assert line in cache("-l", program=perf)
    cache("-P")
    assert not files_in(Path.home())


def test_another_directory_holds_everything(app):
    identity = build_id(app)
    tacho("--buildid-dir", "ids", "record", "-q", "-e", "cpu-clock:u", app, 0.05)
    assert not files_in(Path.home())
    assert Path(f"ids/.build-id/{identity[:2]}/{identity[2:]}/elf").read_bytes() == app.read_bytes()
    app.unlink()
    flags = ("script", "-F", "ip,sym,dso")
    ours = tacho("--no-pager", "--buildid-dir=ids", *flags).stdout
    theirs = perf("--buildid-dir", Path("ids").resolve(), *flags).stdout
    for text in (ours, theirs):
        inside = [line for line in text.splitlines() if str(app) in line]
        assert inside and not all("[unknown]" in line for line in inside)
    assert tacho(*flags).stdout != ours


def test_a_link_out_of_the_cache_is_not_followed(app):
    identity = build_id(app)
    Path(identity).mkdir()
    Path(identity, "elf").write_text("precious")
    link = Path.home() / ".debug" / ".build-id" / identity[:2] / identity[2:]
    link.parent.mkdir(parents=True)
    link.symlink_to(Path(identity).resolve())
    cache("-P")
    cache("-u", app)
    cache("-r", app)
    assert Path(identity, "elf").read_text() == "precious"


def test_root_leaves_another_users_cache_alone(app):
    need_root()
    os.chown(Path.home(), 12345, -1)
    assert "another user" in refusal("buildid-cache", "-a", app)
    assert not files_in(Path.home())


def test_mistakes(app):
    Path("text").write_text("not a program")
    message = refusal("buildid-cache", "-a", "absent,text,app")
    assert "absent: No such file" in message and "text has no build-id" in message
    assert len(cache("-l")) == 1
    assert "no action" in refusal("buildid-cache")
    assert "cannot be combined" in refusal("buildid-cache", "-l", "-P")
    assert "needs a value" in refusal("--buildid-dir")
    assert "Not a directory" in refusal("--buildid-dir", "text", "report")
