"""The share of complete stacks in other people's programs, beside perf 7.2's and samply's."""

import json
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import HERE, TACHO, Bench, newest_perf, output_of, samply

ROOT = HERE.parent
SAMPLING = ("-e", "cpu-clock:u", "-F", 499)
# Tools differ in where a file's addresses count from, by pages, and a caller's by an instruction.
PAGE, SLACK = 4096, 4

QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < {})
select count(distinct i * 7919 % 100003), max(i || 'x') from n;"""
REDIS = "for i = 1, 1e6 do redis.call('zadd', 'z', i % 9973, 'm' .. i % 50021) end"
LUA = """local t = {} for i = 1, 2e7 do t[i % 1000] = math.sin(i) + #tostring(i % 5000) end"""
VIDEO = "ffmpeg -nostdin -f lavfi -i testsrc2=d={}:s=1280x720"
MATRICES = "import numpy as n; a = n.random.rand(900, 900); [n.linalg.inv(a @ a) for _ in a[:25]]"

# Each is a shell's command. Those that begin with "conda:" need that package of conda-forge.
PROGRAMS = {
    "sqlite3 (C)": f'sqlite3 :memory: "{QUERY.format(1500000)}"',
    "PostgreSQL (C)": "sh postgres.sh",
    "Redis (C)": "conda:redis-server sh redis.sh",
    "zstd (C)": "zstd -f -9 text -o text.zst",
    "xz (C)": "xz -kf -0 text",
    "git (C)": f"for i in 1 2 3; do git -C {ROOT} log -p -n 150; done",
    "perl (C)": "perl -e 'while (<>) { $n{$_}++ for /\\w+/g }' text text",
    "jq (C)": "jq -n '[range(600000) | {a: ., b: tostring}] | group_by(.a % 97) | length'",
    "LuaJIT (C, tracing JIT)": f"luajit -e '{LUA}'",
    "g++ (C++)": f"g++ -O2 -c {HERE}/workload.cpp",
    "clang (C++)": f"clang++ -O2 -c {HERE}/workload.cpp",
    "cppcheck (C++)": f"cppcheck -q --enable=style {ROOT}/src/stack",
    "DuckDB (C++)": f'conda:duckdb-cli duckdb -c "{QUERY.format(60000)}"',
    "ripgrep (Rust)": "rg -i --json '\\b\\w{3}[éж]\\w+ \\w*s\\b' text",
    "rustc (Rust)": f"for i in 1 2 3; do /usr/bin/rustc -O {ROOT}/tests/programs/inlining.rs; done",
    "ruff (Rust)": "conda:ruff ruff check --no-cache --exit-zero --select ALL /usr/lib/python3.11",
    "gofmt (Go 1.19)": "/usr/bin/gofmt -l /usr/share/go/src/net/ /usr/share/go/src/runtime/",
    "go vet (Go 1.26)": "conda:go=1.26 GOCACHE=$(mktemp -d -p $PWD) CGO_ENABLED=0 go vet strings",
    "sort (musl, static)": "for i in 1 2 3 4 5; do ./musl-static thread; done",
    "sort (musl, shared)": "for i in 1 2 3 4 5; do ./musl-shared thread; done",
    "ffmpeg (MPEG-4)": f"{VIDEO.format(20)} -vf scale=1000:600 -c:v mpeg4 -f null -",
    "ffmpeg (x264)": f"{VIDEO.format(8)} -c:v libx264 -preset veryfast -f null -",
    "OpenSSL": "openssl speed -seconds 1 -bytes 8192 sha512 rsa2048 ecdhx25519",
    "OpenBLAS": f"conda:numpy OPENBLAS_NUM_THREADS=2 python -c '{MATRICES}'",
}

POSTGRES = f"""set -e
bin=$(echo /usr/lib/postgresql/*/bin); data=$(mktemp -d); trap 'rm -r $data' EXIT
[ $(id -u) = 0 ] && chown nobody $data && as="setpriv --reuid nobody --clear-groups"
cd $data; $as $bin/initdb --no-sync -D .
echo "{" ".join(QUERY.format(1000000).split())}" | $as $bin/postgres --single -D . postgres
"""
REDIS_SCRIPT = f"""redis-server --port 0 --unixsocket redis.socket --save '' &
until redis-cli -s redis.socket ping; do sleep 0.1; done
redis-cli -s redis.socket eval "{REDIS}" 0; redis-cli -s redis.socket shutdown; wait
"""

Root = tuple[str, int]


