"""Running programs on the simulated machines of pmu_machines.py."""

import json
import os
from pathlib import Path

import pytest
from event_tools import write_tree
from harness import TACHO, run
from pmu_machines import FAST_CPU, MACHINES, SLOW_CPU

CPUS = (FAST_CPU, SLOW_CPU)
SPIN = "i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done"


def on_cpus(*cpus):
    """A command that is busy on each of these CPUs in turn."""
    return ("sh", "-c", "; ".join(f"taskset -c {cpu} sh -c '{SPIN}'" for cpu in cpus))


def rule_lines(rules):
    for name, given in rules.items():
        keys = given if isinstance(given, (dict, list)) else [given]
        for key in keys:
            yield f"{name} {key} {given[key] if isinstance(given, dict) else 0}"


def write_sysfs(top, machine):
    is_arm, pmus, cpus = isinstance(machine["id"], tuple), {}, {}
    for index, (name, pmu) in enumerate(machine["cores"].items()):
        cpu = CPUS[index]
        pmus[name] = pmu
        if len(machine["cores"]) > 1:
            pmus[name] = {**pmu, "cpus": cpu, "rules": {**pmu["rules"], "cpu": cpu}}
        if is_arm:
            identification = {"midr_el1": f"{machine['id'][index]:#018x}"}
            cpus[cpu] = {"regs/identification": identification, "cpu_capacity": 1024 >> index}
            cpus.setdefault(0, cpus[cpu])
    for name, pmu in {**pmus, **machine.get("others", {})}.items():
        rules = "\n".join(rule_lines({**pmu["rules"], "type": pmu["type"]}))
        write_tree(top / "devices" / name, {**pmu, "rules": rules})
    write_tree(top, {"devices/software": {"type": 1}, "bus/event_source/devices": {}})
    for pmu in (top / "devices").iterdir():
        (top / "bus/event_source/devices" / pmu.name).symlink_to(pmu)

    real = Path("/sys/devices/system/cpu")
    ours = write_tree(top / "devices/system/cpu", {f"cpu{cpu}": cpus[cpu] for cpu in cpus})
    for directory in (".", *(f"cpu{cpu}" for cpu in cpus)):
        for entry in (real / directory).iterdir():
            if not (ours / directory / entry.name).exists():
                (ours / directory / entry.name).symlink_to(entry)


def kinds_of(name):
    """The indices of a machine's kinds of core."""
    return range(len(MACHINES[name]["cores"]))


class Machine:
    """One of MACHINES, in the current directory."""

    def __init__(self, name, program):
        if FAST_CPU == SLOW_CPU:
            pytest.skip("needs two CPUs")
        machine, top = MACHINES[name], Path(f"sys-{name}").resolve()
        write_sysfs(top, machine)
        self.cores = list(machine["cores"])
        self.log = top / "opened"
        self.env = {
            "LD_PRELOAD": program("simulated_pmus.c", "-shared", "-fPIC"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "SYSFS_PATH": top,
            "SIMULATED_PMUS_LOG": self.log,
            "PERF_CPUID": "" if isinstance(machine["id"], tuple) else machine["id"],
            "XDG_DATA_DIRS": top,  # not the tables of a tacho that is installed
        }
        self.wrap = ("taskset", "-c", f"{FAST_CPU},{SLOW_CPU}")

    def run(self, *args, **options):
        self.log.unlink(missing_ok=True)
        return run(*self.wrap, *args, env=self.env, **options)

    def tacho(self, *args, **options):
        return self.run(TACHO, *args, **options)

    def opened(self):
        """The events that the last program opened on the simulated PMUs."""
        calls = [json.loads(line) for line in self.log.read_text().splitlines()]
        calls = [call for call in calls if call["pmu"]]
        # The real kernel refuses a member when its thread has just swapped events with a child,
        # and the group is then opened anew.
        given_up = {call["leader"] for call in calls if call["error"] and call["by_host"]}
        return [call for call in calls if not call["error"] and call["leader"] not in given_up]

    def named(self, event, kind):
        """What an event is called on the kind of core with this index."""
        return f"{self.cores[kind]}/{event}/" if len(self.cores) > 1 else event
