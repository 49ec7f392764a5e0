"""Labels, titles and wall-clock time: as keys, as filters, and in exports."""

import json
import re
import time
from collections import Counter
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from export_tools import lines_of, make_up, pprof
from harness import refusal, tacho
from perfetto_tools import fields
from record_tools import CLOCK, record, samples
from report_tools import rows
from service_tools import Service, read_otlp

TITLES = {
    "postgres: 15/main: alice shop 10.0.0.7(5121) SELECT": "postgres: 15/main: alice shop",
    "nginx: master process /usr/sbin/nginx -g secret=1": "nginx: master process",
}


def counts(key, *flags):
    found = rows("--no-children", "-g", "none", "-F", f"sample,{key}", "-s", key, *flags)
    return Counter({row[key]: row["sample"] for row in found if key in row})


def jsonl(*flags):
    tacho("export", "-o", "a.jsonl", *flags)
    return [json.loads(line) for line in lines_of("a.jsonl")]


def test_processes_are_told_apart_by_their_titles(program):
    flags = ("--label", "env = prod ", "--label", "host=web-1", "--switch-output")
    with Service(*CLOCK, "-F", 500, *flags, program("service.c"), "x" * 100) as recorder:
        recorder.tell("snapshot")
        recorder.do("early 100")
        for title in TITLES:
            recorder.do(f"worker {title}")
        recorder.stop()
    max(Path().glob("perf.data.2*")).rename("perf.data")
    by_title = counts("title")
    assert set(by_title) == {"", *TITLES.values()}
    assert b"secret" not in Path("perf.data").read_bytes()
    assert counts("label:env") == {"prod": by_title.total()}

    postgres, nginx = TITLES.values()
    assert counts("title", "--label", "title=postgres: *") == {postgres: by_title[postgres]}
    both = ("--label", f"title={postgres}", "--label", f"title={nginx}", "--label", "env=prod")
    assert counts("title", *both) == by_title - Counter({"": by_title[""]})
    assert counts("title", "--label", "title=") == {"": by_title[""]}
    printed = tacho("script", "-F", "pid", "--label", f"title={nginx}").stdout.split()
    assert len(printed) == by_title[nginx] and len(set(printed)) == 1
    assert "no sample has env=dev" in refusal("export", "--label", "env=dev")

    exported = Counter()
    for row in jsonl():
        assert row["labels"]["env"] == "prod"
        exported[row["labels"].get("title", "")] += row["samples"]
    assert exported == by_title
    tacho("export", "-o", "a.pprof")
    tags = pprof("-tags", "a.pprof")
    assert all(word in tags for word in (postgres, nginx, "prod", "web-1"))
    tacho("export", "-o", "a.otlp")
    otlp = read_otlp(Path("a.otlp").read_bytes())
    assert {(row["resource"]["host.name"], row["resource"]["env"]) for row in otlp} == {
        ("web-1", "prod")}
    assert {row["attributes"].get("process.title", "") for row in otlp} == set(by_title)


def test_labels_tell_recordings_apart_and_stay_text(program):
    for path, version in (("a.data", "1"), ("b.data", "\x1b[31m<b>\"")):
        record(*CLOCK, "--label", f"version={version}", "-o", path, program("spin.c"), 0.03)
    both = ("-i", "a.data", "-i", "b.data")
    assert counts("label:version", *both) == {"1": len(samples("a.data")),
                                              "\x1b[31m<b>\"": len(samples("b.data"))}
    assert "\x1b" not in tacho("report", "--stdio", "-s", "labels,label:version", *both).stdout
    tacho("repair", "-i", "a.data", "-o", "again.data")
    assert set(counts("label:version", "-i", "again.data")) == {"1"}


@pytest.mark.parametrize("label, message", [
    ("env", "no value"), ("env=", "no value"), ("a b=1", "not a label's key"),
    ("pid=1", "of its own"), ("a=1\n2", "several lines"), ("a=" + "x" * 2000, "maximum"),
])
def test_bad_labels_are_refused(label, message):
    assert message in refusal("record", "--label", label, "true")


