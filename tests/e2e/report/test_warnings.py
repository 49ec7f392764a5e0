"""Warnings as JSON, and the hints for data that was not recorded."""

import json
import re
from pathlib import Path

import pytest
from harness import refusal, tacho
from stack_tools import record, sample, words, write_recording

MISSING = '/no/such/"program"'


@pytest.fixture
def lossy():
    """One sample in a missing file, and three lost records."""
    return write_recording(MISSING, [sample(0x1000), record(2, words(1, 3))])


def warnings_of(stderr):
    return {warning["kind"]: warning for warning in map(json.loads, stderr.splitlines())}


@pytest.mark.parametrize("command", [["report"], ["script"], ["diff", "perf.data", "perf.data"]])
def test_json_output_has_json_warnings(lossy, command):
    done = tacho(*command, "--json")
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 1
    found = warnings_of(done.stderr)
    assert {"lost-records", "image-missing"} <= set(found)
    assert MISSING in found["image-missing"]["message"]
    text = tacho(*command).stderr
    for warning in found.values():
        assert list(warning) == ["type", "kind", "subject", "share", "message", "hint"]
        assert warning["message"] in text and warning["hint"] in text
    assert lossy in found["lost-records"]["subject"]


def test_warnings_before_an_error_are_json_too():
    write_recording(MISSING, [record(2, words(1, 3))])
    for command in "report", "script":
        assert json.loads(refusal(command, "--json").splitlines()[0])["kind"] == "lost-records"


def test_the_page_has_the_same_warnings(lossy):
    tacho("export", "-o", "page.html")
    data = re.search(r'application/json">(.*?)</script>', Path("page.html").read_text(), re.S)[1]
    found = {warning["kind"]: warning for warning in json.loads(data)["warnings"]}
    expected = warnings_of(tacho("report", "--json").stderr)
    assert {kind: {"type": "warning", **rest} for kind, rest in found.items()} == expected


@pytest.mark.parametrize(
    "command",
    [("script", "-F", field) for field in ("cpu", "addr", "weight", "iregs", "uregs")]
    + [("report", "-s", key) for key in ("cpu", "symbol_daddr", "local_weight", "code_page_size")],
)
def test_following_the_hint_records_what_was_missing(program, command):
    def record_with(*flags):
        tacho("record", "-e", "cpu-clock:u", *flags, "--", program("spin.c"), "0.05")

    record_with()
    record_with(*re.search(r"hint: record with (.*)", refusal(*command))[1].split())
    assert tacho(*command).stdout
