"""Timing commands side by side, and holding each figure against its target."""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / os.environ.get("TACHO_BUILD", "build")
TACHO = BUILD / "tacho"

Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # resident at the peak, file pages included


def output_of(*command: object) -> str:
    """What a command prints; it must succeed."""
    done = subprocess.run([str(word) for word in command], capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")


@functools.cache
def newest_perf() -> Command:
    """That of Debian's sid, through its own loader."""
    root = Path(output_of(HERE.parent / "scripts/fetch-debian", "sid", "linux-perf").strip())
    loader = next(root.glob("usr/lib/*-linux-gnu/ld-linux-*"))
    return [loader, "--library-path", loader.parent, root / "usr/bin/perf"]


def samply() -> Path:
    tools = output_of(HERE.parent / "scripts/fetch-tools", "samply=0.13").strip()
    return Path(tools, "bin/samply")


def recorder_percent(recorder: Command, command: Command) -> float:
    """The recorder's share of a CPU, for each CPU that the command keeps busy."""
    script = '"$@" >/dev/null 2>&1; cat /proc/$PPID/stat /proc/$$/stat'
    own, shell = output_of(*recorder, "sh", "-c", script, "sh", *command).splitlines()
    return 100 * sum(map(int, own.split()[13:15])) / sum(map(int, shell.split()[15:17]))


def with_warm_cache(command: Command) -> Command:
    """For cost_of: the command, with what it has left in tacho's cache in a first run."""
    warm = ["env", f"XDG_CACHE_HOME={Path.cwd()}", *command]
    cost_of(warm)
    return warm


def cost_of(command: Command) -> Cost:
    """One run, with its output discarded and with no cache of tacho's from an earlier one."""
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as errors:
        # A child of this process would inherit its peak memory, so a small one starts the command.
        result = Path(directory, "cost")
        words = [str(word) for word in (BUILD / "bench" / "cost", result, *command)]
        status = subprocess.call(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env={**os.environ, "XDG_CACHE_HOME": directory},
        )
        if status:
            errors.seek(0)
            sys.exit(f"{words[2:]} failed:\n{errors.read().decode(errors='replace')}")
        return Cost(*map(float, result.read_text().split()))


@dataclass
class Bench:
    """What a job gets. Its working directory is a scratch directory."""

    directory: Path
    rounds: int
    missed: list[str] = field(default_factory=list)

    def data(self, name: str) -> Path:
        """A standard recording or workload, made on first use."""
        if not (self.directory / name).exists():
            print(f"Making the standard recordings in {self.directory}", file=sys.stderr)
            output_of(HERE / "make-recordings", self.directory, name.split("-")[0])
        return self.directory / name

    def costs(self, *commands: Command, rounds: int = 0) -> list[Cost]:
        """The fastest run of each. They take turns, and one that is slow runs fewer times."""
        runs: list[list[Cost]] = [[] for _ in commands]
        for _ in range(rounds or self.rounds):
            for command, costs in zip(commands, runs):
                if len(costs) < 2 or rounds or sum(cost.seconds for cost in costs) < 5:
                    costs.append(cost_of(command))
                    time.sleep(0.01)
        return [min(costs, key=lambda cost: cost.seconds) for costs in runs]

    def show(self, what: str, figure: str, target: str = "", met: bool = True) -> None:
        if not met:
            self.missed.append(what)
        verdict = "" if not target else "met" if met else "MISSED"
        print(f"{what:<52} {figure:<42} {target:<14} {verdict}".rstrip(), flush=True)

    def at_least(self, what: str, value: float, target: float, detail: str = "") -> None:
        self.show(what, f"{value:.2f} {detail}", f">= {target:g}", value >= target)

    def at_most(self, what: str, value: float, target: float, detail: str = "") -> None:
        self.show(what, f"{value:.2f} {detail}", f"<= {target:g}", value <= target)

    def faster(self, what: str, ours: Cost, peer: Cost, target: float) -> None:
        detail = f"times faster ({ours.seconds:.3f} s, {peer.seconds:.3f} s)"
        self.at_least(what, peer.seconds / ours.seconds, target, detail)

    def against_perfs(self, what: str, arguments: Command, target: float) -> tuple[Cost, Cost]:
        """Gives tacho's cost with an empty cache, and that of the faster perf."""
        ours, warm, old, new = self.costs(
            [TACHO, *arguments],
            with_warm_cache([TACHO, *arguments]),
            ["perf", *arguments],
            [*newest_perf(), *arguments],
        )
        peer = min(old, new, key=lambda cost: cost.seconds)
        self.faster(what, ours, peer, target)
        self.show(what, f"{peer.seconds / warm.seconds:.2f} with a warm cache")
        self.show(what, f"Debian 12's perf {old.seconds:.2f} s, the newest {new.seconds:.2f} s")
        return ours, peer

    def smaller(self, what: str, ours: Cost, peer: Cost, target: float) -> None:
        detail = f"of the memory ({ours.megabytes:.0f} MB, {peer.megabytes:.0f} MB)"
        self.at_most(what, ours.megabytes / peer.megabytes, target, detail)

    def same(self, what: str, ours: object, peer: object) -> None:
        """A ratio counts only on equal output."""
        self.show(what, "equal" if ours == peer else "different", "equal", ours == peer)
