"""perf's syntax gives the attrs that perf opens."""

import json

import pytest
from event_tools import attrs_in_log, encode, encode_one, machine, perf_stat_attrs, pick
from harness import TACHO, linux_events, perf_record, refusal, run, with_tracefs

FIELDS = """type config config1 config2 bp_type exclude_user exclude_kernel exclude_hv exclude_idle
    exclude_host exclude_guest precise_ip pinned exclusive""".split()

# perf tries each of these once, so many can share a run.
PLAIN = """
    cpu-clock task-clock page-faults faults context-switches cs cpu-migrations migrations
    minor-faults major-faults alignment-faults emulation-faults dummy cgroup-switches
    cycles cpu-cycles instructions cache-references cache-misses branches branch-instructions
    branch-misses bus-cycles stalled-cycles-frontend idle-cycles-frontend stalled-cycles-backend
    idle-cycles-backend ref-cycles
    L1-dcache-loads L1-dcache-load-misses L1-dcache-stores L1-dcache-prefetch-misses l1d l1-d-miss
    L1-icache-load-misses l1i-prefetches LLC-loads LLC-store-misses L2-misses L2-read-access
    dTLB-load-misses Data-TLB-write d-tlb-speculative-read iTLB-loads i-tlb-miss branch-loads
    branch-load-misses bpu btb-miss node-stores node-prefetch-misses LLC-misses-store
    r1a r00c0 rC0 r1800010e rffffffffffff r1a:u r1a/config1=5/k 1:2 1:0x3:u 0:1 4:0x1234:k
    faults:u faults:k faults:h faults:uk faults:ku faults:ukh faults:kh faults:G faults:H faults:GH
    faults:uG faults:kH faults:I faults:uI faults:D faults:e faults:uD faults:W faults:S
    faults:p faults:pp faults:ppp faults:kpp faults:ppG cycles:u cycles:kD L1-dcache-loads:u
    faults/name=mine/ faults/name='a:b'/u faults/config1=7,config2=0x9/ faults//k
    software/config=2/ software/config=3,name=x/uk software/config=1,config=5/ software/r2/
    {faults,cs} {faults,cs}:u {faults:k,cs}:u {faults:u,cs:k} {faults,cs}:D {faults,cs}:e
    {faults,cs}:p {faults:p,cs}:p {faults:G,cs}:H mine{faults,cs}:k {faults,cs}:I {faults:I,cs}:k
""".split()


def fields(events):
    return [pick(event, *FIELDS) for event in events]


def test_names_modifiers_and_groups():
    assert len(PLAIN) >= 100
    assert fields(encode(*PLAIN)) == fields(perf_stat_attrs(",".join(PLAIN)))


@pytest.mark.parametrize(
    "text",
    [
        "mem:0x1000,mem:0x1000:w,mem:4096:rw,mem:0x1000/8:w",
        "mem:0x1000/2:rw:u,mem:0x1000:x,mem:0x1000:u",
    ],
)
def test_breakpoints(text):
    events = encode(text)
    for spelling in (text, ",".join(event["perf"] for event in events)):
        assert fields(events) == fields(perf_stat_attrs(spelling))


def test_perf_takes_our_spelling():
    events = encode(
        *PLAIN,
        "cpu-clock:100000:0:0:1",
        "skl::UOPS_ISSUED:ANY:c=1:i:k",
        "skl::FRONTEND_RETIRED:DSB_MISS",
        "p3::L2_LD:1000:shared",
    )
    assert fields(events) == fields(perf_stat_attrs(",".join(event["perf"] for event in events)))


def test_tracepoints():
    text = "sched:sched_switch,sched:sched_wak*:u,sch?d:sched_process_e*"
    lines = run(*with_tracefs(TACHO, "encode", "--json", text)).stdout.splitlines()
    ours = fields(json.loads(line) for line in lines)
    assert len(ours) >= 6
    assert sorted(ours) == sorted(fields(perf_stat_attrs(text, wrap=with_tracefs())))


def test_periods_and_frequencies():
    text = "cpu-clock/period=200000/u,task-clock/freq=99/u,faults/period=0x10,name=f/u"
    opened = attrs_in_log(perf_record("-vv", "-B", "-e", text, "true").stderr)[:3]
    keys = ("type", "config", "sample_period", "freq", "exclude_kernel")
    assert [pick(event, *keys) for event in encode(text)] == [pick(a, *keys) for a in opened]


def once_each(attrs):
    """perf tries again for each CPU, and with less in the attr."""
    first = {}
    for attr in attrs:
        first.setdefault(pick(attr, "type", "config", "config1"), attr)
    return sorted(fields(first.values()))


@pytest.mark.parametrize(
    "name, text",
    [
        (
            "intel",
            "cpu/event=0x3c/,cpu/event=0xc0,umask=1,cmask=10,inv/u,cpu/event=14,edge,any/k,"
            "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/,cpu/config=0x1200,event=0x34/,cpu/r1a8/,"
            "cpu/mem-loads/,cpu/MEM-LOADS,ldlat=51/u,slots,cpu/slots,cmask=1/,"
            "cpu/event=slots,inv/",
        ),
        ("intel", "uncore_imc_1/event=1/,uncore_imc/event=2/,imc/event=3,thresh=1/,cas_count_read"),
        ("amd", "cpu/event=0x1d0/,cpu/event=0x28f,umask=3/u,amd_df/event=0x3ff,umask=0x7fe/"),
        ("hybrid", "cycles,instructions:u,r3c,cpu_atom/event=0xc0/,cpu_core/branches/,mem-loads"),
    ],
)
def test_made_up_machines(name, text):
    env = machine(name)
    assert once_each(encode(text, env=env)) == once_each(perf_stat_attrs(text, env=env))


