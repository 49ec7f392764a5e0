"""--critical-path, on made-up recordings whose answers are exact."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from export_tools import MS, READERS, exported, make_up, page_data
from harness import ROOT, refusal, tacho
from perfetto_tools import exported_trace, ms_of
from report_tools import rows
from schedule_tools import CHILD, FILE, LOCK, PIPE, TIMER, Schedule, Thread
from stack_tools import PID

MAIN = PID


@pytest.fixture
def schedule(program):
    return Schedule(program("spin.c"))


def path_of(schedule, *flags):
    """In ms, by thread, state and function; and the kinds of the warnings, with their shares."""
    done = tacho("report", "--json", "-i", schedule.write(), "--critical-path", "--no-children",
                 "-g", "none", "-F", "period,tid,state,sym", *flags)
    found = {(int(row["tid"].split(":")[0]), row["state"], row["symbol"]): row["period"] / MS
             for row in map(json.loads, done.stdout.splitlines())}
    warnings = {w["kind"]: w["share"] for w in map(json.loads, done.stderr.splitlines())}
    return pytest.approx(found, abs=1e-3), pytest.approx(warnings, abs=1e-4)


def add_idle_pool(schedule, until, waker):
    """Its threads outlast the first by a moment, as those that an exit kills do."""
    for tid in range(100, 108):
        schedule.main.fork(tid).sleep(until, waker).run(None, until + 0.1).exit()


def serial_phase(schedule):
    main = schedule.main
    add_idle_pool(schedule, 1000, main)
    main.run("light", 600)
    main.fork(1).run("heavy", 900).exit()
    slower = main.fork(2).runnable(610).run("heavy", 990).exit()
    main.sleep(990, slower).runnable(995).run("light", 1000).exit()
    return schedule


def test_a_serial_phase_beside_an_idle_pool(schedule):
    assert path_of(serial_phase(schedule)) == ({
        (MAIN, "running", "light"): 605, (2, "runnable", "work"): 10,
        (2, "running", "heavy"): 380, (MAIN, "runnable", "work"): 5}, {})


def test_the_slow_stage_of_a_pipeline(schedule):
    first, slow, last = (schedule.main.fork(pid, process=True) for pid in (1, 2, 3))
    for item in range(10):
        first.run("light", first.ms + 5).sleep(50 * item + 50, slow)
        slow.sleep(max(slow.ms, 5), first).run("heavy", slow.ms + 50)
        last.sleep(slow.ms, slow).run("light", last.ms + 5)
    schedule.main.sleep(510, last).run("work", 511).exit()
    for stage in (first, slow, last):
        stage.exit()
    assert path_of(schedule) == ({
        (1, "running", "light"): 5, (2, "running", "heavy"): 500, (3, "running", "light"): 5,
        (MAIN, "running", "work"): 1}, {})


def test_waits_that_no_thread_of_the_target_ends_stay(schedule):
    outsider = Thread(schedule, 99, 99, 0)
    schedule.main.fork(1).run("heavy", 2400).exit()
    schedule.main.sleep(2501, None, "light").preempted(2600, "heavy").sleep(3000, outsider).exit()
    assert path_of(schedule) == ({
        (MAIN, "sleeping", "light"): 2501, (MAIN, "preempted", "heavy"): 99,
        (MAIN, "sleeping", "work"): 400}, {})


def test_a_long_wait_leads_to_its_waker_through_all_its_pieces(schedule):
    child = schedule.main.fork(1).sleep(3500, TIMER, "heavy").run("heavy", 3510)
    schedule.main.sleep(3505, child).run("light", 3520).exit()
    child.exit()
    assert path_of(schedule) == ({
        (1, "sleeping", "heavy"): 3500, (1, "running", "heavy"): 5,
        (MAIN, "running", "light"): 15}, {})


def test_a_background_thread_counts_only_while_it_holds_another_up(schedule):
    flusher = schedule.main.fork(1).sleep(400, TIMER).run("light", 420)
    schedule.main.run("heavy", 410).sleep(420, flusher).run("heavy", 500).exit()
    flusher.sleep(500, schedule.main).exit()
    assert path_of(schedule)[0] == {(MAIN, "running", "heavy"): 490, (1, "running", "light"): 10}


def test_a_thread_that_sets_the_pace_counts_throughout(schedule):
    producer = schedule.main.fork(1)
    for item in range(1, 11):
        producer.sleep(50 * item, TIMER, "light").run(None, 50 * item + 0.001)
        schedule.main.sleep(producer.ms, producer).run("heavy", producer.ms + 10)
    schedule.main.exit()
    found = path_of(schedule)[0].expected
    assert found[1, "sleeping", "light"] == pytest.approx(500, abs=0.01)
    assert found[MAIN, "running", "heavy"] == pytest.approx(10)


@pytest.mark.parametrize("process", [False, True])
def test_without_wakers_an_exit_ends_the_wait_for_it(program, process):
    schedule = Schedule(program("spin.c"), wakers=False)
    add_idle_pool(schedule, 510, None)
    schedule.main.fork(1, process).run("light", 300).exit()
    schedule.main.fork(2, process).run("heavy", 500).exit()
    schedule.main.sleep(501).run("work", 510).exit()
    assert path_of(schedule) == ({
        (2, "running", "heavy"): 500, (MAIN, "sleeping", "work"): 1,
        (MAIN, "running", "work"): 9}, {})


@pytest.mark.parametrize(
    "resource, process, follows",
    [(PIPE, True, True), (CHILD, True, True), (LOCK, False, True),
     (PIPE, False, False), (CHILD, False, False), (LOCK, True, False), (FILE, True, False)],
)
def test_an_exit_that_takes_long_to_wake_others(schedule, resource, process, follows):
    """Its record comes before it frees its memory and closes its files."""
    schedule.main.fork(1, process).run("heavy", 300).exit()
    schedule.main.sleep(360, resource=resource).run("light", 370).exit()
    assert path_of(schedule) == ({
        **({(1, "running", "heavy"): 300} if follows else {}),
        (MAIN, "sleeping", "work"): 60 if follows else 360, (MAIN, "running", "light"): 10}, {})


def test_without_wakers_the_rest_is_said_to_be_missing(program):
    """The first sleep has no other thread that could have ended it."""
    schedule = Schedule(program("spin.c"), wakers=False)
    schedule.main.sleep(100, None, "light").run("light", 200)
    schedule.main.fork(1).run("heavy", 400).exit()
    schedule.main.sleep(800).run("light", 1000).exit()
    assert path_of(schedule) == ({
        (MAIN, "sleeping", "light"): 100, (MAIN, "sleeping", "work"): 600,
        (MAIN, "running", "light"): 300}, {"no-wakers": 0.6})


def test_a_tid_that_is_used_again(schedule):
    for start, function in ((0, "light"), (101, "heavy")):
        child = schedule.main.fork(1, process=True).run(function, start + 100).exit()
        schedule.main.sleep(start + 100, child).run("work", start + 101)
    schedule.main.exit()
    assert path_of(schedule)[0] == {
        (1, "running", "light"): 100, (1, "running", "heavy"): 100, (MAIN, "running", "work"): 2}


def test_a_daemon_that_outlives_the_command_is_not_on_it(schedule):
    schedule.main.fork(1, process=True).run("heavy", 320)
    schedule.main.run("light", 300).exit()
    assert path_of(schedule)[0] == {(MAIN, "running", "light"): 300}


def test_a_child_that_is_not_followed_does_not_count_as_running(schedule):
    schedule.main.fork(1, process=True)
    schedule.main.run("light", 300).exit()
    assert [row["parallelism"] for row in rows("-i", schedule.write(), "-s", "parallelism")] == [1]


def test_without_an_exit_it_ends_in_the_busiest_thread(schedule):
    schedule.main.fork(1).sleep(495, TIMER).run("light", 499).sleep(500)
    schedule.main.fork(2).run("heavy", 400).sleep(500)
    schedule.main.sleep(500)
    assert path_of(schedule)[0] == {(2, "running", "heavy"): 400, (2, "sleeping", "work"): 100}


def test_threads_that_claim_to_wake_each_other_at_once(schedule):
    other = schedule.main.fork(1)
    schedule.main.sleep(100, other).run("light", 110).exit()
    other.sleep(100, schedule.main).exit()
    assert sum(path_of(schedule)[0].expected.values()) == 110


@pytest.mark.parametrize("seed", range(8))
def test_any_schedule_adds_up(program, seed):
    """Even one whose wakers were asleep, gone or unborn."""
    choose = random.Random(seed)
    schedule = Schedule(program("lockers.c"), wakers=seed % 2)
    threads, alive = [schedule.main], [schedule.main]
    while alive:
        thread = choose.choice(alive)
        until = min(thread.ms + choose.choice([0.25, 1, 3, 40]), 400)
        action = choose.randrange(20)
        if thread.ms == 400 or (action == 0 and thread is not schedule.main):
            alive.remove(thread.exit())
        elif action < 3 and len(threads) < 12:
            threads.append(thread.fork(len(threads), process=action == 1))
            alive.append(threads[-1])
        elif action < 6:
            thread.sleep(until, choose.choice(threads), "own_mutex_lock", LOCK)
        elif action < 10:
            thread.sleep(until, choose.choice([None, TIMER, *threads]))
        elif action < 13:
            thread.preempted(until)
        else:
            thread.run("heavy", until)
    assert sum(path_of(schedule)[0].expected.values()) == pytest.approx(400, abs=0.01)
    assert sum(row["latency"] for row in rows("-F", "latency,tid")) == pytest.approx(100)


def test_samples_are_scaled_to_the_time_that_their_thread_ran(schedule):
    schedule.main.run("light", 100, period_ms=0.9).run("heavy", 400, period_ms=0.9).exit()
    assert path_of(schedule) == (
        {(MAIN, "running", "light"): 100, (MAIN, "running", "heavy"): 300}, {})


def test_time_without_samples_is_not_given_to_other_functions(schedule):
    child = schedule.main.fork(1, process=True).run(None, 50).exit()
    schedule.main.sleep(50, child).run("light", 100).run(None, 300).sleep(500, TIMER).exit()
    assert path_of(schedule) == ({
        (1, "running", "[unsampled]"): 50, (MAIN, "running", "light"): 50,
        (MAIN, "running", "[unsampled]"): 200, (MAIN, "sleeping", "work"): 200,
    }, {"unsampled-time": 0.5})
    steps = rows("--critical-path", "--no-children", "-g", "none", "-F", "time,period")
    assert sum(row["period"] for row in steps[:3]) == pytest.approx(300 * MS)
    assert [row["period"] for row in steps[3:]] == [100 * MS] * 2
    for format in READERS:
        assert sum(exported(format, "--critical-path").values()) == pytest.approx(500 * MS)


def test_time_with_sampling_off_is_left_out(schedule):
    for on, ms in (True, 200), (False, 300), (True, 400), (False, 450):
        schedule.set_sampling(on, ms)
    schedule.main.run(None, 200).sleep(300, None, "light").run(None, 400).run("heavy", 450)
    schedule.main.run(None, 600).exit()
    assert path_of(schedule) == (
        {(MAIN, "sleeping", "light"): 100, (MAIN, "running", "heavy"): 50}, {})


def test_with_other_filters(schedule):
    serial_phase(schedule)
    assert path_of(schedule, "--time", "5.5,5.7")[0] == {
        (MAIN, "running", "light"): 100, (2, "runnable", "work"): 10, (2, "running", "heavy"): 90}
    assert path_of(schedule, "--wall", "off", "--tid", 2)[0] == {(2, "runnable", "work"): 10}


@pytest.mark.parametrize("format", READERS)
def test_every_export(schedule, format):
    serial_phase(schedule).write()
    by_function = Counter()
    for (*_, stack), weight in exported(format, "--critical-path").items():
        by_function[stack[1]] += weight / MS
    assert by_function == pytest.approx({"light": 605, "heavy": 380, "work": 15})


def test_perfetto_has_one_state_at_each_time(schedule):
    """Even where a thread leaves the path for less than a sample's period."""
    other = schedule.main.fork(1)
    schedule.main.run("light", 10).sleep(10.4, other).runnable(11).run("light", 20).exit()
    other.sleep(10, schedule.main).run(None, 12).exit()
    trace = exported_trace("--critical-path", "-i", schedule.write())
    states = [(ms_of(s.start_ns), ms_of(s.end_ns), s.tid, s.category) for s in trace.slices]
    assert sorted(states) == [
        (0, 10, MAIN, "running"), (10, 10.4, 1, "running"), (10.4, 11, MAIN, "runnable"),
        (11, 20, MAIN, "running")]


