"""perf finds in every kind of file that tacho writes what tacho finds there."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, TACHO, need, need_root, run, tacho, with_tracefs
from record_tools import CLOCK, TICKS, Recorder, record, samples, wait_until

STACKS = (*CLOCK, "--call-graph", "dwarf")
KILL_ONCE_WRITTEN = "; until $0 script; do sleep 0.1; done; kill -9 $PPID"
FIELDS = ("-G", "--ns", "-F", "tid,time,event,ip")
# An unfinished file has its features only as records, which perf 7.2 reads after saying this.
HARMLESS = re.compile(r"^WARNING: perf.data is missing HEADER_NRCPUS.*\n", re.M)


@pytest.fixture
def spin(program):
    return (program("spin.c"), 0.04)


def output_of(peer, *args, **options):
    done = run(*peer, *args, **options)
    assert not HARMLESS.sub("", done.stderr)
    return done.stdout


def assert_same_samples(peer, path="perf.data", symbol=None):
    def lines(text):
        return Counter(tuple(line.split()) for line in text.splitlines())

    ours = lines(tacho("script", "-f", *FIELDS, "-i", path).stdout)
    assert ours and lines(output_of(peer, "script", "-f", *FIELDS, "-i", path)) == ours
    report = ("report", "-f", "--stdio", "-n", "--no-children", "-g", "none", "--no-inline")
    rows = run(*peer, *report, "--no-group", "-s", "sym", "-i", path).stdout
    assert sum(map(int, re.findall(r"^ +[\d.]+% +(\d+) ", rows, re.M))) == ours.total()
    assert not symbol or f"] {symbol}" in rows


@pytest.mark.parametrize(
    "flags",
    [
        "-e cpu-clock -z",
        "-e cpu-clock -g -s",
        "-e cpu-clock --call-graph fp,defer -o -",
        "-e cpu-clock --call-graph dwarf -z -o -",
        "-e cpu-clock -F 999 --call-graph dwarf,8192 --keep-stacks",
        "-e cpu-clock,page-faults -B -d --sample-cpu --switch-events --user-regs -o -",
        "-e cpu-clock --sample-mem-info --data-mmap -k monotonic_raw",
        "-e {cpu-clock,task-clock}:S",
        "--wall",
        "--wall -o -",
    ],
)
def test_recordings(peer, spin, flags):
    done = record(*flags.split(), *spin, text=False)
    if flags.endswith("-o -"):
        Path("perf.data").write_bytes(done.stdout)
    assert_same_samples(peer, symbol="heavy")


def test_the_recordings_of_other_commands(peer, spin):
    tacho("run", *spin)
    assert_same_samples(peer, symbol="heavy")
    tacho("inject", "--mmap2-buildid-all", "-i", "perf.data", "-o", "injected.data")
    assert_same_samples(peer, "injected.data", "heavy")
    run(*with_tracefs(TACHO, "trace", "record", "true"))
    assert_same_samples(peer)
    record("-e", f"uprobe:{spin[0]}:light", *spin)
    assert_same_samples(peer, symbol="light")


def test_a_real_pipe(peer, spin):
    script = '"$1" record -q -e cpu-clock -z -o - "$2" "$3" | { shift 3; "$@" report -i -; }'
    done = run("sh", "-c", script, "sh", TACHO, *spin, *peer)
    assert "] heavy" in done.stdout and not done.stderr


@pytest.mark.parametrize("flags", [CLOCK, (*STACKS, "-z"), ("--wall",)])
def test_killed_and_repaired(peer, program, flags):
    with Recorder(*flags, program("recorded.c", "-no-pie"), "spin", 30) as recorder:
        recorder.hear()
        recorder.ask()
        wait_until(lambda: any(sample["sym"] == "spin" for sample in samples()))
        recorder.kill()
    assert_same_samples(peer, symbol="spin")
    tacho("repair", "-i", "perf.data", "-o", "repaired.data")
    assert_same_samples(peer, "repaired.data", "spin")


def test_rotated(peer, program):
    record(*STACKS, "--switch-output=200ms", program("spin.c"), 0.5)
    files = list(islice(filter(samples, sorted(Path().glob("perf.data.*"))), 2))
    assert len(files) == 2
    for path in files:
        assert_same_samples(peer, path)


def test_counts_of_threads(peer, program):
    record("-s", "-e", "cpu-clock,faults", program("recorded.c", "-no-pie"), "family", 1)
    ours, theirs = (run(*tool, "report", "-T", "-q").stdout for tool in ((TACHO,), peer))
    assert len(ours[ours.index("#"):].splitlines()) == 3
    assert ours[ours.index("#"):] == theirs[theirs.index("#"):]


def test_timed_calls(peer, spin):
    need_root()
    record("--calls", "light", *spin)
    assert_same_samples(peer, symbol="light")


@pytest.mark.parametrize("form", ["file", "pipe", "killed"])
def test_tracepoints(peer, form):
    command = "sh -c :" + (KILL_ONCE_WRITTEN if form == "killed" else "")
    output = "-" if form == "pipe" else "perf.data"
    done = run(*with_tracefs(TACHO, "record", *TICKS, "-o", output, "sh", "-c", command, TACHO),
               status=None, text=False)
    if form == "pipe":
        Path("perf.data").write_bytes(done.stdout)
    assert_same_samples(peer)
    if form == "killed":  # as if in the middle of a write, which replaces the table at the end
        Path("perf.data").write_bytes(Path("perf.data").read_bytes()[:-16] + b"\xff" * 16)
        done = tacho("script", "-F", "trace")
        assert "unfinished" in done.stderr and "format" not in done.stderr
        tacho("repair")
        assert_same_samples(peer)


@pytest.mark.parametrize(
    "command",
    [
        ("/usr/bin/python3", PROGRAMS / "views.py"),
        ("node", "-e", "for (let end = Date.now() + 100; Date.now() < end;);"),
        ("java", "-version"),
    ],
    ids=["python", "node", "java"],
)
def test_runtimes(peer, command):
    record(*STACKS, "-F", 499, "-N", need(command[0]), *command[1:])
    assert_same_samples(peer)


@pytest.mark.parametrize("flags", [(), ("-I", 20)])
@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_counts(peer, spin, flags, output):
    done = tacho("stat", "record", "-e", "faults:u", *flags, "-o", output, *spin, text=False)
    if output == "-":
        Path("perf.data").write_bytes(done.stdout)
    ours, theirs = (run(*tool, "stat", "report").stderr for tool in ((TACHO,), peer))
    counts = re.compile(r"^.*\d +faults:u|'.*':", re.M)
    same = 1 if flags else 2  # perf 7.2 adds up the intervals, even those of its own files
    assert counts.findall(ours) and counts.findall(ours)[:same] == counts.findall(theirs)[:same]
    assert ("for 'pipe':" in ours) == (output == "-" and not flags)


def test_counts_of_a_killed_recorder(peer):
    wait = "until $0 stat report; do sleep 0.1; done; kill -9 $PPID"
    tacho("stat", "record", "-e", "faults:u", "-I", 20, "sh", "-c", wait, TACHO, status=-9)
    ours, theirs = (run(*tool, "stat", "report").stderr for tool in ((TACHO,), peer))
    first = re.compile(r"^.*\d +faults:u", re.M)
    assert first.search(ours)[0] == first.search(theirs)[0]


def test_counts_of_tracepoints(peer):
    run(*with_tracefs(TACHO, "stat", "record", *TICKS, "sh", "-c", ":"))
    assert re.search(rf" 1 +{TICKS[1]}", run(*peer, "stat", "report").stderr)


@pytest.mark.parametrize("name", ["piped", "killed"])
def test_released_files_once_repaired(peer, name):
    tacho("repair", "-f", "-i", ROOT / f"tests/fixtures/0.1/{name}.data", "-o", "perf.data")
    assert_same_samples(peer)


def test_the_header_describes_the_machine_as_perfs_does(peer, spin):
    def described(path):
        text = run(*peer, "report", "--header-only", "-I", "-i", path).stdout
        wanted = r"^# (?:cpuid|sibling|CPU \d).*|^# node\d+ meminfo.*total = \d+"
        return re.findall(wanted, text, re.M), re.search(r"ratio = (\d+)", text)[1]

    run(*peer, "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-z", "-o", "theirs", "true")
    record(*STACKS, "-z", *spin)
    ours, ratio = described("perf.data")
    assert "sibling threads" in str(ours) and ours == described("theirs")[0]
    assert 2 < int(ratio) < 100
    shown = tacho("report", "--header-only", "-I").stdout
    assert all(line in shown for line in ours)
