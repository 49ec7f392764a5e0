"""--focus, --ignore and --hide, beside pprof; and --own-code where there are only names."""

import re
from collections import Counter
from pathlib import Path

import pytest
from export_tools import pprof
from harness import refusal, tacho
from report_tools import rows

STACKS = """\
main;parse;lex 400
main;parse;copy 100
main;render;copy 250
main;render 50
main;walk;walk;visit2 200
"""


def folded(*flags, text=None):
    """The stacks that export gives, without the threads that a recording's start with."""
    if text:
        Path("in.folded").write_text(text)
    lines = tacho("export", *(("-i", "in.folded") if text else ()), *flags).stdout.splitlines()
    weights = Counter()
    for line in lines:
        stack, weight = line.rsplit(" ", 1)
        weights[stack if text else stack.split(";", 1)[1]] += int(weight)
    return weights


@pytest.fixture(scope="module")
def recording(program, tmp_path_factory):
    directory = tmp_path_factory.mktemp("filters")
    data, exported = directory / "perf.data", directory / "all.pprof"
    sorter = program("own_code/containers.cpp", "-O2")
    tacho("record", "-q", "-e", "cpu-clock", "--call-graph", "dwarf", "-o", data, sorter, "sort")
    tacho("export", "-i", data, "-o", exported)
    return data, exported


def pprof_top(*args):
    """Each function's own and total samples; and the number that shares are of."""
    text = pprof("-top", "-sample_index=0", "-nodefraction=0", *args)
    table = Counter()
    for own, total, name in re.findall(r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)", text):
        table[re.sub(r" \((partial-)?inline\)$", "", name)] = (int(own), int(total))
    return table, int(re.search(r"of (\d+) total", text)[1])


@pytest.mark.parametrize(
    "flags",
    [
        ("--focus=^mix$",),  # inlined
        ("--focus=stl_algo\\.h", "--ignore=^mix$"),  # a source file
        ("--hide=^std::|__gnu_cxx",),  # the holders of inlined frames
        ("--hide=/containers$",),  # an image
        ("--focus=introsort", "--hide=introsort|^mix$"),  # focus sees what is hidden
        ("--ignore=(?i)INSERTION_\\w+?<", "--hide=libc[\\d.\\-]+so"),
    ],
)
def test_as_pprof(recording, flags):
    data, exported = recording
    tacho("export", "-i", data, "-o", "ours.pprof", *flags)
    theirs, total = pprof_top(*(flag[1:] for flag in flags), exported)
    ours, kept = pprof_top("ours.pprof")
    assert ours == theirs != pprof_top(exported)[0]
    shown = rows("-i", data, "-F", "overhead,sample,comm", "-g", "none", *flags)
    assert sum(row["sample"] for row in shown) == kept
    assert sum(row["overhead"] for row in shown) == pytest.approx(100 * kept / total, abs=0.1)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("--focus", "copy"), {"main;parse;copy": 100, "main;render;copy": 250}),
        (("--focus", "parse", "--ignore", "lex"), {"main;parse;copy": 100}),
        (("--focus", r"t\d$", "--hide", "walk"), {"main;visit2": 200}),
        (("--hide", "main|render|walk|parse|lex|visit"), {"copy": 350}),
        (("--focus", "render", "--hide", "copy"), {"main;render": 300}),
        (("--own-code=^(parse|walk)",), {"parse": 500, "walk;walk": 200, "[no own code]": 300}),
        (("--own-code=parse|render", "--focus=copy"), {"parse": 100, "render": 250}),
        (("--own-code=parse|render", "-S", "render"), {"render": 300}),
    ],
)
def test_folded_text(flags, expected):
    assert folded(*flags, text=STACKS) == expected


def test_shares_are_of_all_samples_unless_relative():
    Path("in.folded").write_text(STACKS)
    flags = ("-i", "in.folded", "--no-children", "--focus", "parse")
    assert [row["overhead"] for row in rows(*flags)] == [40, 10]
    assert [row["overhead"] for row in rows(*flags, "--percentage", "relative")] == [80, 20]


def test_diff_compares_what_is_left():
    Path("a.folded").write_text("main;load;malloc 50\nmain;save;memcpy 50\n")
    Path("b.folded").write_text("main;load;calloc 75\nmain;save;memmove 25\n")
    text = tacho("diff", "--own-code", "a.folded", "b.folded").stdout
    assert re.search(r"50.00% +\+25.00% .* load\n", text) and "alloc" not in text


def test_mistakes():
    Path("in.folded").write_text(STACKS)
    report = ("report", "-i", "in.folded")
    assert "--focus: invalid pattern '('" in refusal(*report, "--focus", "(")
    assert "--own-code: invalid pattern" in refusal(*report, "--own-code=[a")
    assert "not supported" in refusal(*report, "--hide", "a(?=b)")
    assert "--focus: no frame matches 'absent'" in refusal(*report, "--focus", "absent")
    assert "--hide: no frame matches 'absent'" in tacho(*report, "--hide", "absent").stderr
    assert "no frame of your own code" in tacho(*report, "--own-code=absent").stderr
    assert "--ignore: invalid" in refusal("run", "--ignore", "*(", "touch", "ran")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("own", "foreign"),
    [
        ("sort.part.0", "__memmove_avx_unaligned"),
        ("flush", "write;entry_SYSCALL_64_after_hwframe;do_syscall_64;vfs_write"),
        ("core::Engine::run", "void std::sort<app::Item*>(app::Item*, app::Item*);memcpy@plt"),
        ("std::vector<int> app::list<int>(int)", "operator new;malloc;_int_malloc"),
        ("app::run::{{closure}}", "core::ptr::drop_in_place<app::Item>;rayon::join"),
        ("<app::A as core::fmt::Debug>::fmt", "<alloc::vec::Vec<app::A> as core::ops::Drop>::drop"),
        ("<alloc::vec::Vec<T> as app::Sum>::sum", "<&T as core::fmt::Debug>::fmt"),
        ("example.com/app/db.Load", "net/http.(*conn).serve;runtime.mallocgc;sort.Slice"),
        ("io/acme/App.run_[j]", "java/util/HashMap.get_[i];io/netty/Channel.read;vfs_read_[k]"),
        ("net.acme.App.run", "com.google.gson.Gson.toJson;jdk.internal.misc.Unsafe.park"),
        ("__init__ (app/a.py:3)", "f (/v/lib/python3.11/site-packages/x/y.py:1);_PyEval_Vector"),
        ("py::load:/usr/src/app/a.py", "py::loads:/usr/lib/python3.11/json/__init__.py"),
        ("JS:*f /srv/a.js:1:2", "JS:~g /srv/node_modules/x/i.js:1:1;JS:^h node:fs:5:1"),
    ],
)
def test_own_code_by_name_alone(own, foreign):
    text = f"_start;__libc_start_main;{own};{foreign} 5\nclone3;start_thread 1\n"
    assert folded("--own-code", text=text) == {own: 5, "[no own code]": 1}


def test_the_stacks_of_a_recording(recording):
    stacks = folded("-i", recording[0], "--own-code")
    assert any(re.fullmatch(r"main;sort_by_mixing;[^;]*\(\);mix", each) for each in stacks)
    assert not [stack for stack in stacks if "std::" in stack]
    assert sum(stacks.values()) == sum(folded("-i", recording[0]).values())
    outermost = folded("-i", recording[0], "--own-code", "--no-inline")
    assert not [stack for stack in outermost if stack.endswith(";mix")]
