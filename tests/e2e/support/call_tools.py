"""Recording timed calls, and reading them."""

import json

from harness import need_root, tacho


def record_calls(functions, *args, **options):
    need_root()
    return tacho("record", *(f"--calls={name}" for name in functions), *args, **options)


def calls(*args, **options):
    """What report --calls says of each function, and the kinds of its warnings."""
    done = tacho("report", "--calls", "--json", *args, **options)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    kinds = {json.loads(line)["kind"] for line in done.stderr.splitlines()}
    return {line["function"]: line for line in lines}, kinds
