"""--fail-above and --markdown on diff, stat --compare and run --compare; and run --compare."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import need, refusal, tacho
from stack_tools import functions, sample, write_recording
from stat_tools import json_lines

GATE = ("--fail-above", "5%")
# Faults are the same in every run, however busy the machine is.
FAULTS = ("-e", "faults:u")
COMPARERS = [("stat", *FAULTS), ("run", *FAULTS, "-c", 1, "--call-graph", "fp")]
each_comparer = pytest.mark.parametrize("comparer", COMPARERS, ids=["stat", "run"])


def folded(name, **counts):
    Path(name).write_text("".join(f"main;{f} {count}\n" for f, count in counts.items()))
    return name


@pytest.mark.parametrize("after, status, verdict", [
    (3000, 0, "passed"), (5000, 0, "passed"), (5500, 0, "inconclusive"), (6500, 3, "failed"),
])
def test_diff_fails_only_a_rise_that_is_above_the_limit_beyond_noise(after, status, verdict):
    files = folded("a", parse=5000, solve=5000), folded("b", parse=5000, solve=after)
    done = tacho("diff", *GATE, *files, status=status)
    assert done.stdout == tacho("diff", *files).stdout
    assert done.stderr.startswith(
        f"tacho: gate {verdict}: samples changed by {(after - 5000) / 100:+.1f}% +- ")
    [gate] = json_lines(tacho("diff", "--json", *GATE, *files, status=status).stderr)
    assert (gate["verdict"], gate["before"], gate["after"]) == (verdict, 10000, 5000 + after)


def test_diff_needs_enough_samples_to_fail():
    assert "inconclusive" in tacho("diff", *GATE, folded("a", f=20), folded("b", f=23)).stderr


@pytest.mark.parametrize("period, jitter", [(250_000, 0), (700_000, 1)])
def test_folded_periods_are_not_taken_for_samples(period, jitter):
    for name, hot in ("a", 20), ("b", 24), ("c", 2000):
        lines = [f"rare{i} {period + i * jitter}\n" for i in range(8)]
        Path(name).write_text("".join(lines) + f"hot {hot * period}\n")
    tacho("diff", "--fail-above", "5%", "--focus", "hot", "a", "b")
    tacho("diff", "--fail-above", "5%", "--focus", "hot", "a", "c", status=3)


def test_a_limit_on_rows_does_not_change_what_is_noise():
    rare = "".join(f"rare{i} 1\n" for i in range(1000))
    Path("a").write_text(rare + "hot 100\n")
    Path("b").write_text(rare + "hot 150\n")
    for flags in (), ("--percent-limit", 3):
        found = json_lines(tacho("diff", "--json", *flags, "a", "b").stdout)
        assert [row["noise"] for row in found if row.get("symbol") == "hot"] == [True]


def test_filters_are_in_titles_and_given_once():
    Path("a").write_text("main;hot 5\n")
    for name in "a.svg", "a.html":
        tacho("export", "-i", "a", "--focus", "h<?ot", "--hide", "main", "-o", name)
        assert "a, with --focus h&lt;?ot --hide main" in Path(name).read_text()
    for flag in "--focus", "--ignore", "--hide":
        assert "twice" in refusal("report", "-i", "a", flag, "x", flag, "y")


def test_diff_gates_what_the_filters_keep():
    files = folded("a", parse=90000, solve=1000), folded("b", parse=90000, solve=1500)
    tacho("diff", *GATE, *files)
    tacho("diff", *GATE, "-S", "solve", *files, status=3)


def test_a_truncated_recording_does_not_pass(program):
    path = program("phases.c", "-O0", "-fno-omit-frame-pointer")
    one = sample(functions(path)["parse"][0], period=1_000_000)
    files = [write_recording(path, [one * 2000], name) for name in "ab"]
    tacho("diff", *GATE, *files)
    os.truncate("b", os.path.getsize("b") - 1000 * len(one) - 3)
    assert "cannot be judged" in tacho("diff", *GATE, *files, status=1).stderr


def test_markdown_has_the_verdict_the_total_and_the_rows_beyond_noise():
    before = folded("a", same=5000, less=2000, more=3000)
    after = folded("b", same=5100, less=1000, more=5000, new=400)
    assert tacho("diff", "--markdown", *GATE, before, after, status=3).stdout == """\
