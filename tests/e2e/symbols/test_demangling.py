"""The names of OCaml, D, Ada and Java, and the C names that only look like them."""

from pathlib import Path

import pytest
from harness import need, perf, run
from name_tools import Names, by_tacho, function, recording_of, symbols_at
from stack_tools import functions, read_stacks, sample, write_recording

NAMES = {
    "camlStdlib__List__rev_append_123": "Stdlib.List.rev_append_123",
    "camlProg__$3e$3e$3d_81": "Prog.>>=_81",
    "camlStdlib__Map.add_436": "Stdlib.Map.add_436",
    "caml_alloc_small": "caml_alloc_small",
    "camlCase": "camlCase",
    "_Dmain": "D main",
    "_D4prog4leafFNaNbNiNflZl": "prog.leaf",
    "_D4prog5Stack6__ctorMFNciZSQzQw": "prog.Stack.this",
    "_D4prog4mainFZ5innerMFZv": "prog.main.inner",
    "_D4prog__T3sumTAxiVii3Vbi1VAyaa2_6869ZQBcFZi": 'prog.sum!(const(int)[], 3, true, "hi").sum',
    "_D4prog__T1fTHiG4dTPFiZvZQpFZv": "prog.f!(double[4][int], function).f",
    "_D4prog4leafFZv.part.0": "prog.leaf",
    "_D4prog": "_D4prog",
    "_DrawLine": "_DrawLine",
    "_ZN4java4lang6String6lengthEJiv": "java.lang.String.length",
    "_ZN4java2EJ6lengthEv": "java::EJ::length",
    "Ljava/lang/StringLatin1;equals([B[B)Z": "java.lang.StringLatin1.equals(byte[], byte[])",
    "Ljava/lang/Object;<init>()V": "java.lang.Object<init>()",
    "LHot;f([[Ljava/lang/String;SJ)[I": "Hot.f(java.lang.String[][], short, long)",
    "LHot;f(I": "LHot;f(I",
    "LoadIC": "LoadIC",
    "uv__io_poll": "uv__io_poll",
    "_ada_lovelace": "_ada_lovelace",
}


def test_each_scheme_is_known_by_its_names_alone():
    code = "".join(function(f'"{name}"') for name in NAMES)
    assert symbols_at(code, *range(0, 16 * len(NAMES), 16)) == list(NAMES.values())
    assert Names("perf.data", "--no-demangle").leaves == list(NAMES)


def doubling_d(levels):
    """Each associative array has the one before as its key and its value."""
    return "_D1a__T1fTHiiTHQfQh" + "THQhQj" * levels + "Z1fFZv"


def test_a_d_name_that_would_demangle_for_ever_stays_mangled():
    names = [doubling_d(0), doubling_d(50), "_D1a" + "FS1a" * 60, "_D1a__T1fTAQbZ1fFZv"]
    shown = symbols_at("".join(map(function, names)), 0, 16, 32, 48)
    assert shown == ["a.f!(int[int], int[int][int[int]]).f", *names[1:]]


def test_ocaml_has_the_names_that_perf_gives_it():
    Path("prog.ml").write_text(
        "let first x = x  (* perf calls this one code_begin *)\n"
        "let[@inline never] ( +! ) n x = let x = ref x in\n"
        "  for i = 1 to n do x := !x * 31 + i done; !x\n"
        "let () = ignore (Sys.opaque_identity (50_000_000 +! 0))\n"
    )
    run(need("ocamlopt"), "prog.ml", "-o", "prog")
    by_tacho("./prog")
    hottest = Names().leaves_in("prog").most_common(1)[0][0]
    assert hottest.startswith("Prog.+!_")
    assert hottest in perf("script", "-F", "ip,sym").stdout.split()


ADA = {
    "shapes.ads": """package Shapes is
        type Size is new Integer;
        function "+" (A, B : Size) return Size;
        function Area (X : Integer) return Integer;
        function Area (X : Float) return Float;
    end;""",
    "shapes.adb": """package body Shapes is
        function Square (X : Integer) return Integer is (X * X) with Inline_Always;
        function "+" (A, B : Size) return Size is (A - B);
        function Area (X : Integer) return Integer is (Square (X) / 3);
        function Area (X : Float) return Float is (X * X);
    end;""",
    "draw.adb": """with Shapes;
    procedure Draw is
        procedure Poll with Import, Convention => C, External_Name => "loop__poll";
        procedure Nested with No_Inline;
        procedure Nested is begin Poll; Poll; end;
    begin Nested; Poll; end;""",
    "loop.c": "void loop__poll(void) {}",
}


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_ada_is_demangled_and_the_c_beside_it_is_not(debug):
    for name, text in ADA.items():
        Path(name).write_text(text + "\n")
    run(need("gcc"), debug, "-c", "loop.c")
    run(need("gnatmake"), "-q", "-O1", debug, "draw", "-largs", "loop.o")
    code = functions("draw")
    shown = {
        "_ada_draw": "draw",
        next(name for name in code if name.startswith("draw__nested")): "draw.nested",
        "shapes__Oadd": 'shapes."+"',
        "shapes__area": "shapes.area",
        "shapes__area__2": "shapes.area",
        "loop__poll": "loop__poll",
    }
    recording_of("draw", [code[name][0] for name in shown])
    assert Names().leaves == list(shown.values())
    stacks, _ = read_stacks(write_recording("draw", map(sample, code["shapes__area"])))
    inlined = ["shapes.square", "shapes.area"] in [stack.names for stack in stacks]
    assert inlined == (debug == "-g")
