"""report --calls, and --slowest."""

import json
import os
import shutil
import signal

import pytest
from call_tools import calls, record_calls
from harness import IS_ROOT, TACHO, need_root, perf, refusal, run, tacho
from record_tools import Recorder, running, samples, seconds


@pytest.fixture(scope="module")
def server(program):
    return program("calls/server.c")


@pytest.fixture(scope="module")
def recording(server, tmp_path_factory):
    """Its path, the time in the cause, and that of the slow call."""
    path = tmp_path_factory.mktemp("calls") / "perf.data"
    output = record_calls(["handle", "decoy"], "-o", path, server, "sleep").stdout
    return path, *map(int, output.split())


def time_in(*args):
    """The nanoseconds under `cause` and under `decoy`, and in all."""
    lines = [line.rsplit(" ", 1) for line in tacho("export", *args).stdout.splitlines()]
    names = (";cause", ";decoy", "")
    return [sum(int(weight) for stack, weight in lines if name in stack) for name in names]


def test_the_slow_call_comes_first(recording):
    path, cause_ns, slow_ns = recording
    found, warnings = calls("-i", path)
    handle, slowest = found["handle"], found["handle"]["slowest"]
    assert not warnings and handle["count"] == 5000 and found["decoy"]["count"] == 313
    assert cause_ns < slowest[0]["duration_ns"] == handle["percentiles_ns"]["max"] < slow_ns
    assert (len(slowest), slowest[0]["thread"], slowest[0]["caller"]) == (10, "server", "main")

    exact = sorted(s["period"] for s in samples(path) if s["event"] == "calls:handle")
    assert [call["duration_ns"] for call in slowest] == exact[:-11:-1]
    assert handle["total_ns"] == sum(exact)
    for name, rank in {"p50": 2500, "p90": 4500, "p99": 4950, "p99.9": 4995}.items():
        assert handle["percentiles_ns"][name] == pytest.approx(exact[rank - 1], rel=0.004)
    for row in handle["histogram"]:
        assert row["count"] == sum(row["from_ns"] <= ns <= row["to_ns"] for ns in exact)

    text = tacho("report", "--calls", "--slowest", "1,handle", "-i", path).stdout
    assert text.startswith("handle: 5,000 calls, ") and "decoy" not in text
    assert text.splitlines()[-1].split()[-2:] == ["server", "main"]


def test_the_cause_comes_first_within_it(recording):
    path, cause_ns, _ = recording
    cause, decoy, _ = time_in("-i", path)
    assert decoy > cause
    cause, decoy, total = time_in("-i", path, "--slowest", 1)
    assert cause == pytest.approx(cause_ns, rel=0.05) and decoy < cause
    slowest = calls("-i", path)[0]["handle"]["slowest"][0]
    assert total == pytest.approx(slowest["duration_ns"], rel=0.001)

    report = tacho("report", "-i", path, "--slowest", 1, "--json", "-F", "period,comm")
    assert json.loads(report.stdout)["period"] == total
    piped = tacho("export", "-i", "-", "--slowest", 1, input=path.read_bytes(), text=False)
    assert b";cause;" in piped.stdout
    assert time_in("-i", path, "--slowest", "3,decoy")[0] < cause_ns / 100
    script = tacho("script", "-i", path, "--slowest", 1, "-F", "ip,sym").stdout
    assert " cause\n" in script and script.count(" decoy\n") < 20


def test_a_cause_on_the_cpu(server):
    cause_ns = int(record_calls(["handle"], server, "spin").stdout.split()[0])
    cause, decoy, total = time_in("--slowest", 1)
    # A virtual machine's timer misses the ticks during which its CPU was taken away.
    unsampled = total - cause - decoy
    assert cause + unsampled == pytest.approx(cause_ns, rel=0.05) and cause > decoy + unsampled


def test_time_in_the_probes_has_the_stack_of_the_call(server):
    record_calls(["handle"], "--call-graph", "dwarf", "-e", "cpu-clock", server, "hurry")
    total = time_in()[2]
    lines = [line.rsplit(" ", 1) for line in tacho("export").stdout.splitlines()]
    wrong = ("[uprobes]", "[cut short]", ";cause", ";decoy", ";serve", ";main;main")
    assert sum(int(ns) for stack, ns in lines if any(map(stack.count, wrong))) < total / 50


