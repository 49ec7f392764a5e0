"""Inline frames from .dwp packages: each maker's, stale ones, and those of caches and archives."""

import os
import shutil
import struct
from pathlib import Path

import pytest
from harness import PROGRAMS, need, run, tacho
from line_tools import ROUNDS, check_against_llvm, code_offsets, damaged_copies, frames_at
from name_tools import by_tacho
from stack_tools import read_stacks, sections

# The inlined calls have an unlikely part, which is moved away: so they need lists of ranges.
SCATTERED = """
static volatile int sink;
static inline void NAME_check(int n) { if (__builtin_expect(sink == n, 0)) sink = sink / n + 5; }
static inline void NAME_both(int n) { NAME_check(n); NAME_check(n + 1); }
void NAME_one(int n) { NAME_both(n); sink = 1; }
void NAME_two(int n) { sink = 2; NAME_both(n); NAME_both(2 * n); sink = 3; }
"""


def build(compiler="gcc", flags="-gdwarf-4", packer="dwp", source=PROGRAMS / "inlined.c"):
    """Three units, so that the last ones start in the middle of each table."""
    compile_ = (need(compiler), "-O2", "-g", "-gsplit-dwarf", *flags.split(), "-c")
    for name in ("first", "second"):
        Path(f"{name}.c").write_text(SCATTERED.replace("NAME", name))
        run(*compile_, f"{name}.c")
    run(*compile_, "-o", "third.o", source)
    run(compiler, "-o", "program", "first.o", "second.o", "third.o")
    if packer:
        run(need(packer), "-e", "program", "-o", "program.dwp")


def remove_dwo_files():
    for part in Path().glob("*.dwo"):
        part.unlink()


def has_inline_frames(path, *flags):
    stacks, _ = read_stacks(path, *flags)
    return any(stack.names[:3] == ["scramble", "stir", "compute"] for stack in stacks)


@pytest.mark.parametrize(
    "compiler, flags, packer",
    [
        ("gcc", "-gdwarf-4", "dwp"),
        ("gcc", "-gdwarf-4 -ffunction-sections", "llvm-dwp"),
        ("clang", "-gdwarf-4 -fsplit-dwarf-inlining", "dwp"),
        ("clang", "-gdwarf-5 -ffunction-sections", "llvm-dwp"),
    ],
)
def test_a_package_gives_what_its_dwo_files_did(compiler, flags, packer):
    build(compiler, flags, None)
    offsets = code_offsets("program", 1000)
    expected = frames_at("program", offsets)
    run(need(packer), "-e", "program", "-o", "program.dwp")
    remove_dwo_files()
    assert frames_at("program", offsets) == expected
    assert sum(len(frames) == 3 for frames in expected[0]) > 100 and not expected[1]


@pytest.mark.parametrize("flags, id_offset", [("-gdwarf32", 12), ("-gdwarf64", 24)])
def test_a_package_of_gccs_dwarf_5(flags, id_offset):
    """Neither of Debian 12's packers can make one, but one unit needs only an index."""
    Path("one.c").write_text(SCATTERED + "int main(void) { return 0; }")
    run(need("gcc"), "-O2", "-gdwarf-5", flags, "-gsplit-dwarf", "-c", "one.c")
    run("gcc", "-o", "program", "one.o")
    offsets = code_offsets("program", 1000)
    expected = frames_at("program", offsets)
    columns = {1: "info", 3: "abbrev", 6: "str_offsets", 8: "rnglists"}
    parts = [sections("one.dwo")[f".debug_{name}.dwo"] for name in columns.values()]
    unit_id = Path("one.dwo").read_bytes()[parts[0].offset + id_offset:][:8]
    rows = struct.pack("=13I", 1, *columns, 0, 0, 0, 0, *(part.size for part in parts))
    Path("index").write_bytes(struct.pack("=HH3I", 5, 0, 4, 1, 1) + unit_id + rows)
    run(need("objcopy"), "--add-section", ".debug_cu_index=index", "one.dwo", "program.dwp")
    remove_dwo_files()
    assert frames_at("program", offsets) == expected
    assert max(map(len, expected[0])) >= 3


def test_rusts_package_agrees_with_llvm_symbolizer():
    flags = ("-g", "-O", "-Zunstable-options", "-Csplit-debuginfo=packed", "-o", "inlining")
    run(need("/usr/bin/rustc"), *flags, PROGRAMS / "inlining.rs", env={"RUSTC_BOOTSTRAP": 1})
    assert Path("inlining.dwp").exists()
    remove_dwo_files()
    check_against_llvm(Path("inlining").resolve(), 2000)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_are_read(method):
    build("clang", "-gdwarf-5", "llvm-dwp")
    remove_dwo_files()
    offsets, size = code_offsets("program", 300), os.path.getsize("program.dwp")
    expected = frames_at("program", offsets)
    for path in ("program", "program.dwp"):
        run(need("objcopy"), f"--compress-debug-sections={method}", path)
    assert os.path.getsize("program.dwp") < size
    assert frames_at("program", offsets) == expected


@pytest.mark.parametrize(
    "compiler, old, new",
    [("gcc", "scramble", "jumble"), ("clang", "sink = 0;", "sink = 0; sink = 1;")],
    ids=["another id", "the same id"],
)
def test_a_stale_package_is_not_used(compiler, old, new):
    text = (PROGRAMS / "inlined.c").read_text()
    Path("source.c").write_text(text.replace(old, new))
    build(compiler, source="source.c")
    Path("source.c").write_text(text)
    build(compiler, packer=None, source="source.c")
    by_tacho("-N", "./program")
    if compiler == "gcc":
        assert has_inline_frames("perf.data"), "the .dwo files are right"
    remove_dwo_files()
    stacks, warnings = read_stacks()
    assert {len(stack.names_in("program")) for stack in stacks} - {0} == {1}
    assert warnings.count("warning") == 1 and "of another build" in warnings


def test_a_package_is_kept_in_the_cache_and_in_archives():
    build()
    remove_dwo_files()
    by_tacho("./program")
    Path("other.c").write_text("int main(void) { return 0; }")
    build(source="other.c")
    remove_dwo_files()
    assert has_inline_frames("perf.data")
    tacho("archive", "-o", "archive")
    shutil.rmtree(Path.home() / ".cache")
    assert has_inline_frames("archive") and not has_inline_frames("perf.data")
    assert "compute;stir;scramble" not in tacho("export", "-i", "perf.data").stdout
    assert ";scramble" in tacho("export", "-i", "archive", "-i", "archive").stdout


def test_a_stale_package_in_the_cache_is_replaced():
    Path("source.c").write_text((PROGRAMS / "inlined.c").read_text().replace("stir", "whip"))
    build(source="source.c")
    build(packer=None)
    by_tacho("./program")
    run(need("dwp"), "-e", "program", "-o", "program.dwp")
    remove_dwo_files()
    by_tacho("./program")
    Path("program.dwp").unlink()
    assert has_inline_frames("perf.data")


@pytest.mark.parametrize("section", ["cu_index", "info.dwo", "rnglists.dwo"])
def test_a_damaged_package_costs_no_symbols_or_lines(section):
    build("clang", "-gdwarf-5", "llvm-dwp")
    remove_dwo_files()
    offsets = code_offsets("program", 100)

    def outline():
        return [(chain[-1].name, chain[0].line) for chain in frames_at("program", offsets)[0]]

    expected = outline()
    for _ in damaged_copies("program.dwp", f".debug_{section}", ROUNDS):
        os.replace("damaged", "program.dwp")
        assert outline() == expected
