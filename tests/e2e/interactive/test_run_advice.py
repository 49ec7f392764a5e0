"""What run concludes: the hottest path, and the advice when a profile shows little."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import USER_ONLY, need, run, tacho
from terminal import Terminal

IN_KERNEL = ("dd", "if=/dev/zero", "of=/dev/null", "bs=4M", "count=4000", "status=none")


def screen(*args):
    return " ".join(tacho("run", "--no-page", *args).stderr.split())


def test_a_program_that_ran_in_the_kernel():
    text = screen("-e", "cpu-clock:u", *IN_KERNEL)
    assert "of the CPU time was in the kernel" in text and "-F max" not in text
    assert ("leave out :u" in text) != USER_ONLY
    if not USER_ONLY:
        assert "of the CPU time was" not in screen("-e", "cpu-clock", *IN_KERNEL)


def test_waiting_is_not_blamed_when_children_did_the_work(program):
    command = ("sh", "-c", f"{program('spin.c')} 0.4; true")
    text = screen("--no-inherit", *command)
    assert "leave out --no-inherit" in text and "--wall" not in text
    assert "heavy" in screen(*command)


def test_a_sleeper_that_was_also_preempted_is_told_of_wall(program):
    assert "again with --wall" in screen(program("jostled.c"))


def test_a_program_that_only_waits_for_a_cpu_is_not(program, whole_machine):
    pinned = (need("taskset"), "-c", str(min(os.sched_getaffinity(0))), program("spin.c"))
    rivals = [subprocess.Popen([*pinned, "0.2"]) for _ in range(6)]
    text = screen(*pinned, 0.07)
    assert [rival.wait() for rival in rivals] == [0] * 6
    assert "heavy" in text and "--wall" not in text


def test_a_higher_rate_is_advised_only_if_it_would_help(program):
    assert "-F max" in screen("-F", 100, program("spin.c"), 0.2)
    assert "few samples" not in screen("-F", "max", program("spin.c"), 0.2)
    assert "-F max" not in screen("-F", "max", "true")
    assert "smaller -c" in screen("-e", "cpu-clock", "-c", 10**7, program("spin.c"), 0.2)


def test_each_share_in_the_path_belongs_to_the_name_beside_it():
    """Each of twelve levels spends a little itself, so the path has too many rows."""
    work = "for (volatile long i = 0; i < {}; i++);"
    levels = [f"void f12(void) {{ {work.format(10**8)} }}"]
    levels += [f"void f{n}(void) {{ {work.format(10**7)} f{n + 1}(); }}" for n in range(11, -1, -1)]
    Path("chain.c").write_text("\n".join(levels) + "int main(void) { f0(); }")
    run(need("gcc"), "-o", "chain", "chain.c")
    with Terminal("run", "./chain", width=80, height=24) as terminal:
        path = terminal.ends().split("Hottest path")[1]
    rows = re.findall(r"^ +([\d.]+)%[ └…›]+(\w+)", path, re.M)
    lines = [line.rsplit(" ", 1) for line in tacho("export").stdout.splitlines()]
    assert len(rows) > 1 and "…" in path and "f12" in path
    for share, name in rows:
        under = sum(int(weight) for stack, weight in lines if name in stack.split(";"))
        assert float(share) == pytest.approx(100 * under / sum(int(w) for _, w in lines), abs=0.06)
