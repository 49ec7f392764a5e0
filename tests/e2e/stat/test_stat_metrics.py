"""Metrics: the user's, the built-in ones, and the vendors'."""

import json
import random
import re

import pytest
from event_tools import MACHINES, machine, objects
from harness import linux_events, need_whole_cpus, refusal, shared, tacho
from stat_tools import figures, made_up, rows

ZEN_4 = "AuthenticAMD-25-11-0"
NAME = r"(?<![\w.])#?[A-Za-z](\\.|[\w.@])*"
TWO_SOCKETS = [(0, 0), (1, 0)]


@pytest.mark.parametrize(
    "formula, value",
    [
        ("a + b * 2 - 1", 19),
        ("(a + b) / 2 / 4", 2),
        ("-a - -b", -8),
        ("a-b", 8),
        ("A % 5 + 1e2 + .5", 102.5),
        ("min(a, b) + max(a, 100)", 104),
        ("1 if a > b & b < 5 else 2", 1),
        ("1 if a < b | zero else 2 if a ^ b else 3", 3),
        ("a / zero if zero else b", 4),
        ("absent if has_event(absent) else b", 4),
        ("d_ratio(a, b) + d_ratio(a, zero)", 3),
        ("l2-misses - l2\\-misses + cpu@event=1,umask=2@", 9),
        ("a / duration_time", 6),
        ("#num_packages * source_count(box) * box", 2 * 2 * 30),
        ("other * other", 64),
        ("a / zero", None),
        ("zero / zero + 1", None),
        ("a % zero", None),
        ("max(a / zero, 1)", None),
        ("1 if a / zero else 2", None),
        ("never + 1", None),
    ],
)
def test_formulas(formula, value):
    events = [("a", 12), ("b", 4), ("zero", 0), ("l2-misses", 5), ("cpu/event=1,umask=2/", 9)]
    boxes = [("box", 10, 900, 1), ("box", 20, 901, 1)]
    made_up([*events, *boxes, ("never", (0, 1000, 0))], cpus=TWO_SOCKETS)
    assert figures("report", "--metric", f" m = {formula}", "--metric", "other=a-b")["m"] == value


def test_dividing_by_zero_gives_no_number_and_says_why():
    args = ("stat", "--metric", "m=faults:u / (faults:u - faults:u)")
    table = tacho(*args, "true").stderr
    assert re.search(r"# +n/a m", table) and "m has no value: it divides by zero" in table
    assert tacho(*args, "-x,", "--log-fd", 1, "true").stdout.endswith(",100.00,,m\n")


def test_a_metric_counts_each_event_that_it_needs_once():
    formulas = ("--metric", "a=page-faults:u/task-clock:u", "--metric", "b=2*faults:u")
    faults, a, b, clock = rows("-e", "faults:u", *formulas, "true")
    count, ms = float(faults["counter-value"]), float(clock["counter-value"])
    assert a["metric-value"] == pytest.approx(count / ms, rel=1e-4)
    assert b == {"metric-value": 2 * count, "metric-unit": "b"}


@pytest.mark.parametrize(
    "before, after, words",
    [
        ("(faults + ", "* 2", "expected a number"),
        ("(faults + 2", "", "expected ')'"),
        ("faults ", "cs", "expected an operator"),
        ("1 if faults ", "", "expected 'else'"),
        ("min(faults", ")", "expected ','"),
        ("2 * ", "fualts", "did you mean 'faults'"),
        ("2 * #", "num_cpu", "did you mean 'num_cpus'"),
        ("1 + ", "m", "m is defined by itself"),
    ],
)
def test_a_bad_formula_is_pointed_at(before, after, words):
    message = tacho("stat", "--metric", f"m={before}{after}", "true", status=129).stderr
    assert words in message
    assert f"\n  {before}{after}\n  {' ' * len(before)}^\n" in message


def test_limits_and_names():
    def refused(*formulas):
        return refusal("stat", *(f"--metric={formula}" for formula in formulas), "true")

    assert "nested more than 200" in refused("m=" + "(" * 50000)
    assert "2000 deep" in refused("m=" + "1+" * 50000 + "1")
    assert "200000 terms" in refused(*(f"m{i}=m{i + 1}+m{i + 1}" for i in range(40)), "m40=1")
    assert "not NAME=FORMULA" in refused("faults/2")
    assert "two metrics are called M" in refused("m=1", "M=2")
    assert "did you mean 'IPC'" in refusal("stat", "-M", "IPX", "true")


def vendor_metrics(*files):
    entries = [entry for file in files for entry in json.loads(file.read_text())]
    return {entry["MetricName"]: entry for entry in reversed(entries) if "MetricExpr" in entry}


