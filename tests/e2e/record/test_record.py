"""tacho record on a command: the file, its names and stacks, the options, and bad input."""

import os
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from harness import IS_ROOT, TACHO, U, need, need_root, perf, refusal, run, tacho
from record_tools import CLOCK, TICKS, Recorder, callers, perf_lines, read, record, samples


@pytest.fixture
def spin(program):
    return program("spin.c")


@pytest.fixture
def recorded(program):
    return program("recorded.c", "-no-pie")


def names(path="perf.data"):
    return Counter(sample["sym"] for sample in samples(path))


def test_the_profile_is_right_and_perf_agrees(spin):
    summary = record("--", spin, 0.4).stderr
    ours = names()
    assert f"wrote perf.data: {ours.total()} samples" in summary and "0 lost" in summary
    assert 2.2 < ours["heavy"] / ours["light"] < 4
    theirs = Counter(line.split()[-1] for line in perf_lines("ip,sym"))
    assert theirs.total() == ours.total()
    assert (theirs["heavy"], theirs["light"]) == (ours["heavy"], ours["light"])
    event = samples()[0]["event"]
    assert event.startswith("cycles") or "using cpu-clock in place of cycles" in summary


def test_the_file_is_private_and_the_last_is_kept(spin):
    Path("perf.data").write_text("before")
    assert record("-q", "true").stderr == ""
    assert Path("perf.data").stat().st_mode & 0o777 == 0o600
    assert Path("perf.data.old").read_text() == "before"
    assert sorted(os.listdir()) == ["perf.data", "perf.data.old"]


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -KILL $$", 137)])
def test_it_exits_with_the_commands_status(script, status):
    record("sh", "-c", script, status=status)
    assert "unfinished" not in read()[1]


