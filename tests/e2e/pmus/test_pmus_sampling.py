"""record, run, top, export and mem, on simulated PMUs."""

import json
import re
from pathlib import Path

import pytest
from harness import TACHO, USER_ONLY, need_kernel, perf, refusal, shared, tacho
from pmu_machines import HYBRIDS, MACHINES, SLOW_CPU
from pmu_tools import CPUS, SPIN, Machine, kinds_of, on_cpus
from record_tools import samples
from report_tools import rows

BUSY = on_cpus(*CPUS)
DATA_SOURCE = 1 << 15


def sampled(machine):
    """The PMU and precision of each sampling event."""
    return {(e["pmu"], e["precise_ip"]) for e in machine.opened() if e["period"]}


def cycles_on(name, precise):
    if name == "zen-4":  # IBS cannot leave the kernel out
        return {("ibs_op", 2) if precise and not USER_ONLY else ("cpu", 0)}
    return {(core, 3 if precise else 0) for core in MACHINES[name]["cores"]}


@pytest.mark.parametrize(
    "command, precise",
    [("record", True), ("record -g", True), ("record --call-graph dwarf", False), ("run", False)],
)
@pytest.mark.parametrize("name", MACHINES)
def test_the_default_is_cycles_on_every_kind_of_core(program, name, command, precise):
    machine = Machine(name, program)
    done = machine.tacho(*command.split(), *BUSY)
    assert "cpu-clock" not in done.stderr and "precise event" not in done.stderr
    assert sampled(machine) == cycles_on(name, precise)
    events = {re.sub(":?[Pu]+$", "", sample["event"]) for sample in samples()}
    assert events == {machine.named("cycles", kind) for kind in kinds_of(name)}


@pytest.mark.parametrize("name", MACHINES)
def test_top_samples_cycles_and_shows_them_as_one(program, name):
    machine = Machine(name, program)
    busy = f"taskset -c {SLOW_CPU} sh -c 'while :; do :; done' & "
    top = '"$@" top -p $! -d 100ms --duration 300ms --stdio; status=$?; kill $!; exit $status'
    done = machine.run("sh", "-c", busy + top, "sh", TACHO)
    assert sampled(machine) == cycles_on(name, False)
    assert set(re.findall(r"of event '(\w+)", done.stdout)) <= {"cycles"}


@pytest.mark.parametrize("name", HYBRIDS)
def test_a_hybrid_recording_is_one_profile(program, name):
    machine = Machine(name, program)
    machine.tacho("record", "-e", "cycles:u", *BUSY)
    weights = {}
    for sample in samples():
        weights[sample["event"]] = weights.get(sample["event"], 0) + sample["period"]

    def exported(*flags):
        lines = tacho("export", *flags).stdout.splitlines()
        assert not any(line.startswith("[event") for line in lines)
        return sum(int(line.split()[-1]) for line in lines)

    slow = machine.named("cycles", 1) + "u"
    assert len(weights) == 2 and exported() == exported("-e", "cycles") == sum(weights.values())
    assert exported("-e", slow) == weights[slow]
    compared = tacho("diff", "perf.data", "perf.data").stdout
    assert re.findall(r"Event '(.*)'", compared) == ["cycles:u"]
    assert set(perf("script", "-F", "event").stdout.split()) == {f"{e}:" for e in weights}


@pytest.mark.parametrize("events", [(), ("-e", "cpu_core/cycles/")])
def test_switches_are_recorded_once_on_every_kind_of_core(program, events):
    naps = "; ".join(f"taskset -c {cpu} sleep 0.01" for cpu in CPUS)
    flags = ("--switch-events", "--sample-cpu", *events)
    Machine("alder-lake", program).tacho("record", *flags, "sh", "-c", naps)
    text = perf("script", "--show-switch-events", "--ns", "-F", "comm,tid,cpu,time").stdout
    switches = re.findall(r"sleep +(\d+) \[(\d+)\] +([\d.]+): PERF_RECORD_SWITCH (\w+)", text)
    assert {int(cpu) for _, cpu, _, _ in switches} == set(CPUS)
    for tid in {switch[0] for switch in switches}:
        assert not re.search("ININ|OUTOUT", "".join(s[3] for s in switches if s[0] == tid))


