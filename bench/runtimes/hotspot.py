#!/usr/bin/python3
"""How right Java frames are, and what they cost, beside JFR and async-profiler."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "tests/e2e/support")]

import java_tools  # noqa: E402
from java_tools import EVERYWHERE, Stack, fault_of, is_on_hot_line  # noqa: E402
from measure import TACHO, Bench, Command, output_of, recorder_percent  # noqa: E402

RECORD = [TACHO, "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf"]
SHAPES = ("calls", "exceptions", "allocate", "handles", "jni", "deoptimised")
PACKAGES = ("java.base/java/util/regex/", "java.base/java/util/stream/")
JFR_SETTINGS = """<configuration version="2.0"><event name="jdk.ExecutionSample">
<setting name="enabled">true</setting><setting name="period">1 ms</setting>
</event></configuration>"""
JFR = [
    "-XX:FlightRecorderOptions=stackdepth=1024",
    "-XX:StartFlightRecording=settings=samples.jfc,filename=peer.jfr",
]
# The peers hide or respell the methods that the JDK generates.
GENERATED = re.compile(r"\$\$Lambda|^java\.lang\.invoke\.")

Methods = list[str]  # a stack, the outermost first


class Jdk:
    def __init__(self, version: str) -> None:
        prefix = output_of(ROOT / "scripts/fetch-tools", f"openjdk={version}").strip()
        self.home = java_tools.home_of(Path(prefix, "bin/java"))
        self.java = self.home / "bin/java"
        java_tools.build(self.java, Path())
        with zipfile.ZipFile(self.home / "lib/src.zip") as sources:
            names = [name for name in sources.namelist() if name.startswith(PACKAGES)]
            self.sources = [sources.extract(name) for name in names if name.endswith(".java")]
        Path("samples.jfc").write_text(JFR_SETTINGS)

    def shapes(self, shape: str, millis: int, *options: str) -> Command:
        library = Path("native.so").resolve()
        return [self.java, "-XX:+UseG1GC", *options, "Shapes", shape, millis, library]

    def javac(self, *options: str) -> Command:
        patch = ["--patch-module", "java.base=java.base", "-d", tempfile.mkdtemp(dir=".")]
        return [self.java, *options, "com.sun.tools.javac.Main", "-nowarn", *patch, *self.sources]


def with_async_profiler(command: Command) -> Command:
    """Debian's build needs the C library that comes with it."""
    root = output_of(ROOT / "scripts/fetch-debian", "sid", "libasync-profiler-jni").strip()
    libraries = f"{root}/usr/lib/x86_64-linux-gnu"
    options = "start,event=cpu,interval=1001001,cstack=no,dot,collapsed,file=peer.folded"
    loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", libraries]
    agent = f"-agentpath:{libraries}/jni/libasyncProfiler.so={options}"
    return [*loader, command[0], agent, *command[1:]]


def recorded(*command: object) -> list[Stack]:
    output_of(*RECORD, *command)
    return java_tools.parse(output_of(TACHO, *java_tools.SCRIPT))


def hot(stacks: list[Stack]) -> list[Stack]:
    return [stack for stack in stacks if stack.thread == "hot"]


def attached(command: Command) -> list[Stack]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(1.5)
            return recorded("-p", process.pid, "--duration", "2s")
        finally:
            process.kill()


def percent(test: Callable[[Stack], object], stacks: list[Stack]) -> float:
    return 100 * sum(bool(test(stack)) for stack in stacks) / len(stacks)


def known_answers(bench: Bench, jdk: Jdk) -> None:
    def is_right_and_deep(stack: Stack) -> bool:
        return is_on_hot_line(stack) and stack.methods().count("descend") == 300

    launched = hot(recorded(*jdk.shapes("spin", 3000)))
    bench.at_least("right, launched", percent(is_on_hot_line, launched), 99, "%")
    joined = hot(attached(jdk.shapes("spin", 60000)))
    bench.at_least("right, attached", percent(is_on_hot_line, joined), 99, "%")
    deep = hot(recorded(*jdk.shapes("deep", 3000)))
    bench.at_least("right, under 300 frames", percent(is_right_and_deep, deep), 99, "%")

    mixed = [stack for shape in SHAPES for stack in hot(recorded(*jdk.shapes(shape, 1500)))]
    bench.at_most("impossible", percent(fault_of, mixed), 0.1, f"% of {len(mixed)}")
    bench.at_least("complete", percent(Stack.is_complete, mixed), 99, "%")

    def right(shape: str, *options: str) -> float:
        return percent(is_on_hot_line, hot(recorded(*jdk.shapes(shape, 1500, *options))))

    for what, shape, *options in [
        ["inlined arithmetic", "inlined"],
        ["a loop under the serial collector", "spin", "-XX:-UseG1GC", "-XX:+UseSerialGC"],
    ]:
        plain, flagged = right(shape, *options), right(shape, *options, *EVERYWHERE)
        bench.show(f"right, {what}", f"{plain:.1f} %; DebugNonSafepoints: {flagged:.1f} %")


