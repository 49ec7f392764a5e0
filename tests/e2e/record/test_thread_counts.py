"""record -s with report -T, and --per-thread."""

from harness import TACHO, refusal, run, tacho, with_tracefs
from record_tools import TICKS, record, samples


def test_each_new_thread_has_its_own_counts(program):
    """On one CPU, where the kernel would swap the events of a parent and its child."""
    family = ("taskset", 1, program("recorded.c", "-no-pie"), "family", 70)
    events = (*TICKS, "-e", "syscalls:sys_enter_wait4", "-e", "syscalls:sys_enter_exit_group")
    run(*with_tracefs(TACHO, "record", "-s", "-c", 1, *events, *family))
    main = samples()[0]["pid"]
    heading, *rows = map(str.split, tacho("report", "-T").stdout.splitlines()[-3:])
    counts = [dict(zip(heading[1:], map(int, row))) for row in rows]
    assert [row["PID"] == main for row in counts] == [True, False]
    assert [[row[name] for name in events[1::2]] for row in counts] == [[70, 0, 0], [70, 0, 1]]


def test_per_thread_follows_no_new_thread(program):
    family = (program("recorded.c", "-no-pie"), "family", 70)
    run(*with_tracefs(TACHO, "record", "--per-thread", *TICKS, *family))
    assert len(samples()) == 70


def test_mistakes():
    record("-e", "faults", "-c", 1, "true")
    assert "record with -s" in refusal("report", "-T")
    assert "-T adds only" in refusal("report", "-T", "--json")
    assert "are not followed" in refusal("record", "-s", "--per-thread", "true")
    assert "exclude each other" in refusal("record", "-s", "-e", "{cpu-clock,faults}:S", "true")
