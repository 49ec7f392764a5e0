"""script against perf's text, and what it does beyond perf."""

import json
import random
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import TACHO, need_root, perf, refusal, run, shared, tacho
from name_tools import Recording
from record_tools import seconds
from script_tools import (
    ELSEWHERE, FRAME_POINTERS, TRACEPOINTS, assert_same_lines, assert_same_samples, both,
    branch_recording, corpus, memory_recording, random_source, record,
)
from stack_tools import BASE, PID, functions, sample, words, write_recording
from stack_tools import record as raw_record

SIDE_BAND = [
    f"--show-{kind}-events" for kind in ("mmap", "task", "switch", "lost", "namespace", "cgroup")
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, program):
    """recorded(KIND) is a recording by perf, made once."""
    directory = tmp_path_factory.mktemp("script")
    spin = (program("spin.c", *FRAME_POINTERS), "0.03")
    shell = ("sh", "-c", "sleep 0.01; ls /")
    details = "-d -W -I --user-regs=sp,ip --phys-data --code-page-size --data-page-size"
    side_band = "--sample-cpu --switch-events --namespaces --all-cgroups -k monotonic"
    kinds = {
        "flat": ("-e", "cpu-clock:u", *spin),
        "fp": ("-e", "cpu-clock", "-g", *spin),
        "dwarf": ("-e", "cpu-clock:u", "-F", "500", "--call-graph", "dwarf", *spin),
        "group": ("-e", "{cpu-clock,page-faults}:S", *spin),
        "build-ids": ("-e", "cpu-clock:u", "--buildid-mmap", *spin),
        "faults": ("-e", "page-faults", "-c", "1", *details.split(), *side_band.split(), *shell),
        "trace": ("-e", TRACEPOINTS, *shell),
        "trace-stacks": ("-g", "-e", "sched:sched_switch,cpu-clock", *shell),
    }

    def get(kind):
        if kind == "faults":
            need_root()  # for its namespaces and physical addresses
        if not (directory / kind).exists():
            record(directory / kind, *kinds[kind], tracefs=kind.startswith("trace"))
        return directory / kind

    return get


def same_as_perf(path, *flags):
    ours, theirs = both("script", "--no-inline", "-i", path, *flags)
    assert_same_samples(ours, theirs)
    return ours


def as_json(path, *flags):
    text = tacho("script", "--json", "-i", path, *flags).stdout
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(
    "kind, flags",
    [
        ("flat", ""), ("fp", ""), ("group", ""),
        ("faults", ""), ("trace", ""), ("trace-stacks", ""), ("trace-stacks", "-G"),
        ("flat", "--ns"), ("flat", "--reltime"), ("flat", "--deltatime"), ("trace", "-L"),
        ("flat", "--header -I"), ("flat", "-F +pid,-period"), ("flat", "-F sw:ip,sym"),
        ("flat", "-S heavy"), ("flat", "-S heavy,light -F ip,sym,srcline"),
        ("flat", "-S light -F +srcline --full-source-path"),
        ("fp", "--max-stack 2"), ("fp", "--stop-bt work"), ("fp", "-F comm,tid"), ("fp", "-F ip"),
        ("trace", "-F trace"), ("trace", "-F +ip,+sym,+period"), ("trace-stacks", "-F sw:"),
        ("faults", "-F comm,pid,tid,cpu,misc,tod,time,period,event"),
        ("faults", "-F addr,sym,symoff,dso"),
        ("faults", "-F data_src,weight,ins_lat,ip,iregs,uregs"),
        ("faults", "-F phys_addr,data_page_size,code_page_size"),
        ("faults", "--comms sleep,ls --dsos [kernel.kallsyms]"),
    ],
)
def test_text_is_perfs(recorded, kind, flags):
    same_as_perf(recorded(kind), *flags.split())


def test_unwound_stacks_are_perfs_as_far_as_perf_gets(recorded):
    """It stops in the vDSO, and at a return where the saved frame pointer is below the copy."""
    flags = ("--no-inline", "-F", "-dso,-sym,-symoff", "--max-stack", 4)
    ours, theirs = (text.split("\n\n") for text in both("script", "-i", recorded("dwarf"), *flags))
    pairs = list(zip(ours, theirs, strict=True))
    assert all(f"{our}\n".startswith(f"{their}\n") for our, their in pairs)
    assert sum(our == their for our, their in pairs) > 0.7 * len(pairs)


