"""tacho report on programs whose answer is known, and beside perf."""

import csv
import json
import re
import shutil
import socket
from collections import Counter

import pytest
from harness import BUILD, U, perf, perf_record, refusal, run, tacho
from name_tools import BASE, FRAME_POINTERS, Recording
from report_tools import FLAT, assert_same_totals, body, rows, totals

OURS = {"leaf", "first", "second", "recursion", "main"}


@pytest.fixture(scope="module")
def callers(program):
    return program("callers.c", "-O0", *FRAME_POINTERS)


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    def make(recorder, *args):
        path = tmp_path_factory.mktemp("recording") / "perf.data"
        if recorder is perf:
            perf_record("-q", "-o", path, *args)
        else:
            tacho("record", "-q", "-N", "-o", path, *args)
        return path

    return make


def has_ties(path):
    """Whether two of the program's functions, or two stacks that end in them, weigh the same."""
    children = shares(rows("-i", path, "-s", "symbol", "-g", "none"), "overhead_children")
    folded = body(tacho, "-i", path, "-q", "--no-children", "-g", "folded,0,callee,count")
    counts = re.findall(rf"^(\d+) (?:{'|'.join(OURS)});", "\n".join(folded), flags=re.M)
    assert len(counts) >= 4
    return len({children[name] for name in OURS}) < len(OURS) or len(set(counts)) < len(counts)


@pytest.fixture(scope="module")
def stacks(record, callers):
    """A recording without ties, as the order of equal branches is arbitrary."""
    for _ in range(15):
        path = record(tacho, "-e", "cpu-clock:u", "-g", "--sample-cpu", callers, "0.5")
        if not has_ties(path):
            return path
    pytest.fail("every recording had a tie")


@pytest.fixture(scope="module", params=[perf, tacho], ids=["by perf", "by tacho"])
def mixed(request, record, callers):
    """Several programs, threads that are renamed, and two events."""
    script = f"{callers} 0.05 renamed & {callers} 0.1; ls -lR /usr/include >/dev/null; wait"
    events = ("-e", "cpu-clock,page-faults", "--sample-cpu", "--all-cgroups")
    return record(request.param, *events, "sh", "-c", script)


def shares(found, figure="overhead"):
    return {row["symbol"]: row[figure] for row in found}


def test_shares_are_the_programs(stacks):
    found = rows("-i", stacks, "-s", "symbol", "-g", "none")
    own, children = shares(found), shares(found, "overhead_children")
    assert own["leaf"] == pytest.approx(75, abs=12)
    assert own["first"] == pytest.approx(25, abs=12)
    assert children["first"] == pytest.approx(75, abs=12)
    assert children["recursion"] == pytest.approx(12.5, abs=6), "recursion counts once"
    assert 95 < children["main"] <= 100
    assert sum(row["overhead"] for row in found) == pytest.approx(100, abs=0.01)


def test_a_clean_profile_says_nothing(stacks):
    assert tacho("report", "-i", stacks, "-d", "callers").stderr == ""


def without_stubs(found):
    """perf names the PLT wrongly, and without its cache has no vDSO."""
    merged = Counter()
    for ((*key, symbol), figure), value in found.items():
        unnamed = "[vdso]" in key or re.search(r"^\[.\] (0x?0|_init$)|@plt$", symbol)
        merged[(*key, "" if unnamed else symbol), figure] += value
    return merged


def test_symbols_equal_perfs(mixed):
    theirs = without_stubs(totals(perf, mixed, "comm,dso,symbol"))
    assert ((0, "renamed", "callers", "[.] leaf"), "samples") in theirs
    assert without_stubs(totals(tacho, mixed, "comm,dso,symbol")) == theirs


@pytest.mark.parametrize("keys", ["comm", "pid", "dso,cpu", "socket", "time,comm", "cgroup"])
def test_keys_equal_perfs(mixed, keys):
    assert_same_totals(mixed, keys)


def test_sockets_and_cgroups_are_known(mixed):
    found = rows("-i", mixed, "-s", "socket,cgroup")
    assert all(row["socket"] >= 0 for row in found)
    if " cgroup2 " in open("/proc/self/mounts").read():
        assert all(row["cgroup"].startswith("/") for row in found)


