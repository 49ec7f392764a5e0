"""What is shared among threads, or done in several passes, gives what is known to be right."""

import base64
import random
import signal
import struct
import subprocess
import zlib
from collections import Counter
from pathlib import Path

import pytest
from export_tools import page_data
from harness import BUILD, TACHO, perf_record, run, tacho
from record_tools import CLOCK, callers, record, samples
from stack_tools import BASE, PID, functions, padded_path, words
from stack_tools import record as raw_record

ROUND = raw_record(68, b"")
NAMES = ("heavy", "light", "work")
MS = 10**6


def write_timed(program, records):
    """Samples have an address, a thread, a time and a period, and other records a trailer."""
    attr = struct.pack("=II", 1, 128) + words(0, 1, 0x107, 0, 1 << 18)
    mapping = words(PID << 32 | PID, BASE, 1 << 30, 0) + padded_path(program)
    start = raw_record(64, attr.ljust(128, b"\0") + words(1))
    start += raw_record(1, mapping + words(PID << 32 | PID, 1))
    Path("perf.data").write_bytes(b"PERFILE2" + words(16) + start + b"".join(records))


def timed(offset, time, tid=PID, period=1):
    return struct.pack("=IHHQIIQQ", 9, 2, 40, BASE + offset, PID, tid, time, period)


def periods_printed(*flags):
    return [int(line) for line in tacho("script", "-F", "period", *flags).stdout.split()]


@pytest.mark.parametrize("late", [False, True])
def test_script_keeps_the_order_of_rounds_on_any_number_of_threads(program, late):
    """Four CPUs in 60 rounds, over several batches. A period is the record's place in time."""
    chance, records, times = random.Random(2), [], iter(range(10, 10**6))
    for number in range(60):
        rings = [[], [], [], []]
        for _ in range(chance.choice((0, 3, 9000))):
            time = next(times)
            chance.choice(rings).append(timed(0, time, period=time))
        if late and number % 20 == 19:
            rings[1].append(timed(0, 5, period=10**7 + number))
        records += [each for ring in rings for each in ring] + [ROUND]
    write_timed(program("spin.c"), records)
    printed = periods_printed("--jobs", 5)
    assert printed == periods_printed("--jobs", 1) == periods_printed("--reltime")
    assert [each for each in printed if each < 10**7] == list(range(10, next(times)))
    late_places = [printed.index(10**7 + number) for number in (19, 39, 59) if late]
    assert late_places == sorted(late_places) and 0 not in late_places


def test_a_closed_pipe_ends_a_long_report_quietly(program):
    write_timed(program("spin.c"), [timed(10**6 + n, 2 + n) for n in range(40000)])
    for _ in range(5):
        command = [TACHO, "report", "--stdio", "--jobs", "4"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            assert len(child.stdout.read(300_000)) == 300_000
            child.stdout.close()
            assert child.stderr.read() == b"" and child.wait() == -signal.SIGPIPE


def page_samples(path):
    """Counts and weights by thread, step and innermost function."""
    data = page_data(path)
    packed = iter(zlib.decompress(base64.b64decode(data["packed"])))

    def number():
        value = shift = 0
        while (byte := next(packed)) >= 128:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    sites = [[number() for _ in range(3)][0] for _ in range(number())]
    names = [None]
    for _ in range(number() - 1):
        site = number()
        names.append(data["functions"][sites[site >> 1]][0])
        if site & 1:
            number()
    found = {}
    for track in data["tracks"]:
        unit, node, step = number(), 0, 0
        for _ in range(track["count"]):
            first, count, weight = number(), 1, unit
            if first & 1:
                further, count, weight = number() >> 2, number(), number() * unit
                node, step = 0 if further else node, step + further
            node += first >> 1
            assert (track["tid"], step, node) not in found
            found[track["tid"], step, node] = count, weight
    assert next(packed, None) is None
    counts, weights = Counter(), Counter()
    for (tid, step, node), (count, weight) in found.items():
        counts[tid, step, names[node]] += count
        weights[tid, step, names[node]] += weight
    return data["stepNs"], counts, weights


@pytest.mark.parametrize("threads, copies", [(3, 1), (300, 1), (2, 120)])
def test_the_page_has_each_threads_samples_in_their_steps(program, threads, copies):
    """With 120 copies of the samples, they take more than one pass."""
    spin, chance = program("spin.c"), random.Random(threads)
    known, records, counts, weights = functions(spin), [], Counter(), Counter()
    for n in range(10000):
        name, tid = chance.choice(NAMES), PID + chance.randrange(threads)
        period, time = chance.choice((1000, 2 * chance.randrange(10**9))), 7000 * MS + n * 90_000
        records.append(timed(known[name][n % 7], time, tid, period))
        counts[tid, n * 90_000 // (2 * MS), name] += copies
        weights[tid, n * 90_000 // (2 * MS), name] += copies * period
    write_timed(spin, records * copies)
    tacho("export", "-o", "page.html", "--jobs", 3)
    assert page_samples("page.html") == (2 * MS, counts, weights)
    if copies == 1:
        tacho("export", "-o", "heavy.html", "--ignore", "^(light|work)$")
        heavy = page_samples("heavy.html")[1]
        assert heavy.total() == sum(n for key, n in counts.items() if key[2] == "heavy")


@pytest.mark.parametrize("stacks", [("--call-graph", "dwarf"), ("-g",)])
def test_workers_unwind_processes_that_come_and_go(program, stacks):
    flags = ("-fno-omit-frame-pointer",) if stacks == ("-g",) else ()
    script = 'for i in 1 2 3; do "$0" 0.25 & "$1" 0.1; wait; done'
    programs = program("spin.c", *flags), program("spin.c", "-O0")
    record("--jobs", 3, *CLOCK, *stacks, "sh", "-c", script, *programs)
    chains = [callers(each) for each in samples() if callers(each)[:1] == ["heavy"]]
    assert len(chains) > 100
    assert {tuple(chain[:3]) for chain in chains} == {("heavy", "work", "main")}


def test_the_recorder_writes_the_same_with_any_number_of_workers(program):
    script = 'for i in 1 2 3; do "$0" 0.1 & "$1" 0.05; wait; done'
    programs = program("spin.c"), program("spin.c", "-O0")
    perf_record(*CLOCK, "--call-graph", "dwarf", "-o", "raw.data", "sh", "-c", script, *programs)
    texts = []
    for jobs in 1, 7:
        done = run(BUILD / "bench/span/replay", "raw.data", "perf.data", jobs, 8)
        assert ("pool " in done.stderr) == (jobs > 1)
        texts.append(tacho("script", "-F", "tid,time,ip,sym", "--reltime", "--ns").stdout)
    assert texts[0] == texts[1] and texts[0].count(" main\n") > 1000
