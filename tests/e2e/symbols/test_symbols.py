"""Names from ELF files: any linker's layout, debug files, stubs, mangling, and damage."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, need, perf, run
from name_tools import (
    UNKNOWN,
    Names,
    Recording,
    build_id,
    by_tacho,
    recording_of,
    split_debug,
)
from stack_tools import BASE, functions, read_stacks, sections

SPINNERS = ["heavy", "light", "work", "main"]


def middles(path, names=SPINNERS):
    return [span[len(span) // 2] for span in map(functions(path).get, names)]


@pytest.fixture
def spin(program):
    """A copy of spin, and a recording with one sample in each of its functions."""
    path = Path(shutil.copy(program("spin.c"), "spin")).absolute()
    recording_of(path, middles(path))
    return path


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("form", ["-pie", "-no-pie", "-static"])
def test_every_linker_and_layout_gives_the_same_stacks(program, linker, form):
    need(f"ld.{linker}")
    by_tacho("--call-graph", "dwarf", program("spin.c", f"-fuse-ld={linker}", form), "0.04")
    names = Names()
    for leaf in ("heavy", "light"):
        assert {stack[:3] for stack in names.stacks_of(leaf)} == {(leaf, "work", "main")}
    assert UNKNOWN not in names.leaves_in("/spin")


@pytest.mark.parametrize(
    "place, compression",
    [("beside", "none"), (".debug", "zlib-gnu"), ("by path", "none"), ("by build-id", "zlib")],
)
def test_a_debug_file_gives_what_the_unstripped_program_does(program, place, compression):
    path = Path(shutil.copy(program("inlined.c", "-O2"), "inlined")).absolute()
    text = sections(path)[".text"]
    recording_of(path, range(text.offset, text.offset + text.size, 3))
    root, identity = Path("root").absolute(), build_id(path)
    root.mkdir()
    before = Names("perf.data", "--symfs", root).samples
    debug = {
        "beside": root / f".{path}.dbg",
        ".debug": root / f".{path.parent}/.debug/inlined.dbg",
        "by path": root / f"usr/lib/debug{path}.dbg",
        "by build-id": root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug",
    }[place]
    split_debug(path, debug, f"--compress-debug-sections={compression}")
    assert "main" not in Names("perf.data").leaves
    if place != "by build-id":
        run("objcopy", f"--add-gnu-debuglink={debug}", path)
    after = Names("perf.data", "--symfs", root)
    assert "main" in after.leaves
    assert (after.samples, after.warnings) == (before, "")


def test_a_debug_file_keeps_each_frame_once(program):
    path = Path(shutil.copy(program("inlined.c", "-O2"), "inlined"))
    text = sections(path)[".text"]
    recording_of(path, range(text.offset, text.offset + text.size))
    before = read_stacks()
    split_debug(path, "inlined.dbg")
    run("objcopy", "--add-gnu-debuglink=inlined.dbg", path)
    assert any(len(stack.frames) > 1 for stack in before[0])
    assert read_stacks() == before


@pytest.mark.parametrize("with_id", [True, False])
def test_the_debug_file_of_another_build_is_not_used(program, with_id):
    flags = () if with_id else ("-Wl,--build-id=none",)
    path = Path(shutil.copy(program("spin.c", *flags), "spin")).absolute()
    Recording().map(path).sample(*(BASE + offset for offset in middles(path))).save()
    split_debug(path, "spin.dbg")
    run("objcopy", "--add-gnu-debuglink=spin.dbg", path)
    assert Names().leaves == SPINNERS
    shutil.copy(program("spin.c", "-Dheavy=other", *flags), "spin.dbg")
    assert Names().leaves == [UNKNOWN] * 4


def test_a_debug_file_alone_is_enough(spin):
    identity = build_id(spin)
    split_debug(spin, f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    spin.unlink()
    assert Names("perf.data", "--symfs", "root").leaves == SPINNERS


def test_mini_debug_info(spin):
    split_debug(spin, "mini")
    run("objcopy", "--strip-debug", "mini")
    run(need("xz"), "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", spin)
    assert Names().leaves == SPINNERS


def test_stripped_go_programs_keep_their_names():
    Path("main.go").write_text(
        "package main\n//go:noinline\nfunc twice(n int) int { return 2 * n }\n"
        "func main() { println(twice(1)) }\n"
    )
    run(need("go"), "build", "-o", "whole", "main.go", env={"GOFLAGS": "-buildvcs=false"})
    run("strip", "-o", "stripped", "whole")
    wanted = ["main.twice", "main.main", "runtime.mallocgc"]
    offsets = middles("whole", wanted)
    Recording().map(Path("stripped").absolute()).sample(*(BASE + at for at in offsets)).save()
    assert Names().leaves == wanted


@pytest.mark.parametrize("flags", [(), ("-fcf-protection", "-Wl,-z,now,-z,ibtplt")])
def test_a_stub_is_named_after_its_target_and_has_its_caller(program, flags):
    library = program("library_calls.c", "-DLIBRARY", "-shared", "-fPIC")
    for _ in range(20):  # a stub is one jump, and in some runs no interrupt lands on it
        by_tacho("--call-graph", "dwarf", program("library_calls.c", library, *flags))
        if stacks := Names().stacks_of("nothing@plt"):
            break
    assert {stack[:3] for stack in stacks} == {("nothing@plt", "caller", "main")}


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", ""),
        ("gcc", "-fcf-protection -Wl,-z,now,-z,ibtplt"),
        ("gcc", "-fuse-ld=lld"),
        ("gcc", "-fuse-ld=lld -Wl,-z,force-ibt"),
        ("aarch64-linux-gnu-gcc", ""),
        ("aarch64-linux-gnu-gcc", "-no-pie -Wl,-z,force-bti"),
    ],
)
def test_each_call_into_the_plt_leads_to_the_stub_of_its_function(compiler, flags):
    """The relocations that the linker keeps with -q say where each call is meant to go."""
    run(need(compiler), "-O1", "-Wl,-q", *flags.split(), "-o", "spin", PROGRAMS / "spin.c")
    listing = run(need("llvm-objdump"), "-dr", "spin").stdout
    calls = re.findall(r"\t(?:callq|bl)\t0x(\w+) .*\n.*R_\w+\t(clock|strtod)\b", listing)
    text = sections("spin")[".text"]
    recording_of("spin", [int(target, 16) - text.address + text.offset for target, _ in calls])
    assert sorted(set(Names().leaves)) == ["clock@plt", "strtod@plt"]
    assert Names().leaves == [f"{name}@plt" for _, name in calls]


def system_file(name):
    return Path(run("g++", f"-print-file-name={name}").stdout.strip()).resolve()


def test_stubs_of_functions_with_variants_are_named():
    libc = system_file("libc.so.6")
    plt = sections(libc)[".plt"]
    recording_of(libc, range(plt.offset + 32, plt.offset + plt.size, 16))
    assert {"strlen@plt", "memcpy@plt", "realloc@plt"} <= set(Names().leaves)


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "libstdc++.so.6", "cc1plus"])
def test_names_equal_perfs_all_over_real_programs(name):
    path = system_file(name)
    text, chance = sections(path)[".text"], random.Random(5)
    recording_of(path, [text.offset + chance.randrange(text.size) for _ in range(3000)])
    lines = perf("script", "-i", "perf.data", "-F", "ip,sym").stdout.splitlines()
    leaves = Names().leaves
    assert len(set(leaves)) > 100
    assert leaves == [line.strip().partition(" ")[2] for line in lines]


def test_which_alias_wins(program):
    library = program("aliases.c", "-shared", "-fPIC")
    wanted = [name for name in functions(library) if "wins" in name]
    recording_of(library, middles(library, wanted))
    assert len(wanted) == 4
    assert Names().leaves == wanted


def test_a_label_does_not_reach_into_the_next_function_of_a_stripped_file(program):
    library = shutil.copy(program("aliases.c", "-shared", "-fPIC"), "aliases.so")
    hidden = functions(library)["hidden"][0]
    run("strip", library)
    recording_of(library, [hidden - 1, hidden])
    assert Names().leaves == ["sizeless", UNKNOWN]


def test_stripped_sqlite_has_whole_stacks_and_no_borrowed_names():
    query = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000) "
    by_tacho("--call-graph", "dwarf", need("sqlite3"), ":memory:", query + "select sum(i) from n")
    stacks = [stack for stack in read_stacks()[0] if "sqlite3_step" in stack.names]
    assert len(stacks) > 50
    assert all(stack.end == "whole" and stack.frames[-1].image == "sqlite3" for stack in stacks)

    library = system_file("libsqlite3.so.0")
    text = sections(library)[".text"]
    rows = re.findall(r"^(\w+) (\w+) T (\w+)", run("nm", "-DS", library).stdout, re.M)
    shift = text.offset - text.address
    spans = {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}
    frames = [frame for stack in stacks for frame in stack.frames if frame.image == library.name]
    assert any(frame.name == "?" for frame in frames)
    for frame in frames:
        if frame.name != "?" and not frame.name.endswith("@plt"):
            assert {frame.offset - shift, frame.offset - shift - 1} & set(spans[frame.name])


@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)])
def test_rust_names_are_demangled(program, flags):
    path = program("inlining.rs", *flags)
    recording_of(path, [span[0] for span in functions(path).values() if span])
    leaves = Names().leaves
    assert "inlining::main" in leaves and any("closure" in name for name in leaves)
    assert not [name for name in leaves if re.search(r"^_[RZ]|\$LT\$|::h[0-9a-f]{16}", name)]
    mangled = Names("perf.data", "--no-demangle").leaves
    assert any(re.match(r"_[RZ]N.*8inlining4main", name) for name in mangled)


def test_the_vdso_is_named_only_for_this_kernel():
    here, everywhere = os.uname(), range(BASE, BASE + 0x2000, 4)
    Recording(here.nodename, here.release).map("[vdso]").sample(*everywhere).save()
    assert any("clock_gettime" in name for name in Names().leaves)
    Recording(here.nodename, "2.6.32").map("[vdso]").sample(*everywhere).save()
    assert set(Names().leaves) == {UNKNOWN}


def test_symfs_holds_the_files_of_another_machine(spin):
    root = Path("root")
    (root / f".{spin.parent}").mkdir(parents=True)
    spin.rename(root / f".{spin}")
    missing = Names()
    assert missing.leaves == [UNKNOWN] * 4
    assert str(spin) in missing.warnings and "--symfs" in missing.warnings
    assert Names("perf.data", "--symfs", root).leaves == SPINNERS


def test_files_here_say_nothing_about_another_machine_without_a_build_id(spin):
    samples = [BASE + offset for offset in middles(spin)]
    Recording(host="elsewhere").map(spin).sample(*samples).save()
    names = Names()
    assert names.leaves == [UNKNOWN] * 4 and "another machine" in names.warnings
    assert Names("perf.data", "--symfs", "/").leaves == SPINNERS


def test_perfs_own_cache_is_read(program):
    shutil.copy(program("spin.c"), "spin")
    home = {"HOME": Path.cwd()}
    perf(*"record -q --no-bpf-event -e cpu-clock:u -o perf.data ./spin 0.03".split(), env=home)
    os.unlink("spin")
    assert set(Names().leaves_in("/spin")) == {UNKNOWN}
    assert Names(env=home).leaves_in("/spin")["heavy"] > 20


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_only_regular_files_are_opened(spin, make):
    spin.unlink()
    make(spin)
    names = Names(timeout=20)
    assert names.leaves == [UNKNOWN] * 4 and str(spin) in names.warnings


@pytest.mark.parametrize("size", [0, 3, 40, 100, 5000, -100])
def test_a_cut_file_costs_its_names_and_one_warning(spin, size):
    spin.write_bytes(spin.read_bytes()[:size])
    names = Names()
    assert names.leaves == [UNKNOWN] * 4
    assert names.warnings.count(str(spin)) == 1 and "damaged" in names.warnings


def test_random_damage_never_crashes_and_spares_other_images(spin, program):
    whole, chance = spin.read_bytes(), random.Random(9)
    parts = sections(spin)
    tables = [".symtab", ".strtab", ".dynsym", ".rela.plt", ".plt", ".note.gnu.build-id"]
    targets = [range(0x340), range(len(whole) - 40 * 64, len(whole))]
    targets += [range(parts[name].offset, parts[name].offset + parts[name].size) for name in tables]
    offsets = [*middles(spin), *range(parts[".plt"].offset, parts[".text"].offset, 8)]
    recording = Recording()
    for copy in range(300):
        content = bytearray(whole)
        for at in chance.choices(chance.choice(targets), k=chance.randint(1, 12)):
            content[at] = chance.choice([0, 0xFF, chance.randrange(256)])
        Path(f"copy{copy}").write_bytes(content)
        start = BASE + (copy + 1 << 20)
        recording.map(Path(f"copy{copy}").absolute(), start, 1 << 20)
        recording.sample(*(start + offset for offset in offsets))
    recording.map(spin, size=1 << 20).sample(*(BASE + at for at in middles(spin))).save()
    assert Names().leaves[-4:] == SPINNERS
