"""What must hold in every later version: stored files open whole, and the ABI only grows."""

import json
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, need, run, tacho
from report_tools import FLAT, rows

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize(
    "name, expected",
    [
        ("0.1/flat.data", {"cpu-clock:u": (63, 31500000)}),
        ("0.1/piped.data", {"cpu-clock:u": (48, 24000000)}),
        ("0.1/compressed.data", {"cpu-clock:u": (59, 29500000), "page-faults:u": (1, 1)}),
        ("0.1/killed.data", {"cpu-clock:u": (7, 35000000)}),
        ("0.1/wall.data", {"wall-clock": (57, 229039890)}),
        ("0.1/archive.tar.zst", {"cpu-clock:u": (44, 22000000)}),
    ],
)
def test_recordings_open_whole(name, expected):
    found = rows("-f", "-i", FIXTURES / name, *FLAT, "-F", "sample,period,comm")
    assert {row["event"]: (row["sample"], row["period"]) for row in found} == expected
    assert {row["comm"] for row in found} == {"program"}


def test_an_archive_keeps_its_names_and_stacks():
    folded = tacho("export", "--format", "folded", "-f", "-i", FIXTURES / "0.1/archive.tar.zst")
    stacks = [line.rsplit(" ", 1)[0].split(";")[-4:-1] for line in folded.stdout.splitlines()]
    assert sorted(stacks) == [["_start", "work", "heavy"], ["_start", "work", "light"]]
    assert folded.stderr == ""


def test_a_runtimes_frames_keep_their_names_and_lines():
    stored = ("-f", "-i", FIXTURES / "format-2/python.data")
    hottest = rows(*stored, *FLAT, "-F", "sample,symbol,srcline,language")[0]
    assert [hottest[key] for key in ("sample", "symbol", "srcline", "language")] == [
        51, "Adder.add", "views.py:12", "python"
    ]
    assert ";<module>;work;Adder.add " in tacho("export", "--format", "folded", *stored).stdout


def test_stored_stack_ends_and_counts_keep_their_meaning():
    lines = tacho("script", "--json", "-f", "-i", FIXTURES / "0.1/compressed.data").stdout
    assert {json.loads(line)["stack_end"] for line in lines.splitlines()} == {"whole"}
    done = tacho("stat", "report", "-i", FIXTURES / "0.1/stat.data")
    assert re.search(r"35\.58 msec task-clock", done.stdout + done.stderr)


def declarations():
    """A line for each public function, enum constant and struct member, as clang sees them."""
    clang = (need("clang"), "-fsyntax-only", f"-I{ROOT}/include", "-xc")
    header = ROOT / "include" / "tacho" / "tacho.h"
    tree = json.loads(run(*clang, "-Xclang", "-ast-dump=json", header).stdout)
    for node in tree["inner"]:
        if node["kind"] == "FunctionDecl" and node["name"].startswith("tacho_"):
            yield f"function {node['name']}: {node['type']['qualType']}"
        value = -1
        for constant in node.get("inner", []) if node["kind"] == "EnumDecl" else []:
            given = re.search(r"'value': '(-?\d+)'", str(constant.get("inner")))
            value = int(given[1]) if given else value + 1
            if constant.get("name", "").startswith("TACHO_"):
                yield f"constant {constant['name']}: {value}"
    layouts = run(*clang, "-Xclang", "-fdump-record-layouts-complete", header).stdout
    for name, members in re.findall(r"0 \| struct (tacho_\w+)\n(.*?\[sizeof.*?)\n", layouts, re.S):
        for offset, member in re.findall(r"(\S+) \|   (\S.*)", members):
            yield f"member {name} at {offset}: {member}"
        yield f"size {name}: {re.search(r'sizeof=([0-9]+)', members)[1]}"


def test_stored_labels_keep_their_meaning():
    found = rows("-i", ROOT / "tests/fixtures/format-2/labelled.data", *FLAT, "-n", "-s",
                 "title,label:env")
    assert [(row["title"], row["label:env"], row["sample"]) for row in found] == [
        ("shop: worker process", "test", 29)]


def test_the_abi_is_the_listed_one():
    found = sorted(declarations())
    Path("abi.txt").write_text("\n".join(found) + "\n")
    assert found == (ROOT / "tests" / "abi.txt").read_text().splitlines(), (
        f"Lines may only be added, and sizes only grow. If so, copy {Path('abi.txt').absolute()}"
    )
    exported = run(need("nm"), "-D", "--defined-only", BUILD / "libtacho.so").stdout
    assert sorted(re.findall(r" [A-Z] (\w+)@@TACHO_", exported)) == sorted(
        line.split()[1].rstrip(":") for line in found if line.startswith("function")
    )
    assert all(" TACHO_" in line or "@@TACHO_" in line for line in exported.splitlines())
