"""OProfile's directories and the vendors' JSON files."""

import json
import re
import shutil
from pathlib import Path

import pytest
from event_tools import encode, encode_one, listed, machine, objects, pick, write_tree
from harness import linux_events, refusal, shared, tacho

OPROFILE = {
    "i386/base": {
        "events": "event:0x3c counters:0,1 um:zero minimum:6000 name:CLOCKS : Core clocks",
        "unit_masks": "name:zero type:mandatory default:0x0\n\t0x0 No unit mask",
    },
    "i386/mine": {
        "events": "# A comment\ninclude:i386/base\n"
        "event:0x29 counters:0,1 um:state minimum:500 name:LINES : Lines: by state\n"
        "event:0x0e counters:1 um:uops minimum:500 name:uops : Operations",
        "unit_masks": "include:i386/base\n"
        "name:state type:bitmask default:0x3\n\t0x1 Invalid\n\t0x2 Shared\n\t0x8 Dirty\n"
        "name:uops type:exclusive default:all\n"
        "\t0x1 extra: all Every one\n"
        "\t0x1 extra:cmask=10,inv,edge stalls Stalls\n"
        "\t0x2 extra:pebs exact With PEBS",
    },
}
ENTRIES = [
    {
        "EventName": "LOADS.L1",
        "EventCode": "0xD1",
        "UMask": "0x01",
        "Counter": "0,1",
        "SampleAfterValue": "1000",
        "BriefDescription": "Loads that hit",
    },
    {"EventName": "LOADS.L2", "EventCode": "0xD1", "UMask": "0x02", "Counter": "0,1"},
    {"EventName": "LOADS.STALLS", "EventCode": "0xD1", "UMask": "0x04", "CounterMask": "4"},
    {"MetricName": "hit_rate", "MetricExpr": "LOADS.L1 / LOADS.L2", "MetricGroup": "Memory"},
]
VENDOR = {
    "mapfile.csv": "Family-model,Version,Filename,EventType\nGenuineIntel-6-F[DE],v1,newlake,core",
    "newlake": {"cache.json": json.dumps(ENTRIES, indent=1)},
}
MINE = ("--event-dir", "tables", "--cpu", "i386/mine")
NEWLAKE = ("--event-dir", "tables", "--cpu", "GenuineIntel-6-FE")


@pytest.fixture
def tables():
    return write_tree("tables", {**OPROFILE, **VENDOR})


@pytest.mark.parametrize(
    "options, text, spelling",
    [
        (MINE, "CLOCKS:6000", "r3c/period=6000/"),
        (MINE, "lines:500", "r329/period=500/"),
        (MINE, "LINES:500:0", "r329/period=500/"),
        (MINE, "LINES:500:0xa:1:0", "ra29/period=500/k"),
        (MINE, "uops", "r10e"),
        (MINE, "uops:500:stalls", "r1084010e/period=500/"),
        (MINE, "uops:500:2", "r20e/period=500/pp"),
        (MINE, "uops.stalls:c=1:u", "r184010e:u"),
        (NEWLAKE, "loads.l1:u", "r1d1:u"),
        (NEWLAKE, "cpu/LOADS.L1,cmask=2/", "r20001d1"),
        (NEWLAKE, "LOADS:u:L1:L2:c=3", "r30003d1:u"),
        (NEWLAKE, "LOADS.STALLS:c=1", "r10004d1"),
        (NEWLAKE, "LOADS:5000:L2", "r2d1/period=5000/"),
        (NEWLAKE, "LOADS.L2:5000:0:0:1", "r2d1/period=5000/u"),
    ],
)
def test_every_syntax_reaches_every_table(tables, options, text, spelling):
    assert encode_one(*options, text)["perf"] == spelling


@pytest.mark.parametrize(
    "options, text, words",
    [
        (MINE, "CLOCKS:5999", "use 6000 or more"),
        (MINE, "CLOCKS/period=10/", "below the event's minimum"),
        (MINE, "CLOCKS:6000:1", "its only mask is"),
        (MINE, "LINES:500:4", "combine any of"),
        (MINE, "uops:500:3", "choose one of"),
        (MINE, "uops:500:1", "give a name"),
        (MINE, "uops:500:stals", "did you mean 'stalls'"),
        (MINE, "LINS:500", "did you mean 'LINES'"),
        (NEWLAKE, "LOADS", "needs a unit mask"),
        (NEWLAKE, "LOADS:L3", "'LOADS.L2'"),
        (NEWLAKE, "LOADS.L3", "'LOADS.L2'"),
        (NEWLAKE, "LOADS:L1:L3", "no unit mask 'L3'"),
        (NEWLAKE, "LOADS:L1:STALLS", "cannot be combined"),
    ],
)
def test_a_wrong_choice_teaches_the_right_one(tables, options, text, words):
    assert words in refusal("encode", *options, text)