def test_the_page_and_the_report_say_what_they_show(schedule):
    serial_phase(schedule).write()
    tacho("export", "--critical-path", "-o", "path.html")
    assert page_data("path.html")["title"] == "perf.data within --critical-path"
    text = tacho("report", "--stdio", "--critical-path").stdout
    assert "# Only the time within --critical-path" in text and "approx.): 1000000000\n" in text


def test_diff_finds_a_path_in_each(schedule, program):
    serial_phase(schedule).write("before.data")
    after = Schedule(program("spin.c"))
    add_idle_pool(after, 400, after.main)
    after.main.run("light", 20).run("heavy", 400).exit()
    done = tacho("diff", "--json", "--critical-path", "-s", "sym", "before.data", after.write())
    report = {row["symbol"]: row for row in map(json.loads, done.stdout.splitlines()[1:])}
    assert (report["light"]["base_period"], report["light"]["new_period"]) == (605 * MS, 20 * MS)


def test_any_form_of_input(schedule):
    expected = rows("--critical-path", "-i", serial_phase(schedule).write())
    data = Path("perf.data").read_bytes()
    assert rows("--critical-path", "-i", "-", input=data, text=False) == expected
    tacho("archive", "-o", "a.tar.zst")
    assert rows("--critical-path", "-i", "a.tar.zst") == expected


def test_a_released_recording():
    report = rows("--critical-path", "-i", ROOT / "tests/fixtures/0.1/wall.data", "-F", "period")
    assert report[0]["period"] == pytest.approx(229 * MS, rel=0.02)


def test_it_needs_waits(program):
    make_up(program("spin.c"))
    assert "record with --wall" in refusal("report", "--stdio", "--critical-path")
    Path("a.folded").write_text("main;work 1\n")
    assert "folded text" in refusal("export", "-i", "a.folded", "--critical-path")