**Gate failed:** `samples` changed by +15.0% ± 4.3%, above the limit of 5%.

From `a` to `b`, in one recording of each; margins assume a quiet machine.

| Total | Before | After | Change | Result |
|:--|--:|--:|--:|:--|
| `samples` | 10,000 | 11,500 | +15.0% ± 4.3% | more; gate failed |

| Changed row | Before | After | Change | Relative |
|:--|--:|--:|--:|--:|
| `more` | 3,000 | 5,000 | +2,000 | +66.7% ± 17.6% |
| `less` | 2,000 | 1,000 | -1,000 | -50.0% ± 11.8% |
| `new` | 0 | 400 | +400 | new |
"""
    assert tacho("diff", "--markdown", before, before).stdout.endswith(
        "within noise |\n\nNo row changed beyond noise.\n")


@pytest.mark.parametrize("name, cell", [
    ("operator|", r"`operator\|`"),
    ("a\\|b", r"`a\x5c\|b`"),
    ("`<b>``@all", "``` `<b>``@all ```"),
    ("\x1b[31m", r"`\x1b[31m`"),
])
def test_names_stay_text_in_markdown(name, cell):
    output = tacho("diff", "--markdown", folded("a", f=9), folded("b", f=9, **{name: 900})).stdout
    assert output.splitlines()[-1] == f"| {cell} | 0 | 900 | +900 | new |"


def test_markdown_fits_a_comment():
    many = {f"{'x' * 5000}{i}": 1000 for i in range(50)}
    output = tacho("diff", "--markdown", folded("a", f=9), folded("b", f=9, **many)).stdout
    assert len(output) < 5000 and output.endswith("And 30 more, with smaller changes.\n")


@pytest.fixture
def touch(program):
    """The command that takes so many faults in each of two functions."""
    path = program("touch_pages.c", "-O1", "-fno-omit-frame-pointer")
    return lambda steady, changing: f"{path} {steady} {changing}"


@each_comparer
@pytest.mark.parametrize("pages, status, verdict", [(530, 0, "passed"), (750, 3, "failed")])
def test_runs_are_gated(comparer, touch, pages, status, verdict):
    done = tacho(*comparer, "--compare", touch(500, 500), touch(500, pages), "-r", 4, *GATE,
                 "--markdown", status=status)
    assert done.stdout.startswith(f"**Gate {verdict}:** `faults:u` changed by +")
    assert "in 4 runs of each" in done.stdout and f"tacho: gate {verdict}" in done.stderr


def test_stat_gates_the_times_unless_events_are_named():
    def gated(*args):
        done = tacho("stat", "-j", "-r", 2, "--fail-above", "1e6%", *args,
                     "--compare", "true", "true")
        return [row["event"].split(":")[0] for row in json_lines(done.stderr) if row.get("gate")]

    assert gated() == ["task-clock", "elapsed"]
    assert gated("-n") == ["elapsed"]
    assert gated(*FAULTS, "--metric", "rate=faults/task-clock") == ["faults"]


def test_an_event_that_is_not_counted_does_not_pass():
    done = tacho("stat", *GATE, "-e", "software/config=999/u", "--compare", "true", "true",
                 status=1)
    assert "was not counted" in done.stderr


@each_comparer
@pytest.mark.parametrize("old, new, message", [
    ("true", "exit 3;", "'exit 3;' ended with status 3"),
    ("kill -9 $$", "true", "ended with status 137"),
    ("true", "mkdir once", "ended with status 1"),
    ("true", "./absent", "cannot run ./absent"),
    ("true", "kill -TERM $PPID; exec sleep 60", "interrupted"),
])
def test_a_command_that_fails_is_an_error(comparer, old, new, message):
    done = tacho(*comparer, *GATE, "--markdown", "--compare", old, new, status=None)
    assert done.returncode not in (0, 3) and message in done.stderr and not done.stdout


@each_comparer
def test_markdown_is_alone_on_standard_output(comparer):
    done = tacho(*comparer, "-r", 2, "--markdown", "--compare", "echo A", "echo B")
    assert done.stdout.startswith("From `echo A` to `echo B`") and "A\nB\nB\nA\n" in done.stderr


def test_stat_writes_markdown_to_its_file():
    tacho("stat", "-n", "-r", 2, "--markdown", "-o", "out.md", "--compare", "true", "true")
    assert Path("out.md").read_text().startswith("From `true`")


def comparison(*args):
    lines = json_lines(tacho("run", "--json", *args).stderr)
    return next(line for line in lines if line["type"] == "comparison")


def test_run_names_the_function_that_changed_in_a_renamed_program(touch):
    shutil.copy(touch(0, 0).split()[0], "renamed")
    commands = touch(500, 500), "./renamed 500 700"
    found = comparison(*COMPARERS[1][1:], "--compare", *commands)
    assert found["real"] and found["runs"] == 10
    assert {f["name"]: f["after"] - f["before"] for f in found["functions"]} == {"changing": 200}
    text = tacho(*COMPARERS[1], "-r", 4, "--compare", *commands[::-1]).stderr
    assert "The change is real, in 4 runs of each" in text
    assert re.search(r"\n +700 +500 +-200 \+- [\d.]+  changing in renamed\n", text)
    assert not list(Path().glob("perf.*"))


def test_run_filters_the_functions_and_not_the_totals(touch):
    args = (*COMPARERS[1][1:], "-r", 4, "--compare", touch(500, 500), touch(600, 700))
    assert [f["name"] for f in comparison(*args)["functions"]] == ["changing", "steady"]
    found = comparison("--ignore", "changing", *args)
    assert [f["name"] for f in found["functions"]] == ["steady"]
    assert found["totals"][0]["after"] > 1300
    assert [f["name"] for f in comparison("--own-code=^main$", *args)["functions"]] == ["main"]


def test_run_finds_no_change_in_the_same_command(touch):
    found = comparison(*COMPARERS[1][1:], "-r", 4, "--compare", *[touch(500, 500)] * 2)
    assert found["functions"] == []
    assert found["totals"][0]["after"] == pytest.approx(found["totals"][0]["before"], rel=0.02)


def test_run_times_functions_by_default(program):
    path = program("phases.c", "-O0", "-fno-omit-frame-pointer")
    found = comparison("-r", 10, "--compare", f"{path} 3 3 0", f"{path} 3 30 0")
    assert [total["name"] for total in found["totals"]] == ["CPU time", "elapsed"]
    assert found["totals"][0]["result"] == "more" and found["functions"][0]["name"] == "solve"


def test_every_run_keeps_the_users_priority():
    done = tacho("run", "-q", "-r", 2, "--compare", need("nice"), "nice")
    assert done.stdout.split() == [str(os.nice(0))] * 4 and not done.stderr


@pytest.mark.parametrize("args, message", [
    ("diff --fail-above 0.05", "like 5%"),
    ("diff --fail-above -1%", "like 5%"),
    ("diff --fail-above nan%", "like 5%"),
    ("diff --fail-above 5% a b c", "two files"),
    ("diff --markdown --json a b", "its own columns"),
    ("stat --fail-above 5% true", "about a comparison"),
    ("stat --markdown -j --compare true true", "different forms"),
    ("stat --fail-above 5% --timeout 100 --compare true true", "would hide"),
    ("run --markdown true", "about a comparison"),
    ("run --compare true", "two commands"),
    ("run --compare -r 1 true true", "two runs or more"),
    ("run --compare -o a.data true true", "writes no files"),
    ("run --compare --duration 1s true true", "whole runs"),
    ("run --compare true true --json --markdown", "choose one"),
])
def test_mistakes_are_named(args, message):
    assert message in refusal(*args.split())
