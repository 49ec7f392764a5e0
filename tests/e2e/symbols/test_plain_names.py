"""Plain names in `run` and the exports, and perf's in the text that follows perf."""

from pathlib import Path

import pytest
from harness import need, run, tacho
from name_tools import Names, recording_of
from stack_tools import sections

VERSIONS = "OLD { }; NEW { } OLD;"


def function(*names):
    """Each name is its binding, a space, and the name, with any version."""
    lines = []
    for number, (binding, name) in enumerate(map(str.split, names)):
        label = f"versioned{number}" if "@" in name else name
        lines += [f".{binding} {label}", f".type {label},%function", f".size {label},16"]
        lines += [f"{label}:"] + [f".symver {label},{name},remove"] * ("@" in name)
    return "\n".join(lines) + "\n.skip 16\n"


def library_of(names, *flags):
    Path("code.s").write_text(".text\n" + function(*names))
    Path("versions").write_text(VERSIONS)
    linking = ("-shared", "-nostdlib", "-Wl,--build-id,--version-script=versions", *flags)
    run(need("gcc"), *linking, "-o", "code.so", "code.s")
    recording_of("code.so", [sections("code.so")[".text"].offset])


def exported(*flags):
    return [line.split()[0].split(";")[-1] for line in tacho("export", *flags).stdout.splitlines()]


@pytest.mark.parametrize(
    "names, perfs, plain",
    [
        (["weak wait4", "local __GI___wait4", "local __wait4"], "__GI___wait4", "wait4"),
        (["globl __open64", "weak open64", "weak open"], "__open64", "open64"),
        (["local __GI___libc_open", "weak open64", "weak open"], "__GI___libc_open", "open"),
        (["local __GI___lll_wait", "local __lll_wait"], "__GI___lll_wait", "__lll_wait"),
        (["globl lock@@NEW", "local ___lock"], "lock@@NEW", "lock"),
        (["globl cfree@OLD", "globl free"], "cfree@OLD", "free"),
        (["globl _first", "local unrelated"], "_first", "_first"),
        (["globl memmove", "weak copy"], "memmove", "memmove"),
        (["local __GI_alone"], "__GI_alone", "__GI_alone"),
    ],
)
def test_exports_have_the_plain_name_and_script_has_perfs(names, perfs, plain):
    library_of(names)
    assert Names().leaves == [perfs]
    assert exported() == exported("--symbols", plain) == exported("--symbols", perfs) == [plain]


def test_a_stripped_library_says_which_names_are_old():
    library_of(["globl cfree@OLD", "globl free"], "-s")
    assert (Names().leaves, exported()) == (["cfree"], ["free"])


def test_run_names_the_c_librarys_functions_plainly():
    Path("locks.c").write_text(
        "#include <pthread.h>\n#include <time.h>\npthread_mutex_t lock;\n"
        "int main(void) { while (clock() < CLOCKS_PER_SEC / 5) for (int i = 0; i < 100000; i++)\n"
        "{ pthread_mutex_lock(&lock); pthread_mutex_unlock(&lock); } }\n"
    )
    run(need("gcc"), "-O1", "-o", "locks", "locks.c")
    done = tacho("run", "./locks")
    summary = done.stdout + done.stderr
    assert "pthread_mutex_lock" in summary
    assert "GLIBC" not in summary and "__GI_" not in summary