@pytest.mark.parametrize(
    "file, old, new, line, words",
    [
        ("i386/base/events", "event:0x3c", "include:i386/mine\nevent:0x3c", 1, "include cycle"),
        ("i386/base/unit_masks", "name:", "include:i386/mine\nname:", 1, "include cycle"),
        ("i386/mine/events", "i386/base", "i386/none", 2, "no such file"),
        ("i386/mine/events", "um:state", "um:stat", 3, "unknown unit mask 'stat'"),
        ("i386/mine/events", "0x0e", "0xZ", 4, "'0xZ'"),
        ("i386/mine/events", "name:uops ", "", 4, "no 'name:'"),
        ("i386/mine/unit_masks", "bitmask", "bits", 2, "unknown type"),
        ("i386/mine/unit_masks", "default:all", "default:none", 6, "'none'"),
        ("i386/mine/unit_masks", "pebs", "pubs", 9, "unknown extra"),
        ("mapfile.csv", ",v1,newlake,core", "", 2, "columns"),
        ("newlake/cache.json", '"0x02",', '"0x02"', 14, "not valid JSON"),
        ("newlake/cache.json", '"0x02"', '"two"', 13, "UMask of LOADS.L2"),
    ],
)
def test_a_bad_table_names_file_and_line(tables, file, old, new, line, words):
    path = tables / file
    path.write_text(path.read_text().replace(old, new, 1))
    message = refusal("list", *(MINE if file.startswith("i386") else NEWLAKE))
    assert f"tables/{file}:{line}: " in message and words in message


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("EventType\n", "EventType\n,,,\n"),
        lambda text: "\n\n" + text.replace("\n", " \t\n\n").rstrip(),
        lambda text: text.replace("\t", "    ")
        .replace(" um:", "\t um: ")
        .replace(",v1,", " , v1 , "),
        lambda text: text.replace("counters:0,1", "counters: 0, 1").replace('"0,1"', '"0, 1"'),
    ],
)
def test_a_resaved_table_loads_the_same(tables, resave):
    clean = [objects("list", *options) for options in (MINE, NEWLAKE)]
    for path in tables.rglob("*"):
        if path.is_file():
            path.write_bytes(resave(path.read_text()).encode())
    assert [objects("list", *options) for options in (MINE, NEWLAKE)] == clean


def test_a_name_in_a_large_file(tables):
    filler = [
        {"EventName": f"FILL.N{i}", "EventCode": "1", "UMask": hex(i)} for i in range(256)
    ] * 3
    odd = [
        {"EventName": "OTHER", "EventCode": "7", "BriefDescription": "BRACES"},
        {"BriefDescription": 'A {} and {"a": 1} {', "EventName": "BRACES", "EventCode": "8"},
        {"BriefDescription": "{" * 50, "EventName": "MANY", "EventCode": "9"},
    ]
    path, text = tables / "newlake/large.json", json.dumps(filler + odd, indent=1)
    path.write_text(text)
    names = ["braces", "OTHER", "BRACES", "MANY", "FILL.N7"]
    assert [event["config"] for event in encode(*NEWLAKE, *names)] == [8, 7, 8, 9, 0x701]
    many = encode(*NEWLAKE, *(f"fill.n{i}" for i in range(100)))
    assert [event["config"] for event in many] == [i << 8 | 1 for i in range(100)]
    path.write_text(text[:-100])
    assert "large.json:" in refusal("encode", *NEWLAKE, "FILL.N7")


def test_where_tables_are_found(tables):
    shutil.copytree(tables, "data/tacho/events")
    data, cpu = Path("data").resolve(), {"PERF_CPUID": "GenuineIntel-6-FD-1"}
    assert "unknown event" in refusal("encode", "LOADS.L1", env=cpu)
    for where in (
        {"TACHO_EVENT_PATH": f"/nowhere:{tables}"},
        {"XDG_DATA_HOME": data},
        {"XDG_DATA_DIRS": f"/nowhere:{data}"},
    ):
        event = encode_one("LOADS.L1", env={**cpu, **where})
        assert pick(event, "set", "default_period") == ("newlake", 1000)
    assert "nowhere" in refusal("list", "--event-dir", "nowhere")


