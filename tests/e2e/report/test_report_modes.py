"""The report's columns for tracepoints, branches and memory accesses, against perf's."""

import json
import re
from collections import Counter

import pytest

from harness import need_kernel, perf, refusal, shared, tacho
from script_tools import (
    ELSEWHERE, TRACEPOINTS, assert_same_lines, both, branch_recording, memory_recording, record,
)

LOADS = [0x11868100242, 0x10268100142, 0x10668100842, 0x21A68201042, 0x40029080444]


def unsigned(cell):
    """perf takes a branch's 16 bits of cycles for signed."""
    return str(int(cell) + 2**16) if re.fullmatch(r"-\d{5}", cell) else cell


def tables(text):
    """By event: its header, then its rows in any order, as perf's ties have none."""
    found = {}
    for table in text.split("# Branch Statistics")[0].split("# Samples: ")[1:]:
        lines = [line for line in table.splitlines() if line.strip("# ")]
        at = next(i for i, line in enumerate(lines) if line.startswith("# Overhead"))
        # perf adds a column that only its annotation fills.
        spans = [dots.span() for dots in re.finditer(r"\.+", lines[at + 1])]
        spans = [slice(*span) for span in spans if not lines[at].startswith("IPC", span[0])]
        cells = [[line[span].strip() for span in spans] for line in lines if line[0] != "#"]
        cells = [[unsigned(cell) for cell in row] for row in cells]
        header = [lines[at][span].strip() for span in spans]
        found[lines[0]] = "\n".join(map(str, [header, *sorted(cells)]))
    return found


def same_as_perf(path, *flags):
    ours, theirs = map(tables, both("report", "--stdio", "-n", "-i", path, *flags))
    assert theirs and ours.keys() == theirs.keys()
    for event in theirs:
        assert_same_lines(ours[event], theirs[event])


def rows(path, *flags):
    text = tacho("report", "--json", "-i", path, *flags).stdout
    return [json.loads(row) for row in text.splitlines()]


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    path = tmp_path_factory.mktemp("modes") / "perf.data"
    return record(path, "-e", TRACEPOINTS, "sh", "-c", "sleep 0.01; ls /", tracefs=True)


@pytest.mark.parametrize(
    "flags",
    [
        "-w 0,0,300", "-s comm,trace -w 0,0,0,300", "-s next_pid,prev_state",
        "-s prev_state/raw", "-s ret,id",
        "-s sched:sched_process_exec.old_pid", "-s sys_exit.*", "-s kmalloc.call_site,bytes_req",
        "-s %3.id --raw-trace",
    ],
)
def test_tracepoint_rows_are_perfs(traced, flags):
    same_as_perf(traced, *flags.split())


def test_a_field_is_whole_and_named_for_programs(traced):
    names = {row["filename"].split("/")[-1] for row in rows(traced, "-s", "filename")}
    assert names == {"sh", "sleep", "ls", ""}
    assert "raw_syscalls:sys_exit.ret/raw" in rows(traced, "--raw-trace")[0]
    assert "next_pid" in refusal("report", "-i", traced, "-s", "next_pdi")


def test_recordings_of_one_tracepoint_merge(traced):
    once, twice = (rows(traced, "-n", *more) for more in ([], ["-i", traced]))
    assert [(row["trace"], 2 * row["sample"]) for row in once] == [
        (row["trace"], row["sample"]) for row in twice
    ]


def test_other_events_have_no_trace():
    record("perf.data", "-e", "sched:sched_process_exec,page-faults", "true", tracefs=True)
    same_as_perf("perf.data", "-s", "trace", "-w", "0,0,300")
    assert "symbol" in rows("perf.data")[0]


@pytest.mark.parametrize(
    "keys", ["dso_from,dso_to,cycles", "addr_from,addr_to", "srcline_from,srcline_to"]
)
def test_branch_rows_are_perfs(program, keys):
    same_as_perf(branch_recording(program("spin.c")), "-b", "-s", keys)


def test_branches_are_counted_by_function_and_outcome(program):
    """perf's report crashes on these symbols, and splits these outcomes; its script does not."""
    path = branch_recording(program("spin.c"))
    text = perf("script", "-i", path, "-F", "brstacksym").stdout
    keys = ("symbol_from", "symbol_to", "mispredict", "in_tx", "abort")
    ours = rows(path, "-n", "-s", ",".join(keys))
    branches = re.findall(r"(\w+)\+0x\w+/(\w+)\+0x\w+/(.)/(.)/(.)", text)
    letters = {"P": "N", "M": "Y", "X": "T", "-": "."}
    theirs = Counter(tuple(letters.get(part, part) for part in branch) for branch in branches)
    assert theirs and theirs == {tuple(row[key] for key in keys): row["sample"] for row in ours}


@pytest.mark.parametrize("name", ["branch-4.14", "branch_stack_hw_index"])
def test_recorded_branches_are_reported_as_in_perf(name):
    path = shared(f"corpus/perf.data.{name}")
    same_as_perf(path, *ELSEWHERE)
    same_as_perf(path, *ELSEWHERE, "-s", "dso_from,dso_to,mispredict")


@pytest.mark.parametrize(
    "keys",
    [
        "mem", "snoop,tlb,locked", "blocked", "local_weight", "weight", "ins_lat,mem",
        "local_ins_lat", "symbol_daddr,dso_daddr",
    ],
)
def test_memory_rows_are_perfs(program, keys):
    same_as_perf(memory_recording(program("spin.c"), LOADS * 20), "--mem-mode", "-s", keys)


def test_recorded_accesses_are_reported_as_in_perf():
    path = shared("corpus/perf.data.weight_struct")
    # Not dso_daddr: perf does not look in the process for what the kernel accessed.
    keys = "local_weight,mem,sym,dso,symbol_daddr,snoop,tlb,locked,blocked,local_ins_lat"
    same_as_perf(path, "--mem-mode", *ELSEWHERE, "-s", keys)
    heads = (
        "\n".join(re.findall(r"^# (?:Total w|Overhead|\.\.\.).*", text, re.M))
        for text in both("report", "--stdio", "--mem-mode", "-i", path, *ELSEWHERE)
    )
    assert_same_lines(*heads)


def test_accesses_fall_into_cache_lines(program):
    path = memory_recording(program("spin.c"), LOADS * 20)
    lines = {int(row["dcacheline"], 16) for row in rows(path, "-s", "dcacheline")}
    assert lines == {0x1000, 0x1040, 0x1080}


def test_page_faults_name_their_variables(program):
    need_kernel()
    details = ("-d", "--data-page-size", "--code-page-size", "--phys-data")
    record("perf.data", "-e", "page-faults:u", "-c", "1", *details, program("pages.c"))
    touched = [row for row in rows("perf.data", "--mem-mode") if "pages+" in row["symbol_daddr"]]
    assert {row["symbol_daddr"] for row in touched} == {f"pages+{i << 16:#x}" for i in range(4)}
    same_as_perf("perf.data", "--mem-mode", "-s", "dso_daddr,data_page_size,code_page_size")
    same_as_perf("perf.data", "--mem-mode", "-s", "phys_daddr")


def test_columns_without_their_data_are_refused(program):
    branch_recording(program("spin.c"))
    assert "use -b" in refusal("report", "--no-branch-stack", "-s", "symbol_to")
    assert "record with -W" in refusal("report", "-s", "weight")
    assert "record with -d" in refusal("report", "--no-branch-stack", "--mem-mode")
    assert "a tracepoint" in refusal("report", "-s", "trace")
