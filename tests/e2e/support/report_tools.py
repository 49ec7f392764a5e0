"""Reading reports: tacho's, and perf's beside it."""

import json
import re
from collections import Counter

from harness import perf, tacho

FLAT = ("--no-children", "--no-group", "--no-branch-stack", "-g", "none")


def rows(*flags, **options):
    lines = tacho("report", "--json", *flags, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def totals(program, path, keys, *flags):
    """Samples and period by event and keys, from the text of either program."""
    # Without -w, perf may cut a name to the width of its header.
    text = program(
        "report", "--stdio", "-f", "-i", path, *FLAT, "-t", "\1", "-F", f"sample,period,{keys}",
        "-w", "0,0,99" if keys.startswith("comm") else "0", *flags, status=None,
    ).stdout
    found = Counter()
    table = -1
    for line in text.splitlines():
        table += line.startswith("# Samples:")
        if line and not line.startswith("#"):
            samples, period, *cells = (cell.strip() for cell in line.split("\1"))
            key = (table, *cells[: len(keys.split(","))])
            found[key, "samples"] += int(samples)
            found[key, "period"] += int(period)
    return found


def assert_same_totals(path, keys, *flags):
    theirs = totals(perf, path, keys, *flags)
    assert theirs, "perf gave no rows"
    assert totals(tacho, path, keys, *flags) == theirs


def body(program, *flags):
    """The lines of a report, without perf's closing tip."""
    text = program("report", "--stdio", *flags).stdout
    return re.sub(r"#\n# \((Tip|Cannot load tips).*", "", text, flags=re.S).rstrip().splitlines()
