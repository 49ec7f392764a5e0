"""JavaScript frames, in programs whose stacks are known."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import IS_ROOT, TACHO, is_sanitized, need_root, run, tacho
from node_tools import (
    LINES,
    SCRIPT,
    SHAPES,
    TIERS,
    TOP_LEVEL,
    fault_of,
    flags_for,
    hot,
    is_on_right_line,
    parse,
)
from record_tools import running, wait_until
from runtime_tools import each

RECORD = ("record", "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf", "-N")
FOREVER = 600_000


@pytest.fixture(params=each("node"))
def node(request, monkeypatch):
    """The programs first wait for the recorder, whose start a sanitizer makes slow."""
    monkeypatch.setenv("SETTLE_MS", "400")
    return request.param


def stacks(*options):
    return parse(tacho(*SCRIPT, *options).stdout)


def share(test, found):
    return sum(map(bool, map(test, found))) / len(found)


def possible_stacks(*options, complete=0.9):
    found = hot(stacks(*options))
    assert len(found) >= 20
    faults = [fault for stack in found if (fault := fault_of(stack))]
    assert len(faults) <= 1 + len(found) // 500, faults
    assert share(lambda stack: stack.is_complete(), found) > complete
    return found


def read_in_time():
    """The least share that is read before its code moves. A sanitizer makes the recorder late."""
    return 0.1 if is_sanitized() else 0.35


def inside(name, found):
    return [stack for stack in found if name in stack.names()]


def check_lines(found):
    assert share(is_on_right_line, inside("spin", found)) > 0.85
    assert inside("first", found) and inside("second", found)


@pytest.mark.parametrize("tier", TIERS)
def test_functions_callers_and_lines_in_each_tier(node, tier):
    tacho(*RECORD, node, *flags_for(node, tier), SHAPES, "lines,calls,builtins,garbage", 200)
    found = possible_stacks()
    check_lines(found)
    paths = {tuple(stack.names()) for stack in found}
    assert (TOP_LEVEL, "repeat", "calls", "left", "mix") in paths
    assert (TOP_LEVEL, "repeat", "builtins", "compare", "mix") in paths
    assert inside("young", found)


def test_inlined_calls_are_frames(node):
    tacho(*RECORD, node, "--no-concurrent-recompilation", SHAPES, "calls", 400)
    pairs = zip(stacks(), stacks("--no-runtimes"))

    def generated(stack):
        return sum(frame.image.endswith(".map") for frame in stack.frames)

    # Without inlining, calls, left and mix would be three frames of generated code.
    mixing = [(ours, native) for ours, native in pairs if ours.names()[-2:] == ["left", "mix"]]
    assert len(mixing) >= 20 and not any(fault_of(ours) for ours, _ in mixing)
    assert share(lambda pair: 1 <= generated(pair[1]) <= 2, mixing) > 0.5


def test_attached_to_a_deep_stack(node):
    with running(node, SHAPES, "deep", FOREVER) as process:
        tacho(*RECORD, "-p", process.pid, "--duration", "1s")
    found = possible_stacks()
    assert {stack.names().count("descend") for stack in found if is_on_right_line(stack)} == {300}


def test_a_frame_that_is_deoptimized_keeps_its_line(node):
    tacho(*RECORD, node, "--allow-natives-syntax", SHAPES, "deoptimized", 200)
    frames = [f for stack in inside("spin", possible_stacks()) for f in stack.own()]
    assert {LINES[f.line] for f in frames if f.name == "optimized"} == {
        "  return later ? invalidate() + step : step;"
    }


def test_while_the_collector_moves_code(node, whole_machine):
    flags = ("--stress-compaction", "--always-sparkplug")
    tacho(*RECORD, node, *flags, SHAPES, "garbage", 300)
    assert inside("young", possible_stacks(complete=read_in_time()))


def test_a_name_is_the_one_that_held_at_the_time(node):
    tacho(*RECORD, node, "--expose-gc", SHAPES, "replaced", 600)
    pairs = {
        (stack.names()[-1], frame.name)
        for stack in possible_stacks(complete=read_in_time())
        for frame in stack.frames
        if frame.name.startswith("made") and stack.is_complete()
    }
    assert pairs == {("callOdd", "madeOdd"), ("callEven", "madeEven")}


def test_regular_expressions_and_webassembly_keep_their_callers(node):
    tacho(*RECORD, node, SHAPES, "regexp,wasm", 200)
    found = possible_stacks()
    assert share(lambda stack: stack.frames[-1].name == "regexp", inside("regexp", found)) > 0.5
    assert any(stack.frames[-1].image.endswith(".map") for stack in inside("wasm", found))
    assert [TOP_LEVEL, "repeat", "wasm", "first", "spin"] in [stack.names() for stack in found]


def test_workers(node):
    tacho(*RECORD, node, SHAPES, "workers", 600)
    found = possible_stacks()
    depths = {(s.tid, s.names().count("descend")) for s in found if is_on_right_line(s)}
    assert sorted(depth for _, depth in depths) == [0, 300]
    assert len({tid for tid, _ in depths}) == 2


def test_names_of_each_kind_of_function(node, tmp_path):
    (tmp_path / "with space").mkdir()
    module = shutil.copy(SHAPES.with_name("names.mjs"), tmp_path / "with space")
    tacho(*RECORD, node, "--no-opt", module)
    seen = {frame[:3] for stack in stacks() for frame in stack.frames}
    expected = {("crowded", "made.js", 105)}
    for number, text in enumerate(Path(module).read_text().split("\n"), 1):
        if "; // " in text or "} // " in text:
            expected.add((text.partition(" // ")[2], module, number))
    assert len(expected) == 9 and expected - seen == set()


def test_a_thread_that_was_blocked_before_recording(node):
    with running(node, SHAPES, "blocked", FOREVER) as process:
        wait_until(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 0x0 "))
        tacho("record", "--wall", "-N", "-p", process.pid, "--duration", "50ms")
    found = [stack for stack in stacks() if stack.tid == process.pid]
    assert {(*stack.names(), stack.end) for stack in found} == {
        (TOP_LEVEL, "repeat", "blocked", "whole")
    }


def test_a_thread_that_blocks_while_recording(node):
    need_root()
    wait = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000)"
    tacho("record", "--wall", "-N", node, "-e", f"function pause() {{ {wait} }} pause()")
    folded = tacho("export", "--kernel-waits").stdout.splitlines()
    assert any(";pause;" in line and ";schedule" in line for line in folded)


def test_each_life_of_a_process_is_read_afresh(node):
    tacho(*RECORD, "sh", "-c", '"$@" lines 150; exec "$@" calls 150', "sh", node, SHAPES)
    found = possible_stacks()
    assert inside("spin", found) and inside("mix", found)


def test_a_perf_map_or_jitdump_adds_no_frame(node):
    flags = ("--perf-basic-prof", "--perf-prof", "--interpreted-frames-native-stack")
    script = 'echo $$ >pid; exec "$@"'
    tacho(*RECORD[:-1], "sh", "-c", script, "sh", node, *flags, SHAPES, "calls", 200)
    try:
        found, natively = possible_stacks("--native"), stacks("--no-runtimes")
    finally:
        Path(f"/tmp/perf-{Path('pid').read_text().strip()}.map").unlink(missing_ok=True)
    assert inside("mix", found)

    def from_map(stack):
        return [f for f in stack.frames if "shapes.js:" in f.name and not f.is_javascript()]

    assert share(from_map, found) < 0.1
    assert share(from_map, natively) > 0.1


def test_the_interpreter_is_shown_only_on_request(node):
    tacho(*RECORD, node, *flags_for(node, "ignition"), SHAPES, "lines", 150)
    assert share(lambda stack: stack.frames[-1].name == "spin", possible_stacks()) > 0.8
    assert share(lambda stack: stack.frames[-1].name == "spin", possible_stacks("--native")) == 0
    assert not any(f.is_javascript() for stack in stacks("--no-runtimes") for f in stack.frames)


def moved(node, directory):
    """A command that mounts Node's prefix on a new directory, and where node then is."""
    directory.mkdir()
    script = f'mount --bind {node.parents[1]} {directory} && exec "$@"'
    return ("sh", "-c", script, "sh"), directory / "bin/node"


def test_in_a_container(node, tmp_path):
    need_root()
    mount, node = moved(node, tmp_path / "prefix")
    unshare = ("unshare", "--mount", "--pid", "--fork", "--mount-proc")
    tacho(*RECORD, *unshare, *mount, node, SHAPES, "lines", 400)
    assert any(map(is_on_right_line, possible_stacks()))


def test_an_ordinary_user(node):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        user = ()
        if IS_ROOT:  # whose Node may be where others cannot reach it
            mount, node = moved(node, Path(name, "prefix"))
            nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
            user = ("unshare", "--mount", *mount, *nobody)
        command = (node, shutil.copyfile(SHAPES, Path(name, "shapes.js")), "lines", 400)
        env = {"HOME": name, "OPENSSL_CONF": "/dev/null"}
        run(*user, shutil.copy(TACHO, name), *RECORD, *command, cwd=name, env=env)
        assert any(map(is_on_right_line, possible_stacks("-f", "-i", Path(name, "perf.data"))))
