"""A runtime's frames in every view and in every form of recording, with Python's as the example."""

import json
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from export_tools import READERS, exported, page_data, pprof
from harness import PROGRAMS, need_root, perf, tacho
from record_tools import Recorder, running, samples, wait_until
from report_tools import FLAT, rows

PYTHON = "/usr/bin/python3"
SAMPLING = ("-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf")
HOT = "total += i * i * i * i * i"
HOT_LINE = 12
CALLS = ("<module>", "work", "Adder.add")


@pytest.fixture
def app():
    """A copy, as old as the original, that a test may edit."""
    return Path(shutil.copy2(PROGRAMS / "views.py", "app.py")).resolve()


@pytest.fixture
def recorded(app):
    tacho("record", *SAMPLING, PYTHON, app)


def hottest(*options, key="symbol"):
    return rows(*FLAT, "-s", key, *options)[0][key]


def warnings(*options):
    lines = tacho("report", "--json", *options).stderr.splitlines()
    return {warning["kind"]: warning for warning in map(json.loads, lines)}


def test_run_lists_the_function_its_file_and_its_line(app):
    screen = tacho("run", PYTHON, app).stderr
    assert re.search(r"Hottest functions\n.* Adder\.add +app\.py", screen)
    assert re.search(rf"Hottest lines\n.* app\.py:{HOT_LINE} +{re.escape(HOT)}", screen)
    assert "_PyEval" not in screen
    functions = {name: (file, kind) for name, _, file, kind in page_data("perf.html")["functions"]}
    assert functions["Adder.add"][0] == "app.py"
    assert functions["Adder.add"][1] == functions["work"][1] != functions["_start"][1]
    assert "_PyEval_EvalFrameDefault" in tacho("run", "--native", PYTHON, app).stderr
    assert "Adder.add" not in tacho("run", "--no-runtimes", PYTHON, app).stderr


def test_a_wait_is_named_by_the_function_that_asked_for_it(app):
    need_root()
    screen = tacho("run", "--wall", PYTHON, app).stderr
    assert re.search(r"Longest waits.*\n(.*\n)?.*from rest\b", screen)


def test_keys(recorded):
    assert hottest() == "Adder.add"
    assert hottest(key="language") == "python"
    assert hottest(key="dso") == "[python]"
    assert hottest(key="srcline") == f"app.py:{HOT_LINE}"
    assert hottest("--native", key="language") == "native"
    assert warnings("-s", "dso").get("runtime-unread", {"share": 0})["share"] < 0.2


def test_annotate_gives_each_line_its_share_and_keeps_its_indentation(recorded):
    listing = tacho("annotate", "--stdio", "Adder.add").stdout
    share = re.search(rf"([\d.]+) : +{HOT_LINE}  {' ' * 12}{re.escape(HOT)}", listing)
    assert float(share[1]) > 50


def test_edited_source_is_not_shown(recorded, app):
    app.write_text(app.read_text().replace("total", "other"))
    done = tacho("annotate", "--stdio", "Adder.add")
    assert "other" not in done.stdout and "app.py is not as it was" in done.stderr


@pytest.mark.parametrize("format", READERS)
def test_every_export_has_the_calls(recorded, format):
    (*_, stack), _ = exported(format).most_common(1)[0]
    assert stack[-2:] == CALLS[-2:]


def test_pprof_and_firefox_have_files_and_lines(recorded, app):
    tacho("export", "--format", "pprof", "-o", "out.pb.gz")
    assert f"Adder.add {app}:{HOT_LINE}" in pprof("-raw", "out.pb.gz")
    tacho("export", "--format", "firefox", "-o", "out.json")
    file = json.loads(Path("out.json").read_text())
    thread, strings = file["threads"][0], file["shared"]["stringArray"]
    functions, frames = thread["funcTable"], thread["frameTable"]
    assert ("Adder.add", str(app), HOT_LINE, "Python") in {
        (
            strings[functions["name"][function]],
            strings[functions["fileName"][function]],
            line,
            file["meta"]["categories"][category]["name"],
        )
        for function, line, category in zip(frames["func"], frames["line"], frames["category"])
        if functions["fileName"][function] is not None
    }


