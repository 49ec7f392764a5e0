"""stat and the library's counters, on simulated PMUs whose rates are known."""

import re
import shutil
from pathlib import Path

import pytest
from event_tools import objects
from harness import BUILD, TACHO, USER_ONLY, linux_events, need_kernel, refusal, run
from pmu_machines import FAST_CPU, HYBRIDS, MACHINES, SLOW_CPU
from pmu_tools import CPUS, Machine, kinds_of, on_cpus
from stat_tools import json_lines

BUSY = on_cpus(*CPUS)
GHZ, IPC = (4, 2), (2, 1)  # of the fast and the slow cores
LEVEL_1 = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")
LEVEL_2 = {
    "heavy_operations": 10,
    "light_operations": 30,
    "branch_mispredicts": 7.5,
    "machine_clears": 2.5,
    "fetch_latency": 15,
    "fetch_bandwidth": 5,
    "memory_bound": 20,
    "core_bound": 10,
}


def near(value):
    return pytest.approx(value, rel=0.02)


class Stat:
    """What `stat -j` says, with names that lack the u of a user who may not measure the kernel."""

    def __init__(self, machine, *args):
        done = machine.tacho("stat", "-j", "--log-fd", 1, *args)
        self.rows = json_lines(done.stdout)
        self.warnings = {line["kind"] for line in json_lines(done.stderr)} - {"kernel-excluded"}
        self.events = [re.sub("(:|(?<=/))u$", "", r["event"]) for r in self.rows if "event" in r]
        self.row = dict(zip(self.events, (row for row in self.rows if "event" in row)))
        self.metrics = {r["metric-unit"].split("  ")[-1]: r["metric-value"] for r in self.rows}

    def count(self, event):
        return float(self.row[event]["counter-value"])


@pytest.mark.parametrize("target", [(), ("-a",), ("-ddd",)])
@pytest.mark.parametrize("name", MACHINES)
def test_the_default_events_count_on_every_kind_of_core(program, name, target):
    if "-a" in target:
        need_kernel()
    machine = Machine(name, program)
    stat = Stat(machine, *target, *BUSY)
    assert stat.warnings <= {"multiplexed"}
    for kind in kinds_of(name):
        assert stat.row[machine.named("cycles", kind)]["metric-value"] == near(GHZ[kind])
        assert stat.row[machine.named("instructions", kind)]["metric-value"] == near(IPC[kind])
    if "-a" not in target:
        ns = sum(stat.count(machine.named("cycles", k)) / GHZ[k] for k in kinds_of(name))
        assert ns / 1e6 == pytest.approx(stat.count("task-clock"), rel=0.1)


@pytest.mark.parametrize("events", ["{0}/cycles/", "{0}/cycles/" + ",{0}/instructions/" * 20])
@pytest.mark.parametrize("name", HYBRIDS)
def test_only_the_time_on_its_own_kind_of_core_is_scaled_up(program, name, events):
    machine = Machine(name, program)
    fast, slow = machine.cores
    both = ("-e", events.format(fast), "-e", f"{slow}/cycles/", "-e", "task-clock")
    stat = Stat(machine, *both, *BUSY)
    ns = stat.count(f"{fast}/cycles/") / GHZ[0] + stat.count(f"{slow}/cycles/") / GHZ[1]
    assert ns / 1e6 == pytest.approx(stat.count("task-clock"), rel=0.1)
    assert stat.row[f"{slow}/cycles/"]["pcnt-running"] > 99
    assert (stat.row[f"{fast}/cycles/"]["pcnt-running"] < 50) == ("instructions" in events)


def test_each_interval_of_a_running_process_is_scaled_by_itself(program):
    machine = Machine("alder-lake", program)
    busy = f"taskset -c {SLOW_CPU} sh -c 'while :; do :; done' & "
    stat = '"$@" -p $!; status=$?; kill $!; exit $status'
    flags = ("-j", "-I", 50, "--interval-count", 4, "-e", "task-clock,cpu_atom/cycles/")
    rows = json_lines(machine.run("sh", "-c", busy + stat, "sh", TACHO, "stat", *flags).stderr)
    rates = [row["metric-value"] for row in rows if row["metric-unit"] == "GHz"]
    assert len(rows) == 8 and rates == near([GHZ[1]] * len(rates))


def test_a_kind_of_core_that_was_not_used_counts_zero_without_a_warning(program):
    machine = Machine("alder-lake", program)
    machine.wrap = ("taskset", "-c", FAST_CPU)
    stat = Stat(machine, "--topdown", "true")
    assert stat.count("cpu_atom/topdown-retiring/") == 0 and not stat.warnings
    assert stat.metrics["cpu_atom/retiring"] is None


