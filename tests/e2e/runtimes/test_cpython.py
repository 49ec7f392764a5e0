"""Python's frames: taken with BPF, and read just after each sample."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import IS_ROOT, TACHO, need_root, perf, run, tacho
from python_tools import (
    LINES,
    ON_CPU,
    SHAPES,
    UNREAD,
    WITHOUT_PRIVILEGE,
    by_shape,
    own_frames,
    stack_of,
    tally,
)
from runtime_tools import each

RECORD = (TACHO, "record", "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf")
IN_STEP = {"RECORDING": "perf.data"}
ONLY_WITHOUT_BPF = ("setpriv", "--bounding-set=-bpf,-sys_admin")
pythons = pytest.mark.parametrize("python", each("python3"))
ways = pytest.mark.parametrize("way", ["bpf", "late"])


def recorder(way, without_bpf=WITHOUT_PRIVILEGE):
    if way == "bpf" or without_bpf is ONLY_WITHOUT_BPF:
        need_root()
    return (*(() if way == "bpf" else without_bpf), *RECORD)


def script():
    return tacho("script", "--json", "-F", "+srcline").stdout


def names_of(stack):
    return [frame.name for frame in own_frames(stack)]


def check(stacks, way, fewest=10):
    """On a busy machine, the reading that should follow a sample may come much later."""
    counts = tally(stacks)
    assert counts["right"] >= max(0.9 * counts.total() if way == "bpf" else 0, fewest), counts
    assert counts["impossible"] <= (1 if way == "bpf" else 2 + counts.total() // 50), counts


@contextlib.contextmanager
def started(*command):
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.PIPE, env={**os.environ, **IN_STEP}
    ) as process:
        try:
            assert process.stdout.readline() == b"started\n"
            yield process
        finally:
            process.kill()


@pythons
@ways
def test_every_shape_has_its_functions_callers_and_lines(python, way, program, whole_machine):
    """Alone, as the functions of `replaced` must be read within their few milliseconds."""
    library = program("cpython/native.c", "-shared", "-fPIC", "-DSOME_ARE_LONG")
    names = (*ON_CPU, "slow_coroutines")
    # Without BPF each depth of the recursion must have been read, which takes longer.
    order = ",".join(names).replace("recursion", "recursion,recursion,recursion")
    run(*recorder(way), python, SHAPES, order, 0.15, library, env=IN_STEP)
    shapes = by_shape(script())
    # A free-threaded build puts each at a new address, and they last less than a system call.
    is_free_threaded = "free-threading" in run(python, "-VV").stdout
    too_brief = "coroutines" if is_free_threaded and way == "late" else None
    for shape in names:
        check(shapes[shape], way, 0 if shape == too_brief else 10)
    assert sum(names_of(s)[:2] == ["main", "coroutines"] for s in shapes["coroutines"]) >= 10

    def has(shape, *ending):
        return any(names_of(stack)[-len(ending):] == list(ending) for stack in shapes[shape])

    for shape in {"coroutines", "slow_coroutines"} - {too_brief}:
        assert has(shape, shape, "serve", "fetch", "spin")
    assert has("generators", "generators", "squares", "numbers")
    assert has("callbacks", "callbacks", "native_apply", "called_back", "left", "native_left")
    assert has("extension", "left", "native_left") and has("extension", "right", "native_right")
    assert has("threads", "worker", "spin")
    assert has("forks", "main", "forks", "child", "spin")
    assert has("deep", "main", "deep", *["descend"] * 1001, "spin")
    assert has(
        "names",
        *("Outer.Inner.__init__", "Outer.Inner.method", "Outer.Inner.method.<locals>.nested"),
        *("Outer.static", "Outer.größe", "logged.<locals>.wrapper", "Outer.decorated"),
        *("Outer.decorated.<locals>.<lambda>", "spin"),
    )
    assert sum(has("replaced", f"made_{number}", "spin") for number in range(4)) >= 2
    leaves = [own_frames(stack)[-1] for stack in shapes["steady"] if own_frames(stack)]
    lines = [LINES[leaf.line].strip() for leaf in leaves if leaf.name == "spin"]
    assert max(lines, key=lines.count) == "total += i * i"


@pythons
def test_a_pointer_that_an_earlier_instruction_left_behind_names_no_caller(python, program):
    """Debian's 3.11 leaves one to main in the eval loop's frame, beside the one that is in use."""
    library = program("cpython/native.c", "-shared", "-fPIC")
    shapes = "generators,coroutines,extension"
    run(*recorder("late"), python, SHAPES, shapes, 0.15, library, env=IN_STEP)
    stacks = [names_of(stack_of(line)) for line in script().splitlines()]
    callers = [s[-2] for s in stacks if s[-1:] in (["native_left"], ["native_right"]) and s[1:]]
    assert len(callers) >= 10
    assert sum(name not in ("left", "right", UNREAD) for name in callers) <= 2, callers


@pythons
def test_a_generator_has_its_callees_however_it_enters_them(python, whole_machine):
    run(*recorder("late"), python, SHAPES.with_name("entries.py"), 0.8)
    stacks = [[f.name for f in stack_of(line) if f.is_python] for line in script().splitlines()]
    entered = {s[2].split(".")[-1] for s in stacks if s[1:2] == ["enter_all"] and s[2:]}
    assert entered - {UNREAD} == {
        *("exact", "defaults", "keywords", "starred", "iterated", "delegated", "__init__"),
        *("method", "bound", "__getitem__", "attribute", "__getattribute__"),
    }


@pythons
@ways
def test_attaching_in_other_namespaces(python, way):
    command = recorder(way, ONLY_WITHOUT_BPF)
    unshare = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
    with started(*unshare, python, SHAPES, "steady,threads", 0.15) as parent:
        pid = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().strip()
        run(*command, "-p", pid)
    shapes = by_shape(script())
    check(shapes["steady"], way)
    check(shapes["threads"], way)


@pythons
@ways
def test_blocked_threads_have_their_stacks(python, way):
    command = recorder(way, ONLY_WITHOUT_BPF)
    with started(python, SHAPES, "sleeps", 0.1) as process:
        run(*command[: -len(RECORD)], TACHO, "record", "--wall", *RECORD[-2:], "-p", process.pid)
    waits = {
        tuple(names_of(stack)[-2:])
        for stack in map(stack_of, script().splitlines())
        if any("sleep" in f.name or "select" in f.name for f in stack if not f.is_python)
    }
    assert {("sleeps", "nap"), ("sleeps", "doze")} <= waits
    assert ("sleeps", "spin") not in waits
    folded = tacho("export", "--format", "folded", "-o", "-").stdout
    assert "Thread._bootstrap;Thread._bootstrap_inner;Thread.run;stay_blocked" in folded


@pythons
def test_a_process_that_runs_exec_is_read_afresh(python):
    """Each exec leaves a mapping behind, above or below the next."""
    again = (python, "-c", "import os, sys; sum(range(99999)); os.execv(sys.argv[1], sys.argv[1:])")
    run(*RECORD, *again * 8, python, SHAPES, "steady", 0.1, env=IN_STEP)
    check(by_shape(script())["steady"], "bpf" if IS_ROOT else "late")


@pythons
def test_perf_trampolines_add_no_frames(python):
    """Before 3.12 the option does nothing."""
    run(*RECORD, python, "-X", "perf", SHAPES, "calls", 0.1, env=IN_STEP)
    text = script()
    check(by_shape(text)["calls"], "bpf" if IS_ROOT else "late")
    for stack in by_shape(text)["calls"]:
        assert not any(frame.name.startswith("py::") for frame in stack[:-1]), stack
    for pid in {json.loads(sample)["pid"] for sample in text.splitlines()}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def check_host(host, python, **env):
    env = {**IN_STEP, "PYTHONHOME": python.parents[1], **env}
    run(*RECORD, host, SHAPES, "steady", 0.1, env=env)
    stacks = by_shape(script())["steady"]
    check(stacks, "bpf" if IS_ROOT else "late")
    outer = ["main", "host_runs_python", "<module>", "main", "steady", "spin"]
    assert any([frame.name for frame in stack[-6:]] == outer for stack in stacks)


@pythons
def test_a_program_that_opens_the_library(python, program):
    ask = "import sysconfig as s; print(s.get_config_var('LIBDIR'), s.get_config_var('LDVERSION'))"
    directory, version = run(python, "-c", ask).stdout.split()
    library = f"{directory}/libpython{version}.so.1.0"
    if not Path(library).exists():
        pytest.skip("this Python has no shared library")
    check_host(program("cpython/host.c", "-ldl"), python, LIBPYTHON=library)


def test_a_program_that_has_python_linked_in(program):
    python = Path("/usr/bin/python3")
    ask = "import sysconfig; print(sysconfig.get_config_var('LIBPL'))"
    archive = min(Path(run(python, "-c", ask).stdout.strip()).glob("libpython*[0-9].a"))
    flags = ("-DLINKED", "-no-pie", "-rdynamic", archive, "-lexpat", "-lz", "-lm")
    check_host(program("cpython/host.c", *flags), python)


def test_the_interpreter_is_shown_on_request_and_to_perf():
    run(*RECORD, "/usr/bin/python3", SHAPES, "steady", 0.1, env=IN_STEP)
    assert "_PyEval_EvalFrameDefault" in tacho("script", "--native").stdout
    assert "_PyEval_EvalFrameDefault" in perf("script").stdout
    for stack in by_shape(script())["steady"]:
        assert "_PyEval_EvalFrameDefault" not in [frame.name for frame in stack]
    run(*RECORD, "--no-runtimes", "/usr/bin/python3", SHAPES, "steady", 0.1)
    assert "[python]" not in script()


def test_an_unknown_version_is_named_and_not_read(program):
    with subprocess.Popen([program("cpython/future.c", "-rdynamic"), "600000"]) as process:
        try:
            done = run(*RECORD, "-p", process.pid, "sleep", 0.5)
        finally:
            process.kill()
    assert "version 3.99 is not supported" in done.stderr
    assert "[python]" not in script() and UNREAD not in script()


def test_code_that_is_soon_freed_does_not_give_its_time_to_its_caller():
    Path("app.py").write_text(
        "def runner(code): exec(code, {})\n"
        "for _ in range(1500): runner(compile('for i in range(3000): i * i', 'body.py', 'exec'))\n"
    )
    run(*recorder("late"), "/usr/bin/python3", "app.py")
    stacks = [[frame.name for frame in stack_of(line)] for line in script().splitlines()]
    leaves = [names[-1] for names in stacks if "runner" in names or UNREAD in names]
    assert leaves.count("runner") <= 3 + len(leaves) // 50 < len(leaves)


def test_a_thread_that_waits_for_the_recorders_cpu_gets_no_false_caller():
    Path("app.py").write_text(
        "def leaf_a(): sum(range(300))\ndef leaf_b(): sum(range(300))\n"
        "def call_a(): leaf_a()\ndef call_b(): leaf_b()\n"
        "for _ in range(40000): call_a(); call_b()\n"
    )
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    run(*one_cpu, *recorder("late"), "-F", 4000, "/usr/bin/python3", "app.py")
    stacks = [{frame.name for frame in stack_of(line)} for line in script().splitlines()]
    crossed = [s for s in stacks if {"call_a", "leaf_b"} <= s or {"call_b", "leaf_a"} <= s]
    assert any({"call_a", "leaf_a"} <= names for names in stacks)
    assert len(crossed) <= len(stacks) // 200


def test_doctor_says_which_way_applies():
    late = run(*WITHOUT_PRIVILEGE, TACHO, "doctor").stdout.split("Python's frames")[1]
    assert "just after each sample" in late and "CAP_BPF" in late
    need_root()
    assert "Python's frames are taken with BPF" in tacho("doctor").stdout
