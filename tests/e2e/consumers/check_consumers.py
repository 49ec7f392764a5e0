"""Other programs open the exports. scripts/test-consumers fetches them and runs this."""

import functools
import http.server
import json
import os
import shutil
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from browser import Browser
from call_tools import record_calls
from export_tools import (AWKWARD_NAMES, MS, make_up, record_awkward_names, report_totals,
                          unescape)
from harness import need, run, tacho
from perfetto_tools import exported_trace, make_up_handover


def duckdb(query):
    return [tuple(row.values()) for row in json.loads(run("duckdb", "-json", "-c", query).stdout)]


def test_duckdb_reads_jsonl(program):
    record_awkward_names(program)
    tacho("export", "-o", "a.jsonl.gz")
    totals = duckdb("select event, sum(weight)::bigint from 'a.jsonl.gz' group by all")
    assert dict(totals) == report_totals()
    leaves = duckdb("select stack[-1], arg_max(thread, weight) from 'a.jsonl.gz' "
                    "where stack[-1] like 'spin__' group by all order by all")
    assert [unescape(thread) for _, thread in leaves] == AWKWARD_NAMES


@pytest.mark.parametrize("name", ["a.speedscope.json", "a.folded", "a.pprof"])
def test_speedscope_opens(program, name):
    make_up(program("spin.c"))
    tacho("export", "-o", name, "-e", "cpu-clock", "--comms", "first")
    app = Path(shutil.which("speedscope")).resolve().parents[1] / "dist/release/index.html"
    browser = Browser(need("chromium"), Path("chromium").resolve())
    try:
        browser.open(app)
        browser.wait_for("!!document.querySelector('input[type=file]')")
        browser.choose_file("input[type=file]", name)
        browser.wait_for("document.body.innerText.includes('Sandwich')")
        browser.press("3")
        browser.wait_for("document.body.innerText.includes('heavy')")
        rows = browser.each("tr", "e.innerText.split('\\t').map(cell => cell.trim())")
    finally:
        browser.close()
    [(total, own, _)] = [row for row in rows if row[-1] == "heavy"]
    assert total == own == f"{f'{300 * MS:,}' if name == 'a.folded' else '300.00ms'} (75%)"


@pytest.fixture
def firefox_profiler(tmp_path_factory):
    """The Firefox Profiler's own command line, which has the web application's importer."""
    env = {"PROFILER_CLI_SESSION_DIR": tmp_path_factory.mktemp("pq")}

    def ask(*args):
        # "load" waits half a second for its daemon, which takes longer on a busy machine.
        for _ in range(60):
            done = run("profiler-cli", *args, "--session", "test", env=env, status=None)
            if done.returncode == 0 or "still starting" in done.stderr:
                return done.stdout
            time.sleep(0.5)
        pytest.fail(done.stderr)

    yield ask
    run("profiler-cli", "stop", "--all", env=env)


def test_the_firefox_profiler_opens(program, firefox_profiler):
    make_up(program("spin.c"))
    tacho("export", "-o", "a.json.gz")
    firefox_profiler("load", "a.json.gz")
    assert "second (page-faults)" in firefox_profiler("profile", "info", "--all")
    costs = []
    for thread in "t-0", "t-1", "t-2":
        listing = json.loads(firefox_profiler("thread", "functions", "--thread", thread, "--json"))
        costs.append({row["name"]: (row["selfSamples"], row["totalSamples"])
                      for row in listing["functions"]})
    assert costs == [
        {"heavy": (300, 300), "light": (100, 100), "work": (0, 400), "main": (0, 400)},
        {"work": (100, 100), "main": (0, 100)},
        {"light": (21, 21), "work": (0, 21), "main": (0, 21)},
    ]


def test_the_firefox_profiler_has_the_total_of_a_real_recording(program, firefox_profiler):
    tacho("record", "-qN", "-e", "cpu-clock", "--call-graph", "dwarf", program("spin.c"), "0.2")
    tacho("export", "-o", "a.json")
    firefox_profiler("load", "a.json")
    listing = json.loads(firefox_profiler("thread", "functions", "--thread", "t-0", "--json"))
    own = sum(row["selfSamples"] for row in listing["functions"])
    assert round(own * MS) == report_totals()["cpu-clock"]


PERFETTO_QUERY = """(async sql => {
    const result = await [...globals.engines.values()][0].query(sql), rows = [];
    for (const row = result.iter({}); row.valid(); row.next())
        rows.push(result.columns().map(name => row.get(name)).map(value =>
            typeof value === "bigint" ? Number(value) : value));
    return rows;
})"""


@pytest.fixture
def perfetto():
    """Loads a trace in Perfetto's UI, and gives a way to query its trace processor."""
    files = functools.partial(http.server.SimpleHTTPRequestHandler,
                              directory=os.environ["PERFETTO_UI"])
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), files)
    threading.Thread(target=server.serve_forever).start()
    browser = Browser(need("chromium"), Path("chromium").resolve(), server.server_port)

    def load(path):
        browser.call("Page.navigate", url="http://served.localhost/")
        browser.wait_for("!!document.querySelector('input.trace_file')")
        browser.choose_file("input.trace_file", path)
        browser.wait_for("globals.state.engine?.ready && !!document.querySelector('.track')")
        return lambda sql: [tuple(r) for r in browser.ask(f"{PERFETTO_QUERY}({json.dumps(sql)})")]

    yield load
    browser.close()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("real", [False, True])
def test_perfetto_loads(program, perfetto, real):
    if real:
        record_calls(["recursive", "yields"], "-F", 20000, program("calls/shapes.c", "-O2"))
    else:
        make_up_handover(program("spin.c"))
    trace = exported_trace()
    query = perfetto("trace.pftrace")
    assert query("select name, value from stats where value and severity != 'info'") == []
    assert dict(query("select tid, name from thread where tid")) == trace.threads

    slices = "slice join thread_track on track_id = thread_track.id join thread using (utid)"
    found = query(f"""select tid, category, slice.name, ts, ts + dur, extract_arg(slice.arg_set_id,
                      'debug.stack') from {slices} where category != 'wake-up'""")
    assert Counter(found) == Counter((*s[:5], s.arguments.get("stack")) for s in trace.slices)
    flows = query(f"""with placed as (select slice.id, tid, ts from {slices})
                      select a.tid, a.ts, b.tid as woken, b.ts as at from flow
                      join placed a on a.id = slice_out join placed b on b.id = slice_in""")
    assert Counter(flows) == Counter(trace.flows)

    sites = {site: rest for site, *rest in query("""select c.id, parent_id, name from
             stack_profile_callsite c join stack_profile_frame f on f.id = frame_id""")}

    def stack(site):
        return () if site is None else (*stack(sites[site][0]), sites[site][1])

    samples = query("select tid, ts, callsite_id from perf_sample join thread using (utid)")
    assert samples and Counter((tid, ts, stack(site)) for tid, ts, site in samples) == Counter(
        sample[1:] for sample in trace.samples)
