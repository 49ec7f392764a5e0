"""tacho archive, and reading what it makes where none of the original files are."""

import io
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest
from harness import TACHO, need, need_root, refusal, run, tacho
from name_tools import FRAME_POINTERS, KERNEL, KERNEL_BASE, UNKNOWN, Names, Recording
from name_tools import build_id, by_perf, recording_of, split_debug
from stack_tools import BASE, PID, functions, read_stacks, sections

ARCHIVE = "perf.data.tar.zst"


@pytest.fixture
def archive(program):
    """The archive of one sample in heavy(), whose program and recording are gone."""
    shutil.copy(program("spin.c"), "spin")
    recording_of("spin", functions("spin")["heavy"][:1])
    assert ARCHIVE in tacho("archive").stdout
    os.unlink("spin")
    os.unlink("perf.data")
    return Path(ARCHIVE)


def plain(archive):
    return run(need("zstd"), "-dc", archive, text=False).stdout


def members(archive=ARCHIVE):
    return tarfile.open(fileobj=io.BytesIO(plain(archive))).getnames()


def with_member(archive, name, content=b"", **fields):
    Path("changed.tar").write_bytes(plain(archive))
    with tarfile.open("changed.tar", "a", format=tarfile.USTAR_FORMAT) as tar:
        member = tarfile.TarInfo(name)
        for field, value in {"size": len(content), **fields}.items():
            setattr(member, field, value)
        tar.addfile(member, io.BytesIO(content))
    return "changed.tar"


@pytest.mark.parametrize("how", ["-g", "--call-graph=dwarf,2048", "--threads", "-z", "-B"])
def test_an_archive_reads_as_its_recording_did(program, how):
    shutil.copy(program("spin.c", *FRAME_POINTERS), "spin")
    by_perf(how, "./spin", "0.04")
    before = Names()
    tacho("archive", "perf.data")
    os.unlink("spin")
    after = Names(ARCHIVE)
    assert after.leaves_in("/spin")["heavy"] > 20
    assert (after.samples, after.warnings) == (before.samples, before.warnings)


def test_it_needs_nothing_of_this_machine(program):
    need_root()
    shutil.copy(program("spin.c"), "spin")
    script = "./spin 0.2; dd if=/dev/zero of=/dev/null bs=1M count=1000"
    by_perf("--call-graph=dwarf", "sh", "-c", script, event="cpu-clock")
    before = tacho("script").stdout
    tacho("archive")
    os.unlink("spin")
    hide = "mount -t tmpfs none /usr/lib/debug && mount --bind /dev/null /proc/kallsyms"
    command = ["unshare", "--mount", "sh", "-c", f'{hide} && exec "$@"', "sh", TACHO]
    after = run(*command, "script", "-i", ARCHIVE, env={"HOME": Path.cwd()})
    assert "__libc_start_call_main" in before and "do_syscall" in before
    assert (after.stdout, after.stderr) == (before, "")


def test_it_holds_only_sampled_images_and_is_private(program):
    spin, idle = program("spin.c"), program("spin.c", "-O2")
    recording = Recording().expect(spin, build_id(spin)).map(spin).map(idle, 0x1000)
    tacho("archive", recording.sample(BASE + 0x1100).save())
    image = f"images/{build_id(spin)}"
    assert members() == ["tacho-archive", "perf.data", f"{image}.origin", f"{image}.elf"]
    assert os.stat(ARCHIVE).st_mode & 0o777 == 0o600


def test_debug_files_and_what_they_share_come_along(program):
    for name in ("one", "two"):
        shutil.copy(program("inlined.c", "-O2"), name)
    run(need("dwz"), "-m", "common", "one", "two")
    text = sections("one")[".text"]
    split_debug("one", "one.dbg")
    run("objcopy", "--add-gnu-debuglink=one.dbg", "one")
    before = read_stacks(recording_of("one", range(text.offset, text.offset + text.size, 5)))
    tacho("archive")
    for name in ("one", "one.dbg", "common"):
        os.unlink(name)
    assert any(frame.inlined for stack in before[0] for frame in stack.frames)
    assert read_stacks(ARCHIVE) == before


