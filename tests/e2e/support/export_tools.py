"""A recording whose answer is known, and a reader for each format that tacho exports."""

import json
import re
import struct
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from harness import need, run, tacho
from stack_tools import BASE, PID, build_id_record, functions, padded_path, record, words

MS = 1_000_000
START_NS = 5000 * MS
SVG = "{http://www.w3.org/2000/svg}"
EVENTS = {"cpu-clock": 0, "page-faults": 2}
THREADS = {PID: "first", PID + 1: "second"}
HEAVY, LIGHT = ("main", "work", "heavy"), ("main", "work", "light")
RECURSIVE = ("main", "work", "work", "work")
AWKWARD_NAMES = [b"worker 1", b"[NET 0]", b"a;b", b"</script>", b"new\nline", b"\x1b[31mred",
                 b"bad\xff\xc3", b"<b>&\"]]>\xef\xbf\xbf", b"#=1+2 "]


class Sample(NamedTuple):
    event: str
    tid: int
    ms: int
    stack: tuple
    weight: int


# The first thread is in heavy for 300 ms, then in light for 100.
SAMPLES = [
    *(Sample("cpu-clock", PID, ms, HEAVY if ms < 300 else LIGHT, MS) for ms in range(400)),
    *(Sample("cpu-clock", PID + 1, ms, RECURSIVE, MS) for ms in range(100, 200)),
    *(Sample("page-faults", PID + 1, ms, LIGHT, 7) for ms in range(0, 300, 100)),
]


def expected(samples=SAMPLES):
    """What the readers below give: weights by event, thread and stack."""
    weights = Counter()
    for sample in samples:
        weights[sample.event, THREADS[sample.tid], sample.stack] += sample.weight
    return weights


