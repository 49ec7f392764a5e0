"""Go's stacks, wherever its runtime switches between them."""

import functools
import re

import pytest
from harness import PROGRAMS, need_kernel, run, tacho
from runtime_tools import each
from stack_tools import read_stacks

pytestmark = pytest.mark.parametrize("go", each("go"))


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def build_(go, c_flags="-O2", ld_flags=""):
        output = tmp_path_factory.mktemp("go") / "switches"
        env = {"GOCACHE": tmp_path_factory.getbasetemp() / "go", "GOTOOLCHAIN": "local"}
        env |= {"CC": "gcc", "CGO_ENABLED": 1, "CGO_CFLAGS": c_flags}
        options = ("-buildvcs=false", f"-ldflags={ld_flags}", "-o", output)
        run(go, "build", *options, cwd=PROGRAMS / "go", env=env, timeout=600)
        return output

    return build_


def paths_of(program, mode, method="dwarf", event="cpu-clock:u"):
    """Each complete stack as one line from the root, and their share of all."""
    recorded = tacho("record", "-e", event, "-F", 1999, "--call-graph", method, program, mode)
    assert "overwritten" not in recorded.stderr
    stacks = read_stacks()[0]
    kept = [stack for stack in stacks if stack.end in ("whole", "unchecked")]
    paths = [" ".join(stack.names[::-1]).replace(".abi0", "") for stack in kept]
    return paths, len(kept) / len(stacks)


def all_match(paths, leaf, pattern):
    found = [path for path in paths if leaf in path.split()]
    assert len(found) >= 5
    assert [path for path in found if not re.search(pattern, path)] == []


@pytest.mark.parametrize("ld_flags", ["", "-s -w"])
def test_c_leads_back_to_go(go, build, ld_flags):
    paths, share = paths_of(build(go, ld_flags=ld_flags), "c")
    expected = r"main\.main main\.inC main\._Cfunc_spin_in_c runtime\.cgocall runtime\.asmcgocall"
    assert sum(bool(re.search(expected, path)) for path in paths) > 0.8 * len(paths)
    assert share > 0.95


def test_a_callback_leads_through_c_that_has_frame_pointers(go, build):
    paths, share = paths_of(build(go, "-O2 -fno-omit-frame-pointer"), "callback")
    all_match(paths, "main.leaf", r"main\.throughC .*asmcgocall .*call_back calledBack crosscall2 ")
    assert share > 0.95


def test_a_callback_leads_past_c_that_has_none(go, build):
    paths, share = paths_of(build(go), "callback")
    all_match(paths, "main.leaf", r"throughC .*cgocall runtime\.systemstack_switch runtime\.cgoc")
    assert share > 0.95


def test_the_system_stack(go, build):
    paths, share = paths_of(build(go), "gc")
    worker = "runtime.gcBgMarkWorker"
    all_match(paths, f"{worker}.func2", rf"goexit .*{worker} runtime\.systemstack {worker}")
    assert share > 0.95


def test_the_vdso(go, build):
    paths, share = paths_of(build(go), "clock")
    assert sum("main.main main.readClock time.Now" in path for path in paths) > 0.8 * len(paths)
    assert share > 0.95


def test_a_signal_handler(go, build):
    need_kernel()
    paths, share = paths_of(build(go), "signal", event="cpu-clock")
    handling = [path for path in paths if re.search(r"(?i)sigtramp|restore_rt|sigreturn", path)]
    assert sum("main.signalSelf syscall.Tgkill" in path for path in handling) > 0.9 * len(handling)
    assert share > 0.95


def test_a_stack_deeper_than_the_copy(go, build):
    paths, share = paths_of(build(go), "deep")
    all_match(paths, "main.leaf", r"main\.main main\.deep( main\.descend){41} main\.leaf")
    assert share > 0.95


def test_frame_pointer_stacks_have_the_caller_of_a_leaf(go, build):
    paths = [path for path in paths_of(build(go), "deep", "fp")[0] if path.endswith("main.leaf")]
    all_match(paths, "main.leaf", r"main\.deep( main\.descend){41} main\.leaf")