def in_javac(stacks: Iterable[Methods]) -> list[Methods]:
    return [
        [name for name in names if not GENERATED.search(name)]
        for names in stacks
        if "com.sun.tools.javac.Main.main" in names
    ]


def ours(stacks: list[Stack], only_in_java: bool) -> list[Methods]:
    """JFR takes no sample in the VM, in a stub or in native code."""
    return in_javac(
        [frame.name for frame in stack.frames if frame.is_java() and "." in frame.name]
        for stack in stacks
        if stack.frames and (not only_in_java or stack.frames[-1].file.endswith(".java"))
    )


def by_jfr(jdk: Jdk) -> list[Methods]:
    text = output_of(jdk.home / "bin/jfr", "print", "--stack-depth", 1024, "peer.jfr")
    events = text.split("jdk.ExecutionSample {")
    return in_javac(re.findall(r"^    (\S+)\(", event, re.MULTILINE)[::-1] for event in events)


def by_async_profiler() -> list[Methods]:
    lines = (line.rpartition(" ") for line in Path("peer.folded").read_text().splitlines())
    return in_javac(
        [name for name in stack.split(";") if "." in name and not re.search(r"::|\.so", name)]
        for stack, _, count in lines
        for _ in range(int(count))
    )


def shares(stacks: list[Methods], with_callees: bool) -> dict[str, float]:
    counts = Counter(name for stack in stacks for name in set(stack[0 if with_callees else -1:]))
    return {name: 100 * count / len(stacks) for name, count in counts.most_common()}


def compare(bench: Bench, peer: str, one: list[Methods], other: list[Methods]) -> None:
    mine, theirs = shares(one, False), shares(other, False)
    top = {*list(mine)[:10], *list(theirs)[:10]}
    gap = max(abs(mine.get(name, 0) - theirs.get(name, 0)) for name in top)
    bench.at_most(f"javac, top ten against {peer}", gap, 3, f"points ({len(one)}, {len(other)})")
    for name in list(mine)[:10]:
        print(f"  {mine[name]:5.2f} {theirs.get(name, 0):5.2f}  {name}")
    mine, theirs = shares(one, True), shares(other, True)
    gap, name = max((abs(mine.get(n, 0) - theirs.get(n, 0)), n) for n in {*mine, *theirs})
    bench.show("  any method, with its callees", f"{gap:.2f} points ({name})")


def real_program(bench: Bench, jdk: Jdk, has_agent: bool) -> None:
    """tacho and a peer watch the same run, as no two runs compile the same code."""
    plain = recorded(*jdk.javac())
    in_java = [stack for stack in plain if any(frame.is_java() for frame in stack.frames)]
    unread = percent(lambda stack: java_tools.UNREAD in stack.names(), in_java)
    bench.at_most("javac, with unread frames", unread, 1, f"% of {len(in_java)}")

    flagged = recorded(*jdk.javac(*EVERYWHERE, *JFR))
    compare(bench, "JFR", ours(flagged, True), by_jfr(jdk))
    compare(bench, "DebugNonSafepoints", ours(plain, False), ours(flagged, False))
    if has_agent:
        stacks = recorded(*with_async_profiler(jdk.javac()))
        compare(bench, "async-profiler", ours(stacks, False), by_async_profiler())


def overhead(bench: Bench, jdk: Jdk, has_agent: bool) -> None:
    alone = jdk.shapes("deep", 2000)
    commands = {"alone": alone, "tacho": [*RECORD, *alone], "JFR": jdk.shapes("deep", 2000, *JFR)}
    if has_agent:
        commands["async-profiler"] = with_async_profiler(alone)
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(bench.rounds):
        for name, command in commands.items():
            rates[name].append(float(output_of(*command).split("ok\n")[1].split()[0]))
    base = statistics.median(rates.pop("alone"))
    slower = {name: 100 * (base / statistics.median(rate) - 1) for name, rate in rates.items()}
    bench.at_most("300 frames, slower under tacho", slower.pop("tacho"), 2, "%")
    for name, figure in slower.items():
        bench.show(f"300 frames, slower under {name}", f"{figure:.2f} %")
    for what, command in (("300 frames", jdk.shapes("deep", 4000)), ("javac", jdk.javac())):
        share = recorder_percent(RECORD, command)
        bench.at_most(f"{what}, recorder", share, 10, "% of the program's CPU time")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("versions", nargs="*", default=["11", "17", "21", "25"], metavar="VERSION")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each timed command")
    parser.add_argument("--only", choices=["answers", "programs", "overhead"])
    options = parser.parse_args()
    versions: Sequence[str] = options.versions
    bench = Bench(Path(), options.rounds)
    for version in versions:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            print(f"\nOpenJDK {version}")
            jdk = Jdk(version)
            has_agent = int(version) <= 21  # async-profiler 3.0 is older than the others
            if options.only in (None, "answers"):
                known_answers(bench, jdk)
            if options.only in (None, "programs"):
                real_program(bench, jdk, has_agent)
            if options.only in (None, "overhead"):
                overhead(bench, jdk, has_agent)
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
