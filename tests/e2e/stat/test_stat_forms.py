"""The forms that stat prints and stores, side by side with perf's."""

import os
import random
import re
import shlex
from pathlib import Path

import pytest
from harness import TACHO, need, perf, perf_record, refusal, run, tacho
from stat_tools import CACHE, HARDWARE, SOFTWARE, by_event, counts, json_lines, made_up, rows

TOOLS = (tacho, perf)
EVENTS = ("-e", "task-clock:u,faults:u")
ABSENT = ("-e", "software/config=999/u")
# perf prints no interval for a command that ends before it starts to wait.
LASTING = ("sleep", 0.2)


def shape(text):
    """The lines without warnings, with each number as N, and no trace of how long it was."""
    text = re.sub(r'(?m)^(tacho: warning|  hint).*\n', "", text)
    text = re.sub(r"[KMG]?/sec ?", "/sec", text)
    return re.sub(r" *\d+(\.\d*)?", lambda n: "N" + re.sub(r"\d", "d", n[1] or "")[:4], text)


@pytest.mark.parametrize("form", ["-x,", "-x;", "-j", "--no-big-num"])
@pytest.mark.parametrize("options", [(*EVENTS, *ABSENT), (*EVENTS, "-I", 60000, "--summary")])
def test_perfs_fields_in_perfs_order(form, options):
    ours, theirs = (tool("stat", form, *options, *LASTING).stderr for tool in TOOLS)
    assert "task-clock" in ours
    assert shape(ours).split() == shape(theirs).split()


def test_the_default_events_are_perfs():
    ours, theirs = (tool("stat", "-x,", "--log-fd", 1, "-ddd", "true").stdout for tool in TOOLS)
    # Without privilege, perf also adds :u to the events that the machine lacks.
    names = [re.findall(r"(?m)^.*?,.*?,([\w/:-]+?)(?::u|(?<=/)u)?,", t) for t in (ours, theirs)]
    assert names[0] == [name for name in names[1] if not re.search("(?i)slots|topdown", name)]
    assert len(names[0]) >= 20


@pytest.mark.parametrize("form", ["-x,", "-j"])
def test_the_variance_is_where_perf_has_it(form):
    ours, theirs = (tool("stat", form, "-r", 2, *EVENTS, "true").stderr for tool in TOOLS)
    assert shape(ours) == shape(theirs)


@pytest.mark.parametrize(
    "options",
    [
        ("-n",),
        (*EVENTS, "-I", 60000, "--summary", "--no-csv-summary", "-x,"),
    ],
)
def test_rarer_forms_are_perfs(options):
    ours, theirs = (tool("stat", *options, *LASTING).stderr for tool in TOOLS)
    assert shape(ours).split() == shape(theirs).split() != []


def test_interval_clear_clears_a_terminal_and_nothing_else():
    command = ("stat", *EVENTS, "-I", 60000, "--interval-clear", *LASTING)
    shown = run(need("script"), "-qec", shlex.join(map(str, (TACHO, *command))), os.devnull).stdout
    assert "task-clock:u" in shown.split("\033[H\033[2J")[1]
    piped = tacho(*command).stderr
    assert "task-clock:u" in piped and "\033" not in piped


def test_the_table_of_runs_has_their_mean():
    table = tacho("stat", "-n", "-r", 4, "--table", "true").stderr
    times = [float(time) for time in re.findall(r"([\d.]+) \([+-][\d.]+\) #", table)]
    mean, error = map(float, re.search(r"([\d.]+) \+- ([\d.]+) seconds", table).groups())
    assert len(times) == 4 and mean == pytest.approx(sum(times) / 4, abs=error / 5)


@pytest.mark.parametrize("recorder", TOOLS)
def test_either_reports_the_others_file_to_the_letter(recorder):
    live = recorder("stat", "record", "-o", "counts", *EVENTS, "true").stderr
    ours, theirs = (tool("stat", "report", "-i", "counts").stderr for tool in TOOLS)
    assert ours == theirs
    assert ours.splitlines()[3:7] == live.splitlines()[3:7] and "faults:u" in ours


