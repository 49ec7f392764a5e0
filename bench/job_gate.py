"""How often a gate at 5% fails a program that is 15% slower, and one that is unchanged."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable

from measure import BUILD, TACHO, Bench, output_of

TRIALS = 100
PROGRAM = "./regress"
# Thousands of steps in each of its two functions: about 8 ms for a run, and 250 ms for a recording.
RUN_STEPS, RECORDING_STEPS = 2000, 60000


def command(steps: int, slower: bool) -> str:
    """30% more in one of two equal functions is 15% more in all."""
    return f"{PROGRAM} {steps} {steps * (130 if slower else 100) // 100}"


def gate(subcommand: str, *args: str) -> tuple[str, str]:
    """The verdict, which must agree with the exit status, and all of standard error."""
    words = [str(TACHO), subcommand, "--fail-above", "5%", *args]
    done = subprocess.run(words, capture_output=True, text=True)
    for verdict, status in ("passed", 0), ("inconclusive", 0), ("failed", 3):
        if done.returncode == status and any(
            form in done.stderr for form in (f"gate {verdict}:", f'"verdict":"{verdict}"')
        ):
            return verdict, done.stderr
    sys.exit(f"{words} gave {done.returncode}:\n{done.stderr}")


def try_diff(slower: bool) -> list[str]:
    for name, is_slower in ("old.data", False), ("new.data", slower):
        output_of(TACHO, "record", "-o", name, *command(RECORDING_STEPS, is_slower).split())
    return [gate("diff", "old.data", "new.data")[0]]


def try_stat(slower: bool) -> list[str]:
    return [gate("stat", "--compare", command(RUN_STEPS, False), command(RUN_STEPS, slower))[0]]


def try_run(slower: bool) -> list[str]:
    commands = command(RUN_STEPS, False), command(RUN_STEPS, slower)
    verdict, text = gate("run", "--json", "--compare", *commands)
    lines = [json.loads(line) for line in text.splitlines()]
    [functions] = [line["functions"] for line in lines if line["type"] == "comparison"]
    return [verdict, *(f"names {function['name']}" for function in functions)]


def run_trials(bench: Bench, name: str, trial: Callable[[bool], list[str]]) -> None:
    for slower in True, False:
        outcomes = Counter(outcome for _ in range(TRIALS) for outcome in trial(slower))
        failed, what = outcomes["failed"], f"{name}: {'15% slower' if slower else 'unchanged'}"
        figure = f"{failed} of {TRIALS} fail, {outcomes['inconclusive']} inconclusive"
        figure += f", load {os.getloadavg()[0]:.1f}"
        if slower:
            bench.show(what, figure, ">= 95", failed >= 0.95 * TRIALS)
        else:
            bench.show(what, figure, "<= 1", failed <= 0.01 * TRIALS)
        for outcome, count in sorted(outcomes.items()):
            if outcome.startswith("names"):
                bench.show(f"{what}, {outcome}", f"{count} of {TRIALS}")


def run(bench: Bench) -> None:
    os.symlink(BUILD / "bench" / "regress", PROGRAM)
    run_trials(bench, "diff", try_diff)
    run_trials(bench, "stat --compare", try_stat)
    run_trials(bench, "run --compare", try_run)
