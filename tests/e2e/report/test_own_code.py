"""--own-code, on programs that spend their time in libraries on behalf of a known function."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from export_tools import exported
from harness import PROGRAMS, need, refusal, run, tacho
from report_tools import rows
from terminal import Terminal

SOURCES = PROGRAMS / "own_code"
PYTHON = "/usr/bin/python3"
NONE = "[no own code]"
TRIMMED = ("-trimpath", "-gcflags=runtime=-l")  # which compiles the runtime again, but sooner
RECORD = ("record", "-q", "-e", "cpu-clock", "-F", 1999, "--call-graph", "dwarf")


def shares(*flags):
    """Each function's own share, the largest first."""
    found = Counter()
    for row in rows("-s", "symbol", "-g", "none", "--no-children", *flags):
        found[row["symbol"]] += row["overhead"]
    return dict(found.most_common())


def assert_first(name, others, *flags, least=50):
    """It leads only with --own-code, which shows nothing but the program's functions."""
    own = shares("--own-code", *flags)
    assert sum(own.values()) == pytest.approx(100, abs=0.1)
    assert [each for each in own if each not in (name, NONE) and not re.match(others, each)] == []
    assert own[name] > least and own[name] > shares(*flags).get(name, 0) + 20
    printed = rows("--own-code", *flags)
    assert next(row["symbol"] for row in printed if row["symbol"] != NONE) == name


@pytest.fixture(scope="module")
def containers(program):
    return program("own_code/containers.cpp", "-O2")


@pytest.fixture(scope="module")
def counting(containers, tmp_path_factory):
    path = tmp_path_factory.mktemp("counting") / "perf.data"
    tacho(*RECORD, "-o", path, containers)
    return ("-i", path)


@pytest.fixture(scope="module")
def sorting(containers, tmp_path_factory):
    path = tmp_path_factory.mktemp("sorting") / "perf.data"
    tacho(*RECORD, "-o", path, containers, "sort")
    return ("-i", path)


def test_cpp_containers(counting):
    assert_first("count_words", "main$|mix$|sort_by_mixing", *counting, least=80)


def test_cpp_without_debug_information(containers):
    run("strip", "--strip-debug", "-o", "bare", containers)
    tacho(*RECORD, "./bare")
    assert_first("count_words", "main$|sort_by_mixing", least=80)


def test_a_lambda_that_is_inlined_into_a_template_is_own(sorting):
    assert next(iter(shares(*sorting))).startswith("std::")
    own = shares("--own-code", *sorting)
    assert own["mix"] + sum(own[name] for name in own if name.endswith("operator()")) > 40
    lines = rows("--own-code", "-s", "srcfile", *sorting)
    assert lines[0]["srcfile"] == "containers.cpp" and lines[0]["overhead"] > 80


def test_a_pattern_says_what_is_own(counting, containers):
    usual = shares("--own-code", *counting)
    assert shares("--own-code=own_code/containers.cpp", *counting) == usual
    assert shares(f"--own-code={containers}$", *counting) == usual
    assert set(shares("--own-code=^main$", *counting)) <= {"main", NONE}
    images = rows(r"--own-code=^libc\.so", "-s", "dso", *counting)
    assert images[0]["dso"] == "libc.so.6"


def test_without_stacks(containers):
    tacho("record", "-q", "-e", "cpu-clock", containers)
    own = shares("--own-code")
    assert own["count_words"] > 5 and own[NONE] > 5 and not any("std::" in name for name in own)
    assert "no frame of your own code, and no stack" in tacho("report", "--own-code").stderr
    assert "--children needs stacks" in refusal("annotate", "--children", "main")
    with Terminal("report", "-s", "srcfile") as terminal:
        terminal.shows("q quit")
        share = rows("--own-code", "-s", "srcfile")
        share = next(row["overhead"] for row in share if row["srcfile"] == "containers.cpp")
        terminal.press("O").shows(f"{share:.2f}% +containers.cpp")