def test_a_source_loads_only_when_a_name_needs_it(tables):
    (tables / "newlake/other.json").write_text('[{"EventName": "BROKEN",')
    env = {"TACHO_EVENT_PATH": tables, "PERF_CPUID": "GenuineIntel-6-FE", "LD_DEBUG": "files"}
    assert "libpfm" not in tacho("encode", "cycles,cpu-clock:1000,LOADS.L1", env=env).stderr
    assert "libpfm" in tacho("encode", "skl::INST_RETIRED", env=env).stderr
    assert "other.json" in refusal("encode", "BROKEN", env=env)


def test_list_searches_names_descriptions_and_masks(tables):
    def names(*args):
        return tacho("list", "--raw-dump", *args).stdout.split()

    assert names(*MINE, "OPERATIONS") == names(*MINE, "u*s") == names(*MINE, "pebs") == ["uops"]
    assert names(*MINE, "clock", "dirty") == ["CLOCKS", "LINES"]
    assert names(*NEWLAKE, "memory") == ["hit_rate"]
    assert "cpu-clock" in names("sw") and "cycles" not in names("sw")
    assert "did you mean 'LINES'" in refusal("list", *MINE, "LINSE")
    assert {"i386/mine", "newlake", "skl", "p3"} <= set(names("--cpus", "--event-dir", "tables"))
    text = tacho("list", *MINE, "uops").stdout
    for part in (
        "counters 1;",
        "minimum count 500",
        "exclusive, default all",
        "0x02 exact: With PEBS",
    ):
        assert part in text


def test_list_shows_metrics(tables):
    def sources(*args):
        return {row["source"] for row in objects("list", *args) if row["kind"] == "metric"}

    assert sources("ipc") == sources("--cpu", "p3", "metric") == {"built-in"}
    assert sources(*NEWLAKE) == {"vendor"}
    assert len(objects("list", "--cpu", "p3")) == 80
    assert "= LOADS.L1 / LOADS.L2" in tacho("list", *NEWLAKE, "hit_rate").stdout


def test_list_marks_what_cannot_be_counted(tables):
    env = {"SYSFS_PATH": write_tree("bare", {"bus/event_source/devices": {}})}
    assert {
        row["name"]: row["available"] for row in listed("cycles", "faults", env=env)
    }.items() >= {"cycles": False, "page-faults": True}.items()
    assert re.search(
        r"cycles .*unavailable: no hardware counters", tacho("list", "hw", env=env).stdout
    )
    assert not listed("--available", "hw", env=env)
    (alias,) = listed("uncore_imc_1", env=machine("intel"))
    assert pick(alias, "name", "unit", "available") == ("uncore_imc_1/cas_count_read/", "MiB", True)


def oprofile_strings(directory):
    """Each event of a directory's own files with each named mask, and its right config."""
    masks, values = {}, None
    for line in (directory / "unit_masks").read_text().splitlines():
        if head := re.match(r"name:(\S+)", line):
            values = masks[head[1]] = {}
        elif named := re.match(r"\t(\w+) extra:(\S*) +(\S+)", line):
            config = int(named[1], 0) << 8
            for flag in named[2].split(","):
                config |= {"edge": 1 << 18, "any": 1 << 21, "inv": 1 << 23}.get(flag, 0)
                config |= int(flag[6:], 16) << 24 if flag.startswith("cmask=") else 0
            values.setdefault(named[3], config)
    pattern = r"^event:(\w+).*um:(\S+) minimum:(\d+).*?name:(\S+)"
    for code, mask, count, name in re.findall(pattern, (directory / "events").read_text(), re.M):
        for label, config in masks.get(mask, {}).items():
            yield f"{name}:{count}:{label}", int(code, 16) | config


@pytest.mark.parametrize(
    "cpu",
    [
        "i386/arch_perfmon",
        "i386/core_2",
        "i386/haswell",
        "i386/ppro",
        "i386/skylake",
        "x86-64/family10",
        "x86-64/hammer",
        "arm/armv8-ca57",
        "arm/armv8-pmuv3-common",
    ],
)
def test_oprofiles_own_tables(cpu):
    top = shared("events/oprofile")
    options = ("--event-dir", top, "--cpu", cpu)
    text = (top / cpu / "events").read_text()
    text += "".join(
        (top / other / "events").read_text() for other in re.findall("^include:(.*)", text, re.M)
    )
    events = listed(*options)
    assert len(events) == len(re.findall("^event:", text, re.M))

    encoded = encode(*options, *(f"{event['name']}:{event['minimum_period']}" for event in events))
    for event, attr in zip(events, encoded, strict=True):
        code, config = event["code"], attr["config"]
        assert attr["sample_period"] == event["minimum_period"]
        if cpu.startswith("arm"):
            assert config == code
        elif code > 0xFFF:  # one of Core 2's sets cmask and inv this way
            assert config == code
        else:
            assert (
                config & 0xF0000FFFF
                == code & 0xFF | code >> 8 << 32 | event["mask"]["default"] << 8
            )
    if named := dict(oprofile_strings(top / cpu)):
        assert {event["name"]: event["config"] for event in encode(*options, *named)} == named