@pytest.mark.parametrize("group", ["{cpu-clock,cycles}:S", "{cycles,faults}:S"])
def test_a_sampled_group_covers_every_kind_of_core(program, group):
    machine = Machine("alder-lake", program)
    for cpu, core in zip(CPUS, machine.cores):
        machine.wrap = ("taskset", "-c", cpu)
        machine.tacho("record", "-e", group, "sh", "-c", SPIN)
        assert {sample["event"].split("/")[0] for sample in samples()} == {core}


@pytest.mark.parametrize(
    "name, flags, expected",
    [
        ("ice-lake", "record", [("cpu", 0x1CD, 30), ("cpu", 0x82D0, 0)]),
        ("ice-lake", "-t store record", [("cpu", 0x82D0, 0)]),
        ("ice-lake", "record -o m.data -t load -F 99 --ldlat=64 -U", [("cpu", 0x1CD, 64)]),
        ("ice-lake", "record -e ldlat-loads --ldlat 4 --", [("cpu", 0x1CD, 4)]),
        (
            "alder-lake",
            "record",
            [("cpu_core", 0x8203, 0), ("cpu_core", 0x1CD, 30), ("cpu_core", 0x2CD, 0)]
            + [("cpu_atom", 0x5D0, 30), ("cpu_atom", 0x6D0, 0)],
        ),
        ("zen-4", "record", [("ibs_op", 0, 0)]),
    ],
)
def test_mem_record_chooses_the_cpus_events(program, name, flags, expected):
    if name == "zen-4":
        need_kernel()
    machine = Machine(name, program)
    done = machine.tacho("mem", *flags.split(), "echo", "-t", "load", "--ldlat")
    assert done.stdout == "-t load --ldlat\n"
    opened = machine.opened()
    assert list(dict.fromkeys((e["pmu"], e["code"], e["config1"]) for e in opened)) == expected
    assert all(event["sample_type"] & DATA_SOURCE for event in opened)
    assert all(event["exclude_kernel"] == ("-U" in flags or USER_ONLY) for event in opened)


def test_mem_report_names_the_data(program):
    Path("touch.c").write_text(
        "char table[1 << 20]; int main(void) { for (int i = 8192; i < 1 << 20; i += 4096)"
        " ((volatile char *)table)[i] = 1; }"
    )
    machine = Machine("alder-lake", program)
    machine.tacho("mem", "record", "-t", "load", program(Path("touch.c").resolve(), "-no-pie"))
    lines = tacho("mem", "report", "--json", "-s", "symbol_daddr,sym").stdout.splitlines()
    found = [json.loads(line) for line in lines]
    assert not any("aux" in row["event"] for row in found)
    touched = [row for row in found if row["symbol"] == "main"]
    assert len(touched) > 100 and any("table+" in row["symbol_daddr"] for row in touched)


def test_mem_report_has_perfs_columns():
    path = shared("corpus/perf.data.weight_struct")

    def keys(tool, *flags):
        text = tool("mem", *flags, "report", "-f", "-i", path, "--stdio").stdout
        return re.sub(",local_p_stage_cyc|,ipc_null", "", re.search(r"Sort order +: (.*)", text)[1])

    for flags in ((), ("-t", "store")):
        assert keys(tacho, *flags) == keys(perf, *flags)
    lines = tacho("mem", "-f", "-i", path, "report", "--json", "-s", "mem").stdout.splitlines()
    flags = ("-f", "-i", path, "--mem-mode", "--no-group", "-n", "-s", "mem")
    assert [json.loads(line) for line in lines] == rows(*flags) != []


@pytest.mark.parametrize(
    "name, command, words",
    [
        ("apple", "mem record", "cannot sample these memory accesses"),
        ("zen-4", "mem record -t load", "cannot sample loads or stores alone"),
        ("zen-4", "mem record --ldlat 200", "cannot choose loads by their latency"),
        ("ice-lake", "mem record -t store --ldlat 9", "--ldlat is about loads"),
        ("ice-lake", "mem record --type lode", "not a type of memory access"),
        ("ice-lake", "mem report -D", "use 'tacho script"),
        ("ice-lake", "mem recrod", "did you mean 'record'"),
        ("alder-lake", "record -d -e cpu_core/mem-loads/P", "use 'tacho mem record'"),
    ],
)
def test_what_cannot_be_sampled_is_explained(program, name, command, words):
    assert words in refusal(*command.split(), "true", env=Machine(name, program).env)
