"""Many inputs of one program, and a recorder that meets many programs."""

import re
import shutil
from pathlib import Path

from measure import BUILD, TACHO, Bench, cost_of, output_of

FEW_DESCRIPTORS = ["prlimit", "--nofile=1024:1024"]


def many_inputs(bench: Bench) -> None:
    program = ["/usr/bin/python3", "-c", "sum(range(10**7))"]
    output_of(TACHO, "record", "-g", "-o", "one.data", *program)
    samples = []
    for count in 1, 100, 5000:
        directory = Path(f"inputs-{count}")
        directory.mkdir()
        for n in range(count):
            shutil.copy("one.data", directory / f"{n}.data")
        report = [*FEW_DESCRIPTORS, TACHO, "report", "--stdio", "-i", directory]
        counts = output_of(*report, "-q", "-F", "sample", "-g", "none", "--no-children")
        samples.append(sum(map(int, counts.split())) / count)
        cost = cost_of(report)
        if count == 100:
            bench.at_most("report of 100 inputs: memory", cost.megabytes, 100, "MB")
        elif count > 100:
            figure = f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"
            bench.show(f"report of {count} inputs, with 1,024 descriptors", figure)
    bench.same("samples for each input", set(samples), {samples[0]})


def distinct_programs(count: int) -> Path:
    """Copies of true, each with a build-id of its own."""
    content = Path("/bin/true").read_bytes()
    found = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", "/bin/true"))
    assert found
    directory, identity = Path(f"programs-{count}"), bytes.fromhex(found[1])
    directory.mkdir()
    for n in range(count):
        path = directory / str(n)
        path.write_bytes(content.replace(identity, n.to_bytes(4, "big") + identity[4:]))
        path.chmod(0o755)
    return directory


def record_programs(count: int) -> tuple[float, int]:
    """The recorder's own CPU time, and its descriptors at the end."""
    recorder = "$(cut -d' ' -f4 /proc/$PPID/stat)"
    script = f"for p in {distinct_programs(count)}/*; do $p; done; ls /proc/{recorder}/fd >open"
    command = [BUILD / "bench" / "cost", "inner", "sh", "-c", script]
    both = cost_of([*FEW_DESCRIPTORS, TACHO, "record", "--call-graph", "dwarf", *command])
    inner = float(Path("inner").read_text().split()[1])
    return both.cpu_seconds - inner, len(Path("open").read_text().split())


def run(bench: Bench) -> None:
    many_inputs(bench)
    (few_s, few_open), (many_s, many_open) = record_programs(1000), record_programs(10000)
    what = "record, 10,000 programs over 1,000"
    bench.at_most(f"{what}: CPU", many_s / few_s, 12, f"times ({many_s:.2f} s, {few_s:.2f} s)")
    bench.at_most(f"{what}: descriptors", many_open / few_open, 1.5, f"times ({many_open} open)")
