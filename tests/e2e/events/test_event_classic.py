"""The built-in sets: their contents, registers and counters."""

import csv

import pytest
from event_tools import encode, encode_one, listed, objects, pick
from harness import refusal, shared, tacho

TOTALS = dict(
    p5=38,
    p5mmx=73,
    mii=64,
    wcc6=6,
    wc2=24,
    vc3=3,
    ppro=68,
    p2=78,
    p3=80,
    p4=46,
    k7=57,
    k8=79,
    pentm=102,
    k8c=80,
    p4m3=47,
)


def table(name):
    with shared(f"events/classic/{name}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def registers(event):
    return [pick(register, "name", "value") for register in event["registers"]]


@pytest.mark.parametrize("name", TOTALS)
def test_every_event_encodes(name):
    events = listed("--cpu", name)
    assert len(events) == len({event["name"] for event in events}) == TOTALS[name]
    assert all(event["description"] for event in events)
    for event in encode("--cpu", name, *(event["name"] for event in events)):
        assert event["set"] == name and event["registers"]
        assert ("config" in event) != ("no_driver" in event)


def test_the_sets_hold_the_facts():
    sets, events, masks = (
        {row["set"]: row for row in table("sets")},
        table("events"),
        table("masks"),
    )

    def members(name):
        included = sets[name]["includes"].split(",") if name != "-" else []
        return {name}.union(*map(members, included))

    def fact(row):
        values = [mask for mask in masks if mask["mask"] == row["mask"]]
        mask = values and (
            values[0]["kind"],
            int(values[0]["default"], 16),
            sorted(int(value["value"], 16) for value in values),
        )
        return row["name"], int(row["code"], 16), row["counters"], mask or None

    def ours(event):
        mask = event.get("mask")
        mask = mask and (mask["kind"], mask["default"], sorted(v["value"] for v in mask["values"]))
        return event["name"], event["code"], ",".join(map(str, event["counters"])), mask

    for name in TOTALS:
        assert TOTALS[name] == int(sets[name]["total_events"])
        assert sorted(map(ours, listed("--cpu", name))) == sorted(
            fact(row) for row in events if row["set"] in members(name)
        )


@pytest.mark.parametrize(
    "cpu, text, expected, config",
    [
        ("p5", "INSTRUCTIONS_EXECUTED:u", [("CESR", 0x96), ("CESR", 0x960000)], None),
        ("mii", "L1_TLB_MISS:k:duration=1", [("CESR", 0x543), ("CESR", 0x5430000)], None),
        ("wcc6", "X86_INSTRUCTIONS", [("CESR", 0x2), ("CESR", 0x20000)], None),
        ("vc3", "INSTRUCTIONS_EXECUTED", [("EVNTSEL1", 0xC0)], None),
        ("p3", "L2_LD:10000:0x0f:0:1", [("EVNTSEL0", 0x410F29)], 0xF29),
        ("p3", "l2_ld.shared.MODIFIED:k:c=2:i:e", [("EVNTSEL0", 0x2C60A29)], 0x2840A29),
        ("p3", "MUL", [("EVNTSEL1", 0x30012), ("EVNTSEL0", 0x400000)], 0x12),
        ("k7", "RETIRED_INSTRUCTIONS:u", [("EVNTSEL0", 0x4100C0)], 0xC0),
        (
            "p4",
            "instr_retired:1000:1:0:1",
            [("CRU_ESCR0", 0x4000204), ("CCCR12", 0x39000)],
            0x4C00020000000000,
        ),
        ("p4", "x87_SIMD_moves_uop:1000:8", [("FIRM_ESCR0", 0x5C00100C), ("CCCR8", 0x33000)], None),
        (
            "p4",
            "machine_clear:code_modified:k",
            [("CRU_ESCR2", 0x4008008), ("CCCR12", 0x3B000)],
            None,
        ),
    ],
)
def test_registers(cpu, text, expected, config):
    event = encode_one("--cpu", cpu, text)
    assert registers(event) == expected
    assert event.get("config") == config
    assert config or "driver" in event["no_driver"]


@pytest.mark.parametrize(
    "cpu, name",
    [
        ("GenuineIntel-5-2", "p5"),
        ("GenuineIntel-5-4", "p5mmx"),
        ("CyrixInstead-6-0", "mii"),
        ("CentaurHauls-5-4", "wcc6"),
        ("CentaurHauls-5-9", "wc2"),
        ("CentaurHauls-6-7", "vc3"),
        ("GenuineIntel-6-1", "ppro"),
        ("GenuineIntel-6-5", "p2"),
        ("GenuineIntel-6-0B", "p3"),
        ("GenuineIntel-6-D", "pentm"),
        ("GenuineIntel-15-2", "p4"),
        ("GenuineIntel-15-4", "p4m3"),
        ("AuthenticAMD-6-A", "k7"),
        ("AuthenticAMD-15-5-1", "k8"),
        ("AuthenticAMD-15-5-8", "k8c"),
        ("P3", "p3"),
    ],
)
def test_chosen_by_cpuid(cpu, name):
    assert {event["set"] for event in listed("--cpu", cpu)} == {name}


def test_sets_are_named():
    assert {row["name"] for row in objects("list", "--cpus") if row["source"] == "built-in"} == set(
        TOTALS
    )
    assert "'pentm'" in refusal("list", "--cpu", "pentn")


def test_an_event_without_a_driver_is_not_opened():
    assert "no perf_event driver" in refusal("record", "-e", "p5::DATA_READ", "true")


def test_a_level_that_the_cpu_cannot_choose_is_told():
    assert "cannot tell" in encode_one("--cpu", "vc3", "INSTRUCTIONS_EXECUTED:u")["warning"]


def test_a_generic_name_in_another_case_gives_way_to_a_table():
    assert encode_one("--cpu", "p5", "BRANCHES:u")["set"] == "p5"
    assert encode_one("--cpu", "p3", "BRANCHES:u")["perf"] == "branches:u"


@pytest.mark.parametrize(
    "cpu, group, counters",
    [
        ("p3", "{L2_LD,FLOPS,faults}", [1, 0, None]),
        ("p3", "{cycles,MUL}", [0, 1]),
        ("wcc6", "{INTERNAL_CLOCKS,X86_INSTRUCTIONS}", [0, 1]),
        ("p4", "{instr_retired,uops_retired,branch_retired}", [12, 14, 13]),
        ("p4", "{IOQ_allocation,IOQ_active_entries}", [0, 2]),
    ],
)
def test_a_group_gets_counters(cpu, group, counters):
    assert [event.get("counter") for event in encode("--cpu", cpu, group)] == counters


@pytest.mark.parametrize(
    "cpu, group, reason",
    [
        ("p3", "{MUL,DIV}", "MUL, DIV can only use counter 1"),
        ("p3", "{L2_LD,L2_ST,cycles}", "too many for the only counters that take them: 0,1"),
        ("p4", "{instr_retired,uops_retired,mispred_branch_retired}", "cannot each have an ESCR"),
    ],
)
def test_a_group_that_fits_no_counters_says_why(cpu, group, reason):
    for event in encode("--cpu", cpu, group):
        assert reason in event["no_assignment"] and "counter" not in event
    assert reason in tacho("encode", "--cpu", cpu, group).stdout