def make_up(spin, samples=SAMPLES, path="perf.data", events=EVENTS):
    """A recording of the program spin.c with just these samples."""
    code = functions(spin)
    ip_tid_time_chain_id_period, exclude_guest = 0x167, 1 << 20
    data = [b"PERFILE2", words(16)]
    ids = {name: number for number, name in enumerate(events, 1)}
    for name, config in events.items():
        attr = struct.pack("=II", 1, 128) + words(config, 1000, ip_tid_time_chain_id_period)
        attr += words(0, exclude_guest)
        data.append(record(64, attr.ljust(128, b"\0") + words(ids[name])))
        if name not in EVENTS:
            data.append(record(78, words(2, ids[name]) + name.encode().ljust(24, b"\0")))
    data.append(build_id_record(spin))
    for tid, name in THREADS.items():
        data.append(record(3, words(tid << 32 | PID) + name.encode().ljust(8, b"\0")))
    data.append(record(1, words(PID << 32 | PID, BASE, 1 << 30, 0) + padded_path(spin)))
    for event, tid, ms, stack, weight in samples:
        chain = [BASE + code[name][len(code[name]) // 2] for name in reversed(stack)]
        data.append(record(9, words(chain[0], tid << 32 | PID, START_NS + round(ms * MS),
                                    ids[event], weight, len(chain) + 1, -512, *chain)))
    Path(path).write_bytes(b"".join(data))
    return path


def make_up_wall(spin):
    """One second of --wall, which starts and ends with a sleep."""
    sleeping = "off-cpu-sleeping"
    samples = [
        Sample(sleeping, PID, 250, LIGHT, 250 * MS),
        *(Sample("cpu-clock", PID, ms + 0.5, HEAVY, MS) for ms in range(250, 350)),
        Sample(sleeping, PID, 1000, ("main", "work"), 650 * MS),
    ]
    return make_up(spin, samples, events={"cpu-clock": 0, sleeping: 0})


def record_awkward_names(program):
    directory = Path("my dir")
    directory.mkdir()
    copy = directory / "my program"
    copy.write_bytes(program("named_threads.c", "-fno-omit-frame-pointer").read_bytes())
    copy.chmod(0o755)
    names = [name.decode(errors="surrogateescape") for name in AWKWARD_NAMES]
    tacho("record", "-qN", "-e", "cpu-clock/name=cpu-clock/u", "-g", "--", copy, *names)


def unescape(name):
    """A name's bytes, from any format."""
    return re.sub(rb"\\x(\w\w)", lambda match: bytes.fromhex(match[1].decode()), name.encode())


def report_totals(*args):
    """The total of each event by 'tacho report'."""
    text = tacho("report", "--stdio", "--no-children", "-g", "none", "-s", "dso", *args).stdout
    found = re.findall(r"of events? '(.*)'\n# Event count \(approx.\): (\d+)", text)
    assert found, text
    return Counter({event: int(total) for event, total in found})


def totals(weights):
    sums = Counter()
    for (event, *_), weight in weights.items():
        sums[event] += weight
    return sums


def lines_of(path):
    return Path(path).read_bytes().decode().split("\n")[:-1]


def read_folded(path):
    weights = Counter()
    for line in lines_of(path):
        stack, weight = line.rsplit(" ", 1)
        names = stack.split(";")
        event = re.fullmatch(r"\[event (.*) \((?:ns|count)\)\]", names[0])
        thread, *frames = names[bool(event):]
        weights[event[1] if event else "cpu-clock", thread, tuple(frames)] += int(weight)
    return weights


def read_jsonl(path):
    weights = Counter()
    for row in map(json.loads, lines_of(path)):
        weights[row["event"], row["thread"], tuple(row["stack"])] += row["weight"]
    return weights


def read_speedscope(path):
    file, weights = json.loads(Path(path).read_bytes()), Counter()
    names = [frame["name"] for frame in file["shared"]["frames"]]
    for profile in file["profiles"]:
        thread, event = re.fullmatch(r"(?s)(.*) \(\d+\): (.*)", profile["name"]).groups()
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            weights[event, thread, tuple(names[frame] for frame in stack)] += weight
    return weights


def read_firefox(path):
    file, weights = json.loads(Path(path).read_bytes()), Counter()
    for thread in file["threads"]:
        name, event = re.fullmatch(r"(?s)(.*?)(?: \(([\w:-]+)\))?", thread["name"]).groups()
        for table in (value for value in thread.values() if isinstance(value, dict)):
            assert {len(c) for c in table.values() if isinstance(c, list)} == {table["length"]}
        samples, stacks = thread["samples"], {None: ()}
        for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            string = thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]
            stacks[len(stacks) - 1] = (*stacks[prefix], file["shared"]["stringArray"][string])
        scale = MS if samples["weightType"] == "tracing-ms" else 1
        for stack, weight in zip(samples["stack"], samples["weight"]):
            weights[event or "cpu-clock", name, stacks[stack]] += round(weight * scale)
    return weights


def pprof(*args):
    return run(need("go"), "tool", "pprof", "-symbolize=none", *args).stdout


def read_pprof(path):
    """By way of pprof itself."""
    samples, locations, _ = re.split(r"(?m)^(?:Locations|Mappings)\n", pprof("-raw", path))
    names = {
        number: re.findall(r"^ *(?:0x\w+ (?:M=\d+ )?)?(.*?) (?:/.*|\S*):\d+ s=", body, re.M)
        for number, body in re.findall(r"^ *(\d+): (.*\n(?: {13}.*\n)*)", locations, re.M)
    }
    types = re.search(r"^Samples:\n(.*)", samples, re.M)[1].split()[1::2]
    events = [re.sub(r"^cpu$", "cpu-clock", kind.rsplit("/", 1)[0]) for kind in types]
    weights = Counter()
    rows = re.findall(r"^([ \d]+): ([ \d]+)\n.* thread:\[(.*)\] tid:", samples, re.M)
    for values, stack, thread in rows:
        frames = [name for number in stack.split() for name in names[number]]
        for event, weight in zip(events, values.split()[1::2], strict=True):
            weights[event, thread, tuple(reversed(frames))] += int(weight)
    return +weights


def svg_boxes(graph):
    """Each box's path from below the root, and what its title says in brackets."""
    path = []
    for box in graph.iter(f"{SVG}g"):
        if box is not graph:
            name, cost = box.findtext(f"{SVG}title")[:-1].rsplit(" (", 1)
            path[int(box.find(f"{SVG}rect").get("y")) // 17:] = [name]
            yield tuple(path[1:]), cost, box.find(f"{SVG}rect")


def svg_graphs(path):
    graphs = ElementTree.parse(path).findall(f"{SVG}g[@class='graph']")
    return {graph.get("data-event"): graph for graph in graphs}


def read_svg(path):
    weights = Counter()
    for event, graph in svg_graphs(path).items():
        whole = Counter()
        for stack, cost, rect in svg_boxes(graph):
            number, _, unit = cost.split(",")[0].partition(" ")
            weight = round(float(number) * {"s": 1000 * MS, "ms": MS, "": 1}[unit])
            share = weight / int(graph.get("data-weight"))
            assert abs(float(rect.get("width")) / 1180 - share) < 1e-3
            whole[stack] += weight
            whole[stack[:-1]] -= weight if stack else 0
        weights.update({(event, stack[0], stack[1:]): own for stack, own in whole.items() if own})
    return weights


READERS = {"folded": read_folded, "svg": read_svg, "pprof": read_pprof, "jsonl": read_jsonl,
           "speedscope": read_speedscope, "firefox": read_firefox}


def exported(format, *args):
    tacho("export", "--format", format, "-o", "exported", *args)
    return READERS[format]("exported")


def page_data(path):
    text = Path(path).read_bytes().decode()
    return json.loads(re.search(r'(?s)type="application/json">(.*?)</script>', text)[1])
