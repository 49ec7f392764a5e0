"""stat on programs whose counts are known: targets, runs, control and exit status."""

import os
import re
import signal
from pathlib import Path

import pytest
from event_tools import write_tree
from harness import BUILD, TACHO, need, need_root, refusal, run, tacho, with_tracefs
from record_tools import Talker, read_some, running, wait_until
from stat_tools import by_event, counts, json_lines, rows

START_NOISE = 12  # page faults by which two starts of one program differ


@pytest.fixture
def counted(program):
    return program("counted.c", "-no-pie")


class Counter(Talker):
    """tacho stat -j, whose counters are open by the time that this is made."""

    def __init__(self, *args):
        for name in ("commands", "acks"):
            os.mkfifo(name)
        self.commands, self.acks = (os.open(name, os.O_RDWR) for name in ("commands", "acks"))
        super().__init__(TACHO, "stat", "-j", "--control=fifo:commands,acks", *args)
        self.tell("ping")

    def __exit__(self, *details):
        os.close(self.commands)
        os.close(self.acks)
        super().__exit__(*details)

    def tell(self, line):
        os.write(self.commands, f"{line}\n".encode())
        assert read_some(self.acks) == b"ack\n\0"

    def rows(self, status=0):
        return json_lines(self.finish(status))


def test_page_faults(counted):
    few, many = (counts("-e", "faults:u", counted, "faults", n)["faults:u"] for n in (0, 5000))
    assert abs(many - few - 5000) <= START_NOISE


def test_system_calls_and_a_filter(counted):
    events = ("-e", "syscalls:sys_enter_getppid", "-e", "syscalls:sys_enter_getpg[i]d")
    found = counts(*events, "--filter", "pid > 1000", counted, "calls", 1234, wrap=with_tracefs())
    assert found == {"syscalls:sys_enter_getppid": 1234, "syscalls:sys_enter_getpgid": 234}
    done = run(*with_tracefs(TACHO, "stat", *events, "--filter", "no == 1", "true"), status=1)
    assert "refuses the filter 'no == 1'" in done.stderr


def test_breakpoint_hits(counted):
    at = {n: at for at, n in re.findall(r"^(\w+) . (\w+)", run(need("nm"), counted).stdout, re.M)}
    events = f"mem:0x{at['watched']}/8:w:u,mem:0x{at['hit']}:x"
    assert list(counts("-e", events, counted, "hits", 777).values()) == [777, 777]


def test_calls_of_a_function(counted):
    need_root()
    done = tacho("stat", "-j", "--log-fd=1", "-e", f"uprobe:{counted}:hit", counted, "hits", 55)
    assert list(by_event(json_lines(done.stdout)).values()) == [55]
    assert "not counted in new threads" in done.stderr


@pytest.mark.parametrize("options, expected", [((), 6000), (("-i",), 2000)])
def test_threads_and_children_are_followed(counted, options, expected):
    found = counts(*options, "-e", "{task-clock:u,faults:u}", counted, "family", 2000)
    assert expected < found["faults:u"] < expected + 300


def test_user_and_kernel_add_up(counted):
    need_root()
    command = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1", "status=none")
    found = counts("-e", "faults,faults:u,faults:k", *command)
    assert found["faults"] == found["faults:u"] + found["faults:k"] and found["faults:k"] > 0
    for option, event in (("--all-user", "faults:u"), ("--all-kernel", "faults:k")):
        alone = counts(option, "-e", "faults", *command)["faults"]
        assert abs(alone - found[event]) <= START_NOISE


def test_the_times(counted):
    events = "duration_time,user_time,system_time,task-clock"
    found = counts("-e", events, "sh", "-c", f"sleep 0.1; {counted} steps 20000000")
    busy_ns = found["user_time"] + found["system_time"]
    assert found["duration_time"] > 1e8 + 0.9 * busy_ns
    assert found["user_time"] > found["system_time"]
    # It includes any time that a virtual machine's host took, and the other two do not.
    clock_ns = next(value for name, value in found.items() if "task" in name) * 1e6
    assert busy_ns / 1.4 < clock_ns < found["duration_time"] - 0.9e8


def test_units_and_scales_from_sysfs(counted):
    events = {"touched": "event=2", "touched.scale": "0.25", "touched.unit": "quads"}
    pmu = {"type": 1, "format": {"event": "config:0-63"}, "events": events}
    env = {"SYSFS_PATH": write_tree("sys", {"bus/event_source/devices/made_up": pmu})}
    plain, scaled = rows("-e", "faults:u,made_up/touched/u", counted, "faults", 100, env=env)
    assert scaled["unit"] == "quads"
    assert float(scaled["counter-value"]) == float(plain["counter-value"]) / 4


