"""tacho top, on processes of our own. tests/guest/top.sh watches a whole system."""

import contextlib
import os
import re
import signal
import subprocess
from itertools import islice
from pathlib import Path

import pytest
from harness import TACHO, refusal, tacho
from record_tools import wait_until
from terminal import Terminal


@contextlib.contextmanager
def started(*command, **options):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([str(word) for word in command], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def target(program):
    with started(program("watched.c"), "phases", bufsize=0) as process:
        yield process


def top(process, *flags):
    return ("top", "-e", "cpu-clock:u", "-p", process.pid, "-d", "100ms", *flags)


def refreshes(watcher):
    """The samples of each symbol, for each table of `top -n`."""
    table = {}
    for line in watcher.stdout:
        if line == "\n":
            yield table
            table = {}
        elif found := re.fullmatch(r" +[\d.]+% +(\d+) .*\] (\S+)\n", line):
            table[found[2]] = int(found[1])
    pytest.fail("top has ended")


def test_shares_are_right_and_it_ends_with_its_target(program):
    script = f"read line; exec {program('spin.c')} 0.4"
    with started("sh", "-c", script, bufsize=0) as spin:
        with started(TACHO, *top(spin, "-E", "2"), text=True) as watcher:
            watcher.stdout.readline()
            spin.stdin.write(b"\n")
            spin.wait()
            last = watcher.stdout.read().split("\n\n")[-1]
            assert watcher.wait() == 0
    shares = re.findall(r"([\d.]+)% +spin +\[\.\] (\w+)", last)
    assert [name for _, name in shares] == ["heavy", "light"]
    assert float(shares[0][0]) == pytest.approx(75, abs=12)
    assert os.listdir() == []


def test_stack_filters_hold_at_every_refresh(target):
    with started(TACHO, *top(target, "-n", "--own-code=^main$"), text=True) as watcher:
        tables = list(islice(filter(None, refreshes(watcher)), 3))
    assert [list(table) for table in tables] == [["main"]] * 3


def test_own_code_is_switched_while_it_runs(target):
    with Terminal(*top(target, "--own-code=^main$")) as terminal:
        terminal.shows(r"100.00% .*\] main", without="early")
        terminal.press("O").shows(r"\] early")
        target.stdin.write(b"\n")
        terminal.shows(r"\] late")
        terminal.press("O").shows(r"own code\n.*\n.*\] main", without="early|late")


def test_history_fades_by_an_eighth_until_nothing_is_left(target):
    with started(TACHO, *top(target, "-n", "-F", "8000"), text=True) as watcher:
        tables = refreshes(watcher)
        next(table for table in tables if table.get("early", 0) > 40)
        target.stdin.write(b"\n")
        counts = [next(table for table in tables if "late" in table)["early"]]
        target.stdin.write(b"\n")
        for table in tables:
            counts.append(table.get("early", 0))
            if not table:
                break
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait() == 0
    assert counts == sorted(counts, reverse=True)
    assert counts[4] == pytest.approx(counts[0] * (7 / 8) ** 4, abs=6)


def test_zero_keeps_no_history(target):
    with started(TACHO, *top(target, "-n", "-z"), text=True) as watcher:
        tables = refreshes(watcher)
        next(table for table in tables if "early" in table)
        target.stdin.write(b"\n")
        next(table for table in tables if "late" in table)
        assert "early" not in next(tables)


def test_stacks_sort_keys_and_several_events(target):
    flags = ("--call-graph", "dwarf", "-s", "cpu,pid,sym", "-e", "task-clock:u", "--duration", "1s")
    text = tacho(*top(target, *flags)).stdout
    assert re.search(rf"\d{{3}} +{target.pid}:watched +\[\.\] main", text)
    assert re.search(r"main\s+(\|\s+)*.*early", text)
    assert f"# process {target.pid} (watched): cpu-clock:u, " in text and "task-clock:u, " in text


@pytest.mark.parametrize(
    "flags, shown",
    [(["-K"], True), (["-U"], False), (["--dsos", "watched"], True), (["--comms", "x"], False)],
)
def test_filters(target, flags, shown):
    text = tacho(*top(target, "--duration", "600ms", *flags)).stdout
    assert "samples in view" in text and ("early" in text) == shown


def test_the_browser_follows_freezes_and_outlives_its_target(target):
    with Terminal(*top(target, "--call-graph", "dwarf")) as terminal:
        terminal.shows(r"\(watched\) · cpu-clock:u · [\d,]+ samples/s(.|\n)* early")
        terminal.press("/", "early", "Enter", "Enter").shows(r"callers\n.* main")
        terminal.press("a").shows("early_rounds")
        terminal.press("q").shows("callers")
        terminal.press("Escape").shows("_start", without="/early")
        terminal.press("g").shows("▏early")
        frozen = terminal.press("f").shows("frozen")
        target.stdin.write(b"\n")
        ticks = Path(f"/proc/{target.pid}/schedstat")
        start = int(ticks.read_text().split()[2])
        wait_until(lambda: int(ticks.read_text().split()[2]) > start + 50)
        assert terminal.text() == frozen
        terminal.press("f", "z").shows("no history(.|\n)*▏late", without="early")
        terminal.press("z", "q", "s", "l").shows(r"watched.c:\d+ .* late")
        target.kill()
        target.wait()
        terminal.shows("ended(.|\n)* late")
        terminal.press("q").ends()


def overflow_buffer(pid, target):
    """Stop top while its target runs for a fifth of a second."""
    schedstat = Path(f"/proc/{target.pid}/schedstat")
    os.kill(pid, signal.SIGSTOP)
    try:
        start_ns = int(schedstat.read_text().split()[0])
        wait_until(lambda: int(schedstat.read_text().split()[0]) > start_ns + 2e8)
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_warning_is_shown_once_and_its_figures_stay_current(target):
    def lost(text):
        return [int(count) for count in re.findall(r"(\d+) (?:records|samples) were lost", text)]

    with Terminal(*top(target, "-m", "1", "-F", "4000"), width=160) as terminal:
        terminal.shows("early")
        terminal.press("w").shows("Warnings")
        latest = 0
        for _ in range(3):
            overflow_buffer(terminal.pid(), target)
            text = terminal.until(lambda text, old=latest: max(lost(text), default=0) > old)
            (latest,) = lost(text)
        terminal.press("C-c").ends()


def test_keys_work_while_nothing_happens():
    with started("sleep", "100") as idle, Terminal(*top(idle)) as terminal:
        terminal.shows("Waiting for samples")
        terminal.press("g", "Down", "a", "t", "d", "q", "Enter", "E", "Tab", "?")
        terminal.shows("Keys of the table")
        terminal.press("C-c").ends()


def test_text_on_a_terminal_is_drawn_in_place(target):
    with Terminal(*top(target, "--stdio", "-g", "--duration", "1s"), height=12) as terminal:
        assert terminal.ends().count("samples/s") <= 1
        assert "early" in terminal.text("-S", "-")


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-s", "symbl"], "unknown column 'symbl'"),
        (["-d", "1ms"], "100ms or more"),
        (["--tui"], "needs a terminal"),
        (["--tui", "--stdio"], "choose one"),
        (["-e", "no-such-event"], "no-such-event"),
        (["-f", "5"], "--percent-limit"),
        (["make"], "unexpected argument"),
    ],
)
def test_refusals(target, flags, message):
    assert message in refusal(*top(target, *flags))


def test_code_that_is_compiled_later_has_symbols(program):
    steps = ("wait", "write=first", "spin", "wait", "append=second", "spin", "wait")
    with started(program("jit.c"), *steps, bufsize=0) as jit:
        jit.stdout.readline()
        with started(TACHO, *top(jit, "-n"), text=True) as watcher:
            watcher.stdout.readline()
            for name in ("first", "second"):
                jit.stdin.write(b"\n")
                assert any(name in table for table in islice(refreshes(watcher), 200))
            watcher.terminate()
        jit.stdin.write(b"\n")
    os.unlink(Path("maps.list").read_text().strip())