@pytest.mark.parametrize(
    "flags",
    [
        "--comms renamed,ls",
        "--dsos callers,libc.so.6",
        "--symbols leaf,first",
        "--cpu 0,1",
        "--time 20%-70%",
        "--time-quantum 10ms",
    ],
)
def test_filters_equal_perfs(mixed, flags):
    keys = "comm,dso,time" if "quantum" in flags else "comm,dso"
    if "symbols" in flags:
        keys += ",symbol"
    assert_same_totals(mixed, keys, *flags.split())


def ours_only(lines):
    """The rows and graphs of the program's functions, whose order and names are beyond dispute."""
    kept, keep = [], True
    for line in lines:
        if re.match(r"\s+(\d+\.\d\d%.*)?\[.\] ", line):
            keep = line.split("] ")[1].split()[0] in OURS
        if keep and line.strip():
            kept.append(re.sub(r"\.{8,}", "..", line).rstrip())
    return kept


@pytest.mark.parametrize(
    "flags",
    [
        "-s dso,sym -n --show-total-period --show-cpu-utilization --no-children -g none",
        "-s sym -g none",
        "-s sym -g graph,3",
        "-s sym -g graph,3,callee,period",
        "-s sym -g fractal,3,callee --no-children",
        "-s sym -g folded,3,count --no-children",
        "-s sym,parent -p ^first$|^second$ -x --no-children -g none",
        "-F sym,sample --no-children -g none",
    ],
)
def test_text_equals_perfs(stacks, flags):
    both = ("-i", stacks, "--no-inline", *flags.split())
    theirs = ours_only(body(perf, *both))
    assert any("leaf" in line for line in theirs)

    def squeezed(lines):
        return [re.sub(r"(?<=\w) +", " ", line) for line in lines if "[...]" not in line]

    assert squeezed(ours_only(body(tacho, *both))) == squeezed(theirs)


def test_separated_and_nested_text_equals_perfs(mixed):
    for flags in (["-t", ";", "-n"], ["--hierarchy", "-n"], ["-w", "10,4"], ["-q"], ["--group"]):
        both = ("-i", mixed, "-s", "comm,cpu", *flags)
        assert sorted(body(tacho, *both)) == sorted(body(perf, *both)), flags


def test_a_recorded_group_is_side_by_side(record, callers):
    path = record(perf, "-e", "{cpu-clock,task-clock}:S", callers, "0.1")
    both = ("-i", path, "-s", "comm", "-n", "--show-total-period")
    assert f"anon group {{ cpu-clock{U}, task-clock{U} }}" in body(tacho, *both)[5]
    assert body(tacho, *both) == body(perf, *both)


def test_the_order_follows_the_fields(stacks):
    names = [row["symbol"] for row in rows("-i", stacks, *FLAT, "-F", "sym,overhead")]
    named = [name for name in names if not name.startswith("0")]
    assert named == sorted(named) == names[: len(named)]
    assert rows("-i", stacks, *FLAT, "-F", "overhead,sym", "-s", "sym,dso")[0]["symbol"] == "leaf"


def test_percentages_and_limits(stacks):
    only = ("-i", stacks, *FLAT, "-s", "sym", "-S", "first")
    assert shares(rows(*only))["first"] < 50
    assert shares(rows(*only, "--percentage", "relative")) == {"first": 100}
    assert list(shares(rows("-i", stacks, *FLAT, "--percent-limit", "50"))) == ["leaf"]
    assert list(shares(rows("-i", stacks, *FLAT, "--symbol-filter", "irs"))) == ["first"]


def test_samples_that_a_filter_drops_count_for_no_caller(stacks):
    by_symbol = ("-i", stacks, "-s", "sym", "-g", "none")
    own = shares(rows(*by_symbol))["first"]
    children = shares(rows(*by_symbol, "-S", "first"), "overhead_children")
    assert children["first"] == pytest.approx(own) and "leaf" not in children
    assert 0.8 * own < children["main"] <= children["first"]