def test_control_counts_only_what_it_enables(counted):
    with Counter("-D", -1, "-e", "faults:u,minor-faults:u", counted, "serve", 100) as stat:
        stat.hear()
        for command in ("ping", "enable", "disable", "enable faults:u", "ENABLE\r", "disable"):
            stat.tell(command)
            stat.ask()
        assert by_event(stat.rows()) == {"faults:u": 900, "minor-faults:u": 600}


@pytest.mark.parametrize("option, expected", [("-p", 300), ("-t", 100)])
def test_a_running_process(counted, option, expected):
    with running(counted, "serve", 100) as process:
        with Counter(option, process.pid, "-e", "faults:u") as stat:
            process.ask()
            stat.send_signal(signal.SIGINT)
            assert by_event(stat.rows()) == {"faults:u": expected}


def test_each_thread_until_the_process_ends(counted):
    with running(counted, "serve", 100) as process:
        with Counter("-p", process.pid, "--per-thread", "-e", "faults:u") as stat:
            process.ask()
            process.kill()
            helper, main = stat.rows()
    assert (main["thread"], main["counter-value"]) == (f"counted-{process.pid}", "100.000000")
    assert helper["thread"].startswith('a,"b') and helper["counter-value"] == "200.000000"


def test_a_threads_name_stays_one_field(counted):
    with running(counted, "serve", 1) as process:
        args = ("stat", "-p", process.pid, "--per-thread", "-e", "faults:u")
        lines = tacho(*args, "-x,", "true").stderr.splitlines()
        assert [line.count(",") for line in lines] == [7, 7]
        assert 'a,"b\\x0a\\x1b-' in tacho(*args, "true").stderr


def test_intervals_add_up_to_the_summary(counted):
    script = f"sleep 0.05; {counted} faults 1000; sleep 0.05"
    *intervals, whole = rows("-I", 20, "--summary", "-e", "faults:u", "sh", "-c", script)
    times = [row["interval"] for row in intervals]
    assert len(times) >= 2 and times == sorted(times) and times[0] >= 0.02
    values = [row["counter-value"] for row in intervals]
    assert sum(float(v) for v in values if v[0] != "<") == float(whole["counter-value"]) > 1000


def test_limits_end_the_command():
    assert len(rows("-I", 10, "--interval-count", 3, "-e", "faults:u", "sleep", 100)) == 3
    found = counts("--timeout", 50, "-e", "duration_time,user_time,system_time", "sleep", 100)
    assert 50e6 <= found["duration_time"] < 50e9
    assert found["user_time"] + found["system_time"] > 0


def test_a_delay_leaves_out_the_start(counted):
    with Talker(TACHO, "stat", "-jv", "-D", 1000, "-e", "faults:u", counted, "serve", 100) as stat:
        stat.hear()
        said = b""
        while b"Events enabled" not in said:
            said += read_some(stat.stderr.fileno())
        stat.ask()
        last = stat.finish().splitlines()[-1]
        assert 300 <= by_event(json_lines(last))["faults:u"] < 300 + 2 * START_NOISE


def test_repeats_with_hooks_that_are_not_counted(counted):
    hooks = ("--pre", f"{counted} faults 5000; echo pre >>log", "--post", "echo post >>log")
    script = f"echo run >>log; exec {counted} faults $(($(wc -l <log) / 3 * 1000))"
    (row,) = rows("-r", 3, "-S", *hooks, "-e", "faults:u", "sh", "-c", script)
    assert Path("log").read_text() == "pre\nrun\npost\n" * 3
    mean = float(row["counter-value"])
    assert 1000 < mean < 1400
    assert row["variance"] == pytest.approx(100 * 1000 / 3**0.5 / mean, rel=0.02)
    assert "--pre command ended with status 3" in refusal("stat", "--pre", "exit 3", "touch", "ran")
    assert not Path("ran").exists()


def test_repeating_for_ever_ends_at_a_signal():
    with Talker(TACHO, "stat", "-r", 0, "-x,", "-o", "out", "-e", "faults:u", "true") as stat:
        wait_until(lambda: Path("out").exists() and Path("out").read_text().count("faults") >= 3)
        stat.terminate()
        assert stat.wait(60) in (0, 128 + signal.SIGTERM)


@pytest.mark.parametrize(
    "script, status", [("exit 7", 7), ("kill -KILL $$", 137), ("kill $PPID; exec sleep 99", 143)]
)
def test_the_commands_status_is_passed_on(script, status):
    assert counts("-e", "faults:u", "sh", "-c", script, status=status)["faults:u"] > 0


def test_a_command_that_cannot_run():
    assert "cannot run no-such-program" in tacho("stat", "no-such-program", status=255).stderr