@pytest.mark.parametrize("recorder", TOOLS)
def test_intervals_are_exchanged(recorder):
    script = "sleep 0.03; sleep 0.03"
    args = ("stat", "-I", 20, "-e", "faults:u", "record", "-o", "counts", "sh", "-c", script)
    live = recorder(*args).stderr
    assert live.count("faults:u") >= 2
    for tool in TOOLS:
        assert tool("stat", "report", "-i", "counts").stderr == live
    *intervals, whole = rows("report", "-i", "counts", "--summary")
    values = [row["counter-value"] for row in intervals]
    assert sum(float(v) for v in values if v[0] != "<") == float(whole["counter-value"])


def test_the_pipe_form_is_exchanged():
    ours = tacho("stat", "record", "-o", "-", "-x,", "-e", "faults:u", "echo", "hi", text=False)
    assert ours.stderr.startswith(b"hi\n")
    count = ours.stderr.split()[1].split(b",")[0]
    for tool in TOOLS:
        shown = tool("stat", "report", "-i", "-", input=ours.stdout, text=False).stderr
        assert re.search(rb" %b +faults:u" % count, shown)
    theirs = perf("stat", "record", "-e", "faults:u", "true", text=False).stdout
    assert b"faults:u" in tacho("stat", "report", input=theirs, text=False).stderr


def test_a_failed_start_keeps_the_last_recording():
    tacho("stat", "record", *EVENTS, "true")
    before = Path("perf.data").read_bytes()
    refusal("stat", "record", *EVENTS, "no-such-program")
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_bytes() == before


def test_each_cpu_is_scaled_by_itself_and_then_added_up():
    readings = [(100, 4 * 10**9, 10**9), (100, 10**9, 10**9), 7, (0, 10**9, 0)]
    made_up([("a", readings)], cpus=[(0, 0), (0, 0), (1, 0), (1, 1)])
    (whole,) = rows("report")
    assert (whole["counter-value"], whole["pcnt-running"]) == ("507.000000", 50)
    assert counts("report", "--no-scale") == {"a": 207}
    lines = tacho("stat", "report", "--per-core", "-x,", "--log-fd", 1).stdout.splitlines()
    assert lines == [
        "S0-D0-C0,2,500,,a,2000000000,40.00,,",
        "S1-D0-C0,1,7,,a,2000000000,100.00,,",
        "S1-D0-C1,1,<not counted>,,a,0,0.00,,",
    ]
    assert [(r["socket"], by_event([r])["a"]) for r in rows("report", "--per-socket")] == [
        ("S0", 500),
        ("S1", 7),
    ]


def test_the_derived_figures():
    made_up(
        [
            ("cpu-clock", 10**9, SOFTWARE, 0),
            ("cycles", 3 * 10**9, HARDWARE, 0),
            ("instructions", 6 * 10**9, HARDWARE, 1),
            ("cache-references", 4000, HARDWARE, 2),
            ("cache-misses", 1000, HARDWARE, 3),
            ("branches", 5 * 10**6, HARDWARE, 4),
            ("branch-misses", 10**5, HARDWARE, 5),
            ("stalled-cycles-frontend", 3 * 10**8, HARDWARE, 7),
            ("L1-dcache-loads", 800, CACHE, 0),
            ("L1-dcache-load-misses", 100, CACHE, 1 << 16),
        ]
    )
    assert re.findall(r"# +(.*?) *\n", tacho("stat", "report").stderr) == [
        "0.500 CPUs utilized",
        "3.000 GHz",
        "2.00  insn per cycle",
        "4.000 K/sec",
        "25.000 % of all cache refs",
        "5.000 M/sec",
        "2.00% of all branches",
        "10.00% frontend cycles idle",
        "800.000 /sec",
        "12.50% of all L1-dcache accesses",
    ]
    assert tacho("stat", "report", "--metric-only", "-x,").stderr.splitlines()[1] == (
        "0.500,3.000,2.00,25.000,2.00,10.00,12.50,"
    )
    assert rows("report", "--metric-only", "-M", "ipc,cache_miss_rate,l1d_miss_rate") == [
        {"IPC": 2, "%  cache_miss_rate": 25, "%  l1d_miss_rate": 12.5}
    ]