@pytest.mark.parametrize("kind", ["faults", "fp", "build-ids"])
def test_other_records_are_perfs(recorded, kind):
    assert "PERF_RECORD_MMAP2" in same_as_perf(recorded(kind), "-F", "+misc", *SIDE_BAND)


def test_filters_on_threads_and_time_are_perfs(recorded):
    path = recorded("faults")
    samples = as_json(path)
    first, last = (seconds(s["time_ns"]) for s in samples[10:31:20])
    assert same_as_perf(path, "--time", f"{first},{last}").count("\n") == 21
    same_as_perf(path, "--time", f"{first},{last}", "--show-task-events")
    same_as_perf(path, "--pid", samples[-1]["pid"], "--show-mmap-events")
    same_as_perf(path, "--tid", samples[0]["tid"])
    same_as_perf(path, "--cpu", samples[0]["cpu"], "--show-switch-events")


def test_the_corpus_prints_as_in_perf():
    for path in corpus():
        flags = ("--no-inline", "--no-itrace", *ELSEWHERE, *SIDE_BAND, "--max-stack", "100")
        ours, theirs = both("script", "-i", path, *flags)
        # perf shows a CPU that was not recorded.
        assert_same_lines(ours, theirs.replace("[-01] ", ""))


@pytest.mark.parametrize("fields", ["brstack", "brstacksym", "+brstack", "ip,dso,brstacksym"])
def test_branches_are_perfs(program, fields):
    assert "/IND_CALL " in same_as_perf(branch_recording(program("spin.c")), "-F", fields)


def test_every_data_source_is_in_perfs_words(program):
    chance = random.Random(3)
    sources = [0, *(1 << bit for bit in range(46)), *(random_source(chance) for _ in range(500))]
    path = memory_recording(program("spin.c"), sources)
    ours, theirs = both("script", "-i", path, "-F", "data_src")
    # perf cuts the words at 99 bytes.
    assert_same_lines(*(re.sub(r"(?m)^(.{0,99}).*", r"\1", text) for text in (ours, theirs)))


def test_counts_are_perfs():
    perf("stat", "record", "-o", "perf.data", "-e", "task-clock,page-faults", "true")
    assert "page-faults" in same_as_perf("perf.data")


def test_inlined_calls_get_frames_with_their_own_lines(program):
    binary = program("inlining.cpp", "-O2")
    chains = [sample(at, words(2, -512, BASE + at)) for at in functions(binary)["main"]]
    write_recording(binary, chains, sample_type=1 << 5)
    nest = r"\n\t +\w+ .*::method\+0x\w+\n  inlining.cpp:\d+ \(inlined\)"
    nest += r"\n\t +\w+ .*::fill\+0x\w+\n  inlining.cpp:\d+ \(inlined\)"
    nest += r"\n\t +\w+ main\+0x\w+ \(.*/inlining\)\n  inlining.cpp:\d+\n\n"
    assert re.search(nest, tacho("script", "-F", "+srcline").stdout)
    assert re.search(r"::fill\+0x\w+ \(inlined\)\n", tacho("script").stdout)
    assert "(inlined)" not in tacho("script", "--no-inline").stdout


def test_unwound_stacks_name_their_callers(recorded):
    stack = r" heavy\+0x\w+ .*\n.* work\+0x\w+ .*\n.* main\+0x\w+ "
    assert re.search(stack, tacho("script", "-i", recorded("dwarf")).stdout)


def test_stacks_that_are_cut_short_are_said(program):
    record("perf.data", "-e", "cpu-clock:u", "--call-graph", "dwarf,8", program("spin.c"), "0.01")
    assert "stacks are truncated" in tacho("script").stderr
    assert "copy ended" in {one["stack_end"] for one in as_json("perf.data")}


def test_a_tracepoint_without_its_format_is_said(recorded):
    whole = recorded("trace").read_bytes()
    start, size = struct.unpack_from("=QQ", whole, 40)
    Path("perf.data").write_bytes(whole[:start + size])
    done = tacho("script")
    assert "tracepoint" in done.stdout and "no tracepoint formats" in done.stderr


def test_adding_a_field_keeps_the_stacks_of_tracepoints(recorded):
    text = tacho("script", "-i", recorded("trace-stacks"), "-F", "+pid").stdout
    assert re.search(r"sched:sched_switch: .*\n\t", text)