def test_where_the_counts_go():
    for options in ((), (), ("--append",)):
        done = tacho("stat", "-o", "out", *options, "-e", "faults:u", "echo", "hello")
        assert (done.stdout, done.stderr) == ("hello\n", "")
    assert Path("out").read_text().count("# started on ") == 2
    done = tacho("stat", "--log-fd", 1, "-x", "\\t", "-e", "faults:u", "true")
    assert done.stdout.split("\t")[2] == "faults:u"
    assert tacho("stat", "--quiet", "true").stderr == ""
    assert re.match(r"faults:u: \d+ \d+ \d+\n", tacho("stat", "-ve", "faults:u", "true").stderr)


def test_a_missing_pmu_is_said_once():
    done = tacho("stat", "-r", 2, "-dd", "true")
    missing = bool(re.search(r"<not supported> +cycles", done.stderr))
    assert done.stderr.count("no hardware counters") == missing
    assert bool(re.search(r"no +use hardware counters", tacho("doctor").stdout)) == missing


@pytest.mark.parametrize(
    "args, words",
    [
        ("-e cylces true", "did you mean 'cycles'"),
        ("-A true", "add -a or -C"),
        ("--per-thread true", "add -p, -t or -a"),
        ("-x, -j true", "different forms"),
        ("-o out --log-fd 1 true", "both say where"),
        ("--log-fd 77 true", "descriptor 77 is not open"),
        ("--interval-count 2 true", "add -I"),
        ("-I soon true", "not a whole number"),
        ("-r -1 true", "not a whole number"),
        ("-D -1 true", "add --control"),
        ("--table true", "add -r N"),
        ("-n -e faults true", "counts nothing"),
        ("-e faults --filter a==1 true", "is for tracepoints"),
        ("--smi-cost true", "does not have this option"),
        ("-r 2 record true", "holds one run"),
        ("--compare true", "two commands"),
        ("-r 1 --compare true true", "two runs or more"),
    ],
)
def test_mistakes_are_refused(args, words):
    assert words in tacho("stat", *args.split(), status=129).stderr


def test_a_missing_target_or_directory_stops_it_before_the_command():
    assert "no process 4194303" in refusal("stat", "-p", 4194303, "touch", "ran")
    assert "cannot create no/out" in refusal("stat", "-o", "no/out", "touch", "ran")
    assert not Path("ran").exists()


def verdicts(*args, **options):
    return {row["event"]: row for row in rows(*args, **options)}


def test_compare_finds_a_tenth_more(counted):
    commands = (f"{counted} faults 2000", f"{counted} faults 2200")
    row = verdicts("-e", "faults:u", "--compare", *commands)["faults:u"]
    assert row["verdict"] == "more" and 9 < row["pcnt-low"] < row["pcnt-high"] < 10.5
    table = tacho("stat", "--compare", *commands[::-1], "-r", 4, "-e", "faults:u").stderr
    assert re.search(r"faults:u +-8\.\d\d% \+- +\d\.\d\d%  less", table)


def test_compare_does_not_call_equal_commands_different(counted):
    # Even a sound test is fooled once in a hundred times.
    tries = (verdicts("--compare", *[f"{counted} faults 200"] * 2).values() for _ in range(3))
    assert any(all(row["verdict"] not in ("more", "less") for row in found) for found in tries)


def test_compare_takes_turns_and_reports_failures():
    done = tacho("stat", "-r", 4, "--compare", "printf A", "printf B; exit 3", status=3)
    assert done.stdout == "ABBAABBA"
    assert done.stderr.count("ended with status 3") == 1


def test_the_example_counts_its_region():
    count, name = run(BUILD / "examples" / "count", "page-faults:u").stdout.split()
    pages = int(count) * os.sysconf("SC_PAGESIZE") / 4096
    assert name == "page-faults:u" and 980 < pages < 1150  # a sanitizer adds an eighth
    assert "did you mean" in run(BUILD / "examples" / "count", "cylces", status=1).stderr


def test_a_set_gives_one_count_for_all_kinds_of_core():
    # Both kinds stand for the software PMU, so each sees every fault.
    pmu = {"type": 1, "format": {"event": "config:0-63"}, "events": {"touch": "event=2"}}
    kinds = {"cpu_core": {**pmu, "cpus": 0}, "cpu_atom": {**pmu, "cpus": 1}}
    env = {"SYSFS_PATH": write_tree("sys", {"bus/event_source/devices": kinds})}
    events = "touch:u,cpu_core/event=2/u,cpu_atom/event=2/u"
    words = run(BUILD / "examples" / "count", events, env=env).stdout.split()
    assert words[1::2] == events.split(",")
    assert int(words[0]) == int(words[2]) + int(words[4]) > 0


def test_a_group_stays_complete_amid_new_threads(program):
    with running(program("recorded.c"), "churn") as target:
        for _ in range(40):
            events = "{task-clock,faults,cs,migrations,minor-faults}:u"
            done = tacho("stat", "-e", events, "-p", target.pid, "true")
            assert "not supported" not in done.stderr and "group" not in done.stderr