def test_a_program_of_the_system_is_own_and_its_libraries_are_not():
    Path("numbers").write_text("".join(f"{i * 7919 % 100003}\n" for i in range(150000)))
    tacho(*RECORD, "/usr/bin/sort", "-o", "sorted", "numbers")
    images = {row["dso"]: row["overhead"] for row in rows("--own-code", "-s", "dso")}
    assert images["sort"] > 80 and set(images) <= {"sort", "[unknown]"}
    with Terminal("report", "--no-children", "-d", "sort") as terminal:
        names = re.findall(r"sort\+0x\w+", terminal.shows("q quit"))
    by_function = rows("--no-children", "-d", "sort", "-s", "function")
    assert names[0] == by_function[0]["function"] and len(names) == len(set(names))
    assert len(by_function) < len(rows("--no-children", "-d", "sort", "-s", "symbol"))


@pytest.mark.parametrize("flags", [("-g", "--cfg", "inlined"), ()], ids=["inlined", "no debug"])
def test_a_rust_thread_pool(flags):
    crate = Path.cwd() / ".cargo/registry/src/index.example-1/thread-pool-0.1.0/src/lib.rs"
    crate.parent.mkdir(parents=True)
    shutil.copy(SOURCES / "pool.rs", crate)
    rustc = (need("rustc"), "-O", "--edition=2021", *flags)
    run(*rustc, "--crate-type=rlib", "--crate-name=thread_pool", crate)
    run(*rustc, "--extern=thread_pool=libthread_pool.rlib", SOURCES / "indexer.rs")
    tacho(*RECORD, "./indexer")
    assert_first("indexer::index_words", "main$|indexer::", least=80)


@pytest.mark.parametrize("flags", [(), TRIMMED, (*TRIMMED, "-ldflags=-s -w")])
def test_go(flags, tmp_path_factory):
    env = {"GOCACHE": tmp_path_factory.getbasetemp() / "go", "GOTOOLCHAIN": "local"}
    build = (need("go"), "build", "-buildvcs=false", *flags, "-o", Path.cwd() / "app")
    run(*build, cwd=SOURCES / "go", env=env, timeout=600)
    tacho(*RECORD, "./app")
    assert_first("example.com/app/internal/records.Build", r"main\.main$")


def test_numpy():
    if run(PYTHON, "-c", "import numpy", status=None).returncode:
        pytest.skip("numpy is not installed")
    tacho(*RECORD, PYTHON, SOURCES / "arrays.py", env={"OPENBLAS_NUM_THREADS": 1})
    assert_first("rank_rows", "main$|<module>$", least=40)


def test_a_python_program_that_is_installed_as_a_package():
    packages = Path("lib/site-packages")
    for name, text in {
        "tool/__main__.py": "import helper\ndef work():\n    helper.spin()\nwork()\n",
        "helper/__init__.py": "def spin():\n    for i in range(3000000):\n        i * i\n",
    }.items():
        (packages / name).parent.mkdir(parents=True)
        (packages / name).write_text(text)
    Path("bin").mkdir()
    Path("bin/tool").write_text("import tool.__main__\n")
    for start in (("-m", "tool"), (Path("bin/tool").absolute(),)):
        tacho(*RECORD, PYTHON, *start, env={"PYTHONPATH": packages.absolute()})
        assert_first("work", "<module>$")


def test_java_streams():
    run(need("javac"), "-J-XX:TieredStopAtLevel=1", "-d", ".", *SOURCES.glob("*.java"))
    flags = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn16m")
    tacho(*RECORD, need("java"), *flags, "com.example.app.Streams")
    assert_first("com.example.app.Streams.groupWords", r"com\.example\.app\.Streams\.", least=35)


