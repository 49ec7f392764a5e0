"""perf's other ways to look at a recording: tasks, JSON, its flame graph and annotate's browser."""

import json
import re
import struct
from pathlib import Path

import pytest
from harness import TACHO, perf, refusal, run, shared, tacho, with_tracefs
from name_tools import FRAME_POINTERS, Recording, build_id, by_perf, by_tacho, padded
from record_tools import seconds
from stack_tools import words
from terminal import Terminal


def blocks(text):
    """Each task with its mappings. perf lists siblings in the order of a hash table."""
    return sorted(re.split(r"\n(?=.*\|)", text.strip()))


def test_tasks_and_their_mappings_are_perfs(program):
    command = f"(/bin/true; /bin/true); {program('named_threads.c')} thread; exit"
    by_perf("--no-buildid", "-d", "sh", "-c", command)
    for flag in ("--tasks", "--mmaps"):
        assert blocks(tacho("report", flag).stdout) == blocks(perf("report", flag).stdout)


def test_tasks_and_mappings_of_our_own_recording():
    by_tacho("-q", "-N", "sh", "-c", "(/bin/true; exit); exit")
    tasks = tacho("report", "--tasks").stdout
    assert re.search(r"-1 \|sh\n.*\| sh\n.*\|  true\n", tasks)
    assert blocks(tasks) == blocks(perf("report", "--tasks").stdout)
    line = rf" r-xp [0-9a-f]{{8}} {build_id('/bin/true')} /.*/true$"
    assert re.search(line, tacho("report", "--mmaps").stdout, re.M)


def test_tasks_of_another_machine():
    flags = ("report", "--mmaps", "-f", "-i", shared("corpus") / "perf.data.forkexit-3.8")
    assert blocks(tacho(*flags).stdout) == blocks(perf(*flags).stdout)


def test_a_reused_id_and_a_loop_of_parents():
    recording = Recording()
    for time, (kind, child, parent) in enumerate([(7, 2, 1), (4, 2, 1), (7, 2, 1), (7, 1, 2)], 1):
        body = struct.pack("=4I", child, parent, child, parent) + words(time, 0, time)
        recording.add(kind, body)
    recording.add(3, struct.pack("=II", 2, 2) + padded("a\033b") + words(0, 9))
    lines = tacho("report", "--tasks", "-i", recording.save()).stdout.splitlines()[2:]
    assert [line.split()[2:] for line in lines] == [
        ["-1", "|:1"],
        ["1", "|", ":2"],
        ["1", "|", "a\\x1bb"],
    ]
    assert "cannot be combined" in refusal("report", "--tasks", "--stats")
    assert "every thread" in refusal("report", "--tasks", "--pid", 1)