def test_a_kind_of_core_that_is_offline_is_left_out(program):
    need_kernel()
    machine = Machine("alder-lake", program)
    (machine.env["SYSFS_PATH"] / "devices/cpu_atom/cpus").write_text("\n")
    stat = Stat(machine, "-a", "-e", "cycles,mem-loads", "-M", "retiring", "true")
    assert {event.split("/")[0] for event in stat.events} == {"cpu_core"} and not stat.warnings


@pytest.mark.parametrize("events", [("-e", "{cycles,faults}"), ("-g", "-e", "cycles,faults")])
def test_a_software_event_in_a_group_is_counted_on_all_cores(program, events):
    stat = Stat(Machine("big-little", program), *events, "-e", "minor-faults", *BUSY)
    faults = sum(stat.count(event) for event in stat.events if re.search("(^|/)faults", event))
    assert faults == pytest.approx(stat.count("minor-faults"), rel=0.1) and not stat.warnings


@pytest.mark.parametrize("name", HYBRIDS)
def test_a_set_counts_on_every_kind_of_core(program, name):
    machine = Machine(name, program)
    for cpu in CPUS:
        machine.wrap = ("taskset", "-c", cpu)
        done = machine.run(BUILD / "examples/count", "cycles:u,faults:u,instructions:u")
        cycles, faults, instructions = map(int, done.stdout.split()[::2])
        assert faults >= 250 and cycles > 0 and instructions > 0
        assert {event["pmu"] for event in machine.opened()} == set(machine.cores)


@pytest.mark.parametrize("modifier", ["", ":u", ":H", ":P", ":D"])
def test_apples_pmu_gets_guests_excluded(program, modifier):
    machine = Machine("apple", program)
    stat = Stat(machine, "-e", f"cycles{modifier}", *BUSY)
    assert not stat.warnings and len(machine.opened()) == 2


@pytest.mark.parametrize(
    "given, groups",
    [
        ("slots,topdown-retiring", ["slots topdown-retiring"]),
        ("topdown-retiring", ["slots topdown-retiring"]),
        (
            "topdown-fe-bound,cycles,slots,topdown-retiring",
            ["slots topdown-fe-bound topdown-retiring", "cycles"],
        ),
        ("slots,cycles,topdown-retiring", ["cycles", "slots topdown-retiring"]),
        ("{cycles,topdown-retiring,slots}:D", ["slots cycles topdown-retiring"]),
        ("{cycles,topdown-retiring},branches", ["slots cycles topdown-retiring", "branches"]),
        ("topdown-retiring,topdown-retiring", ["slots topdown-retiring"] * 2),
        ("slots,cycles", ["slots", "cycles"]),
    ],
)
@pytest.mark.parametrize("name", ["ice-lake", "alder-lake"])
def test_slots_leads_the_top_down_events(program, name, given, groups):
    machine = Machine(name, program)
    stat = Stat(machine, "-e", given, *on_cpus(FAST_CPU))
    assert not stat.warnings
    names = [event.split("/")[-2 if "/" in event else 0] for event in stat.events]
    names = [each for each, event in zip(names, stat.events) if "cpu_atom" not in event]
    found = {}
    for each, event in zip(names, (e for e in machine.opened() if e["pmu"] != "cpu_atom")):
        found.setdefault(event["leader"], []).append(each)
    assert [" ".join(group) for group in found.values()] == groups


@pytest.mark.parametrize("name", ["ice-lake", "alder-lake", "zen-4", "big-little"])
def test_top_down_for_each_kind_of_core(program, name):
    machine = Machine(name, program)
    stat = Stat(machine, "--topdown", *BUSY)
    assert stat.warnings <= {"multiplexed"}
    for core in machine.cores:
        prefix = f"{core}/" if name in HYBRIDS else ""
        shares = (20, 10, 30, 40) if core == "cpu_atom" else (40, 10, 20, 30)
        assert [stat.metrics[prefix + metric] for metric in LEVEL_1] == near(shares)


def test_top_down_level_2(program):
    stat = Stat(Machine("alder-lake", program), "--td-level", 2, *BUSY)
    assert {name: stat.metrics[f"cpu_core/{name}"] for name in LEVEL_2} == near(LEVEL_2)
    assert stat.metrics["cpu_atom/retiring"] == near(20)