def prepare() -> None:
    seeded = random.Random(1)
    words = ["".join(seeded.choices("etaoinshrdluéж", k=seeded.randint(2, 9))) for _ in range(9000)]
    Path("text").write_text("\n".join(" ".join(seeded.choices(words, k=12)) for _ in range(150000)))
    Path("postgres.sh").write_text(POSTGRES)
    Path("redis.sh").write_text(REDIS_SCRIPT)
    for name, flag in ("musl-static", "-static"), ("musl-shared", "-pie"):
        output_of("musl-gcc", "-O2", "-s", flag, "-o", name, ROOT / "tests/programs/sorting.c")


def shell(command: str) -> list[str]:
    if command.startswith("conda:"):
        package, command = command.removeprefix("conda:").split(" ", 1)
        tools = output_of(ROOT / "scripts/fetch-tools", package).strip()
        command = f"PATH={tools}/bin:$PATH; {command}"
    # perf puts its own directory first, which has another distribution's programs.
    return ["/bin/sh", "-c", f"PATH=/usr/bin:/bin; {{ {command}; }} >/dev/null 2>&1"]


def tacho_stacks(command: list[str]) -> Iterator[tuple[Root, bool]]:
    output_of(TACHO, "record", *SAMPLING, "--call-graph", "dwarf", *command)
    for line in output_of(TACHO, "script", "--json", "--no-inline", "--no-runtimes").splitlines():
        sample = json.loads(line)
        last = sample["stack"][-1]
        root = (Path(last["dso"] or "").name, int(last["offset"], 16))
        yield root, sample["stack_end"] == "whole"


def perf_roots(perf: list[object]) -> Iterator[Root]:
    script = [*map(str, perf), "script", "-i", "peer.data", "--no-inline", "-F", "tid,ip,dso,dsoff"]
    text = subprocess.run(script, capture_output=True, text=True, errors="replace").stdout
    for block in text.strip().split("\n\n"):
        frames = re.findall(r"\((\S+)\+0x(\w+)\)$", block, re.M)
        yield (Path(frames[-1][0]).name, int(frames[-1][1], 16)) if frames else ("", 0)


def samply_roots() -> Iterator[Root]:
    output_of(samply(), "import", "--save-only", "-o", "samply.json", "peer.data")
    profile = json.loads(Path("samply.json").read_text())
    for thread in profile["threads"]:
        stacks, frames, functions = (thread[f"{name}Table"] for name in ("stack", "frame", "func"))
        for stack in thread["samples"]["stack"]:
            while stack is not None and stacks["prefix"][stack] is not None:
                stack = stacks["prefix"][stack]
            frame = stacks["frame"][stack] if stack is not None else None
            resource = -1 if frame is None else functions["resource"][frames["func"][frame]]
            library = thread["resourceTable"]["lib"][resource] if resource >= 0 else None
            if library is None:
                yield "", 0
            else:
                yield profile["libs"][library]["name"], frames["address"][frame]


def share_of(found: list[Root], roots: set[Root]) -> float:
    """A peer's stack is complete if it ends where one of tacho's complete stacks does."""
    near = {(name, (at + by) % PAGE) for name, at in roots for by in range(-SLACK, SLACK + 1)}
    return 100 * sum((name, at % PAGE) in near for name, at in found) / max(len(found), 1)


def run(bench: Bench) -> None:
    perf = list(newest_perf())
    shares = []
    prepare()
    for name, text in PROGRAMS.items():
        command = shell(text)
        stacks = list(tacho_stacks(command))
        roots = {root for root, whole in stacks if whole}
        ours = 100 * sum(whole for _, whole in stacks) / len(stacks)
        copies = ("--call-graph", "dwarf,65528", "-m", 2048, "-o", "peer.data")
        output_of(*perf, "record", "-N", "--no-bpf-event", *SAMPLING, *copies, *command)
        found = [list(perf_roots(perf)), list(samply_roots())]
        assert min(map(len, found)) > len(stacks) / 4, f"a peer has too few samples of {name}"
        peers = [share_of(ends, roots) for ends in found]
        shares.append([ours, *peers])
        detail = f"% of {len(stacks)} (perf {peers[0]:.1f}, samply {peers[1]:.1f})"
        bench.at_least(f"complete stacks: {name}", ours, 98, detail)
    ours, *peers = (sum(column) / len(shares) for column in zip(*shares))
    detail = f"% (perf {peers[0]:.1f}, samply {peers[1]:.1f})"
    bench.at_least(f"complete stacks: mean of {len(shares)} programs", ours, 99.5, detail)