def check_against_python(metrics, tables, cpu):
    """Give every event a count, and have Python work out each formula from the same."""
    chance, events = random.Random(4), {}
    known = {"duration_time": 2, "#num_packages": 2, "source_count": lambda _: 1}
    known["d_ratio"] = lambda a, b: a / b

    def value_of(name):
        if name in metrics:
            code = re.sub(NAME, lambda word: f"value_of({word[0]!r})", metrics[name]["MetricExpr"])
            return eval(code, {"value_of": value_of})
        name = name.replace("\\", "").replace("@", "/")
        return known.get(name) or events.setdefault(name, chance.randrange(10**6, 10**7))

    options = {"env": {"PERF_CPUID": cpu, "TACHO_EVENT_PATH": tables}}
    if "cpu_operating_frequency" in metrics:
        made_up([("a", 1)])
        known["#SYSTEM_TSC_FREQ"] = figures("report", "--metric", "f=#SYSTEM_TSC_FREQ")["f"]
    expected = {
        name: value_of(name) * float(re.match(r"[\d.]+(e-\d+)?", entry.get("ScaleUnit", "1"))[0])
        for name, entry in metrics.items()
    }
    made_up(list(events.items()), cpus=TWO_SOCKETS)
    found = figures("report", "-M", ",".join(metrics), **options)
    for name, entry in metrics.items():
        timed = "TSC_FREQ" in entry["MetricExpr"]
        assert found[name] == pytest.approx(expected[name], rel=0.01 if timed else 1e-4), name
    return events


def test_every_ice_lake_metric():
    tables = shared("events/intel-json")
    metrics = vendor_metrics(tables / "ICX/metrics/perf/icelakex_metrics_perf.json")
    assert len(metrics) == 54
    events = check_against_python(metrics, tables, "GenuineIntel-6-6A-0")
    env = machine("intel", "GenuineIntel-6-6A-0")
    live = [name for name, entry in metrics.items() if "TSC" not in entry["MetricExpr"].split()]
    found = rows("--event-dir", tables, "-M", ",".join(live), "true", env=env)
    assert {row["event"] for row in found if "event" in row} >= set(events) - {"TSC"}


def test_every_zen_4_metric():
    need_whole_cpus()
    tables = linux_events()
    metrics = vendor_metrics(*sorted((tables / "x86/amdzen4").glob("*.json")))
    assert len(metrics) > 70
    events = check_against_python(metrics, tables, ZEN_4)
    found = rows("--event-dir", tables, "-M", ",".join(metrics), "true", env=machine("amd", ZEN_4))
    assert {row["event"] for row in found if "event" in row} >= set(events)


def built_in_topdown(env):
    listed = objects("list", "metric", env=env)
    return [row["formula"] for row in listed if "TopdownL1" in row.get("groups", "")]


def test_built_in_top_down_on_zen_4_uses_amds_events():
    env = machine("amd", ZEN_4)
    ours = {name for f in built_in_topdown(env) for name in re.findall(r"cpu@.*?@", f)}
    theirs = ["ls_not_halted_cyc", "ex_ret_ops", "de_src_op_disp.all"]
    theirs += [f"de_no_dispatch_per_slot.{m}" for m in ("no_ops_from_frontend", "backend_stalls")]

    def configs(names):
        events = objects("encode", "--event-dir", linux_events(), *names, env=env)
        return {event["config"] for event in events}

    assert configs(name.replace("@", "/") for name in ours) == configs(theirs)
    assert len(rows("--topdown", "true", env=env)) >= 5


SHARES = {"retiring": 0x80, "bad-spec": 0x81, "fe-bound": 0x82, "be-bound": 0x83}
SKYLAKE = {
    "total-slots": 100,
    "slots-issued": 45,
    "slots-retired": 40,
    "recovery-bubbles": 5,
    "fetch-bubbles": 20,
}


@pytest.mark.parametrize("given", [dict(zip(SHARES, (80, 20, 40, 60))), SKYLAKE])
def test_built_in_top_down_on_intel(monkeypatch, given):
    aliases = {f"topdown-{name}": f"event=0,umask={SHARES.get(name, 1)}" for name in given}
    cpu = MACHINES["intel"]["cpu"]
    monkeypatch.setitem(cpu, "events", {**cpu["events"], **aliases})
    env = machine("intel")
    made_up([(f"topdown-{name}", count) for name, count in given.items()])
    expected = {"retiring": 40, "bad_speculation": 10, "frontend_bound": 20, "backend_bound": 30}
    assert figures("report", "-M", "TopdownL1", env=env) == pytest.approx(expected)
    if "retiring" in given:
        events = [row["event"] for row in rows("--topdown", "true", env=env) if "event" in row]
        assert [event.split(":")[0] for event in events] == ["slots", *aliases]


def test_list_shows_the_built_in_metrics():
    assert re.search(r"branch_miss_rate.*Built-in", tacho("list", "metric").stdout)
    assert not built_in_topdown(machine("intel"))
