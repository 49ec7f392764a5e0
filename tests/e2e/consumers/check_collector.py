"""--push, to the OpenTelemetry Collector's receiver. scripts/test-collector runs this."""

import contextlib
import json
import os
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from pathlib import Path

from export_tools import exported, record_awkward_names, report_totals
from harness import tacho
from service_tools import closed_port, read_otlp, weight


@contextlib.contextmanager
def collector():
    """Its URL, and a list that has its samples afterwards."""
    with closed_port() as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
    rows, printed = [], Path("collected")
    with printed.open("w") as out, subprocess.Popen([os.environ["COLLECTOR"], address],
                                                    stdin=subprocess.PIPE, stdout=out) as process:
        while not printed.read_text():
            assert process.poll() is None
            time.sleep(0.05)
        yield f"http://{address}", rows
    rows.extend(map(json.loads, printed.read_text().split("\n")[1:-1]))


def test_it_gets_the_totals_names_times_and_labels(program):
    python = f"{sys.executable} -c 'sum(i * i for i in range(9999999))'"
    before = time.time_ns()
    with collector() as (url, rows):
        tacho("record", "--push", url, "--push-interval", "300ms", "-F", 499, "-o", "perf.data",
              "--label", "env=prod", "sh", "-c", f"{program('spin.c')} 0.5; {python}",
              env={"no_proxy": "*"})
    taken = Counter()
    for row in rows:
        taken["cpu-clock", row["attributes"]["thread.name"], tuple(row["stack"])] += weight(row)
        assert row["resource"]["env"] == "prod" and row["resource"]["host.name"] == os.uname()[1]
        assert before < row["start_ns"] < row["start_ns"] + row["duration_ns"] < time.time_ns()
    assert taken.total() == report_totals().total()
    assert taken == exported("jsonl")
    assert {"heavy", "<genexpr>"} <= {name for row in rows for name in row["stack"]}


def test_it_reads_an_export_as_our_own_tests_do(program):
    record_awkward_names(program)
    tacho("export", "-o", "a.otlp", "--time-quantum", "10ms")
    data = Path("a.otlp").read_bytes()
    with collector() as (url, rows):
        request = urllib.request.Request(f"{url}/v1development/profiles", data,
                                         {"Content-Type": "application/x-protobuf"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
    assert rows == read_otlp(data) and all(row["times"] for row in rows)
