"""Java frames, in programs whose stacks are known."""

import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import IS_ROOT, TACHO, need, need_root, perf, run, tacho
from java_tools import EVERYWHERE, SCRIPT, UNREAD, build, fault_of, is_on_hot_line, parse
from record_tools import Talker, read_some, wait_until
from runtime_tools import each

RECORD = ("record", "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf", "-N")
# The default collector depends on the machine, and some leave loops without safepoints.
G1 = "-XX:+UseG1GC"
FOREVER = 600_000


@pytest.fixture(params=each("java"))
def java(request):
    return request.param


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    @functools.cache
    def directory_for(java):
        directory = tmp_path_factory.mktemp("classes")
        build(java, directory)
        return directory

    return directory_for


@pytest.fixture
def classes(compiled, java):
    return compiled(java)


@pytest.fixture
def shapes(java, classes):
    """shapes(SHAPE, MILLISECONDS, JVM_OPTION...) is a command line."""

    def command(shape, millis, *options):
        return (java, G1, *options, "-cp", classes, "Shapes", shape, millis, classes / "native.so")

    return command


def stacks(*options):
    return parse(tacho(*SCRIPT, *options).stdout)


def hot_stacks(*options):
    found = [stack for stack in stacks(*options) if stack.thread == "hot"]
    assert len(found) >= 20
    return found


def share(test, found):
    return sum(map(bool, map(test, found))) / len(found)


def check_possible(found):
    faults = [fault for stack in found if (fault := fault_of(stack))]
    assert len(faults) <= 1, faults
    assert share(lambda stack: stack.is_complete(), found) > 0.9


def check_spinning(found):
    check_possible(found)
    assert share(is_on_hot_line, found) > 0.8


def start(*command):
    process = Talker(*command)
    assert read_some(process.stdout.fileno()).startswith(b"ok")
    return process