def test_names_from_a_recording_stay_text():
    name = 'a,b"\n\033[2J'
    made_up([(name, 1)])
    assert counts("report") == {name: 1}
    assert tacho("stat", "report", "-x,").stderr.count(",") == 6
    assert 'a,b"\\x0a\\x1b[2J' in tacho("stat", "report").stderr


def test_only_the_table_follows_the_locale():
    run(need("localedef"), "-i", "fr_FR", "-f", "ISO-8859-1", "./fr_FR")
    # glibc's newlocale leaks its copy of LOCPATH.
    env = {"LOCPATH": Path.cwd(), "LC_ALL": "fr_FR", "ASAN_OPTIONS": "detect_leaks=0"}
    made_up([("a", (1234567, 10**9, 10**9))])
    args = ("stat", "report", "--metric", "half=a*0.5")
    assert tacho(*args, "-x,", env=env).stderr == "1234567,,a,1000000000,100.00,617283.50,half\n"
    assert json_lines(tacho(*args, "-j", env=env).stderr)[0]["metric-value"] == 617283.5
    assert b"617\xa0283,50 half" in tacho(*args, env=env, text=False).stderr
    assert "617283,50 half" in tacho(*args, "--no-big-num", env=env).stderr


def test_what_toplev_runs():
    Path("perf").symlink_to(TACHO)
    run("sh", "-c", "./perf stat --log-fd 3 true 3>/dev/null")
    events = "{software/config=2,name=pf/u,cs:u},duration_time"
    run("sh", "-c", f"./perf stat -x\\; --log-fd 3 -I 60000 -e '{events}' true 3>out")
    lines = [line.split(";") for line in Path("out").read_text().splitlines()]
    assert [(len(f), f[3]) for f in lines] == [(8, "pf"), (8, "cs:u"), (8, "duration_time")]


def test_a_file_without_counts_is_refused():
    perf_record("-o", "samples", "-e", "cpu-clock", "true")
    assert "holds no counts" in refusal("stat", "report", "-i", "samples")
    assert "perf.data" in refusal("stat", "report")
    tacho("stat", "record", *EVENTS, "true")
    assert "topology of these counts is unknown" in refusal("stat", "report", "--per-core")


def test_damaged_recordings_never_crash():
    made_up([("a", [1, 2]), ("duration_time", 5)], cpus=[(0, 0), (1, 0)])
    whole, chance = Path("perf.data").read_bytes(), random.Random(4)
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(3):
            data[-chance.randrange(1, 330)] = chance.choice((0, 1, 2, 127, 255))
        Path("perf.data").write_bytes(data)
        mode = chance.choice(("-A", "--per-core", "--per-thread", "--per-node", "-j"))
        done = tacho("stat", "report", mode, "--metric", "m=a/#num_cores", status=None)
        assert done.returncode in (0, 1)


@pytest.mark.parametrize("form", ["-x,", "-j"])
def test_no_warning_comes_among_the_fields(form):
    args = ("stat", form, "-e", "faults:u", "sh", "-c", "kill $$")
    (line,) = tacho(*args, status=143).stderr.splitlines()
    assert "faults:u" in line
    assert len(tacho("stat", "-D", 1, *args[1:4], "sleep", 0.05).stderr.splitlines()) == 1
    apart = tacho("stat", "--log-fd", 1, *args[1:], status=143)
    assert len(apart.stdout.splitlines()) == 1 and "ended by a signal" in apart.stderr
    assert "ended by a signal" in tacho("stat", "-v", *args[1:], status=143).stderr