@pytest.fixture(scope="module")
def recording(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "spin.data"
    spin = program("spin.c", *FRAME_POINTERS)
    tacho("record", "-q", "-e", "cpu-clock:u", "-g", "--sample-cpu", "-o", path, spin, 0.1)
    return path


def test_perfs_other_spellings(recording):
    for short, long in (("-H", "--hierarchy"), ("--showcpuutilization", "--show-cpu-utilization")):
        text = tacho("report", "-i", recording, short).stdout
        assert text == tacho("report", "-i", recording, long).stdout
        assert text != tacho("report", "-i", recording).stdout


def test_json_is_perfs(program):
    by_perf("-g", "--sample-cpu", program("spin.c", "-static", *FRAME_POINTERS), 0.05)
    perf("data", "convert", "--to-json", "perf.json")
    tacho("data", "convert", "--to-json", "tacho.json")
    # The tools differ on some names, such as that of a caller whose last instruction is the call.
    varying = r'"captured-on": .*|,\s+"symbol": "(?!heavy|light).*\s+"dso": .*'
    theirs, ours = (Path(name).read_text() for name in ("perf.json", "tacho.json"))
    assert re.sub(varying, "", ours) == re.sub(varying, "", theirs)
    assert '"symbol": "heavy",' in ours
    assert Path("tacho.json").stat().st_mode & 0o777 == 0o600


def test_json_of_a_time_range_and_of_a_pipe(recording):
    def convert(*flags, **options):
        return json.loads(tacho("data", "convert", "--to-json", "-", *flags, **options).stdout)

    samples = convert("-i", recording)["samples"]
    start = samples[5]["timestamp"]
    later = convert("-i", recording, "--time", f"{seconds(start)},")
    assert later["samples"] == samples[5:]
    pipe = tacho("inject", "-i", recording, text=False).stdout
    piped = convert("-i", "-", input=pipe, text=False)
    assert piped["samples"] == samples and piped["headers"]["cmdline"][1] == "record"


def test_json_has_a_tracepoints_fields():
    run(*with_tracefs(TACHO, "record", "-q", "-e", "sched:sched_process_exec", "/bin/true"))
    (sample,) = json.loads(tacho("data", "convert", "--to-json", "-").stdout)["samples"]
    assert (sample["filename"], sample["field_pid"]) == ("/bin/true", str(sample["pid"]))


def test_json_replaces_a_file_only_when_forced_and_never_a_recording(recording):
    Path("out.json").write_text("precious")
    flags = ("data", "convert", "-i", recording, "--to-json")
    assert "-f" in refusal(*flags, "out.json") and Path("out.json").read_text() == "precious"
    tacho(*flags, "out.json", "-f")
    assert json.loads(Path("out.json").read_text())["samples"]
    assert "recording" in refusal(*flags, recording, "-f")
    assert "--to-json" in refusal("data", "convert")


def test_the_flame_graph_is_the_page(recording):
    page = tacho("export", "-i", recording, "--format", "html").stdout
    flags = ("script", "report", "flamegraph", "-i", recording)
    assert tacho(*flags).stdout == "dumping data to flamegraph.html\n"
    assert Path("flamegraph.html").read_text() == page
    assert tacho(*flags, "--", "--allow-download", "-f", "html", "-o", "-").stdout == page
    assert "tacho export" in refusal(*flags, "--", "-f", "json")
    assert "script --json" in refusal("script", "report", "sched-migration")


def test_recording_for_a_flame_graph(program):
    spin = program("spin.c", *FRAME_POINTERS)
    tacho("script", "flamegraph", "-F", 999, spin, 0.05)
    assert [path.name for path in Path().iterdir()] == ["flamegraph.html"]
    assert "spin.c" in Path("flamegraph.html").read_text()
    assert refusal("script", "flamegraph", "./absent").count("error") == 1
    tacho("script", "record", "flamegraph", spin, 0.05)
    assert "CALLCHAIN" in tacho("evlist", "-v").stdout


def test_annotate_opens_the_browser_at_a_function(recording):
    hottest = re.search(r"<(\w+)>:", tacho("annotate", "-i", recording).stdout)[1]
    with Terminal("annotate", "-i", recording) as terminal:
        assert "q quit" in terminal.shows(rf"(?s)Percent +{hottest} .*\? help")
        terminal.press("q").ends()
    with Terminal("annotate", "--tui", "-n", "--no-source", "-i", recording, hottest) as terminal:
        terminal.shows(rf"Samples +{hottest} ", without=r"spin\.c:")
        terminal.press("Left").shows(rf"% +spin +\[\.\] {hottest}")
        terminal.press("q").ends()
    with Terminal("annotate", "--children", "-i", recording, "work") as terminal:
        terminal.shows(r"Percent +work.* with callees")


def test_annotates_browser_says_why_it_cannot_open(recording):
    with Terminal("annotate", "--tui", "-i", recording, "absent") as terminal:
        assert "absent" in terminal.ends(1)
    assert "terminal" in refusal("annotate", "--tui", "-i", recording)
    assert "text output" in refusal("annotate", "--tui", "--stdio")