def test_node():
    Path("node_modules/codec").mkdir(parents=True)
    Path("node_modules/codec/index.js").write_text(
        "exports.copy = function copy(x) { return JSON.parse(require('util').format('%j', x)); };"
    )
    Path("app.js").write_text(
        "const codec = require('codec');\n"
        "function clone(x) { for (let i = 0; i < 300; i++) codec.copy(x); }\n"
        "clone(Array.from({ length: 3000 }, (_, i) => ({ i })));\n"
        # Names are read from the live process, and a sanitizer makes the recorder late.
        "setTimeout(() => {}, 2000);\n"
    )
    tacho(*RECORD, need("node"), "app.js")
    assert_first("clone", r"\(anonymous app\.js", least=35)


@pytest.mark.parametrize("form", ["jsonl", "speedscope", "firefox", "pprof"])
def test_exports_agree_with_report(counting, form):
    leaves = Counter()
    for (*_, stack), weight in exported(form, "--own-code", *counting).items():
        leaves[stack[-1]] += weight
    found = {name: 100 * weight / sum(leaves.values()) for name, weight in leaves.items()}
    assert found == pytest.approx(shares("--own-code", *counting), abs=0.01)


def test_run_lists_own_code_only_if_that_differs(containers):
    text = tacho("run", "--no-page", containers, "sort").stderr
    assert re.search(r"Hottest functions\n.*std::", text)
    assert re.search(r"Hottest in your code.*\n.*(mix|operator)", text)
    summary = json.loads(tacho("run", "--json", "--own-code", containers).stderr.splitlines()[-1])
    assert summary["functions"][0]["name"] == "count_words" and not summary["own_functions"]
    assert "std::" not in str(summary["path"])
    Path("plain.c").write_text("int main(void) { for (volatile int i = 0; i < 3e8; i++); }")
    run("gcc", "-g", "plain.c")
    text = tacho("run", "--no-page", "./a.out").stderr
    assert "Hottest functions" in text and "your code" not in text


def test_the_browser_switches_own_code_and_shortens_names(sorting):
    with Terminal("report", *sorting, width=140) as terminal:
        before = terminal.shows(r"\[\.\] std::__introsort_loop$", without="<")
        terminal.press("O").shows(r"own code $|own code\n(.*\n)*.*\] mix$", without="std::")
        terminal.press("g").shows("sort_by_mixing", without="std::|Symbol")
        terminal.press("g", "O").until(lambda text: text == before)
        terminal.press("V").shows(r"std::__introsort_loop<")


def line_shares(listing):
    found = re.findall(r"(?m)^ +([\d.]+) : +\d+ +(.*)", listing)
    return {text: float(share) for share, text in found}


def test_annotate_charges_calls_with_their_callees(sorting):
    assert "add --children" in refusal("annotate", *sorting, "main")
    annotate = ("annotate", *sorting, "--children")
    lines = line_shares(tacho(*annotate, "--source-only", "main").stdout)
    assert sum(lines.values()) == pytest.approx(100, abs=0.1) and max(lines.values()) > 95
    code = tacho(*annotate, "main").stdout
    assert re.search(r"(?m)^ +(9\d|100)\.\d\d : .* (call|bl) .*<sort_by_mixing", code)
    with Terminal("report", *sorting, "main", width=140) as terminal:
        terminal.shows("q quit")
        terminal.press("/", "] main", "Enter", "a").shows("with callees")
        terminal.cursor_on("(call|bl) .*<sort_by_mixing")
        terminal.press("c").shows(" 0.00% of all, in")


def test_annotate_counts_recursion_once(sorting):
    flags = ("--children", "-s", "symbol", "-g", "none")
    top = next(row for row in rows(*sorting, *flags) if row["symbol"].startswith("std::__intros"))
    annotate = ("annotate", *sorting, "--children", "--source-only", "--percent-type=global-period")
    listing = tacho(*annotate, top["symbol"]).stdout
    total = sum(map(float, re.findall(r"(?m)^ +([\d.]+) : ", listing)))
    assert total == pytest.approx(top["overhead_children"], abs=0.2)
