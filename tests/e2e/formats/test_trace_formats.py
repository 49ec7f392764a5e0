"""No tracepoint format can crash or hang a reader."""

import json
import random

import pytest
from harness import tacho
from trace_tools import FORMAT, thing, trace_recording

STORED = "[FAILED TO PARSE] level=5 count="


def printed(print_format, count):
    trace_recording({7: FORMAT + print_format + "\n"}, [(7, thing(5, count))])
    return tacho("script", "-F", "trace", timeout=60).stdout.strip()


@pytest.mark.parametrize(
    "print_format, count, expected",
    [
        ('"%d", 84 / REC->count', 2, "42"),
        ('"%d", 84 / REC->count', 0, "0"),
        ('"%d", 84 % REC->count', 0, "84"),
        ('"%d", REC->pair[REC->count]', 1, "2"),
        ('"%d", REC->pair[REC->count]', 1 << 29, "1"),
        ('"<%s>", __print_hex(REC->pair, REC->count)', 2, "<01 00>"),
        ('"<%s>", __print_hex(REC->pair, REC->count)', 1 << 30, "<>"),
        ('"%s", __print_array(REC->pair, REC->count, 4)', 1 << 30, ""),
    ],
)
def test_a_samples_values_cannot_crash_it(print_format, count, expected):
    assert printed(print_format, count) == expected


@pytest.mark.parametrize(
    "print_format",
    [
        '"%s", __print_symbolic(REC->level, { 1 / 0, "a" })',
        '"%s", REC->count == 77 ? __get_str(absent) : "b"',
        '"%*d", REC->count, 1',
        '"%d", ' + "(" * 100000 + "1",
        '"%s", __print_flags(REC->level, "|", { 1',
    ],
    ids=range(5),
)
def test_a_damaged_print_format_leaves_the_fields(print_format):
    assert printed(print_format, 77).startswith(STORED + "77")


def test_a_sample_may_end_before_its_last_field():
    rest = "\tfield:char rest[];\toffset:64;\tsize:0;\tsigned:1;\n\nprint fmt"
    text = FORMAT.replace("\nprint fmt", rest) + '"<%s>", REC->rest\n'
    trace_recording({7: text}, [(7, thing(5, 1))])
    assert tacho("script", "-F", "trace").stdout.strip() == "<>"


def test_damaged_fields_are_a_warning():
    trace_recording({7: FORMAT.replace("offset:8", "offset:99999") + '""\n'}, [(7, thing(5, 1))])
    warnings = tacho("script", "--json").stderr.splitlines()
    assert "tracepoint-format" in [json.loads(line)["kind"] for line in warnings]


def test_random_damage():
    chance = random.Random(1)
    whole = FORMAT + (
        '"%s %d %s %pS", __get_str(text), REC->level ? REC->pair[1] / 2 : (u8)REC->count % 3, '
        '__print_flags(REC->count, "|", { 1 << 2, "a" }, { (8 / 4), "b" }), REC->where\n'
    )
    formats = {}
    for number in range(1, 150):
        text = whole.replace("ID: 7", f"ID: {number}")
        at = chance.randrange(30, len(text))
        formats[number] = text[:at] + chance.choice('0(["/?,{ ') + text[at + chance.randrange(6):]
    trace_recording(formats, [(number, chance.randbytes(44)) for number in formats])
    # libtraceevent leaks a few bytes of a format that it refuses.
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    assert len(tacho("script", "--json", env=env).stdout.splitlines()) == len(formats)
    tacho("script", "-F", "trace", env=env)
