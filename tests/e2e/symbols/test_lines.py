"""Source lines and inline frames, from each form of DWARF, and from damaged ones."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, need, run
from line_tools import ROUNDS, check_against_llvm, code_offsets, damaged_copies, frames_at
from stack_tools import functions, read_stacks, sections


def compile_c(*flags, compiler="gcc", output="inlined"):
    run(need(compiler), "-O2", "-g", *flags, "-o", output, PROGRAMS / "inlined.c")
    return output


def test_cpp_agrees_with_llvm_symbolizer(program):
    assert check_against_llvm(program("inlining.cpp", "-O2"), 10000) == 10000


def test_rust_agrees_with_llvm_symbolizer(program):
    assert check_against_llvm(program("inlining.rs", "-O"), 10000) == 10000


def test_the_systems_rust_does_too():
    """Debian 12's puts the methods of a plain enum inside its entry."""
    run(need("/usr/bin/rustc"), "-g", "-O", "-o", "inlining", PROGRAMS / "inlining.rs")
    assert check_against_llvm(Path("inlining").resolve(), 10000) == 10000


@pytest.mark.parametrize(
    "compiler, flags",
    [
        *((compiler, f"-gdwarf-{n}") for compiler in ("gcc", "clang") for n in (2, 3, 4, 5)),
        *((c, f"-gdwarf-{n} -gsplit-dwarf") for c in ("gcc", "clang") for n in (4, 5)),
        ("clang", "-gdwarf-4 -gsplit-dwarf -fsplit-dwarf-inlining"),
        ("gcc", "-gz=zlib"),
        ("gcc", "-gz=zlib-gnu"),
        ("gcc", "-gdwarf64"),
        ("gcc", "-g1"),
        ("gcc", "-flto"),
        ("gcc", "-ffunction-sections -Wl,--gc-sections"),
        ("clang", "-gline-tables-only"),
        ("clang", "-flto=thin -fuse-ld=lld"),
    ],
)
def test_each_form_of_dwarf_agrees_with_llvm_symbolizer(compiler, flags):
    check_against_llvm(compile_c(*flags.split(), compiler=compiler), 1000)


def test_zstd_sections_are_read():
    run(need("objcopy"), "--compress-debug-sections=zstd", compile_c(), "packed")
    check_against_llvm("packed", 1000, reference="inlined")


@pytest.mark.parametrize("version", [4, 5])
def test_missing_dwo_files_are_said_and_cost_no_lines(version):
    compile_c(f"-gdwarf-{version}", output="whole", compiler="clang")
    compile_c(f"-gdwarf-{version}", "-gsplit-dwarf", compiler="clang")
    for part in Path().glob("*.dwo"):
        part.unlink()
    ours, warnings = frames_at("inlined", code_offsets("inlined", 1000))
    assert warnings.count("warning") == 1 and ".dwo" in warnings
    whole, _ = frames_at("whole", code_offsets("whole", 1000))
    assert [frames[0].line for frames in ours] == [frames[0].line for frames in whole]


@pytest.fixture
def shrunk(program):
    """A program whose DWARF dwz has partly moved to the file "common", and the original."""
    original = program("inlining.cpp", "-O2")
    for copy in ("one", "two"):
        shutil.copy(original, copy)
    return original


@pytest.mark.parametrize("flags", ["", "--dwarf-5"])
def test_dwz_changes_nothing(shrunk, flags):
    run(need("dwz"), *flags.split(), "-m", "common", "one", "two")
    assert os.path.getsize("one") < os.path.getsize(shrunk)
    offsets = code_offsets(shrunk, 2000)
    ours, expected = (itertools.chain(*frames_at(path, offsets)[0]) for path in ("one", shrunk))
    assert [frame[2:] for frame in ours] == [frame[2:] for frame in expected]


def test_a_missing_dwz_file_is_said(shrunk):
    run(need("dwz"), "-m", "common", "one", "two")
    os.unlink("common")
    assert "shared debug file" in frames_at("one", code_offsets(shrunk, 200))[1]


def test_inline_frames_have_qualified_names(program):
    path = program("inlining.cpp", "-O2")
    frames, _ = frames_at(path, functions(path)["main"])
    method = "outer::(anonymous namespace)::Hidden::method"
    chains = {tuple((f.name, f.line) for f in chain) for chain in frames if chain[0].name == method}
    assert chains == {((method, 20), ("outer::Box<int>::fill", 29), ("main", 44))}


@pytest.mark.parametrize("mangling", [(), ("-Csymbol-mangling-version=v0",)])
def test_no_rust_name_stays_mangled(program, mangling):
    path = program("inlining.rs", "-O", *mangling)
    frames, _ = frames_at(path, code_offsets(path, 3000))
    names = {frame.name for chain in frames for frame in chain}
    assert len(names) > 500
    assert not [name for name in names if name.startswith(("_ZN", "_R")) or "$LT$" in name]


@pytest.mark.parametrize(
    "section", ["info", "abbrev", "line", "str", "line_str", "rnglists", "aranges"]
)
def test_damaged_dwarf_costs_no_symbols(program, section):
    path = program("inlined.c", "-O2")
    offsets = code_offsets(path, 100)
    symbols = [frames[-1].name for frames in frames_at(path, offsets)[0]]
    for _ in damaged_copies(path, f".debug_{section}", ROUNDS):
        frames, warnings = frames_at("damaged", offsets)
        assert [chain[-1].name for chain in frames] == symbols
        assert warnings.count("warning:") <= 1


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_ruined_dwarf_gets_one_warning(program, section):
    path = program("inlined.c", "-O2")
    Path("noise").write_bytes(b"\xee" * sections(path)[section].size)
    run(need("objcopy"), "--update-section", f"{section}=noise", path, "damaged")
    warnings = frames_at("damaged", code_offsets(path, 100))[1]
    assert warnings.count("warning:") == 1 and "debug tables of" in warnings


@pytest.mark.parametrize("section", [".eh_frame", ".eh_frame_hdr", ".debug_frame"])
def test_damaged_unwind_tables_end_stacks_and_nothing_else(program, section):
    flags = ["-fno-asynchronous-unwind-tables"] if section == ".debug_frame" else []
    path = program("frames.c", "-O2", "-Wl,-z,now", *flags)
    shutil.copy(path, "damaged")
    Path("perf.data").write_bytes(run(program("stepper.c"), "./damaged", text=False).stdout)
    leaves = [stack.names[0] for stack in read_stacks()[0]]
    for _ in damaged_copies(path, section, ROUNDS):
        stacks, warnings = read_stacks()
        assert [stack.names[0] for stack in stacks] == leaves
        assert warnings.count("warning:") <= 1
