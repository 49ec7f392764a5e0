"""What all subcommands share: help, and mistakes on the command line."""

import os
import re

import pytest
from harness import ROOT, TACHO, need, refusal, run, tacho


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  ([a-z-]+) ", tacho("--help").stdout, re.M)
    assert "version" in commands
    for command in commands:
        examples = tacho(command, "--help").stdout.split("\nExamples:\n")[1]
        assert f"tacho {command}" in examples


def test_mistakes_offer_the_nearest_name():
    assert "did you mean 'version'" in refusal("verison")
    assert "did you mean 'build-options'" in refusal("version", "--biuld-options")
    assert "unknown option -Z" in refusal("version", "-Z")
    assert "takes no value" in refusal("version", "--build-options=1")
    assert "unexpected argument 'x'" in refusal("version", "x")


def test_version_under_the_name_perf(tmp_path):
    (tmp_path / "perf").symlink_to(TACHO)
    assert re.match(r"perf version 6\.1\.tacho-\d", run(tmp_path / "perf", "--version").stdout)
    assert "zstd: [ on  ]" in tacho("version", "--build-options").stdout


def test_manual_pages_have_what_help_has():
    page = tacho("help", "--man", "report").stdout.replace("\\-", "-")
    options = set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", tacho("help", "report").stdout, re.M))
    assert len(options) > 40 and all(option in page for option in options)
    assert "overhead_children" in page and "--gtk" not in page


COMPLETION = ROOT / "packaging" / "completion"
BASH = """source "$1"; COMP_LINE=$2 COMP_POINT=${#2}; _tacho; printf '%s\\n' "${COMPREPLY[@]}" """
# Outside its line editor zsh has no compadd, so this stands in for the three that are used.
ZSH = """
compset() { listed=${(M)words[-1]##$~2} }
compadd() { print -l -- $listed${^${(P)2}} }
_files() { }
words=(${(z)2}); CURRENT=$#words
() { source $1 } $1 | grep "^$words[-1]"
"""


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    "line, expected",
    [
        ("tacho rec", "record"),
        ("tacho sched lat", "latency"),
        ("tacho sched timehist --wake", "--wakeups"),
        ("tacho report --hier", "--hierarchy"),
        ("tacho report -s comm,srcf", "comm,srcfile"),
        ("tacho report --percentage rel", "relative"),
        ("tacho stat -e task-clock,major-f", "task-clock,major-faults"),
    ],
)
def test_completion(shell, line, expected):
    command = {
        "bash": ["-c", BASH, "bash", COMPLETION / "tacho.bash", line],
        "zsh": ["-c", ZSH, "zsh", COMPLETION / "_tacho", line],
        "fish": ["-c", f"source {COMPLETION}/tacho.fish; complete -C '{line}'"],
    }[shell]
    done = run(need(shell), *command, env={"PATH": f"{TACHO.parent}:{os.environ['PATH']}"})
    assert done.stdout.split() == [expected]


@pytest.mark.parametrize(
    "words, message",
    [
        ("probe -x ls main", "-e uprobe:"),
        ("--debug=verbose=1 report", "perf's '--debug'"),
        ("script record sched-migration", "'tacho script --json'"),
        ("script -d -f", "use --dsos"),
        ("record --running true", "--running-time: tacho does not have"),
        ("record --no-ru true", "ambiguous"),  # in perf --no-running-time, here --no-runtimes
        ("record --no-timestamp true", "no opposite of --timestamp"),
        ("report --hide --stdio", "--hide-unresolved"),
        ("annotate --ignore -q", "--ignore-vmlinux"),
        ("report --no-sort", "no opposite of --sort"),
    ],
)
def test_what_only_perf_has_is_refused_by_name(words, message):
    assert message in refusal(*words.split())


def test_what_only_tunes_perf_is_accepted_with_its_value():
    tacho("record", "--dry-run", "-r", "1", "--aio=2", "--threads", "--affinity", "cpu", "-T", "ls")
    assert "needs a value" in refusal("record", "--affinity")


def test_check_feature():
    assert tacho("check", "feature", "ZSTD,HAVE_ZLIB_SUPPORT").stdout.count(": [ on  ]  # ") == 2
    assert "libperl: [ OFF ]" in tacho("check", "feature", "zstd,libperl", status=1).stdout
    assert tacho("check", "-q", "feature", "zstd").stdout == ""
    assert tacho("check", "feature", "-q", "zsdt", status=1).stderr == ""
    assert "did you mean 'zstd'" in refusal("check", "feature", "zsdt")
    assert tacho("-vv").stdout == tacho("version", "--build-options").stdout


def test_list_to_a_file(tmp_path):
    assert tacho("list", "-o", "events", "--no-desc", "-d", "sw").stdout == ""
    assert (tmp_path / "events").read_text() == tacho("list", "sw").stdout
