"""tacho annotate"""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, need, perf, perf_record, refusal, run, tacho
from stack_tools import functions, sample, write_recording

SOURCE = (PROGRAMS / "inlined.c").read_text()
x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the listing is of x86-64")


def line_of(comment):
    return SOURCE[: SOURCE.index(f"/* {comment} */")].count("\n") + 1


def record(*command, events="cpu-clock:u", output="perf.data"):
    perf_record("-e", events, "-o", output, "--", *command)


def annotate(*args):
    return tacho("annotate", *args).stdout


def instructions(listing):
    """Each address's value and text."""
    rows = re.findall(r"^ +([\d.]+) : +([0-9a-f]+): +(.*)$", listing, re.M)
    return {int(address, 16): (float(value), text) for value, address, text in rows}


def lines(listing):
    return {int(n): float(v) for v, n in re.findall(r"^ +([\d.]+) : +(\d+)\b", listing, re.M)}


def make_up(path, *names):
    """A sample at the start of each function."""
    write_recording(path, [sample(functions(path)[name][0]) for name in names])


def build_here(*flags, compiler="gcc", source=SOURCE):
    Path("src").mkdir()
    Path("src/inlined.c").write_bytes(source.encode())
    run(need(compiler), "-O2", *flags, "-o", "inlined", "src/inlined.c")
    make_up("inlined", "compute")


