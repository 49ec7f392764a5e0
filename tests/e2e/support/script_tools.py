"""Recordings with every kind of field, and comparing what tacho and perf print for them."""

import random
import re
from pathlib import Path

from harness import OWN_FRAMES, need, perf, run, shared, tacho, with_tracefs
from stack_tools import BASE, functions, sample, words, write_recording

ADDR, BRANCH_STACK, DATA_SRC, WEIGHT_STRUCT = 1 << 3, 1 << 11, 1 << 15, 1 << 24
ANY_BRANCH = 1 << 3
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
TRACEPOINTS = "sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_exit,kmem:kmalloc"

# Without the files and kernel that were profiled, perf would take this machine's.
ELSEWHERE = ("--kallsyms", "/dev/null", "--symfs", ".")


def corpus():
    """The recordings that perf 6.1 can read."""
    files = sorted(shared("corpus").glob("perf.data.*"))
    return [path for path in files if path.name != "perf.data.piped.intel_pt-4.14"]


def record(path, *args, tracefs=False):
    command = (need("perf"), "record", *OWN_FRAMES, "-q", "--no-bpf-event", "-N", "-o", path, *args)
    for _ in range(20):
        run(*(with_tracefs(*command) if tracefs else command))
        # A switch names the next thread, which may be another test's, with a name that perf
        # would not escape.
        if not tracefs or "\\x" not in tacho("script", "-G", "-i", path).stdout:
            return path
    raise AssertionError("every recording has a thread with an unprintable name")


# perf 6.1's header lists whatever BPF programs the machine has, even with --no-bpf-event.
BPF_OF_OTHERS = re.compile(r"^# (btf info of id|bpf_prog_info|\tsub_prog) .*\n", re.MULTILINE)


def both(*args, **options):
    """What tacho and perf print, which must be something."""
    ours, theirs = tacho(*args, **options).stdout, perf(*args, **options).stdout
    assert theirs.strip(), f"perf {args} printed nothing"
    return ours, BPF_OF_OTHERS.sub("", theirs)


def assert_same_lines(ours, theirs):
    """Quicker than a whole diff when it fails."""
    ours, theirs = ours.split("\n"), theirs.split("\n")
    for number, (our_line, their_line) in enumerate(zip(ours, theirs)):
        assert our_line == their_line, f"line {number + 1}:\n{our_line}\n{their_line}"
    assert len(ours) == len(theirs)


# perf has no name or a wrong one in the vDSO, in PLT stubs, and after a call that never returns.
MISNAMED = re.compile(r"(?<=[0-9a-f] )(\[unknown\]|(\S*@plt|_init)(\+0x\w+)?|\S+\+0x0(?= ))")


def assert_same_samples(ours, theirs):
    """The same lines, but for the few symbols that perf is known to get wrong."""
    theirs = theirs.split("\n")
    excused = 0
    for number, (our_line, their_line) in enumerate(zip(ours.split("\n"), theirs)):
        parts = MISNAMED.sub("\0", their_line).split("\0")
        if our_line != their_line and re.fullmatch(r"\S+".join(map(re.escape, parts)), our_line):
            theirs[number] = our_line
            excused += 1
    assert_same_lines(ours, "\n".join(theirs))
    assert excused <= 3 + len(theirs) / 10


def in_file_form(path):
    """perf treats pipes differently: it adds to the fields that were asked for."""
    piped = Path(path).read_bytes()
    attr, records = piped[24:152], piped[160:]
    header = b"PERFILE2" + words(104, 144, 104, 144, 248, len(records)) + bytes(48)
    Path(path).write_bytes(header + attr + words(0, 0) + records)
    return path


def branch_recording(program, path="perf.data"):
    """Random branches between the functions of spin.c, with every flag and kind."""
    chance = random.Random(1)
    known = functions(program)
    places = [BASE + known[name][at] for name in ("heavy", "light", "work") for at in (0, 4, 9)]

    def branch():
        flags = chance.choice((1, 2)) | chance.getrandbits(2) << 2 | chance.randrange(3) << 4
        kind = chance.randrange(16)
        flags |= kind << 20 | (chance.randrange(8) << 26 if kind == 15 else 0)
        return words(chance.choice(places), chance.choice(places), flags)

    samples = [
        sample(known["main"][0], words(8) + b"".join(branch() for _ in range(8)))
        for _ in range(60)
    ]
    write_recording(program, samples, path, sample_type=BRANCH_STACK, branch_type=ANY_BRANCH)
    return in_file_form(path)


def random_source(chance):
    """Few enough bits that perf does not cut their words, and a count of hops that it knows."""
    bits = sum(1 << bit for bit in chance.sample(range(43), 3))
    return bits | chance.randrange(16) << 33 | chance.choice((0, 0, 1, 2, 3, 4)) << 43


def memory_recording(program, sources, path="perf.data"):
    """Accesses with these data sources. The sample's address goes before its period."""
    chance = random.Random(2)
    heavy = functions(program)["heavy"][0]
    samples = []
    for source in sources:
        cost = chance.randrange(1, 4) | chance.randrange(3) << 32
        address = 0x1000 + 24 * chance.randrange(8)
        samples.append(sample(heavy, words(1000, cost, source), period=address))
    return write_recording(program, samples, path, sample_type=ADDR | DATA_SRC | WEIGHT_STRUCT)