def test_json_says_what_the_text_says(recorded):
    path = recorded("fp")
    rebuilt = ""
    for one in as_json(path, "--no-inline"):
        whole, fraction = divmod(one["time_ns"], 10**9)
        rebuilt += f"{one['comm']} {one['tid']:5} {whole:5}.{fraction:09}: "
        rebuilt += f"{one['period']:10} {one['event']}: \n"
        for frame in one["stack"]:
            name = f"{frame['sym']}+{frame['symoff']:#x}" if frame["sym"] else "[unknown]"
            rebuilt += f"\t{frame['offset'][2:]:>16} {name} ({frame['dso'] or '[unknown]'})\n"
        rebuilt += "\n"
    assert_same_lines(rebuilt, tacho("script", "--ns", "--no-inline", "-i", path).stdout)


def test_json_has_every_field_and_record(recorded, program):
    more = "+misc,+tod,+addr,+data_src,+weight,+iregs,+uregs,+phys_addr,+code_page_size"
    lines = as_json(recorded("faults"), "-F", more, *SIDE_BAND, "--show-round-events")
    kinds = {"sample", "mmap", "comm", "fork", "exit", "switch", "namespaces", "cgroup", "round"}
    assert {line["type"] for line in lines} == kinds
    fault = next(line for line in lines if line.get("mode") == "user" and "ip" in line)
    assert fault["ip"] in fault["uregs"].values() and fault["data_src"]["blocked"] == "N/A"
    assert int(fault["addr"]["address"], 16) and fault["tod_ns"] > 10**18

    execs = [line for line in as_json(recorded("trace")) if line["event"].endswith("_exec")]
    assert execs[-1]["fields"]["filename"].endswith("/ls")
    assert execs[-1]["fields"]["pid"] == execs[-1]["pid"]

    branches = as_json(branch_recording(program("spin.c")), "-F", "brstacksym")[0]["branches"]
    assert len(branches) == 8 and branches[0]["to"]["sym"] in ("heavy", "light", "work")


def test_names_stay_text():
    name = b'a\n\x1b[2J"\xff'
    made = Recording().map("/no/\tsuch\n")
    made.add(3, struct.pack("=II", PID, PID) + name.ljust(16, b"\0") + words(made.thread, 0))
    made.sample(BASE).save()
    text = tacho("script", "--show-mmap-events", "--show-task-events").stdout
    assert text.count("\n") == 3 and "\x1b" not in text and "\t" not in text
    assert as_json("perf.data")[0]["comm"] == 'a\n\x1b[2J"\\xff'


def test_lost_records_are_shown_and_said(program):
    write_recording(program("spin.c"), [sample(0), raw_record(2, words(1, 7))])
    done = tacho("script", "--show-lost-events")
    assert "PERF_RECORD_LOST lost 7\n" in done.stdout and "7 records were lost" in done.stderr


def test_a_hardware_trace_is_mentioned():
    path = shared("corpus/perf.data.intel_pt-4.14")
    assert "does not decode" in tacho("script", "-i", path).stderr
    assert "does not decode" not in tacho("script", "-i", path, "--no-itrace").stderr


@pytest.mark.parametrize(
    "flags, words_",
    [
        ("-F addr", "record with -d"), ("-F +cpu", "--sample-cpu"), ("-F brstack", "with -b"),
        ("-F tod", "-k monotonic"), ("-F sim", "sym"), ("-F ip,+sym", "cannot be mixed"),
        ("-F symoff", "add sym"), ("-F srcline", "add ip"), ("-F soft:ip", "unknown kind"),
        ("-F ,", "is empty"), ("-F insn", "does not have"), ("-s a.py", "--json"),
        ("--itrace=i", "not decoded"), ("--reltime --deltatime", "cannot be combined"),
    ],
)
def test_mistakes_are_explained(recorded, flags, words_):
    assert words_ in refusal("script", "-i", recorded("flat"), *flags.split())


def test_fields_may_be_typed_loosely(recorded):
    start = ("script", "-i", recorded("flat"), "-F")
    assert tacho(*start, "IP, Sym,").stdout == tacho(*start, "ip,sym").stdout


def test_a_filter_that_matches_nothing_offers_near_names(recorded):
    done = tacho("script", "-i", recorded("flat"), "-S", "haevy", status=1)
    assert not done.stdout and "heavy" in done.stderr


