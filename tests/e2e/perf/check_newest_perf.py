"""The tests beside this file, with the perf of Debian's sid. Run it with pytest, by name."""

import os
import sys
from pathlib import Path

import pytest
from harness import IS_ROOT, ROOT, TACHO, run, tacho
from test_perf_options import *  # noqa: F401,F403
from test_perf_reads import *  # noqa: F401,F403

SID = Path(run(ROOT / "scripts/fetch-debian", "sid", "linux-perf", timeout=900).stdout.strip())


@pytest.fixture
def peer():
    loader = next(SID.glob("usr/lib/*-linux-gnu/ld-linux-*"))
    own_mounts = ("unshare", "--mount") if IS_ROOT else ()
    return (*own_mounts, loader, "--library-path", loader.parent, SID / "usr/bin/perf")


@pytest.mark.parametrize("flags", [(), ("--per-cpu",)])
def test_parallel_perf(program, flags):
    Path("perf").symlink_to(TACHO)
    tacho("record", "--sample-cpu", "sh", "-c", f"{program('spin.c')} 0.02; sleep 0.5; uname")
    script = SID / "usr/lib/perf-core/scripts/python/parallel-perf.py"
    done = run(sys.executable, script, "-o", "out", "--jobs", 8, *flags, "--", "perf", "script",
               env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"})
    assert "All jobs finished successfully" in done.stdout
    parts = [path.read_text() for path in Path("out").rglob("out.txt")]
    assert flags or "" in parts
    assert sorted("".join(parts).splitlines()) == sorted(tacho("script").stdout.splitlines())
