"""Code that is not mapped from a plain file: in a memfd, moved to huge pages, or in a zip."""

import shutil
import struct
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from harness import need, perf, run, tacho
from name_tools import Names, by_perf, by_tacho
from record_tools import Recorder, running
from stack_tools import functions

SAMPLING = ("-e", "cpu-clock:u", "-F", "999", "--call-graph", "dwarf,4096")
MOVED = ("leaf", "middle", "spin", "main")
LIBRARY = ("inner", "outer", "spin", "main")
GENERATED = ("generated", "spin", "main")


@pytest.fixture
def placed(program):
    yield program("placed.c", "-fno-omit-frame-pointer")
    for pid in set(tacho("script", "-G", "-F", "pid").stdout.split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def read(path="perf.data"):
    return Names(path, "--no-inline")


def library(path="library.so", *flags, inner="inner"):
    """It refers to nothing outside its code, and has no frame pointers."""
    Path("library.c").write_text(
        f"__attribute__((noinline)) static void {inner}(long n)\n"
        "{ for (volatile long i = 0; i < n; i++); }\n"
        f'void outer(long n) {{ {inner}(n); __asm__ volatile(""); }}\n'
    )
    run(need("gcc"), "-O1", "-g", "-shared", "-fPIC", *flags, "-o", path, "library.c")
    return Path(path).absolute()


def stacks(path="perf.data"):
    """As far as main."""
    found = ([frame["sym"] for frame in sample["stack"]] for sample in read(path).samples)
    return Counter(tuple(names[: (names + ["main"]).index("main") + 1]) for names in found)


def mostly(expected, path="perf.data"):
    found = stacks(path)
    assert found[expected] > 0.8 * found.total() > 10, found


def record_steps(program, before, during, *flags):
    """The program outlives the recorder, so that a slow one still sees its memory."""
    steps = during.split()
    with running(program, *before.split(), "wait", *steps, "wait") as process:
        with Recorder(*SAMPLING, *flags, "-p", process.pid) as recorder:
            for _ in range(1 + steps.count("wait")):
                recorder.tell("ping")
                process.ask()
            recorder.stop()


@pytest.mark.parametrize(
    "kind, attached", [("memfd", False), ("memfd", True), ("private", False), ("file", True)]
)
def test_code_that_is_mapped_twice_has_the_names_of_its_perf_map(placed, kind, attached):
    step = f"jit={Path('code').absolute() if kind == 'file' else kind}"
    record_steps(placed, *((step, "spin") if attached else ("", f"{step} spin")))
    mostly(GENERATED)
    assert "generated" in perf("script", "-F", "ip,sym").stdout


def test_so_it_has_in_perfs_recording(placed):
    by_perf(placed, "jit=memfd", "spin")
    assert Counter(read().leaves).most_common(1)[0][0] == "generated"


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_programs_and_libraries_in_a_memfd_keep_their_symbols(placed, program, build_id):
    flag = f"-Wl,--build-id={build_id}"
    record_steps(placed, "", f"dlopen-memfd={library('library.so', flag)} spin")
    mostly(LIBRARY)
    record_steps(placed, "", f"exec-memfd={program('placed.c', flag)} spin")
    mostly(MOVED)


@pytest.mark.parametrize("move", ["blank fill", "blank wait fill protect", "remap protect", "file"])
def test_text_that_is_moved_keeps_its_names_and_stacks(placed, move):
    record_steps(placed, "", f"{move} spin")
    mostly(MOVED)
    assert "leaf" in perf("script", "-F", "ip,sym").stdout.split()


def test_so_it_does_when_data_mappings_are_recorded(placed):
    record_steps(placed, "", "remap protect spin", "-d")
    mostly(MOVED)


@pytest.mark.parametrize(
    "linking, move",
    [("-no-pie", "file"), ("-fuse-ld=lld", "remap"), ("-Wl,-z,noseparate-code", "blank fill")],
)
def test_text_that_was_moved_before_attaching_does_too(program, linking, move):
    record_steps(program("placed.c", linking), move, "spin")
    mostly(MOVED)


@pytest.mark.parametrize("then", ["", "reload={}"], ids=["for good", "for a while"])
def test_a_jit_where_a_library_was_does_not_get_its_names(placed, then):
    path = library()
    record_steps(placed, f"dlopen={path}", f"unload spin {then.format(path)}")
    mostly(GENERATED)


def write_zip(path, members, prefix=b"", wide=False):
    """Returns where each member starts. The first in the file is one that is compressed."""
    starts = {}
    with open(path, "wb") as file:
        file.write(prefix)
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = b"PK\5\6 is in this comment"
            archive.writestr("manifest", "text" * 99, zipfile.ZIP_DEFLATED)
            for name, source in members.items():
                entry = zipfile.ZipInfo(name)
                header_end = file.tell() + 30 + len(name) + 4 + 20 * wide
                entry.extra = struct.pack("<HH", 0xD935, -header_end % 4096)
                entry.extra += bytes(-header_end % 4096)
                with archive.open(entry, "w", force_zip64=wide) as member:
                    starts[name] = file.tell()
                    member.write(source.read_bytes())
    return starts


def zip_steps(path="app.apk", *flags, **options):
    members = {
        "lib/one.so": library("one.so", *flags),
        "lib/two.so": library("two.so", *flags, inner="other"),
    }
    starts = write_zip(path, members, **options)
    offsets = [starts[name] + functions(members[name])["outer"][0] for name in members]
    for source in members.values():
        source.unlink()
    return [step for at in offsets for step in (f"map={path},{at}", "spin")]


def has_both_libraries(path="perf.data"):
    found = stacks(path)
    return min(found[LIBRARY], found[("other", *LIBRARY[1:])]) > 0.3 * found.total()


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_libraries_in_a_zip_are_named_unwound_cached_and_archived(placed, build_id):
    by_tacho(*SAMPLING[2:], placed, *zip_steps("bundle", f"-Wl,--build-id={build_id}"))
    assert has_both_libraries() and read().leaves_in("/bundle!/lib/two.so")["other"]
    Path("bundle").unlink()
    assert has_both_libraries()
    tacho("archive", "-o", "archive")
    shutil.rmtree(Path.home() / ".cache")
    assert has_both_libraries("archive") and not has_both_libraries()


@pytest.mark.parametrize("options", [{"prefix": b"#!/bin/sh\n"}, {"wide": True}], ids=str)
def test_without_the_cache_a_member_is_read_from_its_zip(placed, options, monkeypatch):
    if "wide" in options:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    by_tacho("-N", *SAMPLING[2:], placed, *zip_steps(**options))
    assert has_both_libraries()
    zip_steps("app.apk", "-O2", **options)
    assert not {"inner", "other"} & set(read().leaves)


def test_a_zip_in_perfs_recording_is_read_while_it_is_unchanged(placed):
    by_perf(*SAMPLING[2:], placed, *zip_steps())
    assert has_both_libraries()
    zip_steps("new.apk", "-O2")
    Path("new.apk").replace("app.apk")
    assert not {"inner", "other"} & set(read().leaves)


def test_attaching_finds_a_library_in_a_zip(placed):
    record_steps(placed, zip_steps()[0], "spin")
    mostly(LIBRARY)