@pytest.fixture
def when(program):
    """A recording, and the wall-clock times of its samples."""
    before = time.time_ns()
    record(*CLOCK, "-F", 1000, program("spin.c"), 0.1)
    times = sorted(row["unix_time_ns"] for row in jsonl("--time-quantum", "1ns"))
    assert before < times[0] < times[-1] < time.time_ns()
    return times


def clock(unix_ns, form, zone=timezone.utc):
    moment = datetime.fromtimestamp(unix_ns // 10**9, zone)
    return moment.strftime(form).replace("FRACTION", f"{unix_ns % 10**9:09}")


def test_every_export_has_the_time(when):
    def export(name, *flags):
        tacho("export", "-o", name, *flags)
        return Path(name).read_bytes()

    assert json.loads(export("a.json"))["meta"]["startTime"] == pytest.approx(when[0] / 1e6, abs=1)
    start = clock(when[0], "%Y-%m-%dT%H:%M:%S.FRACTION")[:-6]
    assert json.loads(export("a.speedscope.json"))["startTime"] == start + "Z"
    export("a.pprof")
    shown = re.search(r"Time: (\S+ \S+)", pprof("-raw", "a.pprof"))[1]
    assert clock(when[0], "%Y-%m-%d %H:%M:%S.FRACTION", None).startswith(shown)
    otlp = read_otlp(export("a.otlp", "--time-quantum", "1ns"))
    assert sorted(time for row in otlp for time in row["times"]) == when
    assert {(row["start_ns"], row["duration_ns"]) for row in otlp} == {
        (when[0], when[-1] - when[0])}
    packets = map(fields, fields(export("a.pftrace"))[1])
    [clocks] = [fields(packet[6][0])[1] for packet in packets if packet[6]]
    readings = {reading[1][0]: reading[2][0] for reading in map(fields, clocks)}
    first_ns = min(row["time_ns"] for row in jsonl("--time-quantum", "1ns"))
    assert readings[1] - readings[6] == when[0] - first_ns


@pytest.mark.parametrize("form, hours", [
    ("%H:%M:%S.FRACTION", 9), ("%Y-%m-%d %H:%M:%S.FRACTION", 9), ("%H:%M:%S.FRACTIONZ", 0),
    ("%Y-%m-%dT%H:%M:%S.FRACTIONZ", 0), ("%Y-%m-%dT%H:%M:%S.FRACTION-11:30", -11.5),
])
def test_time_takes_clock_times(when, form, hours, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    start, stop = (clock(when[i], form, timezone(timedelta(hours=hours))) for i in (10, 29))
    for ranges, count in ((f"{start},{stop}", 20), (f",{stop}", 30), (f"{start},", len(when) - 10)):
        assert counts("comm", "--time", ranges).total() == count
    assert len(tacho("script", "-F", "pid", "--time", f"{start},{stop}").stdout.split()) == 20
    tacho("diff", "--time", f"{start},{stop}", "perf.data", "perf.data")


def test_a_range_may_cross_midnight(when, monkeypatch):
    ahead_s = -(when[0] // 10**9) % 86400 + 60
    monkeypatch.setenv("TZ", f"XXX-{ahead_s // 3600 % 24}:{ahead_s // 60 % 60}:{ahead_s % 60}")
    assert counts("comm", "--time", "23:58,00:10").total() == len(when)
    assert "no sample" in refusal("report", "--time", "23:50,23:58")
    assert "ends before it starts" in refusal("report", "--time", "00:02,00:01")


def test_clock_times_need_a_clock_and_a_calendar(program):
    make_up(program("spin.c"))
    assert "does not have the time of day" in refusal("report", "--time", "03:00,04:00")
    assert {row["unix_time_ns"] for row in jsonl()} == {None}
    for text in ("25:00,26:00", "2030-02-30,", "03:00,5", "03:61"):
        assert "not a list of time ranges" in refusal("report", "--time", text)
