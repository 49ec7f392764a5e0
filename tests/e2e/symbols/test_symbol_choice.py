"""Which symbol an address gets: aliases, markers, overlapping modules, Go, and huge names."""

import itertools
import string
from pathlib import Path

import pytest
from harness import need, run
from name_tools import KERNEL, KERNEL_BASE, UNKNOWN, Names, Recording, function, symbols_at
from stack_tools import BASE, functions, sections

MODULES = 0xFFFF_FFFF_C040_0000


@pytest.mark.parametrize("binding", [".globl", ".weak", ".local"])
@pytest.mark.parametrize("kind", ["notype", "function", "object"])
@pytest.mark.parametrize("own_binding", [".globl", ".weak", ".local"])
def test_a_symbol_without_a_size_never_hides_a_function(binding, kind, own_binding):
    def mark(name):
        return f"{binding} {name}\n.type {name},%{kind}\n{name}:\n"

    body = f"{mark('after')}.skip 8\n{mark('inside')}.skip 8"
    code = f"{mark('before')}{own_binding} f\n{function('f', body)}{mark('behind')}{function('g')}"
    assert symbols_at(code, 0, 7, 8, 15, 16) == ["f", "f", "f", "f", "g"]


def test_assembly_without_sizes_keeps_its_names():
    code = ".type typed,%function\ntyped:\n.globl mark\nmark:\n.skip 8\n"
    code += "plain:\n.globl unit_begin\nunit_begin:\n.skip 8\n"
    assert symbols_at(code, 4, 12) == ["typed", "plain"]


def test_a_short_alias_does_not_hide_the_rest_of_a_function():
    code = ".globl entry\n" + function("entry", "") + ".size entry,1\n" + function("f")
    assert symbols_at(code, 8) == ["f"]


def test_a_marker_does_not_reach_into_a_function_without_a_symbol():
    code = "mark:\n.skip 8\n.cfi_startproc\n.skip 8\n.cfi_endproc"
    assert symbols_at(code, 4, 12) == ["mark", UNKNOWN]
    assert symbols_at("unit_begin:\n.cfi_startproc\n.skip 8\n.cfi_endproc", 4) == [UNKNOWN]


def test_a_kernel_marker_does_not_hide_a_function():
    lines = [(0, "_text"), (64, "__do_softirq"), (64, "__softirqentry_text_start"), (128, "next")]
    Path("kallsyms").write_text("".join(f"{KERNEL_BASE + at:x} T {name}\n" for at, name in lines))
    Recording().map_kernel().sample(KERNEL_BASE + 70, mode=KERNEL).save()
    assert Names("perf.data", "--kallsyms", "kallsyms").leaves == ["__do_softirq"]


@pytest.mark.parametrize("order", itertools.permutations("abck"), ids="".join)
def test_modules_whose_sizes_overlap_keep_their_own_code(order):
    modules = {"a": (0, 0x9000), "b": (0x2000, 0x3000), "c": (0x4000, 0x2000)}
    recording, listing = Recording(), f"{KERNEL_BASE:x} T _text\n"
    for name in order:
        if name == "k":
            size = 2**64 - 1 - KERNEL_BASE
            recording.map("[kernel.kallsyms]_text", KERNEL_BASE, size, KERNEL_BASE, KERNEL)
            continue
        start, size = modules[name]
        recording.map(f"[{name}]", MODULES + start, size, mode=KERNEL)
        listing += f"{MODULES + start:x} t in_{name}\t[{name}]\n"
        listing += f"{MODULES - 0x10000 + start:x} d data_{name}\t[{name}]\n"
    Path("kallsyms").write_text(listing)
    recording.sample(*(MODULES + at for at in (0x1FFF, 0x2000, 0x3FFF, 0x5800)), mode=KERNEL).save()
    assert Names("perf.data", "--kallsyms", "kallsyms").leaves == ["in_a", "in_b", "in_b", "in_c"]


@pytest.mark.parametrize("mode, linker", [("exe", "bfd"), ("pie", "bfd"), ("pie", "lld")])
def test_go_with_cgo_has_symbols_without_a_text_start(mode, linker, tmp_path_factory):
    """Go 1.26 leaves that word of the table's header zero."""
    need(f"ld.{linker}")
    Path("main.go").write_text(
        'package main\n// int one(void) { return 1; }\nimport "C"\n'
        "//go:noinline\nfunc twice(n int) int { return 2 * n }\n"
        "func main() { println(twice(int(C.one()))) }\n"
    )
    flags = (f"-buildmode={mode}", f"-ldflags=-extldflags=-fuse-ld={linker}", "-buildvcs=false")
    cache = {"GOCACHE": tmp_path_factory.getbasetemp() / "go", "CGO_ENABLED": 1}
    run(need("go"), "build", *flags, "-o", "full", "main.go", env=cache, timeout=600)
    listing = [line.split() for line in run("nm", "full").stdout.splitlines()]
    table = next(int(line[0], 16) for line in listing if line[-1] == "runtime.pclntab")
    holder = max(
        (section for section in sections("full").values() if section.address <= table),
        key=lambda section: (section.address, section.size),
    )
    content = bytearray(Path("full").read_bytes())
    text_start = table - holder.address + holder.offset + 24
    content[text_start:text_start + 8] = bytes(8)
    Path("zeroed").write_bytes(content)
    run("strip", "-o", "stripped", "zeroed")
    wanted, known = ["main.twice", "main.main", "runtime.mallocgc"], functions("full")
    places = [BASE + known[name][at] for name in wanted for at in (0, -1)]
    Recording().map(Path("stripped").absolute()).sample(*places).save()
    assert Names().leaves == [name for name in wanted for _ in range(2)]


def doubling_type(levels, first):
    """A C++ type P<T, T>, where T is the same with one level less. P is substitution `first`."""
    base36 = string.digits + string.ascii_uppercase
    refer = ["S_"] + [f"S{a}{b}_" for a in ("", "1") for b in base36]
    text = "1PI" + f"{refer[first]}I" * levels + "iiE"
    return text + "".join(f"{refer[first + 1 + level]}E" for level in range(levels))


def doubling_rust(levels):
    """f::<((), ()), (that, that), ...>, by back-references."""
    digits = string.digits + string.ascii_letters
    text, previous = "INvC1a1fTuuE", 8
    for _ in range(levels):
        high, low = divmod(previous - 1, 62)
        previous = len(text)
        text += "T" + f"B{digits[high]}{digits[low]}_" * 2 + "E"
    return f"_R{text}E"


@pytest.mark.parametrize(
    "small, shown, huge",
    [
        (
            f"_Z1fI{doubling_type(1, 1)}Evv",
            "f<P<P<int, int>, P<int, int> > >",
            f"_Z1fI{doubling_type(50, 1)}Evv",
        ),
        (
            f"_Z1fIDp{doubling_type(0, 1)}Evv",
            "f<(P<int, int>)...>",
            f"_Z1fIDp{doubling_type(50, 1)}Evv",
        ),
        (doubling_rust(1), "a::f::<((), ()), (((), ()), ((), ()))>", doubling_rust(50)),
        ("_RNvC1a9EDGES_ALL", "a::EDGES_ALL", "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f"),
    ],
    ids=["C++", "C++ pack", "Rust", "Rust binder"],
)
def test_a_name_that_would_demangle_for_ever_stays_mangled(small, shown, huge):
    assert symbols_at(function(small) + function(huge), 0, 16) == [shown, huge]
