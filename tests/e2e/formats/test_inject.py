"""inject: build-ids and files for JIT code, as perf and tacho then read them."""

import os
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from harness import TACHO, need, perf, perf_record, refusal, run, shared, tacho
from name_tools import Names, Recording, build_id, by_perf, by_tacho
from record_tools import read_some
from stack_tools import BASE, PID, functions, words

CODE = 0x5000_0000
USE_CLOCKID = 1 << 25
SCRIPT = """
function hotLoop() { let s = 0; for (let i = 0; i < 1e5; i++) s = (s + i * i) % 97; return s }
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 100000; ) hotLoop()
"""


def entry(kind, time, body):
    return struct.pack("=IIQ", kind, 16 + len(body), time) + body


def load(time, index, name, address=CODE, size=64):
    body = struct.pack("=IIQQQQ", PID, PID, address, address, size, index)
    return entry(0, time, body + name.encode() + b"\0" + bytes([0x90 + index]) * size)


def lines(*rows):
    rows = [struct.pack("=QII", CODE + at, line, 0) + file + b"\0" for at, file, line in rows]
    return entry(2, 0, words(CODE, len(rows)) + b"".join(rows))


def unwind_table(size):
    """One CIE, and one FDE for the `size` bytes of code before them."""
    cie = struct.pack("=II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    fde = struct.pack("=IIiI", 20, 28, -(size + 32), size) + bytes(8)
    return entry(4, 0, words(68, 20, 68) + cie + fde + bytes(24))


def with_jitdump(*entries, machine=62, clock=USE_CLOCKID):
    path = Path(f"jit-{PID}.dump").absolute()
    header = struct.pack("=6IQQ", 0x4A695444, 1, 40, machine, 0, PID, 50, 0)
    path.write_bytes(header + b"".join(entries))
    recording = Recording(arch="x86_64")
    struct.pack_into("=Q", recording.bytes, 64, 1 << 18 | clock)
    return recording.map(path, size=4096).map("//anon", CODE)


def perf_leaves(path):
    text = perf("script", "-G", "-F", "ip,sym", "-i", path).stdout
    return [line.split(None, 1)[1] for line in text.splitlines()]


def assert_named(recording, expected):
    """Both tools name the samples of the result, which must not need the jitdump."""
    done = tacho("inject", "--jit", "-i", recording.save(), "-o", "jit.data")
    Path(f"jit-{PID}.dump").unlink()
    assert (done.stderr, perf_leaves("jit.data")) == ("", expected)
    assert Names("jit.data").leaves == expected


def test_code_that_is_replaced_and_moved():
    move = struct.pack("=IIQQQQQ", PID, PID, CODE + 0x100, CODE, CODE + 0x100, 64, 2)
    unsampled = load(210, 3, "unsampled", CODE + 0x200)
    dump = load(100, 1, "first"), load(200, 2, "int f(a, b)"), unsampled, entry(1, 300, move)
    recording = with_jitdump(*dump).sample(CODE + 0x101, time=350).sample(CODE + 1, time=250)
    recording.sample(CODE + 1, CODE + 63, time=150)
    assert_named(recording, ["first"] * 2 + ["int f(a, b)"] * 2)
    assert len(list(Path().glob(f"jitted-{PID}-*.so"))) == 2


def test_memory_that_is_mapped_again_keeps_its_functions():
    recording = with_jitdump(load(100, 1, "first")).sample(CODE, time=150)
    remap = words(recording.thread, CODE, 4096, 0) + b"//anon\0\0" + words(recording.thread, 160)
    assert_named(recording.add(1, remap, 2).sample(CODE, time=170), ["first"] * 2)


def test_an_unwind_table_does_not_hide_the_next_function():
    recording = with_jitdump(unwind_table(64), load(1, 1, "low"), load(2, 2, "high", CODE + 64))
    for time, address in enumerate((CODE + 65, CODE, CODE + 65, CODE), 10):
        recording.sample(address, time=time)
    assert_named(recording, ["high", "low"] * 2)
    frames = run(need("readelf"), "-wf", f"jitted-{PID}-0.so")
    assert re.search(r"FDE .* pc=0+100\.\.0+140", frames.stdout) and not frames.stderr


@pytest.mark.parametrize("machine, written", [(62, 62), (3, 3), (183, 183), (0, 62)])
def test_the_files_have_the_code_and_its_lines(machine, written):
    table = lines((0, b"/src/a.js", 300), (8, b"\xff", 7), (32, b"/src/b.js", 100000))
    recording = with_jitdump(table, load(1, 1, "f"), machine=machine)
    assert_named(recording.sample(CODE + 7, CODE + 8, CODE + 63, time=5), ["f"] * 3)
    expected = ["a.js:300", "a.js:7", "b.js:100000"]
    for program in (perf, tacho):
        text = program("script", "-F", "ip,srcline", "-i", "jit.data").stdout
        assert re.findall(r"\w+\.js:\d+", text) == expected
    file = Path(f"jitted-{PID}-0.so")
    assert not run(need("readelf"), "--lint", "-aw", file).stderr
    assert struct.unpack_from("=H", file.read_bytes(), 18) == (written,)
    assert b"\x91" * 64 in file.read_bytes() and file.stat().st_mode & 0o777 == 0o600
    assert f"{build_id(file)} {file.resolve()}" in perf("buildid-list", "-i", "jit.data").stdout
    file.unlink()
    assert Names("jit.data").leaves == ["f"] * 3


def test_what_jit_cannot_do_is_said():
    path = with_jitdump(load(1, 1, "f"), clock=0).sample(CODE).save()
    assert "-k mono" in refusal("inject", "-j", "-i", path, "-o", "jit.data")
    assert not Path("jit.data").exists()
    path = Recording().map("//anon", CODE).sample(CODE).save()
    assert "mapped a jitdump" in tacho("inject", "-j", "-i", path, "-o", "jit.data").stderr


def complete_stacks(names):
    """Sparkplug's functions have their prologue in other code, which the unwinder must know."""
    return sum("node::Start" in str(sample["stack"]) for sample in names.samples)


@pytest.mark.parametrize("record, stacks", [(by_perf, "dwarf"), (by_tacho, "fp")])
def test_node(record, stacks):
    Path("hot.js").write_text(SCRIPT)
    node = (need("node"), "--perf-prof", "--no-turbo-inlining", "--always-sparkplug", "hot.js")
    record("-k1", "-F", 999, "--call-graph", stacks, *node)
    tacho("inject", "--jit", "-i", "perf.data", "-o", "jit.data")
    before, after = Names("perf.data", "--no-runtimes"), Names("jit.data", "--no-runtimes")
    hot = sum("hotLoop" in leaf for leaf in before.leaves)
    assert after.leaves == before.leaves and hot
    assert sum("hotLoop" in leaf for leaf in perf_leaves("jit.data")) == hot
    assert complete_stacks(after) >= 0.95 * complete_stacks(before)
    assert Names("jit.data").leaves == Names("perf.data").leaves


@pytest.fixture
def piped(program):
    """A recording that has no build-ids, of a program in the working directory."""
    shutil.copy(program("spin.c"), "spin")
    flags = ("-q", "-e", "cpu-clock:u", "--no-buildid", "-o", "-")
    return perf_record(*flags, "./spin", "0.05", text=False).stdout


def test_build_ids_go_through_a_pipe(piped):
    line = f"{build_id('spin')} {Path('spin').resolve()}"
    Path("plain.data").write_bytes(piped)
    Path("ids.data").write_bytes(tacho("inject", "-b", input=piped, text=False).stdout)
    assert line not in tacho("buildid-list", "-i", "plain.data").stdout
    assert line in tacho("buildid-list", "-i", "ids.data").stdout
    assert line in perf("buildid-list", "-i", "ids.data").stdout
    assert perf("script", "-i", "ids.data").stdout == perf("script", "-i", "plain.data").stdout


@pytest.mark.parametrize("flag", ["-b", "--buildid-all", "--mmap2-buildid-all", "-B"])
def test_a_file_with_build_ids_outlives_its_program(piped, flag):
    identity = build_id("spin")
    tacho("inject", flag, "-o", "perf.data", input=piped, text=False)
    expected = perf_leaves("perf.data")
    Path("spin").unlink()
    assert Names().leaves_in("/spin").keys() <= set(expected) - {"[unknown]"}
    assert Names().leaves_in("/spin")
    mappings = perf("script", "--show-mmap-events").stdout
    assert (f"<{identity}>" in mappings) == (flag in ("--mmap2-buildid-all", "-B"))


def test_only_sampled_files_get_build_ids_by_default(program):
    spin, other = program("spin.c"), program("pages.c")
    recording = Recording(release=os.uname().release)
    recording.map(spin).map(other, CODE).map("[vdso]", 1 << 40, 8192).sample(1 << 40)
    path = recording.sample(BASE + functions(spin)["main"].start).save()
    for flag, expected in (("-b", [spin]), ("--buildid-all", [spin, other])):
        tacho("inject", flag, "-i", path, "-o", "ids.data")
        listed = tacho("buildid-list", "-i", "ids.data").stdout.splitlines()
        assert listed == [f"{build_id(file)} {file}" for file in expected]


def test_a_replaced_program_does_not_lend_its_build_id(piped, program):
    shutil.copy(program("pages.c"), "new")
    os.replace("new", "spin")
    done = tacho("inject", "-b", "-o", "perf.data", input=piped, text=False)
    assert b"spin" in done.stderr and build_id("spin") not in tacho("buildid-list").stdout


def test_in_the_middle_of_a_pipeline(program):
    pipeline = '"$0" record -q -g -o - "$1" 0.05 | "$0" inject -b | "$2" report -i - --stdio'
    done = run("bash", "-o", "pipefail", "-c", pipeline, TACHO, program("spin.c"), need("perf"))
    assert "[.] heavy" in done.stdout


def test_a_pipe_is_passed_on_as_it_comes_and_outlasts_ctrl_c():
    recording = Recording()
    for time in range(1, 5):
        recording.sample(CODE, time=time).add(68, b"")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([TACHO, "inject", "-b"], **pipes) as child:
        child.stdin.write(recording.bytes)
        early = b""
        while words(CODE) not in early:
            early += (more := read_some(child.stdout.fileno()))
            assert more
        child.send_signal(signal.SIGINT)
        Path("perf.data").write_bytes(early + child.communicate()[0])
    assert (child.returncode, len(Names().samples)) == (0, 4)


@pytest.mark.parametrize(
    "name", ["perf.data.group_desc-4.14", "perf.data.piped.hw_and_sw-3.4", "sleep.compressed2.data"]
)
def test_other_machines_recordings_lose_nothing(name):
    path = shared("corpus") / name
    tacho("inject", "-b", "-f", "-i", path, "-o", "copy.data")
    assert Names("copy.data").samples == Names(path, "-f").samples
