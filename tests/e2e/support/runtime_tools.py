"""The runtimes to test, and the stacks of their programs."""

import os
from pathlib import Path

import pytest

# Debian's, unless scripts/test-runtimes names other installations.
PREFIXES = [Path(prefix) for prefix in os.environ.get("TACHO_RUNTIMES", "/usr").split(":")]


def each(program):
    """Parameters for a test: the path of this program in each installation that has it."""
    paths = ((prefix, prefix / "bin" / program) for prefix in PREFIXES)
    return [pytest.param(path, id=prefix.name) for prefix, path in paths if path.exists()]