@pytest.mark.parametrize(
    "name, level, words",
    [
        ("ice-lake", 2, "no top-down metrics of level 2"),
        ("apple", 1, "no top-down counters"),
        ("zen-4", 7, "--td-level"),
    ],
)
def test_a_level_that_is_not_there(program, name, level, words):
    assert words in refusal("stat", "--td-level", level, "true", env=Machine(name, program).env)


def with_tables(name, program):
    machine = Machine(name, program)
    machine.env["TACHO_EVENT_PATH"] = linux_events()
    return machine


@pytest.mark.parametrize(
    "name, level, expected",
    [
        ("ice-lake", 6, {"tma_retiring": 40, "tma_core_bound": None, "tma_port_0": None}),
        ("alder-lake", 3, {"cpu_core/tma_memory_bound": 20, "cpu_atom/tma_backend_bound": 40}),
        ("zen-4", 2, {"retiring": 40, "backend_bound_memory": 30}),
    ],
)
def test_the_vendors_top_down_levels(program, name, level, expected):
    stat = Stat(with_tables(name, program), "--td-level", level, *BUSY)
    assert "event-unsupported" not in stat.warnings
    for metric, value in expected.items():
        assert stat.metrics[metric] == near(value) if value else metric in stat.metrics


def test_a_vendors_metric_counts_only_on_its_kind_of_core(program):
    machine = with_tables("alder-lake", program)
    stat = Stat(machine, "-M", "tma_info_thread_ipc,tma_info_core_ipc", *BUSY)
    assert stat.metrics["cpu_core/tma_info_thread_ipc"] == near(IPC[0])
    assert stat.metrics["cpu_atom/tma_info_core_ipc"] == near(IPC[1])


def test_every_event_of_alder_lakes_metrics_opens(program):
    machine = with_tables("alder-lake", program)
    listed = objects("list", "metric", env=machine.env)
    names = {row["name"] for row in listed if row["source"] == "vendor"}
    # Those need PMUs that are not simulated, and one name has a space by mistake.
    names = {name for name in names if not re.search("Residency| ", name)}
    stat = Stat(machine, "-M", ",".join(sorted(names)), "true")
    lacking = {e for e in stat.events if stat.row[e]["counter-value"] == "<not supported>"}
    assert len(names) > 250 and all(event.startswith("UNC_") for event in lacking), lacking


def test_each_kind_of_arm_core_has_its_own_table(program):
    machine = with_tables("big-little", program)
    fast, slow = machine.cores
    events = objects("encode", "br_immed_spec,stall_frontend_cache", env=machine.env)
    assert [(event["pmu"], event["config"], event["cpus"]) for event in events] == [
        (fast, 0x78, str(FAST_CPU)),
        (slow, 0x78, str(SLOW_CPU)),
        (slow, 0xE1, str(SLOW_CPU)),
    ]


def test_an_installed_tacho_finds_its_tables(program):
    machine = Machine("zen-4", program)
    assert "unknown" in refusal("stat", "-M", "PipelineL2", "true", env=machine.env)
    Path("prefix/bin").mkdir(parents=True)
    Path("prefix/share/tacho/events").mkdir(parents=True)
    Path("prefix/share/tacho/events/linux").symlink_to(linux_events())
    shutil.copy(TACHO, "prefix/bin")
    done = run("prefix/bin/tacho", "stat", "-M", "PipelineL2", "true", env=machine.env)
    assert "backend_bound_memory" in done.stderr


def test_the_default_figures_are_the_metrics_of_their_names(program):
    machine = Machine("zen-4", program)
    table = machine.tacho("stat", *BUSY).stderr
    shown = {name: float(value) for value, name in re.findall(r"# +([\d.]+) .*?(\w+_\w+)", table)}
    known = {"cycles_frequency": 4, "insn_per_cycle": 2, "branch_frequency": 2000}
    known |= {"branch_miss_rate": 1, "frontend_cycles_idle": 0.25}
    assert {name: shown[name] for name in known} == near(known)
    faults, ms = (float(re.search(rf"([\d.]+) +{e}", table)[1]) for e in ("page-f", "msec"))
    assert shown["page_faults_per_second"] == near(1000 * faults / ms)

    stat = Stat(machine, "-M", "Default,frontend_cycles_idle", *BUSY)
    assert {name: stat.metrics[name] for name in known} == near(known)
    assert shown.keys() <= stat.metrics.keys() and len(shown) == (7 if USER_ONLY else 9)
    assert "insn per cycle" in Stat(machine, "true").metrics
