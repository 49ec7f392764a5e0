"""
Machines with PMUs, as Linux 6.12 shows them in sysfs, and the rules by which their drivers take or
refuse an event. tests/programs/simulated_pmus.c applies the rules:

generic, cache       The PMU's code for each generic event that it has
extended_type        It takes generic events that name it in the upper half of config
counters, fixed      How many general counters it has; the codes with a counter of their own
shares               How many top-down events are read beside `slots`, which must lead their group
load_companion       What must come before the load latency event in its group, for data sources
precision            The highest precise_ip, which needs sampling; if absent, precise_ip is ignored
precise_pmu, precise_code    The PMU that takes over precise events, and the codes that it takes
branches             It records branch stacks
counts_only, samples_only, period_step                What it can be opened for
no_exclude, no_exclude_idle, needs_exclude_guest      What it says to the exclude bits
software             It may join any group
rate                 What a code counts in a nanosecond; 1 for the others
addresses            The codes whose samples have data addresses: those of page faults

A hybrid machine has one CPU of each kind: the first two that the tests may use.
"""

import os

FAST_CPU, SLOW_CPU = (sorted(os.sched_getaffinity(0)) * 2)[:2]

CYCLES, INSTRUCTIONS, REFERENCES, MISSES, BRANCHES, MISPREDICTIONS = range(6)
FRONTEND_STALLS, BACKEND_STALLS, REFERENCE_CYCLES = 7, 8, 9
L1D, L1I, LLC, DTLB, ITLB, MISS = 0, 1, 2, 3, 4, 1 << 16