@pytest.fixture(scope="module")
def recorded(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "perf.data"
    record(program("inlined.c", "-O2"), 10_000_000, output=path)
    return ("-i", path)


def test_the_hot_line_comes_first_in_the_summary(recorded):
    share, place = annotate(*recorded, "-l", "compute").splitlines()[2].split()[:2]
    assert place == f"inlined.c:{line_of('the hot line')}"
    assert float(share) > 50


def test_the_source_view_charges_inlined_code_to_its_call(recorded):
    listing = annotate(*recorded, "--source-only", "compute")
    shares = lines(listing)
    assert shares[line_of("the hot call")] > 90
    assert sum(shares.values()) == pytest.approx(100, abs=0.05)
    assert "stir(rounds);" in listing and "the hot line" not in listing


@pytest.mark.parametrize(
    "flags", ["", "-n", "--show-total-period", "--percent-type=local-hits", "--no-source"]
)
def test_each_instruction_has_perfs_value(recorded, flags):
    args = (*recorded, "--stdio", *flags.split(), "-s", "compute")
    ours, theirs = instructions(annotate(*args)), instructions(perf("annotate", *args).stdout)
    assert sum(value for value, _ in ours.values()) > 0
    assert {at: row[0] for at, row in ours.items()} == {at: row[0] for at, row in theirs.items()}


def test_source_stands_above_its_instructions(recorded):
    mixed = annotate(*recorded, "compute")
    assert re.search(rf"inlined.c:{line_of('the hot line')} .*the hot line \*/\n +[\d.]+ : ", mixed)
    bare = annotate(*recorded, "--no-source", "compute")
    assert "inlined.c" not in bare and instructions(bare) == instructions(mixed)


def test_jumps_and_calls_are_named(recorded):
    listing = instructions(annotate(*recorded, "compute"))
    texts = "\n".join(text for _, text in listing.values())
    jumps = re.findall(r"0x(\w+) <compute\+0x(\w+)>", texts)
    assert jumps and "<finish>" in texts
    for target, distance in jumps:
        assert int(target, 16) == min(listing) + int(distance, 16) in listing


@x86_64
@pytest.mark.parametrize("flag, name", [("-fplt", "<strtol@plt>"), ("-fno-plt", "<strtol@got>")])
def test_calls_to_libraries_are_named(program, flag, name):
    make_up(program("inlined.c", "-O2", flag), "main")
    assert name in annotate("main")


@x86_64
def test_avx512_is_decoded_in_either_syntax():
    code = 'void compute(void) { asm("vpaddq %zmm17, %zmm2, %zmm3{%k1}"); } int main(void) {}'
    build_here(source=code)
    assert re.search(r"vpaddq %zmm17, %zmm2, %zmm3 ?\{%k1\}", annotate("compute"))
    assert re.search(r"vpaddq zmm3 ?\{k1\}, zmm2, zmm17", annotate("-M", "intel", "compute"))
    assert "62 b1 ed 49 d4 d9" in annotate("--asm-raw", "compute")


def test_aarch64_code_is_shown_on_any_host():
    build_here("-g", compiler="aarch64-linux-gnu-gcc")
    listing = annotate("compute")
    assert re.search(r"the hot line.*\n(.*: +\w+: .*\n)*?.*udiv +x", listing)
    assert re.search(r"bl +#0x\w+ <finish>", listing)


def test_jit_code_and_its_lines_come_from_the_jitdump():
    script = "for (let i = 0; i < 3000; i++) path.normalize('x'.repeat(5000) + '/../' + i)"
    node = (need("node"), "--perf-prof", "-e", script)
    perf_record("-e", "cpu-clock:u", "-k", "mono", "-o", "perf.data", *node)
    pid = next(Path().glob("jit-*.dump")).stem.removeprefix("jit-")
    listing = annotate("--dsos", f"[JIT] tid {pid}")
    assert re.search(r"<.*normalizeString .*>:\n +: node:path:\d+\n", listing)
    assert re.search(r"0x\w+ <.*\+0x\w+>", listing)


def test_without_a_symbol_all_are_listed_hottest_first(program):
    make_up(program("inlined.c", "-O2"), "main", *["finish"] * 6, *["compute"] * 3)
    assert re.findall(r": <(\w+)>:", annotate()) == ["finish", "compute", "main"]
    assert max(instructions(annotate("--percent-type", "global-hits", "compute")).values())[0] == 30
    assert re.findall(r": <(\w+)>:", annotate("--percent-limit", 20)) == ["finish", "compute"]


def test_the_events_of_a_group_stand_side_by_side(program):
    record(program("inlined.c", "-O2"), events="{cpu-clock,task-clock}:u")
    rows = re.findall(r"^ +([\d.]+) +([\d.]+) :", annotate("compute"), re.M)
    assert [sum(map(float, column)) for column in zip(*rows)] == pytest.approx([100, 100], abs=0.5)
    assert annotate("--no-group", "compute").count("<compute>:") == 2


def test_other_events_are_never_mixed(program):
    record(program("inlined.c", "-O2"), events="cpu-clock:u,task-clock:u")
    assert re.findall(r" for (.*) \(\d+ s", annotate("compute")) == ["cpu-clock:u", "task-clock:u"]
    assert "for cpu-clock:u, task-clock:u" in annotate("--group", "compute")


def test_a_name_needs_no_scope():
    Path("a.cpp").write_text("namespace app { void parse(int) {} } int main() {}")
    run(need("g++"), "a.cpp")
    make_up("a.out", "_ZN3app5parseEi")
    for name in ("app::parse", "parse", "_ZN3app5parseEi"):
        assert "<app::parse>:" in annotate(name)
    assert "no samples" in refusal("annotate", "arse")


def test_an_inlined_function_leads_to_its_callers(recorded):
    done = tacho("annotate", *recorded, "stir")
    assert "<compute>:" in done.stdout and "stir was inlined" in done.stderr


def test_a_wrong_name_gets_near_ones(recorded):
    message = refusal("annotate", *recorded, "comptue")
    assert re.search(r"named 'comptue'\n.*did you mean.*compute", message)


def test_unnamed_code_is_shown_within_its_unwind_bounds():
    build_here()
    named, start = instructions(annotate()), functions("inlined")["compute"][0]
    run(need("strip"), "inlined")
    assert instructions(annotate(f"inlined+{start:#x}")).keys() == named.keys()


def test_a_program_without_lines_has_only_code():
    build_here()
    assert instructions(annotate("compute"))
    assert "build it with -g" in refusal("annotate", "--source-only", "compute")


@pytest.mark.parametrize("how", ["--source-dir moved", "--source-dir {}/src=moved/lib", "prefix"])
def test_a_missing_source_is_said_and_can_be_mapped(how):
    build_here("-g")
    Path("moved").mkdir()
    shutil.move("src", "moved/lib" if "=" in how else "moved/src")
    done = tacho("annotate", "compute")
    assert "cannot find source" in done.stderr and "--source-dir" in done.stderr
    assert f"inlined.c:{line_of('the hot line')}" in done.stdout

    depth = len(Path.cwd().parts) - 1
    flags = f"--prefix moved --prefix-strip {depth}" if how == "prefix" else how.format(Path.cwd())
    done = tacho("annotate", *flags.split(), "compute")
    assert "the hot line" in done.stdout and not done.stderr


def test_a_newer_source_is_said():
    build_here("-g")
    later = os.stat("inlined").st_mtime + 0.5
    os.utime("src/inlined.c", (later, later))
    assert "inlined.c is newer than inlined" in tacho("annotate").stderr
    assert not tacho("annotate", "-q").stderr


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(newline):
    build_here("-g")
    clean = annotate()
    shutil.rmtree("src")
    build_here("-g", source="\ufeff" + SOURCE.replace("\n", newline))
    assert annotate() == clean


def test_source_stays_text_and_colour_is_asked_for():
    build_here("-g", source=SOURCE.replace("the hot line", "\x1b[2J"))
    assert "\x1b" not in annotate() and r"\x1b[2J" in annotate()
    assert "\x1b[31m  100.00" in annotate("--stdio-color", "always")


def test_a_missing_program_is_said():
    build_here("-g")
    os.unlink("inlined")
    assert "inlined" in refusal("annotate")


@pytest.mark.parametrize(
    "args, message",
    [
        ("a b", "one symbol"),
        ("--source-only --asm-raw", "cannot be combined with"),
        ("--source-dir nowhere", "no directory nowhere"),
        ("-M arm", "att or intel"),
        ("--prefix-strip 1", "needs --prefix"),
    ],
)
def test_mistakes_are_named(args, message):
    assert message in refusal("annotate", *args.split())