def test_names_need_nothing_but_the_recording(recorded, tmp_path):
    (tmp_path / "empty").mkdir()
    tacho("archive", "-o", "all.tar.zst")
    assert hottest("-i", "all.tar.zst") == hottest("--symfs", "empty") == "Adder.add"


def test_a_function_is_one_row_across_recordings(recorded, app):
    tacho("record", *SAMPLING, "-z", PYTHON, app)
    both = rows(*FLAT, "-s", "symbol", "-i", "perf.data.old", "perf.data")
    assert [row["symbol"] for row in both].count("Adder.add") == 1
    assert tacho("diff").stdout.count("Adder.add") == 1


def test_diff_follows_a_function_to_another_line_and_directory(recorded, app):
    Path("next").mkdir()
    Path("next/app.py").write_text("# moved\n" + app.read_text())
    tacho("record", *SAMPLING, PYTHON, "next/app.py")
    found = [json.loads(line) for line in tacho("diff", "--json").stdout.splitlines()]
    (row,) = [row for row in found if row.get("symbol") == "Adder.add"]
    assert row["base_period"] and row["new_period"]


def test_namesakes_are_shown_with_their_places(app):
    for directory in ("one", "two"):
        Path(directory).mkdir()
        shutil.copy2(app, directory)
    screen = tacho("run", PYTHON, "-c", "import one.app, two.app").stderr
    report = tacho("report", "--stdio", "-g", "none").stdout
    for place in ("one/app.py:9", "two/app.py:9"):
        assert re.search(rf"Adder\.add +{place}", screen) and f"Adder.add in {place}" in report


def test_run_takes_a_source_directory(app):
    Path("copy").mkdir()
    shutil.copy2(app, "copy")
    program = "exec(compile(open('app.py').read(), '/gone/app.py', 'exec'))"
    assert HOT not in tacho("run", PYTHON, "-c", program).stderr
    assert HOT in tacho("run", "--source-dir", "copy", PYTHON, "-c", program).stderr
    assert HOT in json.dumps(page_data("perf.html"))


def test_a_pipe(app):
    piped = tacho("record", *SAMPLING, "-o", "-", PYTHON, app, text=False).stdout
    Path("perf.data").write_bytes(piped)
    assert hottest() == "Adder.add"
    assert len(perf("script", "-G", "-F", "time").stdout.splitlines()) == len(samples())


def test_each_rotated_file_and_a_killed_one_has_the_names(app):
    def has_samples():
        return Path("perf.data").exists() and b"Adder.add" in Path("perf.data").read_bytes()

    with running(PYTHON, app, "forever") as python:
        with Recorder(*SAMPLING, "--switch-output", "-p", python.pid) as recorder:
            for count in (1, 2):
                wait_until(has_samples)
                recorder.send_signal(signal.SIGUSR2)
                wait_until(lambda: len(list(Path().glob("perf.data.2*"))) == count)
            wait_until(has_samples)
            time.sleep(0.2)
    for path in (*Path().glob("perf.data.2*"), "perf.data"):
        assert hottest("-i", path) == "Adder.add"
    tacho("repair", "-o", "whole.data")
    assert hottest("-i", "whole.data") == "Adder.add"


def test_top(app):
    with running(PYTHON, app, "forever") as python:
        top = ("top", "--stdio", "-p", python.pid, "-d", "0.3", "--duration", "0.7")
        assert "Adder.add" in tacho(*top).stdout
        assert "_PyEval_EvalFrameDefault" in tacho(*top, "--native").stdout


def test_a_recording_without_stack_copies_says_how_to_get_the_functions(app):
    tacho("record", "-e", "cpu-clock", PYTHON, app)
    assert "--call-graph dwarf" in warnings()["runtime-unsupported"]["hint"]


@pytest.mark.parametrize("name, hint", [("ruby3.1", "rbspy"), ("php8.2", "phpspy")])
def test_other_interpreters_get_their_own_hint(program, name, hint):
    shutil.copy(program("spin.c"), name)
    tacho("record", *SAMPLING, f"./{name}")
    assert hint in warnings()["runtime-unsupported"]["hint"]
