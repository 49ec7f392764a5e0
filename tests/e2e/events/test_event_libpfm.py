"""libpfm4's syntax and tables, and the strings that have two readings."""

import csv
import itertools
import re

import pytest
from event_tools import encode, encode_one, listed, machine, pick, write_tree
from harness import shared, tacho

COLUMNS = ("type", "config", "config1", "exclude_user", "exclude_kernel")


def test_every_known_encoding():
    with shared("events/libpfm4-encodings.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) > 100
    for pmu, own in itertools.groupby(rows, lambda row: row["pmu"]):
        expected = {row["event"]: tuple(int(row[key], 0) for key in COLUMNS) for row in own}
        for args in (["--cpu", pmu, *expected], [f"{pmu}::{text}" for text in expected]):
            assert [pick(event, *COLUMNS) for event in encode(*args)] == list(expected.values())


@pytest.mark.parametrize(
    "text, spelling",
    [
        ("skl::UOPS_ISSUED:ANY:c=1:i", "r180010e"),
        ("SKL::uops_issued.any:I=1:C=1", "r180010e"),
        ("skl::UOPS_ISSUED:u:ANY:period=1000:precise=2", "r10e/period=1000/upp"),
        ("skl::UOPS_ISSUED:ANY:k=0:freq=99:excl", "r10e/freq=99/ue"),
        ("skl::UOPS_ISSUED:ANY:ukpp/name=x/", "r10e/name=x/ukpp"),
        ("skl::UOPS_ISSUED:0x1:mg", "r10e:G"),
        ("skl::UOPS_ISSUED:2000003:ANY:1:0", "r10e/period=2000003/k"),
        ("skl::UOPS_ISSUED:2000003:1", "r10e/period=2000003/"),
        ("skl::FRONTEND_RETIRED:IDQ_1_BUBBLE:fe_thres=2", "r1c6/config1=0x100206/"),
        ("amd64_k7::RETIRED_UOPS:c=2:i:u", "r28000c1:u"),
        ("PERF_COUNT_SW_CPU_CLOCK:u", "cpu-clock:u"),
        ("perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS", "L1-dcache-load-misses"),
        ("cycles:u:k", "cycles:uk"),
        ("faults:u=1:k=0:period=10", "page-faults/period=10/u"),
        ("cpu-clock:100000:0:0:1", "cpu-clock/period=100000/u"),
        (" cpu-clock : 100000 ", "cpu-clock/period=100000/"),
        ("cycles:100000::1:0", "cycles/period=100000/k"),
    ],
)
def test_the_equal_perf_spelling(text, spelling):
    assert encode_one("--cpu", "skl", text)["perf"] == spelling


def test_the_form_for_counting():
    events = encode("--counting", "--cpu", "p3", "faults:0:0:1,L2_LD:2,L2_LD:shared:1:0,L2_LD")
    assert [event["perf"] for event in events] == ["page-faults:u", "r229", "r229:k", "rf29"]
    event = encode_one("--counting", "cpu-clock:100000:0:0:1")
    assert event["perf"] == "cpu-clock:u" and "no effect" in event["warning"]


def test_the_cpu_chooses_the_set():
    env = machine("intel", "GenuineIntel-6-3C-3")
    event = encode_one("L1D:REPLACEMENT", env=env)
    assert pick(event, "set", "perf", "warning") == ("hsw", "cpu/event=0x51,umask=0x1/", 0)
    assert "not a set of this machine" in encode_one("skl::L1D:REPLACEMENT", env=env)["warning"]
    assert all(event["available"] for event in listed("--cpu", "hsw", env=env))
    assert not any(event["available"] for event in listed("--cpu", "skl", env=env))


def test_fixed_counters_and_offcore_registers():
    events = encode("--cpu", "skl", "{cycles,INST_RETIRED:ANY_P,ref-cycles,cycles:u}")
    assert [(event.get("fixed_counter"), event.get("counter")) for event in events] == [
        (1, None),
        (0, None),
        (2, None),
        (None, 0),
    ]
    requests = ("DMND_DATA_RD", "DMND_RFO", "DMND_CODE_RD")
    group = ",".join(f"OFFCORE_RESPONSE_0:{request}" for request in requests)
    assert "2 offcore" in encode("--cpu", "skl", f"{{{group}}}")[0]["no_assignment"]


@pytest.mark.parametrize(
    "cpu, text, taken, other",
    [
        ("p3", "L2_LD:e", "r40f29", "rf29:e"),
        ("i386/mine", "l1d", "L1-dcache-loads", "r151"),
        ("i386/mine", "lines:S", "r2f1", "r1f1:S"),
        ("i386/mine", "sched:switch", "sched:switch", "r177"),
        ("vendor", "A.B:e", "r201:e", "r40201"),
    ],
)
def test_two_readings_are_told_and_each_can_be_forced(cpu, text, taken, other):
    write_tree(
        "tables",
        {
            "i386/mine": {
                "events": "event:0x51 um:one name:l1d\nevent:0xf1 um:state name:lines\n"
                "event:0x77 um:one name:sched",
                "unit_masks": "name:one type:mandatory default:1\n\t1 extra: switch\n"
                "name:state type:bitmask default:1\n\t1 extra: I\n\t2 extra: S",
            },
            "mapfile.csv": "GenuineIntel-6-FE,v1,vendor,core",
            "vendor": {"a.json": '[{"EventName": "A.B", "EventCode": "1", "UMask": "2"}]'},
        },
    )
    env = {"TRACEFS_PATH": write_tree("tracing", {"events/sched/switch": {"id": 7}})}
    options = ("--event-dir", "tables", "--cpu", cpu)
    warning = tacho("encode", *options, text, env=env).stderr
    forcing = re.search(r"two readings.*which '(\S+)' forces.*write '(\S+)'", warning).groups()
    assert encode_one(*options, text, env=env)["perf"] == taken
    forced = encode(*options, *forcing, env=env)
    assert [event["perf"] for event in forced] == [taken, other]
    assert not any("warning" in event for event in forced)
