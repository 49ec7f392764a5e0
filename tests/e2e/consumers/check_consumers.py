"""Other programs open the exports. scripts/test-consumers fetches them and runs this."""

import json
import shutil
import time
from pathlib import Path

import pytest

from browser import Browser
from export_tools import (AWKWARD_NAMES, MS, make_up, record_awkward_names, report_totals,
                          unescape)
from harness import need, run, tacho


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
        field = browser.call("Runtime.evaluate",
                             expression="document.querySelector('input[type=file]')")
        browser.call("DOM.setFileInputFiles", files=[str(Path(name).resolve())],
                     objectId=field["result"]["objectId"])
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
