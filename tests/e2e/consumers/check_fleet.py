"""fleet/merge.py on a Spark cluster. scripts/test-fleet fetches Spark and runs this."""

import json
import shutil
from collections import Counter
from pathlib import Path

from export_tools import (AWKWARD_NAMES, exported, lines_of, make_up, read_folded,
                          record_awkward_names, report_totals, svg_graphs, totals, unescape)
from harness import ROOT, TACHO, run, tacho

READ_PARQUET = """
import json, sys, pyarrow.parquet
json.dump(pyarrow.parquet.read_table("out/stacks.parquet").to_pylist(), sys.stdout)
"""


def merge(*args, **options):
    python = shutil.which("python")
    home = run(python, "-c", "import pyspark; print(pyspark.__path__[0])").stdout.strip()
    env = {"SPARK_HOME": home, "PYSPARK_PYTHON": python, "SPARK_LOCAL_IP": "127.0.0.1",
           "SPARK_LOCAL_HOSTNAME": "localhost", "SPARK_SCALA_VERSION": "2.13",
           "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    return run("spark-submit", "--master", "local-cluster[2,1,1024]",
               "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=2",
               "--conf", "spark.log.level=WARN", ROOT / "fleet/merge.py", "--tacho", TACHO, *args,
               env=env, timeout=900, **options)


def test_totals_equal_those_of_report_and_a_damaged_file_is_reported(program):
    Path("in/rack 2").mkdir(parents=True)
    record_awkward_names(program)
    tacho("archive", "-o", "in/rack 2/names.tar.zst")
    shutil.rmtree("my dir")
    make_up(program("spin.c"), path="in/one.data")
    make_up(program("spin.c"), path="in/two.data")
    tacho("record", "-qN", "-e", "cpu-clock", "-g", "-o", "in/real.data", "--label", "env=prod",
          "--label", "app=spin", program("spin.c"), "0.1")
    inputs = [word for path in Path("in").rglob("*.*") for word in ("-i", path)]
    Path("in/damaged.data").write_bytes(Path("in/real.data").read_bytes()[:60])

    done = merge("in", "out", "--", "--no-inline")
    assert "read 4 of 5 files" in done.stdout
    [skipped] = [row for row in map(json.loads, lines_of("out/problems.jsonl")) if row["skipped"]]
    assert skipped["file"].endswith("in/damaged.data") and "error" in skipped["problem"]

    rows = json.loads(run("python", "-c", READ_PARQUET).stdout)
    stored = Counter()
    for row in rows:
        stored[row["event"], row["thread"], tuple(row["stack"])] += row["weight"]
    assert totals(stored) == report_totals(*inputs)
    assert stored == exported("jsonl", "--no-inline", *inputs)
    assert len(rows) == len(stored)
    labels = Counter()
    for row in rows:
        pairs = dict(row["labels"])
        labels[pairs.get("env"), pairs.get("app")] += row["weight"]
    assert set(labels) == {(None, None), ("prod", "spin")}
    assert labels["prod", "spin"] == report_totals("-i", "in/real.data").total()
    assert {unescape(row["thread"]) for row in rows} >= set(AWKWARD_NAMES)

    tacho("export", "-i", "out/stacks.folded", "-o", "again.folded")
    assert read_folded("again.folded") == exported("folded", "--no-inline", *inputs)
    tacho("export", "-i", "out/stacks.folded", "-o", "a.svg")
    graphs = svg_graphs("a.svg")
    assert {event: int(graphs[event].get("data-weight")) for event in graphs} == totals(stored)