@pytest.mark.parametrize(
    "name, cpu, text",
    [
        (
            "intel",
            "GenuineIntel-6-6A-0",
            "inst_retired.any,cpu_clk_unhalted.thread:u,cpu_clk_unhalted.ref_tsc,L2_RQSTS.RFO_MISS,"
            "cycle_activity.stalls_l3_miss,frontend_retired.dsb_miss,"
            "mem_trans_retired.load_latency_gt_4,"
            "ocr.demand_data_rd.l3_miss,cpu/uops_issued.any,cmask=2/k,unc_m_cas_count.wr",
        ),
        ("amd", "AuthenticAMD-25-1-1", "ex_ret_instr,ex_ret_fused_instr:u,ls_dispatch.ld_dispatch"),
    ],
)
def test_vendor_names(name, cpu, text):
    env = machine(name, cpu)
    ours = encode("--event-dir", linux_events(), text, env=env)
    assert {event["source"] for event in ours} == {"vendor"}
    assert once_each(ours) == once_each(perf_stat_attrs(text, env=env))


def test_uncore_instances_have_unit_scale_and_cpus():
    events = encode("imc/cas_count_read/", env=machine("intel"))
    assert [pick(event, "pmu", "unit", "scale", "cpus") for event in events] == [
        (f"uncore_imc_{box}", "MiB", 6.103515625e-5, "0") for box in (0, 1)
    ]


def test_a_cache_event_keeps_its_modifiers_on_each_kind_of_core():
    env = machine("hybrid")
    ours, perfs = encode("LLC-loads:u", env=env), perf_stat_attrs("LLC-loads:u", env=env)
    assert {event["config"] for event in ours} == {attr["config"] for attr in perfs}
    assert [event["exclude_kernel"] for event in ours] == [1, 1]


def test_a_group_splits_by_kind_of_core():
    events = encode("{cycles,instructions}:u", env=machine("hybrid"))
    assert [pick(event, "perf", "leader", "cpus") for event in events] == [
        ("cpu_core/cycles/u", 0, "0"),
        ("cpu_core/instructions/u", 0, "0"),
        ("cpu_atom/cycles/u", 2, "1"),
        ("cpu_atom/instructions/u", 2, "1"),
    ]


def test_a_named_cpu_needs_no_sysfs():
    assert encode_one("--cpu", "skl", "cpu/event=0xe,umask=1,cmask=1,inv/")["config"] == 0x180010E
    assert encode_one("--cpu", "amd64_fam19h_zen3", "cpu/event=0x1d0/")["config"] == 0x1000000D0


@pytest.mark.parametrize(
    "text, place, words",
    [
        ("cpu/event=0x100/", "0x100", "maximum is 0xff"),
        ("cpu/evnt=1/", "evnt", "did you mean 'event'"),
        ("cpu/mem-lods/", "mem-lods", "did you mean 'mem-loads'"),
        ("cpuu/event=1/", "cpuu", "did you mean 'cpu'"),
        ("cpu/event=zz/", "zz", "takes a number"),
        ("faults,cycels:u", "cycels", "did you mean 'cycles'"),
        ("cycles:ux", "x", "unknown modifier"),
        ("cycles:pppp", "p", "highest precision"),
        ("L1-icache-stores", "L1-icache-stores", "unknown event"),
        ("mem:0x10:q", "q", "r, w and x"),
        ("{cs,{faults}}", "{", "cannot contain another"),
        ("cpu-clock:0", "0", "1 or more"),
        ("cpu-clock:10x", "10x", "is not a count"),
        ("cpu-clock:99999999999999999999", "99999999999999999999", "64 bits"),
        ("cpu-clock:1000:3", "3", "no unit masks"),
        ("cpu-clock:1000:0:2", "2", "kernel flag is 0 or 1"),
        ("cpu-clock:1000:0:0:0", "0", "neither"),
        ("cpu-clock:1000:0:1:1:7", "7", "nothing can follow"),
        ("cpu-clock:u=0:k=0", "cpu-clock:u=0:k=0", "neither"),
        ("cpu-clock:c=1", "c=1", "no modifier 'c'"),
        ("sk::X", "sk", "'skl'"),
        ("skl::INST_RETIRD", "INST_RETIRD", "did you mean 'INST_RETIRED'"),
        ("skl::INST_RETIRED:ANYP:u", "ANYP", "did you mean 'ANY_P'"),
        ("skl::INST_RETIRED:ANY_P:c=256:u", "c=256", "maximum is 0xff"),
        ("skl::UOPS_ISSUED:1000:0x80", "0x80", "not a valid unit mask"),
        ("p3::L2_LD:1000:0x80", "0x80", "0x08 modified"),
        ("p3::L2_LD:shared:modifed", "modifed", "did you mean 'modified'"),
        ("p3::BUS_TRAN_ANY:this_cpu:any_agent", "any_agent", "cannot be combined"),
    ],
)
def test_a_mistake_is_pointed_at(text, place, words):
    message = refusal("encode", text, env=machine("intel"))
    shown, mark = (line[2:] for line in message.splitlines()[1:3])
    assert shown == text
    assert text[mark.index("^"):len(mark)] == place
    assert words in message


@pytest.mark.parametrize("text", ["", ",", "cs,", "{", "{}", "{cs", "cs}", "cs/", "cs/name='a/"])
def test_an_unfinished_string_is_refused(text):
    assert "^" in refusal("encode", text)


def test_limits_are_named():
    assert "at most 64 fields" in refusal("encode", "cs" + ":u" * 100)
    assert "at most 64 terms" in refusal("encode", "cs/" + "config1=1," * 100 + "name=a/")
    assert "unit mask" in refusal("encode", "p3::L2_LD" + ".x" * 100)
    assert len(encode(",".join(["cs"] * 5000))) == 5000
