"""evlist, buildid-list, and report's --header, --stats and -D."""

import re
from pathlib import Path

import pytest

from harness import refusal, shared, tacho
from name_tools import Recording, build_id
from script_tools import assert_same_lines, both, corpus, record
from stack_tools import words


def file_forms():
    """Of a pipe, perf 6.1 lists only some events and features."""
    return [path for path in corpus() if ".piped." not in path.name]


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, program):
    events = ("-e", "{cpu-clock,page-faults}:S", "-e", "mem:0x1000", "--call-graph", "dwarf,64")
    details = ("-d", "-W", "-I", "--sample-cpu", "-k", "monotonic", "-F", "1000")
    path = tmp_path_factory.mktemp("inspect") / "perf.data"
    return record(path, *events, *details, program("spin.c"), "0.02")


@pytest.mark.parametrize(
    "command",
    [
        "evlist", "evlist -v", "evlist -F", "evlist -g", "buildid-list", "report --stats",
        "report --header-only", "report --header-only -I",
    ],
)
def test_text_is_perfs(fresh, command):
    assert_same_lines(*both(*command.split(), "-i", fresh))


@pytest.mark.parametrize("command", ["evlist -v", "buildid-list", "report --header-only -I"])
def test_the_corpus_is_described_as_by_perf(command):
    for path in file_forms():
        # perf takes that file's topology for damaged.
        if not (path.name.endswith("weight_struct") and "-I" in command):
            assert_same_lines(*both(*command.split(), "-i", path))


def test_every_file_of_the_corpus_has_its_number_of_samples():
    rows = [line.split("\t") for line in shared("corpus/samples.tsv").read_text().splitlines()]
    rows = [row for row in rows if row[1].isdigit()]
    assert len(rows) == 36
    for name, count, *_ in rows:
        text = tacho("report", "--stats", "-i", shared("corpus") / name).stdout
        found = re.search(r" SAMPLE events: +(\d+)", text)
        assert (found[1] if found else "0") == count, name


def test_the_dump_has_perfs_records(fresh):
    def records(text):
        text = re.sub(r": unhandled!|\n: unhandled!", "", text.split("Aggregated")[0])
        return sorted(block.strip() for block in re.split(r"\n(?=0x\w+@)", text)[1:])

    ours, theirs = both("report", "-D", "-i", fresh)
    assert records(ours) == records(theirs)
    assert ours == tacho("script", "-D", "-i", fresh).stdout


def test_the_header_goes_before_the_report(fresh):
    header = tacho("report", "--header-only", "-i", fresh).stdout
    text = tacho("report", "--stdio", "--header", "-i", fresh).stdout
    assert text.startswith(header) and "heavy" in text
    assert "no JSON" in refusal("report", "--json", "--header", "-i", fresh)


def test_a_pipe_has_a_header_too():
    made = Recording(host="box\x1b").add(80, words(99, 1)).add(80, words(10) + b"cut").add(500, b"")
    text = tacho("report", "--header-only", "-i", made.save()).stdout
    assert "# hostname : box\\x1b\n" in text and "# TOTAL_MEM is damaged\n" in text
    assert "# unknown features skipped: 1\n" in text
    assert re.search(r"UNKNOWN events: +1 ", tacho("report", "--stats").stdout)


def test_tracepoints_list_their_fields():
    record("perf.data", "-e", "sched:sched_switch,cpu-clock", "true", tracefs=True)
    assert_same_lines(*both("evlist", "--trace-fields"))


def test_build_ids_come_from_mappings_and_from_files(program):
    spin = program("spin.c")
    record("perf.data", "-e", "cpu-clock:u", "--buildid-mmap", spin, "0.02")
    assert f"{build_id(spin)} {spin}\n" in tacho("buildid-list").stdout
    assert tacho("buildid-list", "-i", spin).stdout == build_id(spin) + "\n"
    assert_same_lines(*both("buildid-list", "-k"))


def test_only_files_with_samples_have_hits():
    made = Recording().expect("/a", "aa" * 20).expect("/b", "bb" * 20)
    made.map("/a", 0x1000, 0x1000).map("/b", 0x2000, 0x1000).sample(0x2000).save()
    assert tacho("buildid-list", "-H").stdout == "bb" * 20 + " /b\n"


@pytest.mark.parametrize("command", ["evlist", "buildid-list", "script", "report --stats"])
def test_what_is_no_recording_is_refused(command):
    assert "tacho record" in refusal(*command.split())
    Path("perf.data").write_text("just some text, long enough\n")
    assert "not a perf.data" in refusal(*command.split())
