"""Real programs with their unwind tables taken out, against the stacks that the tables give."""

import os
import platform
import random
import shutil
import subprocess
import sys
from pathlib import Path

from measure import BUILD, HERE, TACHO, Bench, output_of

sys.path.append(str(HERE.parent / "tests/e2e/support"))
from table_tools import compare  # noqa: E402

PACKAGES = ["sqlite3", "zstd", "cppcheck", "ripgrep"]
SAMPLES_EACH = 26000
QUERY = """create table t(a, b, c);
with recursive n(i) as (select 1 union all select i + 1 from n limit 20000)
insert into t select i, hex(randomblob(8)), i * 7919 % 1000 from n;
create index by_b on t(b); update t set b = lower(b) where c < 300;
select c, count(*), group_concat(substr(b, 1, 2)) from t where b like '%a%' group by c order by 2;
"""


def workloads() -> dict[str, list[str]]:
    seeded = random.Random(1)
    words = ["".join(seeded.choices("etaoinshrdluéж", k=seeded.randint(2, 9))) for _ in range(9000)]
    lines = (" ".join(seeded.choices(words, k=12)) for _ in range(12000))
    Path("text").write_text("\n".join(lines))
    return {
        "sqlite3": ["sqlite3", ":memory:", QUERY],
        "zstd": ["zstd", "--single-thread", "--no-asyncio", "-qf", "-12", "text", "-o", "text.zst"],
        "cppcheck (C++)": ["cppcheck", "-q", "--enable=style", str(HERE / "floor.c")],
        "ripgrep (Rust)": ["rg", "-j1", "-i", "--json", r"\b\w{3}[éж]\w+ \w*s\b", "text"],
    }


def record_here(command: list[str]) -> None:
    how = ("-N", "-e", "cpu-clock:u", "-F", 9999, "--keep-stacks", "--call-graph", "dwarf,32768")
    output_of(TACHO, "record", *how, "-o", "perf.data", "--", *command)


def record_emulated(root: Path, command: list[str]) -> None:
    """With a block for each instruction, a signal can come at any of them."""
    program = root / "usr/bin" / command[0]
    qemu = ["qemu-aarch64", "-singlestep", "-L", root, "-E", f"LD_PRELOAD={Path.cwd()}/sampler.so"]
    qemu += ["-E", "LD_BIND_NOW=1"]  # the table of glibc's lazy binder is wrong
    with open("perf.data", "wb") as recording:
        words = [str(word) for word in (*qemu, program, *command[1:])]
        subprocess.run(words, stdout=recording, stderr=subprocess.DEVNULL, check=True)


def survey(bench: Bench, cpu: str, root: Path | None) -> None:
    samples = complete = wrong = 0
    for name, command in workloads().items():
        own = [0, 0, 0]
        while own[0] < SAMPLES_EACH:
            if root:
                record_emulated(root, command)
            else:
                record_here(command)
            found = compare(TACHO, "perf.data", "bare", symbols=False)
            shutil.rmtree("bare")
            assert found.samples, f"{name} has no complete stack by its tables"
            for frame, count in found.wrong.items():
                bench.show(f"{name}: wrong after", f"{Path(frame[0]).name}+{frame[1]}: {count}")
            own = [own[0] + found.samples, own[1] + found.complete, own[2] + found.wrong.total()]
        bench.show(f"{cpu} {name}", f"{100 * own[1] / own[0]:.2f}% of {own[0]}, {own[2]} wrong")
        samples, complete, wrong = samples + own[0], complete + own[1], wrong + own[2]
    share = 100 * complete / samples
    bench.at_least(f"{cpu} without tables: complete", share, 99, f"% of {samples}")
    bench.at_most(f"{cpu} without tables: stacks with a wrong frame", wrong, 0)


def run(bench: Bench) -> None:
    os.environ["XDG_CACHE_HOME"] = str(Path.cwd() / "no-cache")
    survey(bench, platform.machine(), None)
    root = output_of(HERE.parent / "scripts/fetch-guest", BUILD / "arm64", *PACKAGES).strip()
    sampler = HERE.parent / "tests/programs/self_sampler.c"
    flags = ("-shared", "-fPIC", "-O1", "-DPERIOD_US=400")
    output_of("aarch64-linux-gnu-gcc", *flags, "-o", "sampler.so", sampler)
    survey(bench, "aarch64", Path(root))
    del os.environ["XDG_CACHE_HOME"]