@pytest.mark.parametrize("tier", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_function_callers_and_line(shapes, tier):
    tacho(*RECORD, *shapes("spin", 400, tier))
    found = hot_stacks()
    check_spinning(found)
    stack = next(filter(is_on_hot_line, found))
    assert stack.methods() == ["run", "once", "outer", "middle", "spin"]
    outermost = next(frame for frame in stack.frames if frame.is_java())
    assert (outermost.name, outermost.file) == ("java.lang.Thread.run", "java/lang/Thread.java")


def test_attached_to_a_deep_stack(shapes):
    with start(*shapes("deep", FOREVER)) as process:
        tacho(*RECORD, "-p", process.pid, "--duration", "1s")
    found = hot_stacks()
    check_spinning(found)
    assert {stack.methods().count("descend") for stack in found if is_on_hot_line(stack)} == {300}


@pytest.mark.parametrize(
    "shape, seen",
    [
        ("calls", "Shapes$Locked.apply"),
        ("exceptions", "java.lang.Throwable.fillInStackTrace"),
        ("allocate", "Shapes.allocate"),
        ("handles", "Shapes.lambda$static$0"),
        ("deoptimised", "Shapes.spin"),
    ],
)
def test_no_stack_is_impossible(shapes, shape, seen):
    tacho(*RECORD, *shapes(shape, 600))
    found = hot_stacks()
    check_possible(found)
    assert any(seen in stack.names() for stack in found)


def test_native_methods_and_their_callbacks_are_in_order(shapes):
    tacho(*RECORD, *shapes("jni", 400))
    found = hot_stacks()
    check_possible(found)
    known = ("Shapes.inC", "Java_Shapes_inC", "spin_in_c", "Shapes.fromC", "Shapes.spin")
    orders = {tuple(name for name in stack.names() if name in known) for stack in found}
    assert {known[:3], (*known[:2], *known[3:])} <= orders


def test_inlined_code_without_a_safepoint_needs_the_flag(shapes):
    tacho(*RECORD, *shapes("inlined", 500, "-Xbatch", *EVERYWHERE))
    found = hot_stacks()
    check_possible(found)
    assert share(is_on_hot_line, found) > 0.5

    tacho(*RECORD, *shapes("inlined", 500, "-Xbatch"))
    found = hot_stacks()
    check_possible(found)
    assert share(lambda stack: "inlined" in stack.methods(), found) > 0.8


def test_a_virtual_thread_is_on_its_carrier(java, shapes):
    if int(run(java, "-version").stderr.split('version "')[1][:2]) < 21:
        assert "NoSuchMethodException" in run(*shapes("virtual", 0), status=1).stderr
        return
    tacho(*RECORD, *shapes("virtual", 400))
    spinning = [stack for stack in stacks() if stack.methods()[-1:] == ["spin"]]
    assert not any(map(fault_of, spinning))
    carrier = "java.lang.VirtualThread.runContinuation"
    assert share(lambda stack: carrier in stack.names(), spinning) > 0.9
    assert all("run" in stack.methods() or UNREAD in stack.names() for stack in spinning)


def is_reading(pid):
    return any(
        (task / "comm").read_text() == "hot\n"
        and (task / "syscall").read_text().startswith("0 0x0 ")
        for task in Path(f"/proc/{pid}/task").iterdir()
    )


def test_a_thread_that_was_blocked_before_recording(shapes):
    with start(*shapes("blocked", FOREVER, "-XX:-UseDynamicNumberOfCompilerThreads")) as process:
        wait_until(lambda: is_reading(process.pid))
        tacho("record", "--wall", "-N", "-p", process.pid, "--duration", "50ms")
    found = [stack for stack in stacks() if stack.thread == "hot"]
    seen = {(*stack.methods(), stack.end) for stack in found}
    assert seen == {("run", "once", "blocked", "whole")}
    assert "java.io.FileInputStream.readBytes" in found[0].names()


def test_a_thread_that_blocks_while_recording(shapes):
    need_root()
    tacho("record", "--wall", "-N", *shapes("spin", 200))
    folded = tacho("export", "--kernel-waits").stdout
    assert re.search(r"Shapes\.main;java\.lang\.Thread\.sleep.*;schedule", folded)


@pytest.mark.parametrize("counters", ["-XX:+UsePerfData", "-XX:-UsePerfData"])
def test_a_name_is_the_one_that_held_at_the_time(java, classes, counters):
    tacho(*RECORD, java, G1, counters, "-cp", classes, "Plugins")
    calls = {
        tuple(n for n in stack.names() if re.match(r"Plugins(\.use|\$First|\$Other)", n))
        for stack in stacks()
    }
    assert {call for call in calls if call and call[-1].endswith(".work")} == {
        (f"Plugins.use{name}", f"Plugins${name}.run", f"Plugins${name}.work")
        for name in ("First", "Other")
    }


def test_each_life_of_a_process_is_read_afresh(shapes):
    first, second = (" ".join(map(str, shapes(shape, 200))) for shape in ("spin", "calls"))
    tacho(*RECORD, "sh", "-c", f"{first}; exec {second}")
    found = hot_stacks()
    check_possible(found)
    assert {"spin", "calls"} <= {method for stack in found for method in stack.methods()}


def test_a_perf_map_adds_no_frame(shapes):
    options = ("-XX:+IgnoreUnrecognizedVMOptions", *EVERYWHERE, "-XX:+DumpPerfMapAtExit")
    script = 'echo $$ >pid; exec "$@"'
    tacho(*RECORD[:-1], "sh", "-c", script, "sh", *shapes("spin", 300, *options))
    try:
        found = hot_stacks()
    finally:
        Path(f"/tmp/perf-{Path('pid').read_text().strip()}.map").unlink(missing_ok=True)
    check_spinning(found)
    assert not any(frame.image.endswith(".map") for stack in found for frame in stack.frames)


def test_no_view_asks_for_a_perf_map(shapes):
    """The glue between interpreted and compiled code has no frame of its own."""
    mixed = ("-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Shapes::calls")
    assert "perf map" not in tacho("run", *shapes("calls", 400, *mixed)).stderr
    flat = tacho("report", "--stdio", "--no-children", "-g", "none")
    assert "Shapes.calls" in flat.stdout
    assert "[JIT]" not in flat.stdout and "perf map" not in flat.stderr
    assert "JavaCalls::call_helper" in perf("script", "--no-inline").stdout


def test_source_that_is_newer_than_its_class_is_not_shown():
    source = Path("Loop.java")
    source.write_text(
        "class Loop { public static void main(String[] words) {\n"
        "for (long end = System.nanoTime() + 300000000; System.nanoTime() < end;) /* HOT */;\n}}\n"
    )
    run(need("javac"), source)
    command = ("annotate", "--stdio", "Loop.main")
    tacho(*RECORD, "java", "-Xint", "Loop")
    assert "HOT" in tacho(*command).stdout
    source.write_text("\n// EDITED\n" + source.read_text())
    tacho(*RECORD, "java", "-Xint", "Loop")
    done = tacho(*command)
    assert "EDITED" not in done.stdout and "Loop.java is not as it was" in done.stderr


def test_no_runtimes(shapes):
    tacho(*RECORD, "--no-runtimes", *shapes("spin", 100))
    assert not any(frame.is_java() for stack in stacks() for frame in stack.frames)


def moved(java, directory):
    """A command that mounts a JDK's prefix on a directory, and where java then is."""
    prefix = java.parents[1]
    script = f'mount --bind {prefix} {directory} && exec "$@"'
    return ("sh", "-c", script, "sh"), directory / java.resolve().relative_to(prefix.resolve())


def test_in_a_container(java, shapes, tmp_path):
    need_root()
    (tmp_path / "jdk").mkdir()
    mount, inside = moved(java, tmp_path / "jdk")
    unshare = ("unshare", "--mount", "--pid", "--fork", "--mount-proc")
    tacho(*RECORD, *unshare, *mount, inside, *shapes("spin", 400, "-XX:+PerfDisableSharedMem")[1:])
    check_spinning(hot_stacks())


def test_an_ordinary_user(java, classes):
    with tempfile.TemporaryDirectory() as name:
        directory, user = Path(name), ()
        os.chmod(directory, 0o777)
        shutil.copytree(classes, directory / "classes", copy_function=shutil.copyfile)
        os.chmod(directory / "classes", 0o755)
        if IS_ROOT:  # whose JDK may be where others cannot reach it
            (directory / "jdk").mkdir()
            mount, java = moved(java, directory / "jdk")
            nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
            user = ("unshare", "--mount", *mount, *nobody)
        command = (java, G1, "-cp", "classes", "Shapes", "spin", 400)
        run(*user, shutil.copy(TACHO, name), *RECORD, *command, cwd=name, env={"HOME": name})
        check_spinning(hot_stacks("-f", "-i", directory / "perf.data"))
