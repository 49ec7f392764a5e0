"""Merge a directory of recordings or archives by stack, with Apache Spark.

    spark-submit fleet/merge.py RECORDINGS OUTPUT [-- EXPORT_OPTION...]

Every executor needs tacho, and the two directories at the paths that the driver has them.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession, functions

KEY = ["host", "event", "unit", "thread", "state", "labels", "stack"]
SCHEMA = (
    "file string, problem string, skipped boolean, host string, event string, unit string, "
    "thread string, state string, labels map<string,string>, stack array<string>, "
    "samples long, weight long"
)
# What would end a frame or a line of folded text, or be trimmed from it.
SPECIAL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069;]|^[ #]| \Z")


def export(path: str, command: list[str], timeout_s: float) -> Iterator[dict[str, Any]]:
    """On an executor: a file's rows if all of them could be had, and what tacho said of it."""
    with tempfile.TemporaryFile() as rows:
        try:
            done = subprocess.run(
                [*command, "-i", path], stdin=subprocess.DEVNULL, stdout=rows,
                stderr=subprocess.PIPE, errors="replace", timeout=timeout_s,
            )
            problem, failed = done.stderr.strip(), done.returncode != 0
        except subprocess.TimeoutExpired:
            problem, failed = f"not read within {timeout_s:g} s: raise --timeout", True
        if problem or failed:
            name = path.encode(errors="backslashreplace").decode()
            yield {"file": name, "problem": problem or "tacho was killed", "skipped": failed}
        if not failed:
            rows.seek(0)
            yield from map(json.loads, rows)


def folded_line(row: Any) -> str:
    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in match[0].encode())

    event = f"[event {row.event} ({'ns' if row.unit == 'nanoseconds' else 'count'})]"
    names = [event, *([row.thread] if row.thread else []), *row.stack]
    return ";".join(SPECIAL.sub(escape, name) for name in names) + f" {row.weight}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", type=Path, help="a directory, which is read recursively")
    parser.add_argument("output", type=Path, help="a new directory")
    parser.add_argument("options", nargs="*", help="after --: more options for tacho export")
    parser.add_argument("--tacho", default="tacho", help="the command on the executors")
    parser.add_argument("--timeout", type=float, default=3600, help="seconds for each file")
    args = parser.parse_intermixed_args()
    paths = sorted(str(path) for path in args.recordings.resolve().rglob("*") if path.is_file())
    if not paths:
        parser.error(f"{args.recordings} is not a directory with files in it")
    if args.output.exists():
        parser.error(f"{args.output} exists: name a new directory")

    # Each host has a clock of its own, so times are left out: all fall in one long step.
    command = [args.tacho, "export", "--format=jsonl", "--time-quantum=9999d", "--jobs=1"]
    spark = SparkSession.builder.appName("tacho merge").getOrCreate()
    files = spark.sparkContext.parallelize(paths, min(len(paths), 10_000))
    rows = files.flatMap(lambda path: export(path, command + args.options, args.timeout))
    table = spark.createDataFrame(rows, SCHEMA, verifySchema=False).persist()

    problems = table.where("file is not null").select("file", "problem", "skipped").collect()
    for file, problem, skipped in problems:
        print(f"{'skipped' if skipped else 'read'} {file!r}: {problem}", file=sys.stderr)
    read = len(paths) - sum(problem.skipped for problem in problems)
    print(f"read {read} of {len(paths)} files")
    if not read:
        return 1

    sums = [functions.sum(column).alias(column) for column in ("samples", "weight")]
    # A map cannot be a key, so the labels are a sorted list meanwhile.
    pairs = functions.array_sort(functions.map_entries("labels"))
    stacks = table.where("file is null").withColumn("labels", pairs).groupBy(KEY).agg(*sums)
    stacks = stacks.withColumn("labels", functions.map_from_entries("labels")).persist()
    # Snappy's Java library takes any machine that has musl installed for one that runs on it.
    stacks.write.parquet(f"file://{args.output.resolve()}/stacks.parquet", compression="zstd")
    line_key = ["event", "unit", "thread", "stack"]
    lines = stacks.groupBy(line_key).agg(*sums).orderBy(line_key).toLocalIterator()
    with open(args.output / "stacks.folded", "w", encoding="utf-8") as folded:
        folded.writelines(map(folded_line, lines))
    with open(args.output / "problems.jsonl", "w") as report:
        report.writelines(json.dumps(problem.asDict()) + "\n" for problem in problems)
    return 0


if __name__ == "__main__":
    sys.exit(main())
