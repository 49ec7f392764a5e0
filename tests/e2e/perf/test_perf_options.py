"""Each command and option in perf's own help means the same here, or is refused by name."""

import re
from typing import NamedTuple

import pytest
from harness import run, tacho

COMMANDS = [
    "annotate", "buildid-cache", "buildid-list", "check", "data convert", "diff", "evlist", "help",
    "inject", "list", "lock", "lock contention", "mem", "record", "report", "sched",
    "sched latency", "sched timehist", "script", "stat", "stat report", "top", "trace", "version",
]
WITH_SUBCOMMANDS = ["check", "data", "lock", "mem", "sched"]
# list --cpu says on each line what it took; the others refuse a flag as their value.
OWN_ABBREVIATIONS = {("list", "cpu"), ("report", "hide"), ("annotate", "ignore")}
WIDER_LETTERS = {("diff", "o")}  # with a number it is perf's


class Option(NamedTuple):
    letter: str
    name: str
    takes_value: bool


def perf_text(peer, *args):
    done = run(*peer, *args, status=None)
    return done.stdout + done.stderr


def perf_options(peer, command):
    text = perf_text(peer, *command.split(), "--help-all")
    form = r"^ {4}(?:-(\w)(?:, )?| {4}(?=--))(?:--([\w-]+))?(\[=| <| \.\.\.)?"
    found = re.findall(form, text, re.M)
    return [Option(letter, name, bool(value)) for letter, name, value in found]


def listed_options(command):
    text = tacho(*command.split(), "--help").stdout
    found = re.findall(r"^  (?:-(\w)(?:, )?| {4}(?=--))(?:--([\w-]+))?(\[=| \S)?", text, re.M)
    return [Option(letter, name, bool(value)) for letter, name, value in found]


def answer(*words):
    """What tacho says to words that it must parse, and not act on."""
    return tacho(*words, "--help", "--help", status=None).stderr


def is_named(word, message):
    """Whether it was taken or refused as itself, and not as the beginning of another."""
    if re.search("unknown option|ambiguous option|is not a (tacho |sub)command", message):
        return False
    if "does not have" in message:
        return word in message and "hint: " in message and "hint: see 'tacho" not in message
    return True


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_known(peer, command):
    if command.split()[0] not in perf_text(peer, "--list-cmds").split():
        assert command == "check"  # since 6.12
        return
    theirs, ours = perf_options(peer, command), listed_options(command)
    by_name = {option.name: option for option in ours if option.name}
    by_letter = {option.letter: option for option in ours if option.letter}
    assert theirs
    faults = []
    for option in theirs:
        same = by_name.get(option.name)
        meaning = by_letter.get(option.letter, option).name
        if meaning != option.name and (command, option.letter) not in WIDER_LETTERS:
            faults.append(f"-{option.letter} is --{meaning}")
        if same and same.takes_value != option.takes_value:
            faults.append(f"--{option.name} differs in its value")
        words = [f"-{option.letter}"] if option.letter and option.letter not in by_letter else []
        words += [f"--{option.name}"] if option.name and not same else []
        faults += [word for word in words if not is_named(word, answer(*command.split(), word))]
        # Were it unknown, it would be taken for an abbreviation; with it, that is ambiguous.
        if option.name and not same and any(name.startswith(option.name) for name in by_name):
            if "ambiguous" not in answer(*command.split(), f"--{option.name[:-1]}"):
                faults.append(f"--{option.name} abbreviates another")
    for name in by_name.keys() - {option.name for option in theirs}:
        meant = [option.name for option in theirs if option.name.startswith(name)]
        if len(meant) == 1 and (command, name) not in OWN_ABBREVIATIONS:
            faults.append(f"--{name} is perf's --{meant[0]}")
    assert not faults


def test_every_command_is_known(peer):
    commands = perf_text(peer, "--list-cmds").split()
    assert "probe" in commands
    ours = re.findall(r"^  ([a-z-]+) ", tacho("--help").stdout, re.M)
    assert set(ours) & set(commands) - {"archive", "data"} <= {*COMMANDS, "check"}
    lines = [[word] for word in commands + perf_text(peer, "--list-opts").split()]
    for command in set(WITH_SUBCOMMANDS) & set(commands):
        lines += [[command, word] for word in perf_text(peer, command, "--list-cmds").split()]
    assert ["sched", "replay"] in lines
    assert not [words for words in lines if not is_named(words[-1], answer(*words))]
