"""Names for code that was made at run time, from perf maps and jitdump files."""

import os
import random
import struct
from pathlib import Path

import pytest
from harness import need, need_root, run
from name_tools import UNKNOWN, Names, Recording, by_perf
from stack_tools import PID, words

CODE = 0x5000_0000
SCRIPT = """
function hotLoop() { let s = 0; for (let i = 0; i < 1e5; i++) s = (s + i * i) % 97; return s }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 150000; ) hotLoop()
"""
JAVA = """
public class Hot {
    static int hotLoop() { int s = 0; for (int i = 0; i < 99999; i++) s = (s + i) % 97; return s; }
    public static void main(String[] args) { for (int i = 0; i < 500; i++) hotLoop(); }
}
"""


@pytest.fixture
def real_maps():
    """Runtimes write to /tmp whatever we ask, so remove what the recorded ones left there."""
    yield
    for pid in {sample["pid"] for sample in Names().samples}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def names_by_map(text, *offsets, flags=()):
    Path("tmp").mkdir(exist_ok=True)
    if text is not None:
        Path(f"tmp/perf-{PID}.map").write_bytes(os.fsencode(text))
    recording = Recording(host="elsewhere").map("//anon", CODE)
    return Names(recording.sample(*(CODE + at for at in offsets)).save(), "--symfs", ".", *flags)


def test_node_with_a_map(real_maps):
    by_perf(need("node"), "--perf-basic-prof", "--no-turbo-inlining", "-e", SCRIPT)
    assert "hotLoop" in Names().leaves_in("/tmp/perf-").most_common(1)[0][0]


def test_node_with_a_jitdump_needs_no_inject_step():
    by_perf("-k1", need("node"), "--perf-prof", "--no-turbo-inlining", "-e", SCRIPT)
    assert "hotLoop" in Names().leaves_in("/tmp/perf-").most_common(1)[0][0]


def test_java_with_a_map(real_maps):
    Path("Hot.java").write_text(JAVA)
    run(need("javac"), "-J-XX:TieredStopAtLevel=1", "Hot.java")
    by_perf(need("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "Hot")
    assert Names().leaves_in("/tmp/perf-").most_common(1)[0][0].startswith("int Hot.hotLoop()")


def test_the_later_line_wins():
    text = "50000000 100 old\n50000000 40 new\n50000200 10 small\n500001f0 100 over it\n"
    leaves = names_by_map(text, 0x10, 0x50, 0x100, 0x205).leaves
    assert leaves == ["new", "old", UNKNOWN, "over it"]


@pytest.mark.parametrize(
    "text",
    [
        "50000000 a0 int f(a, b)\n500000a0 10 g\n",
        "50000000 a0 int f(a, b)\r\n500000a0 10 g\r\n",
        "\ufeff0x0000000050000000 0x00A0 int f(a, b)\n\n\n  500000A0\t10\tg  ",
        "50000000 a0 int f(a, b)\nthe rest of a name\n500000a0 10 g\n5000",
    ],
)
def test_maps_as_runtimes_and_people_write_them(text):
    names = names_by_map(text, 0x9F, 0xA0)
    assert (names.leaves, names.warnings) == (["int f(a, b)", "g"], "")


def test_a_missing_or_ruined_map_is_said_once():
    assert "--call-graph dwarf" in names_by_map(None, 0).warnings
    names = names_by_map(random.Random(1).randbytes(5000), 0, 1)
    assert names.leaves == [UNKNOWN] * 2 and names.warnings.count("damaged, or") == 1


def test_another_users_map_needs_force():
    need_root()
    names_by_map("50000000 10 theirs\n", 0)
    os.chown(f"tmp/perf-{PID}.map", 12345, -1)
    names = names_by_map(None, 0)
    assert names.leaves == [UNKNOWN] and "another user" in names.warnings
    assert names_by_map(None, 0, flags=["-f"]).leaves == ["theirs"]


def test_so_does_another_users_link_to_a_file_of_roots():
    need_root()
    Path("private").write_text("50000000 10 secret\n")
    Path("tmp").mkdir()
    os.symlink("../private", f"tmp/perf-{PID}.map")
    os.lchown(f"tmp/perf-{PID}.map", 12345, -1)
    assert names_by_map(None, 0).leaves == [UNKNOWN]


def jitdump(order="="):
    """first is at CODE from time 100, second replaces it at 200, and moves up at 300."""

    def entry(kind, time, body):
        return struct.pack(f"{order}IIQ", kind, 16 + len(body), time) + body

    def load(time, index, name):
        body = struct.pack(f"{order}IIQQQQ", PID, PID, CODE, CODE, 64, index)
        return entry(0, time, body + name + b"\0" + b"\x90" * 64)

    move = struct.pack(f"{order}IIQQQQQ", PID, PID, CODE + 0x100, CODE, CODE + 0x100, 64, 2)
    header = struct.pack(f"{order}6IQQ", 0x4A695444, 1, 40, 62, 0, PID, 50, 0)
    return header + load(100, 1, b"first") + load(200, 2, b"second") + entry(1, 300, move)


def names_by_jitdump(content):
    path = Path(f"jit-{PID}.dump").absolute()
    path.write_bytes(content)
    recording = Recording().map(path, size=4096).map("//anon", CODE)
    recording.sample(CODE + 1, time=150).sample(CODE + 1, time=250).sample(CODE + 0x101, time=350)
    return Names(recording.save())


@pytest.mark.parametrize("order", "<>")
def test_a_jitdump_gives_the_name_that_held_at_the_time(order):
    names = names_by_jitdump(jitdump(order))
    assert (names.leaves, names.warnings) == (["first", "second", "second"], "")


def test_a_jitdump_that_was_cut_gives_its_whole_records():
    assert names_by_jitdump(jitdump()[:-9]).leaves == ["first", "second", UNKNOWN]


@pytest.mark.parametrize("at, faults", [(0, b"junk"), (44, b"\3\0\0\0"), (80, words(-1))])
def test_a_damaged_jitdump_costs_its_names_and_one_warning(at, faults):
    content = bytearray(jitdump())
    struct.pack_into(f"{len(faults)}s", content, at, faults)
    names = names_by_jitdump(content)
    assert names.leaves == [UNKNOWN] * 3
    assert names.warnings.count("no symbols for") == 1 and "damaged" in names.warnings
