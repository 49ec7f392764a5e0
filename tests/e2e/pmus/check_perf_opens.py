"""On each simulated machine, tacho opens what the newest perf does. It fetches that from sid."""

import os

import pytest
from harness import ROOT, TACHO, linux_events, need_root, run
from pmu_machines import MACHINES
from pmu_tools import Machine

BUSY = ("sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done")
# perf 7.2 needs Linux 6.6 for generic events there.
COMPARED = [name for name in MACHINES if name != "big-little-6.1"]
TOP_DOWN = ["ice-lake", "alder-lake"]


@pytest.fixture(scope="module")
def newest_perf():
    need_root()
    root = run(ROOT / "scripts/fetch-debian", "sid", "linux-perf", timeout=900).stdout.strip()
    libraries = f"{root}/usr/lib/{os.uname().machine}-linux-gnu"
    (loader,) = (name for name in os.listdir(libraries) if name.startswith("ld-linux"))
    # It mounts tracefs.
    return (
        *("unshare", "--mount", f"{libraries}/{loader}"),
        *("--library-path", libraries, f"{root}/usr/bin/perf"),
    )


def opened(machine, *command, status=0):
    """The events that follow the command, rather than probe the kernel."""
    machine.run(*command, status=status)
    events = [event for event in machine.opened() if event["pid"] > 0]
    assert events, command
    return events


def codes(events):
    return {(event["pmu"], event["code"]) for event in events}


def settings(events):
    fields = ("pmu", "code", "cpu", "period", "precise_ip", "exclude_kernel")
    return {tuple(event[field] for field in fields) for event in events}


@pytest.mark.parametrize(
    "flags",
    ["", "-g", "-e cycles:u -c 9984", "-e instructions:P", "-e {cycles,instructions}"],
)
@pytest.mark.parametrize("name", COMPARED)
def test_record(program, newest_perf, name, flags):
    machine = Machine(name, program)
    flags = (*flags.split(), "-o", "perf.data", *BUSY)
    theirs = opened(machine, *newest_perf, "record", "-N", "--no-bpf-event", *flags)
    assert settings(opened(machine, TACHO, "record", *flags)) == settings(theirs)


@pytest.mark.parametrize("command", ["run", "top"])
@pytest.mark.parametrize("name", COMPARED)
def test_copied_stacks_go_with_perfs_plain_cycles(program, newest_perf, name, command):
    machine = Machine(name, program)
    flags = ("-N", "--no-bpf-event", "-e", "cycles", "-o", "perf.data", *BUSY)
    theirs = opened(machine, *newest_perf, "record", *flags)
    top = 'sleep 60 & "$0" top -p $! --duration 100ms --stdio; s=$?; kill $!; exit $s'
    line = ("sh", "-c", top, TACHO) if command == "top" else (TACHO, "run", *BUSY)
    ours = opened(machine, *line)
    assert codes(event for event in ours if event["period"]) == codes(theirs)


@pytest.mark.parametrize("name", COMPARED)
def test_stat(program, newest_perf, name):
    """perf's default also has top-down on Intel, and stalled cycles on Arm."""
    machine = Machine(name, program)
    machine.env["TACHO_EVENT_PATH"] = linux_events()
    ours = codes(opened(machine, TACHO, "stat", *BUSY))
    theirs = codes(opened(machine, *newest_perf, "stat", *BUSY))
    assert ours <= theirs
    if name in TOP_DOWN:
        ours |= codes(opened(machine, TACHO, "stat", "--topdown", *BUSY))
    if name == "big-little":
        stalls = "stalled-cycles-frontend,stalled-cycles-backend"
        ours |= codes(opened(machine, TACHO, "stat", "-e", stalls, *BUSY))
    assert theirs <= ours


@pytest.mark.parametrize(
    "events",
    [
        "slots,topdown-retiring",
        "topdown-retiring",
        "topdown-fe-bound,slots,topdown-retiring",
        "{instructions,topdown-retiring,slots}",
        "inst_retired.any,br_misp_retired.all_branches",
    ],
)
@pytest.mark.parametrize("name", TOP_DOWN)
def test_groups(program, newest_perf, name, events):
    machine = Machine(name, program)
    machine.env["TACHO_EVENT_PATH"] = linux_events()

    def groups(*tool):
        found = opened(machine, *tool, "stat", "-e", events, *BUSY)
        leaders = {event["id"]: event["code"] for event in found}
        return {(event["pmu"], event["code"], leaders[event["leader"]]) for event in found}

    assert groups(TACHO) == groups(*newest_perf)