def test_lines_and_sizes(stacks, callers):
    top = rows("-i", stacks, *FLAT, "-s", "srcline,srcfile,symbol_size", "--full-source-path")[0]
    path, line = top["srcline"].rsplit(":", 1)
    assert path == top["srcfile"] and "i < rounds" in open(path).readlines()[int(line) - 1]
    size = re.search(r"(\w+) t leaf", run("nm", "-S", callers).stdout)[1]
    assert top["symbol_size"] == int(size, 16)


def test_max_stack_keeps_the_leaf_end(stacks):
    children = shares(rows("-i", stacks, "--max-stack", "2", "-s", "sym"), "overhead_children")
    assert children["main"] == pytest.approx(25, abs=12) and children["first"] > 60


def test_flat_chains_add_up(stacks):
    text = "\n".join(body(tacho, "-i", stacks, "-q", "-g", "flat,0", "-s", "comm", "--no-children"))
    chains = [float(share) for share in re.findall(r"^ {11}(\d+\.\d\d)%$", text, flags=re.M)]
    assert sum(chains) == pytest.approx(100, abs=0.2) and chains == sorted(chains, reverse=True)


def test_json_has_the_call_graph(stacks):
    leaf = rows("-i", stacks, "--no-children", "-n", "-g", "graph,0")[0]
    calls = leaf["calls"]
    assert calls[0] == {**calls[0], "parent": None, "sample": leaf["sample"], "frames": ["leaf"]}
    assert [call["frames"][0] for call in calls if call["parent"] == 0][0] == "first"


def test_the_output_owes_nothing_to_threads(record, callers):
    path = record(tacho, "-F", "20000", "-g", "sh", "-c", f"{callers} 0.2 & {callers} 0.2; wait")
    for flags in ([], ["-s", "pid,srcline", "-g", "fractal,address"], ["--hierarchy"], ["--json"]):
        outputs = {tacho("report", "-i", path, "--jobs", n, *flags).stdout for n in (1, 2, 5)}
        assert len(outputs) == 1


def test_recordings_merge(record, program, callers, tmp_path):
    """Two builds of one program have the same names at other addresses."""
    paths = []
    for directory, flags in (("a", ["-O0"]), ("b", ["-O0", "-falign-functions=256"])):
        (tmp_path / directory).mkdir()
        binary = shutil.copy(program("callers.c", *flags), tmp_path / directory)
        paths += ["-i", record(tacho, "-e", "cpu-clock:u", binary, "0.05")]
    each = [shares(rows(*paths[i:][:2], "-n"), "sample")["leaf"] for i in (0, 2)]
    assert [row["sample"] for row in rows(*paths, "-n") if row["symbol"] == "leaf"] == [sum(each)]
    apart = rows(*paths, "-F", "file,host,sample", "-S", "leaf")
    assert [tuple(row.values())[1:] for row in apart] == [
        (str(path), socket.gethostname(), count) for path, count in zip(paths[1::2], each)
    ]


def test_wall_clock_time(record):
    path = record(tacho, "--wall", "sleep", "0.3")
    both = rows("-i", path, "-s", "comm", "--no-children", "--show-total-period", "-g", "none")[0]
    assert both["event"] == "wall-clock" and both["sleeping"] > 50
    states = ("on_cpu", "sleeping", "runnable", "preempted")
    assert sum(both.get(state, 0) for state in states) == pytest.approx(both["overhead"])
    off = rows("-i", path, "--wall", "off", *FLAT, "-F", "period,state")
    assert "running" not in [row["state"] for row in off]
    assert [row["period"] for row in off if row["state"] == "sleeping"][0] > 0.25e9


@pytest.mark.parametrize("name", ["a,b", '=1+"2"', "x\ny", "\033[31m", "\udcff"])
def test_names_stay_text(record, callers, name):
    path = record(tacho, "-e", "cpu-clock:u", callers, "0.02", name)
    flags = ("-i", path, "-s", "comm", "-S", "leaf")
    text = tacho("report", *flags, "-q", text=False).stdout.decode()
    assert len(text.strip().splitlines()) == 1 and "\033" not in text
    assert tacho("report", *flags, "-q", "-t", ",").stdout.count(",") == 1
    _, row = csv.reader(tacho("report", *flags, "--csv").stdout.splitlines())
    assert len(row) == 3 and row[2][0] not in "=+-@"
    comm = json.loads(tacho("report", *flags, "--json").stdout)["comm"]
    assert comm == name or not name.isascii()


