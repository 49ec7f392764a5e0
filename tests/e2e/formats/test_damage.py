"""Damaged recordings through each command: no crash, no hang, and no empty success."""

import random

import pytest
from harness import ROOT, tacho

FIXTURES = ROOT / "tests" / "fixtures" / "0.1"
COMMANDS = ["report --json", "script", "export --format folded", "diff --json damaged", "evlist"]


@pytest.mark.parametrize("name", ["flat.data", "piped.data", "compressed.data", "archive.tar.zst"])
def test_damage_gives_a_result_or_a_reason(name):
    whole = (FIXTURES / name).read_bytes()
    dice = random.Random(name)
    for attempt in range(30):
        damaged = bytearray(whole[: dice.randrange(len(whole))] if attempt % 3 == 0 else whole)
        for _ in range(attempt % 3 * 4):
            damaged[dice.randrange(len(damaged))] = dice.randrange(256)
        open("damaged", "wb").write(damaged)
        words = dice.choice(COMMANDS).split()
        done = tacho(*words, *(["damaged"] if "diff" in words else ["-i", "damaged"]), status=None)
        assert done.returncode in (0, 1), (attempt, words, done.stderr)
        assert done.stderr if done.returncode else done.stdout, (attempt, words)
