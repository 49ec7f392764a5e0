"""Encoding and listing events, on this machine and on made-up ones."""

import json
import re
from pathlib import Path

from harness import need, need_whole_cpus, run, tacho

X86 = {"edge": "config:18", "inv": "config:23", "cmask": "config:24-31", "umask": "config:8-15"}
INTEL = {
    **X86,
    "event": "config:0-7",
    "any": "config:21",
    "offcore_rsp": "config1:0-63",
    "ldlat": "config1:0-15",
    "frontend": "config1:0-23",
}
CORE_ALIASES = {
    "cpu-cycles": "event=0x3c",
    "slots": "event=0x00,umask=0x4",
    "mem-loads": "event=0xcd,umask=0x1,ldlat=3",
}
IMC = {
    "format": {"event": "config:0-7", "umask": "config:8-15", "thresh": "config:24-31"},
    "events": {
        "cas_count_read": "event=0x04,umask=0x0f",
        "cas_count_read.scale": "6.103515625e-5",
        "cas_count_read.unit": "MiB",
    },
    "cpumask": "0",
}

# The types other than 4 are ones that no real PMU has, so that perf opens nothing.
MACHINES = {
    "intel": {
        "cpu": {"type": 4, "format": INTEL, "events": CORE_ALIASES},
        "uncore_imc_0": {"type": 900, **IMC},
        "uncore_imc_1": {"type": 901, **IMC},
        "uncore_imc_free_running_0": {"type": 902, **IMC, "events": {}},
    },
    "amd": {
        "cpu": {"type": 4, "format": {**X86, "event": "config:0-7,32-35"}},
        "amd_df": {
            "type": 903,
            "format": {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"},
            "cpumask": "0",
        },
    },
    "hybrid": {
        "cpu_core": {"type": 4, "format": INTEL, "events": CORE_ALIASES, "cpus": "0"},
        "cpu_atom": {
            "type": 904,
            "format": INTEL,
            "events": {"mem-loads": "event=0xd0,umask=0x5,ldlat=3"},
            "cpus": "1",
        },
    },
}


def write_tree(top, tree):
    """Nested dicts become directories, and all else one-line files."""
    top = Path(top)
    top.mkdir(parents=True, exist_ok=True)
    for name, content in tree.items():
        if isinstance(content, dict):
            write_tree(top / name, content)
        else:
            (top / name).write_text(f"{content}\n")
    return top.resolve()


def machine(name, cpu="GenuineIntel-6-FF-0"):
    """The environment in which tacho and perf both see one of MACHINES."""
    top = Path(f"sys-{name}").resolve()
    if not top.exists():
        write_tree(top, {"devices": MACHINES[name], "bus/event_source/devices": {}})
        (top / "devices/system").symlink_to("/sys/devices/system")
        for pmu in MACHINES[name]:
            (top / "bus/event_source/devices" / pmu).symlink_to(top / "devices" / pmu)
    return {"SYSFS_PATH": top, "PERF_CPUID": cpu}


def objects(command, *args, **options):
    lines = tacho(command, "--json", *args, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def encode(*args, **options):
    return objects("encode", *args, **options)


def encode_one(*args, **options):
    (event,) = encode(*args, **options)
    return event


def listed(*args, **options):
    """The events that `list` gives, without the metrics."""
    return [row for row in objects("list", *args, **options) if row["kind"] != "metric"]


def pick(event, *keys):
    return tuple(event.get(key, 0) for key in keys)


def attrs_in_log(log):
    """The attrs that perf -vv shows as it opens them, as dicts of their numeric fields."""
    attrs = []
    for block in re.findall(r"^perf_event_attr:\n(.*?)^-----", log, re.S | re.M):
        fields = re.findall(r"^  (\{ .*? \}|\w+) +(0x[0-9a-f]+|\d+)$", block, re.M)
        attrs.append(
            {name: int(value, 0) for names, value in fields for name in re.findall(r"\w+", names)}
        )
    return attrs


def perf_stat_attrs(events, *options, wrap=(), env=None):
    """What perf stat tries to open, retries included."""
    need_whole_cpus()  # or it changes the events, and stops at the first that it may not open
    command = (need("perf"), "stat", "-vv", *options, "-e", events, "true")
    return attrs_in_log(run(*wrap, *command, status=None, env=env).stderr)