def number(entry, key):
    return int(entry.get(key, "0").split(",")[0], 0)


@pytest.mark.parametrize(
    "cpu, file, pmu",
    [
        ("GenuineIntel-6-6A", "ICX/events/icelakex_core.json", "cpu"),
        ("GenuineIntel-6-97", "ADL/events/alderlake_goldencove_core.json", "cpu_core"),
        ("adl", "ADL/events/alderlake_gracemont_core.json", "cpu_atom"),
    ],
)
def test_intels_core_events(cpu, file, pmu):
    top = shared("events/intel-json")
    entries = json.loads((top / file).read_text())["Events"]
    encoded = encode("--event-dir", top, "--cpu", cpu, *(entry["EventName"] for entry in entries))
    shifts = dict(EventCode=0, UMask=8, EdgeDetect=18, Invert=23, CounterMask=24)
    renamed = {
        "INST_RETIRED.ANY": 0xC0,
        "CPU_CLK_UNHALTED.THREAD": 0x3C,
        "CPU_CLK_UNHALTED.CORE": 0x3C,
    }
    for entry, event in zip(
        entries,
        (event for event in encoded if event["pmu"] == pmu and event["source"] == "vendor"),
        strict=True,
    ):
        config = sum(number(entry, key) << shift for key, shift in shifts.items())
        assert pick(event, "config", "config1") == (
            renamed.get(entry["EventName"], config),
            number(entry, "MSRValue"),
        ), entry["EventName"]


def test_intels_uncore_events_and_metrics():
    top = shared("events/intel-json")
    options = ("--event-dir", top, "--cpu", "icx")
    entries = json.loads((top / "ICX/events/icelakex_uncore.json").read_text())["Events"]
    for entry, event in zip(
        entries, encode(*options, *(e["EventName"] for e in entries)), strict=True
    ):
        assert event["pmu"].startswith("uncore_") and event["type"] is None
        if entry["CounterType"] == "PGMABLE":
            assert (
                event["config"] & 0xFFFF == number(entry, "EventCode") | number(entry, "UMask") << 8
            )
    metrics = json.loads((top / "ICX/metrics/perf/icelakex_metrics_perf.json").read_text())
    assert {metric["MetricName"] for metric in metrics} <= {
        row["name"] for row in objects("list", *options)
    }


def test_a_vendors_name_opens_on_each_kind_of_core():
    events = encode(
        "--event-dir",
        shared("events/intel-json"),
        "BR_INST_RETIRED.COND:u",
        env=machine("hybrid", "GenuineIntel-6-97-2"),
    )
    assert [pick(event, "name", "type", "config", "cpus") for event in events] == [
        ("cpu_core/BR_INST_RETIRED.COND/u", 4, 0x11C4, "0"),
        ("cpu_atom/BR_INST_RETIRED.COND/u", 904, 0x7EC4, "1"),
    ]


def test_linuxs_zen_4_directory():
    directory = linux_events() / "x86"
    options = ("--event-dir", directory, "--cpu", "AuthenticAMD-25-11")
    rows = [
        row
        for file in (directory / "amdzen4").glob("*.json")
        for row in json.loads(file.read_text())
    ]
    entries = [row for row in rows if "EventName" in row]
    assert len(entries) == len(listed(*options)) > 400
    for entry, event in zip(
        entries, encode(*options, *(e["EventName"] for e in entries)), strict=True
    ):
        code, mask = number(entry, "EventCode"), number(entry, "UMask")
        config = code & 0xFF | code >> 8 << 32 | (mask & 0xFF) << 8 | mask >> 8 << 24
        shifts = dict(EnAllSlices=46, EnAllCores=47, SliceId=48, ThreadMask=56, RdWrMask=8)
        config |= sum(number(entry, key) << shift for key, shift in shifts.items())
        pmu = {None: "cpu", "L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc"}[
            entry.get("Unit")
        ]
        assert pick(event, "set", "pmu", "config") == ("amdzen4", pmu, config), entry["EventName"]


def test_an_arm_table_takes_the_architectures_events():
    options = ("--event-dir", linux_events(), "--cpu", "0x00000000413fd0c1")
    event = encode_one(*options, "l1d_cache_refill")
    assert pick(event, "set", "config") == ("arm/neoverse-n1", 3)