def test_calls_are_in_no_total(recording):
    path = recording[0]
    others = [s["period"] for s in samples(path) if not s["event"].startswith("calls:")]
    assert time_in("-i", path)[2] == sum(others)
    assert "calls:" not in tacho("report", "--stdio", "-i", path).stdout
    assert time_in("-i", path, "--wall", "on")[2] < time_in("-i", path, "--wall", "off")[2]


def test_perf_reads_the_calls(recording):
    lines = perf("script", "-G", "-F", "event,period", "-i", recording[0]).stdout.splitlines()
    periods = [int(line.split()[0]) for line in lines if "calls:handle" in line]
    assert sum(periods) == calls("-i", recording[0])[0]["handle"]["total_ns"]


def test_filters_and_several_inputs(recording):
    path = recording[0]
    slow = calls("-i", path)[0]["handle"]["slowest"][0]
    before = f"0,{seconds(slow['start_ns'])}"
    assert calls("-i", path, "--time", before)[0]["handle"]["count"] == 3200
    by_caller = calls("-i", path, "--symbols", "handle")[0]
    assert (by_caller["handle"]["count"], by_caller["decoy"]["count"]) == (0, 313)
    assert "no-match" in calls("-i", path, "--comms", "other")[1]
    assert calls("-i", path, "-i", shutil.copy(path, "copy.data"))[0]["handle"]["count"] == 10000


def test_attaching_times_only_the_target_while_it_is_enabled(server):
    need_root()
    shutil.copy(server, "server")
    with running("./server", "serve") as target, running("./server", "serve") as other:
        os.unlink("server")
        with Recorder("--calls=handle", "-p", target.pid) as recorder:
            for command in ("ping", "disable", "enable"):
                recorder.tell(command)
                target.ask()
                other.ask()
            recorder.stop()
        target.ask()
    handle = calls()[0]["handle"]
    assert handle["outcomes"] == {"returned": 20, "tail_call": 0, "no_return": 0, "lost": 0,
                                  "running": 0}
    assert {call["pid"] for call in handle["slowest"]} == {target.pid}


def test_lost_records_give_no_wrong_time(server):
    need_root()
    with running("taskset", "-c", min(os.sched_getaffinity(0)), server, "serve") as target:
        with Recorder("--calls=handle", "-e", "cpu-clock", "-m", 1, "-p", target.pid) as recorder:
            recorder.send_signal(signal.SIGSTOP)
            for _ in range(20):
                target.ask()
            recorder.send_signal(signal.SIGCONT)
            recorder.tell("ping")
            target.ask()
            recorder.stop()
    found, warnings = calls()
    assert "lost-records" in warnings and 0 < found["handle"]["count"] < 210
    assert found["handle"]["outcomes"]["running"] <= 1


def test_without_wall_or_stacks(server):
    record_calls(["handle"], "-e", "cpu-clock", server, "spin")
    done = tacho("report", "--stdio", "--slowest", 1)
    assert "record with --wall" in done.stderr and "Children" not in done.stdout


def test_mistakes_are_explained(recording):
    path = recording[0]
    tacho("record", "-e", "cpu-clock", "true")
    assert "record with --calls" in refusal("report", "--calls")
    assert "record with --calls" in refusal("export", "--slowest", 1)
    assert "did you mean 'handle'" in refusal("export", "-i", path, "--slowest", "1,handl")
    assert "without --calls" in refusal("report", "-i", path, "--calls", "-s", "dso")
    for count in ("0", "-1", "x", "1,"):
        assert "not a number of calls" in refusal("report", "-i", path, f"--slowest={count}")


def test_an_ordinary_user_is_told_what_it_takes(server):
    drop = ("setpriv", "--bounding-set=-sys_admin") if IS_ROOT else ()
    done = run(*drop, TACHO, "record", "--calls=handle", server, status=1)
    assert "need privilege" in done.stderr and "run as root" in done.stderr