X86 = {"edge": "config:18", "inv": "config:23", "cmask": "config:24-31", "umask": "config:8-15"}
INTEL = {**X86, "event": "config:0-7", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15"}
MSR = {
    "type": 910,
    "format": {"event": "config:0-63"},
    "events": {"tsc": "event=0x00", "aperf": "event=0x01", "smi": "event=0x04"},
    "rules": {"software": 1, "counts_only": 1, "no_exclude": 1},
}

# Of every 10 slots on a big Intel core, how many go each way.
SHARES = {"retiring": 4, "bad-spec": 1, "fe-bound": 2, "be-bound": 3}
SUBSHARES = {"heavy-ops": 1, "br-mispredict": 0.75, "fetch-lat": 1.5, "mem-bound": 2}


def x86_aliases(codes):
    return {name: f"event={code & 0xFF:#x},umask={code >> 8:#x}" for name, code in codes.items()}


def intel(kind, aliases, **rules):
    generic = {CYCLES: 0x3C, INSTRUCTIONS: 0xC0, REFERENCES: 0x4F2E, MISSES: 0x412E}
    generic |= {BRANCHES: 0xC4, MISPREDICTIONS: 0xC5, REFERENCE_CYCLES: 0x300}
    names = ["cpu-cycles", "instructions", "cache-references", "cache-misses"]
    names += ["branch-instructions", "branch-misses", "ref-cycles"]
    events = x86_aliases({**dict(zip(names, generic.values())), **aliases})
    events["mem-loads"] += ",ldlat=3"
    cache = {L1D: 0x81D0, L1I | MISS: 0x283, LLC: 0x1B7, LLC | MISS: 0x1BB, DTLB: 0x81D0}
    cache |= {L1D | MISS: 0x151, DTLB | MISS: 0xE08, ITLB | MISS: 0xE85}
    rules |= {"generic": generic, "cache": cache, "precision": 3, "branches": 1}
    rules |= {"extended_type": 1, "addresses": [aliases["mem-loads"], aliases["mem-stores"]]}
    fields = {**INTEL, "frontend": "config1:0-23"}
    return {"type": kind, "format": fields, "events": events, "rules": rules}


def big_intel(shares, aliases, **rules):
    codes = {f"topdown-{name}": 0x8000 + 0x100 * i for i, name in enumerate(shares)}
    rate = {0x3C: 4, 0xC0: 8, 0xC4: 2, 0xC5: 0.02, 0x400: 20}
    rate |= {code: 2 * share for code, share in zip(codes.values(), shares.values())}
    aliases = {"slots": 0x400, **codes, "mem-loads": 0x1CD, **aliases}
    fixed = [0xC0, 0x3C, 0x300, 0x400]
    return intel(4, aliases, counters=8, fixed=fixed, shares=len(shares), rate=rate, **rules)


GRACEMONT = intel(
    911,
    {f"topdown-{name}": code for name, code in zip(SHARES, (0xC2, 0x73, 0x71, 0x74))}
    | {"mem-loads": 0x5D0, "mem-stores": 0x6D0},
    counters=6,
    fixed=[0xC0, 0x3C, 0x300],
    rate={0x3C: 2, 0xC0: 2, 0xC4: 0.5, 0xC5: 0.02, 0xC2: 2, 0x73: 1, 0x71: 3, 0x74: 4},
)
GOLDEN_COVE = big_intel(
    SHARES | SUBSHARES, {"mem-stores": 0x2CD, "mem-loads-aux": 0x8203}, load_companion=0x8203
)

ZEN_4 = {
    "type": 4,
    "format": {**X86, "event": "config:0-7,32-35"},
    "events": x86_aliases(
        {"cpu-cycles": 0x76, "instructions": 0xC0, "stalled-cycles-frontend": 0xA9}
        | {"branch-instructions": 0xC2, "branch-misses": 0xC3}
    ),
    "rules": {
        "generic": {CYCLES: 0x76, INSTRUCTIONS: 0xC0, REFERENCES: 0xFF60, MISSES: 0x964}
        | {BRANCHES: 0xC2, MISPREDICTIONS: 0xC3, FRONTEND_STALLS: 0xA9},
        "cache": {L1D: 0x40, L1D | MISS: 0xC860, L1I: 0x80, L1I | MISS: 0x81, DTLB: 0xFF45},
        "counters": 6,
        "branches": 1,
        "precise_pmu": 912,
        "precise_code": [0x76, 0xC1],
        "rate": {0x76: 4, 0xC0: 8, 0xC2: 2, 0xC3: 0.02, 0xC1: 9.6, 0x7AA: 12}
        | {0x1000001A0: 4.8, 0x100001EA0: 7.2},
    },
}
IBS = {"counters": 1, "samples_only": 1, "period_step": 16, "no_exclude": 1}
IBS_OP = {
    "type": 912,
    "format": {"cnt_ctl": "config:19", "l3missonly": "config:16"},
    "caps": {"zen4_ibs_extensions": 1},
    "rules": IBS,
}
IBS_FETCH = {"type": 913, "format": {"rand_en": "config:57"}, "rules": IBS}


def arm(kind, speed, slots=0, **rules):
    generic = {CYCLES: 0x11, INSTRUCTIONS: 8, REFERENCES: 4, MISSES: 3, BRANCHES: 0x21}
    generic |= {MISPREDICTIONS: 0x10, FRONTEND_STALLS: 0x23, BACKEND_STALLS: 0x24}
    names = ["cpu_cycles", "inst_retired", "l1d_cache", "l1d_cache_refill", "br_retired"]
    codes = dict(zip([*names, "br_mis_pred", "stall_frontend", "stall_backend"], generic.values()))
    rate = {0x11: 2 * speed, 8: 2 * speed**2, 0x21: speed, 0x10: 0.02}
    if slots:
        names = ["op_retired", "op_spec", "stall_slot_backend", "stall_slot_frontend", "stall_slot"]
        codes |= dict(zip(names, (0x3A, 0x3B, 0x3D, 0x3E, 0x3F)))
        tenth = slots * rate[0x11] / 10
        rate |= {0x3A: 4, 0x3B: 5, 0x3D: 3 * tenth, 0x3E: 2 * tenth, 0x3F: 5 * tenth}
    rules |= {"generic": generic, "cache": {L1D: 4, L1D | MISS: 3, L1I: 0x14, L1I | MISS: 1}}
    return {
        "type": kind,
        "format": {"event": "config:0-15", "long": "config1:0", "rdpmc": "config1:1"},
        "events": {name: f"event={code:#06x}" for name, code in codes.items()},
        "caps": {"slots": f"{slots:#010x}"},
        "rules": {**rules, "counters": 6, "fixed": [0x11], "no_exclude_idle": 1, "rate": rate},
    }


def apple(kind, speed):
    rules = {"generic": {CYCLES: 2, INSTRUCTIONS: 0x8C}, "counters": 8, "fixed": [2, 0x8C]}
    rules |= {"extended_type": 1, "needs_exclude_guest": 1}
    return {
        "type": kind,
        "format": {"event": "config:0-7"},
        "events": {"cycles": "event=0x0002", "instructions": "event=0x008c"},
        "rules": {**rules, "rate": {2: 2 * speed, 0x8C: 2 * speed**2}},
    }


# `cores` has the PMUs of the kinds of core, the fastest first; `id` is a CPUID, or each one's MIDR.
# On every machine the fast cores run at 4 GHz and 2 instructions a cycle, and the slow at 2 and 1.
MACHINES = {
    "ice-lake": {
        "id": "GenuineIntel-6-7E-5",
        "cores": {"cpu": big_intel(SHARES, {"mem-stores": 0x82D0})},
        "others": {"msr": MSR},
    },
    "alder-lake": {
        "id": "GenuineIntel-6-97-2",
        "cores": {"cpu_core": GOLDEN_COVE, "cpu_atom": GRACEMONT},
        "others": {"msr": MSR},
    },
    "zen-4": {
        "id": "AuthenticAMD-25-61-2",
        "cores": {"cpu": ZEN_4},
        "others": {"ibs_op": IBS_OP, "ibs_fetch": IBS_FETCH, "msr": MSR},
    },
    "big-little": {
        "id": (0x412FD470, 0x411FD460),
        "cores": {
            "armv9_cortex_a710": arm(915, 2, slots=5, extended_type=1),
            "armv9_cortex_a510": arm(914, 1, slots=3, extended_type=1),
        },
    },
    # Before Linux 6.6, a generic event cannot name its PMU on Arm.
    "big-little-6.1": {
        "id": (0x414FD0B0, 0x412FD050),
        "cores": {"armv8_cortex_a76": arm(915, 2), "armv8_cortex_a55": arm(914, 1)},
    },
    "apple": {
        "id": (0x611F0231, 0x611F0221),
        "cores": {"apple_firestorm_pmu": apple(915, 2), "apple_icestorm_pmu": apple(914, 1)},
    },
}
HYBRIDS = [name for name, machine in MACHINES.items() if len(machine["cores"]) > 1]
