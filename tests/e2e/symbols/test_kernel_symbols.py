"""Names in the kernel and its modules, which must be those of the kernel that ran."""

import os
import re
import struct
from pathlib import Path

import pytest
from harness import need, need_root, perf, run
from name_tools import KERNEL, KERNEL_BASE, UNKNOWN, Names, Recording, build_id, by_perf

MODULE_BASE = 0xFFFF_FFFF_C010_0000
OTHER_ID = "ab" * 20
LISTING = f"""\
0000000000000000 A fixed_percpu_data
{KERNEL_BASE:x} T _text
{KERNEL_BASE:x} T startup_64
{KERNEL_BASE + 0x100:x} t first
{KERNEL_BASE + 0x200:x} T second
{KERNEL_BASE + 0x300:x} T _etext
{MODULE_BASE + 0x80:x} t later\t[my_module]
{MODULE_BASE:x} t earlier\t[my_module]
"""


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def live():
    """This kernel's build-id, and the addresses of two of its symbols."""
    need_root()
    listing = Path("/proc/kallsyms").read_text()
    found = re.findall(r"^(\w+) T (_text|schedule)$", listing, re.M)
    identity = perf("buildid-list", "-k").stdout.strip()
    return identity, *(int(address, 16) for address, _ in found)


def other_kernel(start=KERNEL_BASE):
    recording = Recording(host="elsewhere").map_kernel(start, OTHER_ID)
    recording.map("/lib/modules/6.1/my-module.ko.xz", MODULE_BASE, 0x1000, mode=KERNEL)
    places = [start + 0x110, start + 0x2FF, MODULE_BASE + 4, MODULE_BASE + 0x90]
    return recording.sample(*places, mode=KERNEL).save()


def test_names_equal_perfs_with_and_without_the_cache():
    need_root()
    command = ("dd", "if=/dev/urandom", "of=/dev/null", "bs=4k", "count=5000")
    by_perf("-g", *command, event="cpu-clock:k")
    lines = perf("script", "-G", "-F", "ip,sym").stdout.splitlines()
    first = Names()
    assert len(first.leaves_in("[kernel")) > 3
    assert first.leaves == [line.strip().partition(" ")[2] for line in lines]
    assert len(list(Path("cache/tacho/images").glob("*.symbols"))) == 1
    assert Names().samples == first.samples


def test_the_same_kernel_is_named_after_it_has_moved(live):
    identity, text, schedule = live
    for shift in (0x200000, -0x400000):  # the second is served by the cache
        recording = Recording().map_kernel(text + shift, identity)
        recording.sample(schedule + shift + 1, mode=KERNEL).save()
        assert Names().leaves == ["schedule"]


def test_another_kernel_gets_no_names_from_this_one(live):
    _, text, schedule = live
    here = os.uname()
    recordings = [
        Recording(here.nodename, here.release).map_kernel(text, OTHER_ID),
        Recording(here.nodename, "2.6.32").map_kernel(text),
        Recording("elsewhere", here.release).map_kernel(text),
        Recording(here.nodename, here.release).map_kernel(text - 0x200000),
    ]
    Recording(here.nodename, here.release).map_kernel(text).sample(schedule, mode=KERNEL).save()
    assert Names().leaves == ["schedule"]
    for recording in recordings:
        names = Names(recording.sample(schedule, mode=KERNEL).save())
        assert names.leaves == [UNKNOWN] and "--kallsyms" in names.warnings


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"x" + b, lambda b: b""])
def test_a_damaged_cache_is_passed_over(live, damage):
    identity, text, schedule = live
    Recording().map_kernel(text, identity).sample(schedule, mode=KERNEL).save()
    Names()
    entry = Path(f"cache/tacho/images/{identity}.symbols")
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert Names().leaves == ["schedule"]
    assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_costs_nothing(live):
    identity, text, schedule = live
    Path("cache").write_text("not a directory")
    names = Names(Recording().map_kernel(text, identity).sample(schedule, mode=KERNEL).save())
    assert (names.leaves, names.warnings) == (["schedule"], "")


@pytest.mark.parametrize(
    "saved",
    [
        LISTING,
        LISTING.replace("\n", "\r\n"),
        "\ufeff" + LISTING.split("\n", 1)[1].replace("\n", "  \n\n").replace("\t", " "),
        re.sub(r"(?m)^\w+", lambda address: " 0x" + address[0].upper(), LISTING).rstrip(),
    ],
)
def test_a_given_listing_names_the_kernel_and_its_modules(saved):
    Path("kallsyms").write_text(saved)
    names = Names(other_kernel(), "--kallsyms", "kallsyms")
    assert (names.leaves, names.warnings) == (["first", "second", "earlier", "later"], "")


def test_a_listing_of_another_boot_is_moved_but_says_nothing_of_modules_elsewhere():
    Path("kallsyms").write_text(LISTING.replace("ffffffffc01", "ffffffffc02"))
    names = Names(other_kernel(KERNEL_BASE + 0x600000), "--kallsyms", "kallsyms")
    assert names.leaves == ["first", "second", UNKNOWN, UNKNOWN]
    assert "[my_module]" in names.warnings


@pytest.mark.parametrize("text", [re.sub(r"(?m)^\w+", "0" * 16, LISTING), "hello\n", ""])
def test_a_listing_without_addresses_is_said_to_be_one(text):
    Path("kallsyms").write_text(text)
    names = Names(other_kernel(), "--kallsyms", "kallsyms")
    assert set(names.leaves) == {UNKNOWN} and "kallsyms has no kernel addresses" in names.warnings


def test_perfs_copy_of_a_listing_is_read():
    copy = Path(f".debug/.build-id/ab/{OTHER_ID[2:]}/kallsyms")
    copy.parent.mkdir(parents=True)
    copy.write_text(LISTING)
    assert Names(other_kernel(), env={"HOME": Path.cwd()}).leaves[:2] == ["first", "second"]


def assemble(output, *flags):
    source = ".globl _text\n_text: .fill 64\n.type one,@function\none: .fill 64\n.size one, 64\n"
    run(need("gcc"), "-nostdlib", "-Wl,--build-id", *flags, "-o", output, "-xassembler", "-",
        input=source)  # fmt: skip
    return build_id(output)


def test_vmlinux_is_used_only_if_it_is_the_kernel_that_ran():
    identity = assemble("vmlinux", "-static", "-Wl,-e,_text,-Ttext=0xffffffff81000000")
    for recorded, name in ((identity, "one"), (OTHER_ID, UNKNOWN)):
        Recording().map_kernel(identity=recorded).sample(KERNEL_BASE + 70, mode=KERNEL).save()
        assert Names("perf.data", "-k", "vmlinux").leaves == [name]


def test_a_module_is_named_from_its_file():
    path = Path("driver.ko").absolute()
    recording = Recording().expect(path, assemble(path, "-r"), KERNEL)
    recording.map(path, MODULE_BASE, 0x1000, mode=KERNEL).sample(MODULE_BASE + 70, mode=KERNEL)
    assert Names(recording.save()).leaves == ["one"]


def test_code_that_the_kernel_made_has_the_name_it_was_announced_by():
    recording = Recording()
    body = struct.pack("=QIHH", MODULE_BASE, 0x100, 1, 0) + b"bpf_prog_1234_filter".ljust(24, b"\0")
    recording.add(17, body + bytes(16), KERNEL).sample(MODULE_BASE + 9, mode=KERNEL)
    assert Names(recording.save()).leaves == ["bpf_prog_1234_filter"]