def test_maps_listings_and_programs_without_build_ids_come_along(program):
    Path("root/tmp").mkdir(parents=True)
    shutil.copy(program("spin.c", "-Wl,--build-id=none"), "root/spin")
    Path(f"root/tmp/perf-{PID}.map").write_text("1000 10 compiled\n")
    Path("root/kallsyms").write_text(f"{KERNEL_BASE:x} T _text\n{KERNEL_BASE + 16:x} T inner\n")
    recording = Recording(host="elsewhere").map("/spin").map("//anon", 0x1000, 16).map_kernel()
    recording.sample(BASE + functions("root/spin")["heavy"][0], 0x1001)
    recording.sample(KERNEL_BASE + 17, mode=KERNEL).save()
    tacho("archive", "--symfs", "root", "--kallsyms", "root/kallsyms")
    shutil.rmtree("root")
    names = Names(ARCHIVE)
    assert (names.leaves, names.warnings) == (["heavy", "compiled", "inner"], "")


def test_another_users_map_is_left_out():
    need_root()
    Path("tmp").mkdir()
    Path(f"tmp/perf-{PID}.map").write_text("1000 10 compiled\n")
    os.chown(f"tmp/perf-{PID}.map", 12345, -1)
    Recording().map("//anon", 0x1000, 16).sample(0x1001).save()
    assert "another user" in tacho("archive", "--symfs", ".").stderr
    assert Names(ARCHIVE).leaves == [UNKNOWN]


def test_what_is_missing_is_said_when_it_is_made():
    Recording().map("/gone/program").sample(BASE).save()
    assert "/gone/program" in tacho("archive").stderr
    assert Names(ARCHIVE).leaves == [UNKNOWN]


def test_it_goes_through_pipes(program):
    recording_of(program("spin.c"), functions(program("spin.c"))["heavy"][:1])
    packed = tacho("archive", "-o", "-", text=False).stdout
    assert b"heavy" in tacho("script", "-i", "-", input=packed, text=False).stdout


def test_it_may_be_unpacked_and_packed_again_by_tar(archive):
    os.mkdir("unpacked")
    run("tar", "-C", "unpacked", "-xf", archive)
    run("tar", "-C", "unpacked", "-cf", "again.tar", ".")
    assert Names("again.tar").leaves == ["heavy"]


def test_reading_it_writes_nothing_whatever_its_members_are_called(archive, tmp_path):
    os.mkdir("temporary")
    for name in ("../escaped", f"{tmp_path}/escaped"[-99:], "images/../../escaped"):
        changed = with_member(archive, name, b"text")
        assert Names(changed, env={"TMPDIR": "temporary"}).leaves == ["heavy"]
    changed = with_member(archive, "images", type=tarfile.SYMTYPE, linkname="/")
    assert Names(changed, env={"TMPDIR": "temporary"}).leaves == ["heavy"]
    assert sorted(map(str, Path().rglob("*"))) == ["changed.tar", ARCHIVE, "temporary"]
    assert not (tmp_path.parent / "escaped").exists()


def test_a_cut_or_changed_archive_is_refused(archive):
    whole, chance = archive.read_bytes(), random.Random(3)
    for size in [*chance.sample(range(4, len(whole)), 10), len(whole) - 1]:
        archive.write_bytes(whole[:size])
        assert "truncated" in refusal("script", "-i", archive)
    for at in chance.sample(range(20, len(whole)), 20):
        changed = bytearray(whole)
        changed[at] ^= 0x55
        archive.write_bytes(changed)
        assert str(archive) in refusal("script", "-i", archive)


def test_limits_and_later_versions_are_refused_at_once(archive):
    huge = tarfile.TarInfo("perf.data")
    huge.size = 300 << 30
    Path("huge.tar").write_bytes(huge.tobuf(tarfile.GNU_FORMAT))
    assert "limit of 256 GiB" in refusal("script", "-i", "huge.tar")
    Path("later.tar").write_bytes(plain(archive).replace(b"version 1", b"version 2", 1))
    assert "newer tacho" in refusal("script", "-i", "later.tar")


def test_other_tar_files_are_refused():
    Recording().save()
    run("tar", "-cf", "other.tar", "perf.data")
    assert "'tacho archive' did not make it" in refusal("script", "-i", "other.tar")


def test_mistakes_are_refused_and_lose_nothing(archive):
    assert "cannot open perf.data" in refusal("archive")
    assert "an archive already" in refusal("archive", archive)
    content = Path(Recording().save()).read_bytes()
    assert "the recording itself" in refusal("archive", "-o", "./perf.data")
    assert "cannot create" in refusal("archive", "-o", "no/directory")
    assert "No space left" in refusal("archive", "-o", "/dev/full")
    assert "one recording" in refusal("archive", "perf.data", "perf.data")
    assert b"save it to a file" in refusal("archive", "-", input=content, text=False)
    assert sorted(os.listdir()) == ["perf.data", ARCHIVE]
    assert Path("perf.data").read_bytes() == content
