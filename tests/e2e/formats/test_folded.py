"""Folded text as an input."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from export_tools import (READERS, expected, exported, lines_of, make_up, report_totals,
                          svg_boxes, svg_graphs, totals)
from harness import TACHO, refusal, run, tacho

CLEAN = "main;parse 30\nmain;work;worker 1 60\nmain;work;π 10\n"


def fold(data):
    Path("in.folded").write_bytes(data.encode() if isinstance(data, str) else data)
    return tacho("export", "-i", "in.folded")


@pytest.mark.parametrize("text", [
    CLEAN,
    CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    "\ufeff" + CLEAN.strip(),
    "# made in 2024\n\n" + CLEAN.replace("\n", "  \n \n"),
    "main ; parse\t30\n  main;work;worker 1   60.0\nmain;;work;\\xcf\\x80; 10\n",
    "main;work;π 10\nmain;parse 29\nmain;work;worker 1 60\nmain;parse 1\nmain;idle 0\n",
])
def test_text_as_people_save_it(text):
    done = fold(text)
    assert (done.stdout, done.stderr) == (CLEAN, "")


@pytest.mark.parametrize("data, message", [
    (b"a 1\r\n\r\nmain;work\r\n", "line 3: not a recording, and no weight"),
    (b"a 1.2.3\n", "line 1: the weight '1.2.3' is not a plain number"),
    (b"a 1e\n", "'1e' is not"),
    (b"a 1e999999999999999999999\n", "too large (maximum 2^63)"),
    (b"a 1,000\n", "'1,000' is not"),
    (b"a -3\n", "'-3' is not"),
    (b"a 99999999999999999999\n", "too large (maximum 2^63)"),
    (b"a 9223372036854775807\nb 1\n", "line 2: the weights add up to more than 2^63"),
    (CLEAN.encode("utf-16"), "save it as UTF-8"),
    (b"a 1\n" * 200 + b"b 1\0 2\n", "line 201: there is a NUL byte"),
    (b"# nothing\n", "has no samples"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_text_is_refused(data, message):
    Path("in.folded").write_bytes(data)
    assert message in refusal("export", "-i", "in.folded")


@pytest.mark.parametrize("text, folded", [
    ("a 1.5\nb 4.5\n", "a 1.5\nb 4.5\n"),
    ("a 3\nb .25\nc 2.\na 0.125\n", "a 3.125\nb 0.25\nc 2\n"),
    ("a 1.5e3\nb 25E-4\nc 1e+2\nd 0.0e999\n", "a 1500\nb 0.0025\nc 100\n"),
    ("a 0.1\n" * 10 + "b 0.30000000000000004\n", "a 1\nb 0.3\n"),
    ("a 9007199254740993.0\n", "a 9007199254740993\n"),
    ("a 3e-12\nb 1e-12\n", "a 0.000000000003\nb 0.000000000001\n"),
])
def test_decimal_weights_are_exact(text, folded):
    assert fold(text).stdout == folded


def test_files_with_different_decimals_add_up():
    for name, text in ("a", "x 2\n"), ("b", "y 0.5\n"), ("c", "x 1\nz 0.25\ny 0.25\n"):
        Path(name).write_text(text)
    assert tacho("export", "-i", "a", "b", "c").stdout == "x 3\ny 0.75\nz 0.25\n"
    text = tacho("report", "-i", "a", "b", "c", "--stdio", "--no-children", "-g", "none").stdout
    assert "samples (x100)" in text
    assert [line.split()[0] for line in text.splitlines() if "[.]" in line] == [
        "75.00%", "18.75%", "6.25%"]


@pytest.mark.parametrize("text, stack", [
    ("#<Class:Foo>#bar;baz 3", ["#<Class:Foo>#bar", "baz"]),
    ("#<Class:Foo> 3", ["#<Class:Foo>"]),
    ("#comment 2024\n# a;b 1\n#<no weight>\n#secret;leaf 3", ["#secret", "leaf"]),
    ("main;<[T; 4] as Debug>::fmt;leaf 3", ["main", "<[T; 4] as Debug>::fmt", "leaf"]),
    ("drop<[[u8; 32]; N]>;[unknown]; [k] 3", ["drop<[[u8; 32]; N]>", "[unknown]", "[k]"]),
    ("f([I; g; [k] 3", ["f([I", "g", "[k]"]),
])
def test_frames_with_hashes_and_semicolons(text, stack):
    for again in text, fold(text).stdout:
        fold(again)
        row = json.loads(tacho("export", "-i", "in.folded", "--format", "jsonl").stdout)
        assert (row["stack"], row["weight"]) == (stack, 3)


def test_a_line_past_the_limit_is_refused():
    assert "longer than 64 MiB" in refusal("export", "-i", "-", input="a" * (65 << 20))


def test_two_weights_on_every_line_get_a_warning():
    assert "ends with two numbers" in fold("a;b 1 2\na;c 3 4\n").stderr


def test_filters_by_name_only():
    fold(CLEAN)
    assert tacho("export", "-i", "in.folded", "-S", "parse").stdout == "main;parse 30\n"
    assert tacho("export", "-i", "in.folded", "--max-stack", "1").stdout.startswith("parse 30\n")
    assert "only names and weights" in refusal("export", "-i", "in.folded", "--time", "1,2")


def test_pipes_hold_text_or_recordings(program):
    make_up(program("spin.c"))
    direct = tacho("export").stdout
    for script in ('cat perf.data | "$0" export -i -', '"$0" export -i <(cat perf.data)',
                   '"$0" export | "$0" export -i -', '"$0" export -i <("$0" export)',
                   'mkfifo a; cat perf.data >a & "$0" export -i a',
                   'mkfifo b; "$0" export >b & "$0" export -i b'):
        assert run("bash", "-c", script, TACHO).stdout == direct


def test_events_and_their_units_come_back(program):
    make_up(program("spin.c"))
    tacho("export", "-o", "a.folded")
    assert exported("svg", "-i", "a.folded") == expected()
    assert report_totals("-i", "a.folded") == totals(expected())


def test_any_names_and_depths_come_back():
    rng = random.Random(8)
    pieces = [b"a", b";", b" ", b"#", b"\n", b"\\x41", b"\xff", b"7", b"[event e (ns)]", b"\t"]
    names = [b"".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(40)]
    stacks = Counter({tuple(rng.choices(names, k=rng.randint(1, 5))): rng.randint(1, 2**40)
                      for _ in range(300)})
    stacks[(b"deep",) * 100_000] = 1

    def spell(stack):
        return ";".join("".join(f"\\x{byte:02x}" for byte in name) for name in stack)

    once = fold("".join(f"{spell(stack)} {weight}\n" for stack, weight in stacks.items())).stdout
    assert fold(once).stdout == once
    assert [int(line.rsplit(" ", 1)[1]) for line in lines_of("in.folded")] == [
        stacks[stack] for stack in sorted(stacks)]
    for format in [*READERS, "html"]:
        tacho("export", "-i", "in.folded", "--format", format, "-o", "/dev/null")


def test_report_reads_it():
    fold(CLEAN)
    text = tacho("report", "-i", "in.folded", "--stdio", "-q", "-g", "none", "-s", "sym").stdout
    rows = [line.split() for line in text.splitlines() if line]
    assert rows[:2] == [["100.00%", "0.00%", "[.]", "main"], ["70.00%", "0.00%", "[.]", "work"]]


@pytest.mark.parametrize("name, short", [
    ("std::vector<std::pair<int, int> >::push_back(int const&)", "std::vector::push_back"),
    ("std::operator<< <std::char_traits<char> >", "std::operator<<"),
    ("a::operator<<int>", "a::operator<<int>"),
    ("a::operator!(int)", "a::operator!"),
    ("geo.area!(const(int)[]).area", "geo.area.area"),
    ("less<a::operator> >::operator()(int)", "less::operator()"),
    ("(anonymous namespace)::f[abi:cxx11]<int>", "(anonymous namespace)::f"),
    ("f(int) const::{lambda(int)#1}::operator()", "f::{lambda#1}::operator()"),
    ("<a::Vec<T> as b::Drop>::drop::<fn() -> u8>", "<a::Vec as b::Drop>::drop"),
    ("core::slice::<impl [T]>::sort", "core::slice::<impl [T]>::sort"),
    ("main.(*Server).Run", "main.(*Server).Run"),
    ("unclosed<int", "unclosed<int"),
])
def test_long_names_are_shortened(name, short):
    fold(f"{name} 1\n")
    tacho("export", "-i", "in.folded", "-o", "a.svg")
    graph = svg_graphs("a.svg")["samples"]
    assert graph[-1].get("data-label") == short
    assert list(svg_boxes(graph))[-1][0] == (name,)


def test_the_differential_flame_graph_shows_what_grew_shrank_came_and_went():
    Path("a.folded").write_text("main;same 100\nmain;less 300\nmain;more 50\nmain;gone 50\n")
    Path("b.folded").write_text("main;same 100\nmain;less 100\nmain;more 150\nmain;new 50\n")
    tacho("diff", "--flame-graph", "d.svg", "a.folded", "b.folded")
    [graph] = svg_graphs("d.svg").values()
    red, blue = "hsl(6,90%,68%)", "hsl(212,90%,68%)"
    assert {path[-1]: (cost, rect.get("fill"), round(float(rect.get("width")) / 1180 * 900))
            for path, cost, rect in svg_boxes(graph) if len(path) == 2} == {
        "same": ("100 → 100, +0%, within noise", "hsl(212,0%,89%)", 200),
        "less": ("300 → 100, -66.7%", blue, 400),
        "more": ("50 → 150, +200%", red, 200),
        "gone": ("50 → 0, -100%", blue, 50),
        "new": ("0 → 50, new", red, 50),
    }
    assert graph[0].text.startswith("samples: 500 → 400, -20%")
