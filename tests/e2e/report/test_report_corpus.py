"""Other people's recordings, beside perf."""

from collections import Counter

import pytest
from harness import SHARED, perf, refusal, shared, tacho
from report_tools import FLAT, rows, totals

LISTING = SHARED / "corpus" / "samples.tsv"
COUNTS = dict(map(str.split, LISTING.read_text().splitlines()[1:])) if LISTING.exists() else {"": 0}


def perf_reads(name):
    return name.startswith("perf.data") and name != "perf.data.piped.intel_pt-4.14"


@pytest.mark.parametrize("name", COUNTS)
def test_every_sample_is_in_a_row(name):
    path = shared("corpus/samples.tsv").with_name(name)
    if COUNTS[name] == "0":
        assert "no samples" in refusal("report", "-f", "-i", path)
        return
    found = rows("-f", "-i", path, *FLAT, "--guest", "-n")
    assert sum(row["sample"] for row in found) == int(COUNTS[name])
    # These kernels are not this one.
    assert all(row["symbol"].startswith("0") for row in found if row["dso"] == "[kernel.kallsyms]")
    assert tacho("report", "-f", "-i", path).stdout.count("# Samples:")


@pytest.mark.parametrize("name", [name for name in COUNTS if perf_reads(name)] or [""])
def test_totals_equal_perfs(name):
    path = shared("corpus/samples.tsv").with_name(name)
    flags = ["--no-itrace"] if "intel_pt" in name else []
    for keys in ("comm,dso", "pid"):
        theirs = totals(perf, path, keys, *flags)
        assert theirs or COUNTS[name] == "0"
        assert totals(tacho, path, keys, *flags) == theirs


def test_a_pipe_gives_what_its_file_gives():
    path = shared("corpus/perf.data.piped.target-3.4")
    piped = tacho("report", "-i", "-", input=path.read_bytes(), text=False).stdout
    assert piped.decode() == tacho("report", "-f", "-i", path).stdout


def test_hybrid_events_can_be_one():
    path = shared("corpus/perf.data.hybrid_topology")
    apart = Counter(row["event"] for row in rows("-f", "-i", path, "-F", "sample"))
    merged = rows("-f", "-i", path, "-F", "sample", "--merge-hybrid")
    assert all(event.startswith("cpu_") for event in apart)
    assert [(row["event"], row["sample"]) for row in merged] == [
        ("cycles:ppp", int(COUNTS[path.name]))
    ]