def test_addresses_and_periods_use_all_64_bits():
    recording = Recording().sample(2**64 - 2**32, 1 << 63, 5, 1 << 32)
    assert [row["symbol"] for row in rows("-i", recording.save())] == [
        f"0x{address:016x}" for address in (5, 1 << 32, 1 << 63, 2**64 - 2**32)
    ]


def test_unnamed_code_is_said_and_grouped(record, callers, tmp_path):
    run("strip", "-o", tmp_path / "bare", "--remove-section=.note.gnu.build-id", callers)
    path = record(tacho, "-e", "cpu-clock:u", tmp_path / "bare", "0.1")
    warnings = tacho("report", "-i", path).stderr
    assert re.search(r"no symbol \(stripped\): \d+\.\d% in bare", warnings)
    top = rows("-i", path, "-s", "function")[0]
    leaf = re.search(r"0*(\w+) t leaf", run("nm", callers).stdout)[1]
    assert top["function"] == f"bare+0x{leaf}" and top["overhead"] > 55
    assert "no sample passes" in refusal("report", "-i", path, "-U", "-d", "bare")


def test_stacks_without_frame_pointers_are_doubted(record, program):
    path = record(tacho, "-g", program("callers.c", "-O1", "-fomit-frame-pointer"), "0.1")
    warnings = tacho("report", "-i", path).stderr
    assert "stacks are unreliable" in warnings and "--call-graph dwarf" in warnings
    assert tacho("report", "-i", path, "-q").stderr == ""


def test_colour(stacks):
    assert "\033" not in tacho("report", "-i", stacks).stdout
    assert "\033[31m" in tacho("report", "-i", stacks, "--stdio-color", "always").stdout


@pytest.mark.parametrize(
    "flags, message",
    [
        ("-s symbl", "did you mean 'symbol'"),
        ("-F overhead,nonsense", "unknown column 'nonsense'"),
        ("-s cpu", "--sample-cpu"),
        ("-b", "record with -b"),
        ("--mem-mode", "record with -d"),
        ("-g sideways", "unknown call graph option 'sideways'"),
        ("-w 1,x", "invalid column widths"),
        ("-p (", "invalid parent pattern"),
        ("--percent-limit lots", "not a percentage"),
        ("--time-quantum 5years", "invalid time quantum"),
        ("--json --csv", "choose one"),
        ("--comms nobody", "no sample passes"),
        ("--wall off", "record with --wall"),
        ("perf.data", "-i FILE"),
    ],
)
def test_refusals(flags, message):
    Recording().sample(BASE).save()
    assert message in refusal("report", *flags.split())


def test_bad_files():
    assert "tacho record" in refusal("report")
    for content, message in ((b"", "empty"), (bytes(range(256)), "give a perf.data file")):
        open("perf.data", "wb").write(content)
        assert message in refusal("report")
    Recording().save()
    assert "no samples" in refusal("report")


def test_a_cut_file_gives_its_whole_records(stacks):
    whole = stacks.read_bytes()
    open("perf.data", "wb").write(whole[: len(whole) // 2])
    done = tacho("report", "--json", *FLAT, "-F", "sample")
    assert "warning" in done.stderr
    assert 0.3 < json.loads(done.stdout)["sample"] / rows("-i", stacks, "-F", "sample")[0]["sample"]


def test_the_example_has_its_own_column(record):
    path = record(tacho, "-e", "page-faults:u", "-c", "1", "-d", "ls")
    lines = run(BUILD / "examples" / "own_column", path).stdout.splitlines()
    assert "Data page" in lines[3]
    found = [line.split() for line in lines if line and not line.startswith("#")]
    assert all(page.endswith("000") or page == "0x0" for _, page, *_ in found)
    assert sum(int(row[0]) for row in found) == rows("-i", path, "-F", "sample")[0]["sample"]