@pytest.mark.parametrize("handling", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_it_quietly(handling):
    Recording().sample(*range(20000)).save()
    with subprocess.Popen(
        [TACHO, "script"], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling),
    ) as child:
        child.stdout.readline()
        child.stdout.close()
        assert child.stderr.read() == b"" and child.wait() in (0, -signal.SIGPIPE)


def test_a_long_text_is_the_same_on_any_number_of_threads(program):
    """Long enough to be filled in and written in many batches."""
    spin = program("spin.c")
    known = functions(spin)
    names = random.Random(1).choices(("heavy", "light", "work"), k=60000)
    write_recording(spin, [sample(known[name][i % 7]) for i, name in enumerate(names)])
    one, three = (tacho("script", "--jobs", jobs).stdout for jobs in (1, 3))
    assert one == three and re.findall(r" (\w+)\+0x\w+ \(.*\)\n", three) == names
    assert "No space" in run("sh", "-c", '"$0" script >/dev/full', TACHO, status=1).stderr


def test_a_full_disk_is_an_error():
    Recording().sample(1).save()
    assert "No space" in run("sh", "-c", '"$0" script >/dev/full', TACHO, status=1).stderr


def test_a_live_pipe_is_printed_as_it_comes():
    made = Recording().sample(0xABC).add(68, b"").sample(0xDEF, time=2).add(68, b"")
    with subprocess.Popen(
        [TACHO, "script", "-i", "-", "-F", "ip"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        signal.alarm(60)
        child.stdin.write(made.bytes)
        child.stdin.flush()
        assert child.stdout.readline().split() == [b"abc"]
        signal.alarm(0)
        assert child.communicate()[0].split() == [b"def"]


@pytest.fixture(params=["tacho", "perf"])
def called(request):
    """tacho under its own name, and through a link named perf."""
    link = Path(request.param).absolute()
    link.symlink_to(TACHO)
    return lambda *args, **options: run(link, *args, **options)


def test_flame_graph_tools_can_parse_it(called, program):
    spin = program("spin.c", *FRAME_POINTERS)
    called("record", "-F", "997", "--call-graph", "dwarf,64000", "-g", "-o", "a.data", spin, "0.05")
    head = r"\S+ +(\d+/)?\d+ +\d+\.\d{6}: +\d+ \S+: \n"
    frame = r"\t *[0-9a-f]+ (.+\+0x[0-9a-f]+|\[unknown\]) \(.+\)\n"
    for flags in ([], ["--no-inline"], ["-F", "+pid"]):
        text = called("script", "--force", *flags, "-i", "a.data").stdout
        samples = text.removesuffix("\n\n").split("\n\n")
        assert all(re.fullmatch(f"{head}({frame})*", one + "\n") for one in samples)
        assert re.search(r" heavy\+.*\n.* work\+.*\n.* main\+", text)


def test_bolt_and_llvm_profgen_get_perfs_text(called, recorded, program):
    branches = branch_recording(program("spin.c"), "branches.data")
    for path, line in [
        (recorded("flat"), "buildid-list"),
        (recorded("flat"), "script -F pid,event,ip"),
        (branches, "script -F pid,brstack"),
        (recorded("faults"), "script -F pid,event,addr,ip"),
        (recorded("flat"), "script --show-mmap-events --no-itrace"),
        (recorded("flat"), "script --show-task-events --no-itrace"),
        (recorded("flat"), "script --show-mmap-events -F comm,pid"),
        (branches, f"script --show-mmap-events -F ip,brstack --pid {PID},1"),
    ]:
        args = (*line.split(), "-f", "-i", path)
        theirs = perf(*args).stdout
        assert theirs
        assert_same_samples(called(*args).stdout, theirs)

    args = ("script", "-F", "pid,event,addr,ip", "-f", "-i", recorded("flat"))
    complaint = perf(*args, status=None).stderr.strip()
    assert "ADDR" in complaint and complaint in called(*args, status=1).stderr


def test_an_empty_slice_is_no_failure():
    tacho("record", "-e", "page-faults", "-c", 1, "--sample-cpu", "true")
    for flags in (("--time", "0.1,0.2"), ("--cpu", 4000)):
        done = tacho("script", *flags)
        assert (done.stdout, done.stderr) == ("", "")
    assert "no samples" in refusal("script", "--comms", "false")