@pytest.mark.parametrize(
    "args, message",
    [
        (["no-such-program"], "cannot run no-such-program"),
        (["-o", "no/directory", "true"], "cannot create no/directory"),
        (["-e", "no-such-event", "true"], "no-such-event"),
        (["-e", "duration_time", "true"], "cannot be sampled"),
        (["-F", "0", "true"], "above 0"),
        (["-F", "9", "-c", "9", "true"], "-F and -c"),
        (["-F", "99999999", "--strict-freq", "true"], "above the kernel's limit"),
        (["--call-graph", "dwarf,70000", "true"], "1 to 65528"),
        (["--call-graph", "guess", "true"], "fp dwarf lbr"),
        (["--call-graph", "dwarf,65528", "-m", "4", "true"], "does not fit"),
        (["-m", "lots", "true"], "not a size"),
        (["-k", "sundial", "true"], "monotonic"),
        (["-j", "twigs", "true"], "any_call"),
        (["--user-regs=nose", "true"], "no register 'nose'"),
        (["-z99", "true"], "22"),
        (["--filter", "a == 1", "true"], "must follow"),
        (["-e", "cs", "--filter", "a == 1", "true"], "only tracepoints"),
        (["--switch-output=5", "true"], "when to start a new file"),
        (["--switch-output", "-o", "-", "true"], "pipe"),
        (["--switch-max-files", "2", "true"], "--switch-output"),
        (["--duration", "soon", "true"], "not a time"),
        (["-D", "-1", "true"], "--control"),
        (["--control", "fifo:absent", "true"], "mkfifo"),
        (["-p", "4194303"], "no process 4194303"),
        (["-u", "no-such-user"], "no user"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(args, message):
    Path("perf.data").write_text("before")
    assert message in refusal("record", *args)
    assert os.listdir() == ["perf.data"] and Path("perf.data").read_text() == "before"


def test_a_frequency_above_the_limit_is_lowered():
    limit = Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text().strip()
    assert f"limit of {limit} Hz" in record(*CLOCK, "-F", "99999999", "true").stderr
    assert "warning" not in record("-e", "cpu-clock:u", "-Fmax", "true").stderr.split("wrote")[0]
    assert f"sample_freq }}: {limit}," in perf("evlist", "-v", "-i", "perf.data").stdout


@pytest.mark.parametrize("flags, threads", [((), 3), (("--no-inherit",), 1)])
def test_threads_and_children_are_followed(recorded, flags, threads):
    need_root()
    record(*TICKS, *flags, recorded, "family", 40)
    assert list(Counter(sample["tid"] for sample in samples()).values()) == [40] * threads
    assert len(perf_lines("tid,trace")) == 40 * threads


def test_a_filter_chooses_among_a_tracepoints_hits():
    need_root()
    writes = ("-e", "syscalls:sys_enter_write", "--filter")
    record(*writes, "count == 3", "sh", "-c", "echo a; echo ab; echo abc; echo cd")
    assert len(samples()) == 2
    assert "cannot filter" in refusal("record", *writes, "colour == 3", "true")


def test_a_breakpoint_counts_each_write(recorded):
    address = re.search(r"(\w+) b watched", run(need("nm"), recorded).stdout)[1]
    record("-e", f"mem:0x{address}/8:w:u", recorded, "family", 7)
    assert names() == {"tick": 21}


@pytest.mark.parametrize("kind, name", [("uprobe", "tick"), ("uretprobe", "tick_many")])
def test_a_probe_sees_only_the_target(recorded, kind, name):
    need_root()
    command = ("sh", "-c", f"read go; {recorded} family 9")
    with Recorder("-e", f"{kind}:{recorded}:tick", *command) as r:
        run(recorded, "family", 5)
        r.stdin.write(b"\n")
        r.finish()
    assert names() == {name: 27}
    assert len(perf_lines("ip")) == 27
    assert "tick" in refusal("record", "-e", f"{kind}:{recorded}:tock", "true")


@pytest.mark.parametrize("event", ["cpu-clock", "cpu-clock:u"])
@pytest.mark.parametrize("how", ["fp", "dwarf"])
def test_any_user_gets_stacks(program, event, how):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("only root may measure here")
    user = {"user": 65534, "group": 65534, "extra_groups": ()} if IS_ROOT else {}
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        copies = [shutil.copy(path, directory) for path in (TACHO, program("spin.c", "-O0"))]
        flags = ("-e", event, "--call-graph", how, "-No", f"{directory}/out")
        env = {"HOME": directory}
        run(copies[0], "record", *flags, copies[1], 0.05, cwd=directory, env=env, **user)
        text = tacho("script", "-f", "-F", "ip,sym", "-i", f"{directory}/out").stdout
    assert re.search(r"heavy\n.*work\n.*main\n", text)


def test_events_are_kept_apart(spin):
    record("-e", "cpu-clock,page-faults/period=1/", "-e", "{task-clock,cs}", spin, 0.1)
    ours = Counter(sample["event"] for sample in samples())
    assert ours["cpu-clock" + U] > 300 and ours["task-clock" + U] > 300
    assert ours["page-faults/period=1/" + U[1:]] > 20
    assert Counter(line.strip()[:-1] for line in perf_lines("event")) == ours
    assert f"{{task-clock{U},cs{U}}}" in perf("evlist", "-g", "-i", "perf.data").stdout


@pytest.mark.parametrize("flags", [(), ("--call-graph", "dwarf")])
def test_a_leader_samples_for_its_group(spin, flags):
    record("-e", "{cpu-clock,task-clock}:S", *flags, spin, 0.1)
    found = [sample for sample in samples() if sample["event"] == "task-clock" + U]
    total = sum(sample["period"] for sample in found)
    # The clock includes any time that a virtual machine's host took.
    assert 0.08e9 < total < found[0]["period"] + 1.1 * (found[-1]["time_ns"] - found[0]["time_ns"])
    theirs = [line.split() for line in perf_lines("period,event")]
    assert total == sum(int(period) for period, event in theirs if event == f"task-clock{U}:")


@pytest.mark.parametrize("flag, in_kernel", [("--all-user", False), ("--all-kernel", True)])
def test_one_side_can_be_left_out(flag, in_kernel):
    need_root()
    record(*CLOCK, flag, "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100000")
    assert {int(sample["ip"], 16) >= 2**63 for sample in samples()} == {in_kernel}


def test_more_fields_reach_perf(recorded):
    fields = ("-d", "--sample-cpu", "-k", "realtime", "--user-regs=sp", "--switch-events")
    record("-e", "page-faults", "-c", 1, *fields, "--call-graph", "dwarf", recorded, "nap", 30)
    lines = perf_lines("cpu,time,addr,uregs")
    assert len(lines) == len(samples()) > 20
    for line in lines:
        seconds, address = re.match(r"\[\d+\] +(\d+)\.\d+: +(\w+) +ABI:2 +SP:", line).groups()
        assert abs(int(seconds) - Path("perf.data").stat().st_mtime) < 100 and int(address, 16)
    assert "SWITCH OUT" in perf("script", "--show-switch-events", "-i", "perf.data").stdout


def first_attr(*command):
    """What a recorder asks the kernel for, even if this machine has no such hardware."""
    trace = (need("strace"), "-o", "calls", "-v", "-X", "raw", "-e", "trace=perf_event_open")
    run(*trace, *command, "true", status=None, env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = Path("calls").read_text().splitlines()
    call = next(line for line in calls if "config=0x1a2b," in line)
    attr = {name: int(value, 0) for name, value in re.findall(r"(\w+)=(0x\w+|\d+)", call)}
    attr["sample_type"] &= ~(1 << 6 | 1 << 16)  # the ids, by which each tells its events apart
    wanted = r"type|config|sample_(type|freq|period|regs_.*)|branch_.*|precise_ip|exclude_[uk].*"
    return {name: value for name, value in attr.items() if re.fullmatch(wanted, name)}


@pytest.mark.parametrize(
    "flags",
    [
        "-b",
        "-j any_call,u",
        "-j cond,k,save_type",
        "--call-graph lbr",
        "-d -W --phys-data",
        "-c 10007 -P --transaction --all-user",
        "-I --user-regs=sp --data-page-size --code-page-size",
    ],
)
def test_hardware_is_asked_for_as_perf_asks(flags):
    need_root()
    args = ("record", "-e", "r1a2b:pp", *flags.split())
    assert first_attr(TACHO, *args) == first_attr(need("perf"), *args, "--no-bpf-event")


@pytest.mark.parametrize("flags", [(), ("-z",), ("-e", "cs")])
@pytest.mark.parametrize("reader", ["tacho", "perf"])
def test_the_pipe_form_is_read(spin, flags, reader):
    done = record(*CLOCK, *flags, "-o", "-", "sh", "-c", f"echo hello; {spin} 0.05", text=False)
    assert b"hello" in done.stderr and not os.listdir()
    reader = TACHO if reader == "tacho" else need("perf")
    lines = run(reader, "script", "-F", "ip,sym", "-i", "-", input=done.stdout, text=False).stdout
    assert f"{len(lines.splitlines())} samples".encode() in done.stderr and b"heavy" in lines


def test_a_fifo_takes_the_pipe_form(spin):
    os.mkfifo("fifo")
    line = f"{TACHO} record -o fifo {spin} 0.05 & {TACHO} script -i fifo; wait $!"
    assert " heavy" in run("sh", "-c", line).stdout


def test_a_reader_that_leaves_ends_the_command(recorded):
    line = f"set -o pipefail; {TACHO} record -e cs -o - {recorded} nap 100000 | read -n 1"
    assert "Broken pipe" in run("bash", "-c", line, status=1).stderr


def test_dwarf_stacks_are_whole_small_and_plain(program):
    stacks = program("stacks.c", "-O2", "-fomit-frame-pointer")
    record(*CLOCK, "--call-graph", "dwarf", stacks, "recurse", 10, 200)
    spinning = [sample for sample in samples() if sample["sym"] == "spin"]
    assert len(spinning) > 150
    for sample in spinning:
        assert callers(sample)[:12] == ["spin", *["recurse"] * 10, "main"]
        assert sample["stack_end"] == "whole"
    assert Path("perf.data").stat().st_size < 300 * len(samples())
    theirs = perf("script", "-F", "ip,sym", "--no-inline", "-i", "perf.data").stdout
    assert theirs.count(" main\n") >= len(spinning)


def test_a_stack_beyond_the_copy_is_marked(program):
    record(*CLOCK, "--call-graph", "dwarf,4096", program("stacks.c"), "recurse", 40, 1024)
    ends = {sample["stack_end"] for sample in samples() if sample["sym"] == "spin"}
    assert len(ends) == 1 and "whole" not in ends


def test_kept_stacks_are_unwound_by_perf(spin):
    record(*CLOCK, "-F", 999, "--call-graph", "dwarf,8192", "--keep-stacks", spin, 0.05)
    ours = sum("work" in callers(sample) for sample in samples())
    theirs = perf("script", "-F", "ip,sym", "--no-inline", "-i", "perf.data").stdout
    assert ours > 30 and abs(theirs.count(" work\n") - ours) <= 2
    assert "STACK_USER" in perf("evlist", "-v", "-i", "perf.data").stdout


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("change", ["rm copy", "rm copy; cp /bin/true copy"])
def test_names_outlast_the_program(program, change, build_id):
    shutil.copy(program("recorded.c", f"-Wl,--build-id={build_id}"), "copy")
    with Recorder(*CLOCK, "--call-graph", "dwarf", "./copy", "spin", 50) as recorder:
        recorder.hear()
        recorder.tell("ping")
        run("sh", "-c", change)
        recorder.ask()
        recorder.finish()
    found, _ = read()
    own = [sample for sample in found if sample["dso"].endswith("/copy")]
    assert len(own) > 100 and sum(sample["stack_end"] == "whole" for sample in own) > 100
    assert sum(callers(sample)[:2] == ["spin", "spin_on_request"] for sample in own) > 100


@pytest.mark.parametrize("change", [": >copy", "cp {other} copy"])
def test_a_program_may_be_overwritten_in_place(program, spin, change):
    # Its last moments are unwound after the change, through code that no earlier sample was in.
    shutil.copy(program("recorded.c", "-static"), "copy")
    script = f"echo | ./copy spin 100; {change.format(other=spin)}; sleep 0.1"
    cache = {"XDG_CACHE_HOME": os.getcwd()}
    record(*CLOCK, "-F", 20000, "--call-graph", "dwarf", "sh", "-c", script, env=cache)
    found, warnings = read(env=cache)
    own = {sample["sym"] for sample in found if sample.get("dso", "").endswith("/copy")}
    assert "spin" in own or (own == {None} and "copy" in warnings)


def test_jit_names_outlast_their_map():
    Path("hot.js").write_text("function hot() { for (let i = 0; i < 2e8; i++); }; hot()")
    record(*CLOCK, "-F", 999, need("node"), "--perf-basic-prof", "hot.js")
    os.remove(f"/tmp/perf-{samples()[0]['pid']}.map")
    assert sum("hot" in (sample["sym"] or "") for sample in samples()) > 10


def test_names_come_from_the_programs_own_mounts(spin):
    need_root()
    shutil.copy("/bin/true", "covered")
    script = f"mount --bind {spin} covered && ./covered 0.2"
    record(*CLOCK, "unshare", "--mount", "sh", "-c", script, env={"XDG_CACHE_HOME": os.getcwd()})
    found = read(env={"XDG_CACHE_HOME": os.getcwd()})[0]
    assert sum(sample["sym"] == "heavy" for sample in found) > 300


@pytest.mark.parametrize("flags, listed, copied", [("-q", 1, 1), ("-N", 1, 0), ("-B", 0, 0)])
def test_build_ids_and_copies_can_be_declined(spin, flags, listed, copied):
    record(*CLOCK, flags, spin, 0.03, env={"XDG_CACHE_HOME": os.getcwd()})
    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", spin).stdout)[1]
    assert (build_id in perf("buildid-list", "-i", "perf.data").stdout) == listed
    assert len(list(Path().rglob(f"{build_id}.elf"))) == copied
    assert names()["heavy"]


def test_a_reused_pid_has_its_own_names(spin, program):
    need_root()
    again = "echo $(($! - 1)) >/proc/sys/kernel/ns_last_pid"
    script = f"{spin} 0.05 & wait; {again}; {program('stacks.c')} recurse 1 8 & wait"
    run("unshare", "--pid", "--fork", "--mount-proc", TACHO, "record", *CLOCK, "sh", "-c", script)
    seen = {(s["sym"], s["comm"], s["pid"]) for s in samples() if s["sym"] in ("heavy", "spin")}
    pid = min(seen)[2]
    assert seen == {("heavy", "spin", pid), ("spin", "stacks", pid)}


def test_a_thousand_busy_threads_lose_next_to_nothing(recorded, whole_machine):
    need_root()
    summary = record(*CLOCK, "--call-graph", "dwarf", recorded, "crowd").stderr
    count, lost = map(int, re.search(r"(\d+) samples, .*, (\d+) lost", summary).groups())
    assert count > 3000 and lost < count / 100
    assert len({sample["tid"] for sample in samples() if "busy" in callers(sample)}) > 990


@pytest.mark.parametrize(
    "line, caller",
    [
        ("-F 997 --call-graph dwarf,64000 -g -o perf.data", "work"),
        ("-F 997 --call-graph dwarf,64000 -g -z=3 -o perf.data", "work"),
        ("-o perf.data --call-graph dwarf,8192 --event cpu-clock --switch-events --aio -z "
         "--sample-cpu --mmap-pages 16M", "work"),
        ("--no-buildid --no-buildid-cache -g --call-graph=fp -k1", "heavy"),
    ],
)
def test_what_other_tools_run(spin, line, caller):
    os.symlink(TACHO, "perf")
    run("./perf", "record", *line.split(), spin, 0.05)
    assert sum(caller in callers(sample) for sample in samples()) > 20
    assert f" {caller}\n" in perf("script", "-F", "ip,sym", "-i", "perf.data").stdout


def test_help_has_what_other_tools_look_for():
    shown = tacho("record", "--help").stdout
    assert "--sample-cpu" in shown and "--switch-events" in shown


def test_data_sources_and_data_mappings_can_be_had_apart():
    record("-e", "faults", "--sample-mem-info", "true")
    attr = tacho("evlist", "-v").stdout
    assert "DATA_SRC" in attr and "ADDR" not in attr and "mmap_data" not in attr
    record("-e", "faults", "--data-mmap", "true")
    assert "rw-p" in tacho("script", "--show-mmap-events").stdout
    assert "DATA_SRC" not in tacho("evlist", "-v").stdout
