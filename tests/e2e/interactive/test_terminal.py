"""The terminal browser, as `report` opens it."""

import os
import random
import re
import signal
from pathlib import Path

import pytest
from harness import TACHO, refusal, tacho
from report_tools import rows
from terminal import Terminal

STACKS = """\
main;parse;lex 400
main;parse;copy 100
main;render;copy 250
main;render 50
main;walk;walk;walk;visit 200
"""


@pytest.fixture
def folded():
    Path("stacks.folded").write_text(STACKS)
    return ("report", "-i", "stacks.folded")


@pytest.fixture(scope="module")
def recording(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "threads.data"
    flags = ("-q", "-N", "-e", "cpu-clock,page-faults", "--call-graph", "dwarf")
    tacho("record", *flags, "-o", path, program("watched.c"), "threads")
    return ("report", "-i", path)


def test_the_table_has_the_numbers_of_the_printed_report(recording):
    printed = re.findall(r"^ +[\d.]+% +[\d.]+% .*", tacho(*recording, "-q").stdout, re.MULTILINE)
    with Terminal(*recording, width=140) as terminal:
        shown = terminal.shows("q quit").splitlines()[2:-1]
    for ours, theirs in zip(shown[:6], printed[:6], strict=True):
        assert ours.split()[1:] == theirs.split()


def test_callees_and_callers(folded):
    with Terminal(*folded) as terminal:
        terminal.shows(r"100.00% +0.00% +\[.\] main\n.*50.00% +0.00% +\[.\] parse")
        terminal.press("Down", "Enter").shows(
            r"parse\n.*callees\n +40.00% +lex\n +10.00% +copy\n.*callers\n +50.00% +main\n"
        )
        terminal.press("Left").shows("parse", without="callees")
        terminal.press("/", "COPY", "Enter", "e").shows(
            r"35.00% +35.00%.*copy\n.*callers\n.*25.00% +render\n +main\n.*10.00% +parse\n +main\n",
            without="callees|lex",
        )


def test_recursion_counts_once(folded):
    with Terminal(*folded) as terminal:
        terminal.shows("q quit")
        terminal.press("/", "walk", "Enter", "e").shows(
            r"20.00% +0.00%.*walk\n.*callees\n.*20.00% +walk\n +walk\n +visit\n"
            r".*callers\n +20.00% +main\n"
        )


def test_opening_all_hiding_rows_and_ordering_by_self(folded):
    with Terminal(*folded, height=60) as terminal:
        terminal.shows("q quit")
        terminal.press("E").until(lambda text: text.count("callers") == 6)
        terminal.press("C").shows("visit", without="callers")
        terminal.press("L", "lots", "Enter").shows("'lots' is not a percentage")
        terminal.press("L", "33", "Enter").shows("copy", without="render|walk")
        terminal.press("o").shows(r"Overhead.*\n.*40.00%.*lex\n.*35.00%.*copy\n\n")


def test_the_flame_graph(folded):
    with Terminal(*folded) as terminal:
        terminal.shows("q quit")
        lines = terminal.press("g").shows("▏visit").splitlines()
        assert [lines[4].index(name) for name in ("▏parse", "▏render", "▏walk")] == [0, 50, 80]
        terminal.press("Down", "Down", "Right").shows(r"30.00% +300 events +render")
        terminal.press("Enter").shows(r"^▏render\n▏copy$", without="parse")
        terminal.press("Escape").shows("▏parse")
        terminal.press("/", "copy", "Enter").shows("35.00% found")
        terminal.press("n").shows(r"25.00% +250 events +copy")
        lines = terminal.press("r").shows("leaves first").splitlines()
        assert [lines[3].index(name) for name in ("▏lex", "▏copy", "▏visit")] == [0, 40, 75]
        terminal.press("q").shows("Children")
        terminal.press("q").ends()


def test_a_stack_that_was_cut_short_is_marked(program):
    flags = ("-q", "-N", "-e", "cpu-clock:u", "--call-graph", "dwarf,8")
    tacho("record", *flags, program("spin.c"), 0.05)
    with Terminal("report") as terminal:
        terminal.shows(r"w \d warning")
        terminal.press("g").shows(r"▏spin\n▏\[cut short\]")
        terminal.press("w").shows("of stacks are truncated")


def test_zooming(recording):
    with Terminal(*recording, "--no-children") as terminal:
        terminal.shows(r"first .* early\n.*2\\x1b\[31m\\x0a\\xff .* late")
        terminal.press("t").shows("command first", without=" late")
        terminal.press("F").shows(r"^. +(9\d|100)\.\d+% +first .* early")
        terminal.press("d").shows("command first · image watched", without=r"kernel|libc")
        terminal.press("Escape").shows("command first", without="image watched")
        terminal.press("Escape").shows(" late", without="command first")
        terminal.press("T").shows("Zoom into a thread")
        terminal.press("Down", "Enter").shows(r"thread \d+ 2\\x1b", without="early")
        terminal.press("t", "k").shows(r"\A.* kernel$", without="early| late")


def test_sorting_and_events(recording):
    line = rows(*recording[1:], "--no-children", "-s", "srcline,symbol")[0]
    with Terminal(*recording, "--no-children") as terminal:
        terminal.shows(r"cpu-clock(:u)? \(1 of 2\)")
        terminal.press("s", "t").shows(r"Tid:Command\n.*\d+:first")
        terminal.press("s", "l").shows(
            rf"Source:Line.*\n.* {line['overhead']:.2f}% +{line['srcline']} .*early"
        )
        terminal.press("s", "k", "dsso", "Enter").shows("unknown column 'dsso'")
        terminal.press("s", "k", "comm,dso", "Enter", "H").shows("Command / Shared Object")
        terminal.press("Enter").shows(r"first\n.*watched")
        terminal.press("Tab").shows(r"page-faults(:u)? \(2 of 2\)")
        terminal.press("i").shows("os release")


def test_annotation(recording):
    with Terminal(*recording) as terminal:
        terminal.shows("q quit")
        terminal.press("/", "early", "Enter", "a").shows(r"Percent +early .* in watched")
        text = terminal.shows(r"watched.c:\d+ +for \(volatile long early_rounds")
        shares = [float(share) for share in re.findall(r"^ +(\d+\.\d\d) ", text, re.M)]
        assert sum(shares) == pytest.approx(100, abs=0.1)
        terminal.cursor_on(rf"^ +{max(shares):.2f} ")
        terminal.press("Tab").cursor_on(rf"^ +{sorted(shares)[-2]:.2f} ")
        terminal.press("s").cursor_on(r"^ +(9\d|100)\.\d\d +\d+ +for \(volatile")
        terminal.press("s", "q").shows("Children")

        terminal.press("/", "] first", "Enter", "a").shows("Percent +first")
        terminal.press("/", "<early>", "Enter", "Enter").shows("Percent +early")
        terminal.press("Left").shows("Percent +first")


def test_what_cannot_be_done_is_explained(folded):
    with Terminal(*folded) as terminal:
        terminal.shows("q quit")
        terminal.press("a").shows("cannot annotate this code")
        terminal.press("Tab").shows("there is no other event")
        terminal.press("/", "nothing", "Enter").shows("No row matches")
        terminal.press("?").shows("Keys of the table")


def test_it_survives_any_size_and_any_keys(recording):
    chance = random.Random(1)
    keys = [*"aagtTdkmFecECsoHLV<>rnNpI?wi+-01/ x", "é", "Tab", "BTab", "Home", "End", "NPage"]
    keys += ["Enter", "Down", "Up", "Left", "Right", "BSpace", "PPage"] * 3
    with Terminal(*recording) as terminal:
        terminal.shows("q quit")
        for size in [(1, 1), (3, 2), (12, 4), (300, 90), (40, 3), (80, 24), (25, 50), (60, 12)]:
            terminal.resize(*size)
            terminal.press(*chance.choices(keys, k=150))
        terminal.resize(100, 30)
        terminal.press("Enter", "Q", "Q").ends()


def test_a_resize_redraws(folded):
    with Terminal(*folded) as terminal:
        terminal.shows("q quit")
        terminal.press("g")
        terminal.resize(60, 12)
        lines = terminal.shows(r"^▏parse {24}▏render").splitlines()
        assert len(lines) == 12 and lines[-1].endswith("q back")


@pytest.mark.parametrize("before, coloured", [("", True), ("NO_COLOR=1", False)])
def test_colour(folded, before, coloured):
    with Terminal(*folded, before=before) as terminal:
        for key, sign in [("Down", "Children"), ("g", "▏main")]:
            terminal.shows("help")
            terminal.press(key).shows(sign)
            assert bool(re.search(r"\x1b\[[34][0-8]", terminal.text("-e"))) == coloured


def test_a_locale_without_unicode_gets_ascii(folded):
    Path("stacks.folded").write_text("main;größe 5\n")
    with Terminal(*folded, before="LC_ALL=C") as terminal:
        assert terminal.shows(r"^\+ .*gr\?\?e").isascii()
        assert terminal.press("g", "?").shows("Keys of the flame").isascii()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT"])
def test_a_signal_leaves_the_terminal_as_it_was(recording, name):
    with Terminal(*recording, before="ulimit -c 0;") as terminal:
        terminal.shows("q quit")
        os.kill(terminal.pid(), signal.Signals[name])
        terminal.ends(128 + signal.Signals[name])


def test_suspending_gives_the_terminal_back(folded):
    script = f"set -m\n{TACHO} {' '.join(folded)}\necho suspended\nread -r line\nfg\nread -r line"
    with Terminal(script=script) as terminal:
        terminal.shows("q quit")
        terminal.press("C-z").shows("suspended", without="Children")
        terminal.press("Enter").shows("Children")
        terminal.press("g").shows("▏main")


def test_the_recording_may_come_through_a_pipe(folded):
    with Terminal("report", "-i", "-", before="cat stacks.folded |") as terminal:
        terminal.shows("standard input")
        terminal.press("q").ends()


@pytest.mark.parametrize(
    "before, flags", [("", ["--stdio"]), ("", ["--csv"]), ("", ["-g", "folded"]), ("TERM=dumb", [])]
)
def test_text_is_printed_when_it_is_asked_for(folded, before, flags):
    with Terminal(*folded, *flags, before=before, height=100) as terminal:
        assert "render" in terminal.ends()


def test_refusals(folded):
    assert "needs a terminal" in refusal(*folded, "--tui")
    assert "options for text output" in refusal(*folded, "--tui", "--json")


@pytest.mark.parametrize("term, bar", [("unheard-of", "44m"), ("unheard-of-256color", "48;5;24m")])
def test_a_terminal_without_a_description_is_taken_for_an_xterm(folded, term, bar):
    # ncurses leaks its own state when it fails to start.
    variables = f"TERM={term} COLORTERM= ASAN_OPTIONS=detect_leaks=0"
    with Terminal(*folded, before=variables) as terminal:
        terminal.shows("render")
        assert bar in terminal.text("-e")
        first = terminal.cursor_line()
        for key, moved in (("Down", True), ("Up", False), ("End", True), ("Home", False)):
            terminal.press(key).until(lambda _: (terminal.cursor_line() != first) == moved)
        terminal.press("q").ends()


def test_ncurses_is_loaded_only_for_the_browser(folded):
    assert "ncurses" not in tacho(*folded, env={"LD_DEBUG": "files"}).stderr
