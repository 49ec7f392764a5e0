"""tacho diff"""

import csv
import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from export_tools import svg_boxes, svg_graphs
from harness import PROGRAMS, need, need_kernel, perf, perf_record, refusal, run, tacho
from record_tools import read, seconds
from stack_tools import functions, sample, write_recording
from terminal import Terminal

FLAGS = ("-O0", "-fno-omit-frame-pointer")


def record(output, *command, how=("-e", "cpu-clock:u")):
    tacho("record", "-q", *how, "-o", output, "--", *command)
    return output


def diff(*args):
    return tacho("diff", *args).stdout


def rows(*args, key="symbol"):
    return {row[key]: row for row in map(json.loads, diff("--json", *args).splitlines())}


def total(output):
    return float(re.match(r"# Event .*\n# Total: ([-+\d.]+)%", output)[1])


@pytest.fixture(scope="module")
def runs(program, tmp_path_factory):
    """The second has a slower solve(); the third has no print()."""
    directory, how = tmp_path_factory.mktemp("runs"), ("-e", "cpu-clock:u", "-g")
    times = [(60, 30, 15), (60, 120, 15), (20, 90, 0)]
    for index, ms in enumerate(times):
        perf_record(*how, "-o", directory / f"{index}.data", program("phases.c", *FLAGS), *ms)
    return [directory / f"{index}.data" for index in range(len(times))]


@pytest.fixture
def counted(program):
    """A made-up recording with so many samples, of 1 ms each, in each function."""
    path = program("phases.c", *FLAGS)
    at = functions(path)

    def write(name, **counts):
        samples = (sample(at[f][0], period=1_000_000) * count for f, count in counts.items())
        return write_recording(path, samples, name)

    return write


def test_a_known_slowdown_is_found(runs):
    output = diff(*runs[:2])
    assert total(output) == pytest.approx(100 * 90 / 105, rel=0.3)
    first = next(line for line in output.splitlines() if not line.startswith("#"))
    assert first.endswith("[.] solve") and "~" not in first
    found = rows(*runs[:2])
    assert found["solve"]["change"] == pytest.approx(90e6, rel=0.25)
    assert [found[name]["noise"] for name in ("parse", "solve", "print")] == [1, 0, 1]


def test_halving_all_the_work_is_said_first(counted):
    output = diff(counted("a", parse=600, solve=400), counted("b", parse=300, solve=200))
    assert output.splitlines()[1] == (
        "# Total: -50.0%, from 1000.00 ms to 500.00 ms (1000 and 500 samples)"
    )
    assert re.search(r"60.00% +\+0.00% +-300.00 ms +phases +\[\.\] parse\n", output)


def test_noise_is_marked_by_the_number_of_samples(counted):
    files = counted("a", parse=10000, solve=100), counted("b", parse=10000, solve=140)
    assert "within noise" in diff(*files).splitlines()[1]
    assert re.search(r"\+0.040 s +~ .* solve", diff(*files))
    assert not rows(files[0], counted("b", parse=10000, solve=150))["solve"]["noise"]


def draw_profile(name, seed, speed=1, slower=None):
    """Folded text of 500 functions, each 3% off its usual cost, and sampled at random."""
    rng = random.Random(seed)
    costs = [rng.gauss(1, 0.03) / (i + 1) * (1.5 if i == slower else 1) for i in range(500)]
    samples = Counter(rng.choices(range(500), costs, k=round(5000 * sum(costs) / speed)))
    Path(name).write_text("".join(f"main;f{i} {count}\n" for i, count in samples.items()))
    return name


def beyond_noise(*files):
    """The functions that the table marks, and the frames that the flame graph colours."""
    table = rows("--flame-graph", "d.svg", *files)
    [graph] = svg_graphs("d.svg").values()
    boxes = [(path, cost, rect.get("fill")) for path, cost, rect in svg_boxes(graph) if path]
    assert len(table) == 500 and len(boxes) == 501
    assert all(("noise" in cost) == (",0%," in fill) for _, cost, fill in boxes)
    return ([name for name, row in table.items() if not row["noise"]],
            [path[-1] for path, _, fill in boxes if ",0%," not in fill])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_of_hundreds_of_functions_only_the_changed_one_is_beyond_noise(seed):
    before = draw_profile("a", seed)
    assert beyond_noise(before, draw_profile("b", seed + 10, speed=0.96)) == ([], [])
    assert beyond_noise(before, draw_profile("b", seed + 10, slower=3)) == (["f3"], ["f3"])


def test_many_samples_do_not_make_two_runs_differ():
    Path("a").write_text("main;parse 3000000\nmain;solve 1000000\n")
    Path("b").write_text("main;parse 3150000\nmain;solve 950000\n")
    assert [row["noise"] for row in rows("a", "b").values()] == [1, 1]
    assert diff("a", "b").splitlines()[1].endswith("within noise")


def table(output):
    lines = (line for line in output.splitlines() if line and not line.startswith("#"))
    return [[cell.strip() for cell in line.split(";")] for line in lines]


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-c delta",
        "-c ratio -p",
        "-c wdiff:2,3 -F",
        "-F",
        "-o 0",
        "-s comm,dso",
        "-s srcline",
        "-s symbol --time 0%-50%",
        "-d phases -s dso,symbol --percentage relative",
    ],
)
@pytest.mark.parametrize("count", [2, 3])
def test_rows_that_all_files_have_are_perfs(runs, flags, count):
    args = (*runs[:count], "-t", ";", *flags.split())
    theirs = [row for row in table(perf("diff", *args).stdout) if all(row) and "N/A" not in row]
    ours = table(diff(*args))
    main_rows = [row for row in theirs if float(row[0]) > 3]
    assert main_rows
    assert [row for row in ours if row in main_rows] == main_rows


def test_without_our_columns_the_text_is_perfs(runs):
    ours = re.sub("# Total.*\n", "", diff("--no-change", "-s", "comm", *runs[:2]))
    assert ours == perf("diff", "-s", "comm", *runs[:2]).stdout


def test_rows_that_come_and_go_count_in_full(counted):
    files = counted("a", parse=50, print=50), counted("b", parse=80, solve=20)
    assert [(n, row["delta"]) for n, row in rows(*files).items()] == [
        ("print", -50),
        ("parse", 30),
        ("solve", 20),
    ]
    assert [row["ratio"] for row in rows("-c", "ratio", *files).values()] == [1.6, 0, None]
    assert list(rows("-b", *files)) == ["parse"]


def test_change_sorts_by_amount(counted):
    files = counted("a", parse=90, solve=10), counted("b", parse=180, solve=11, print=30)
    assert list(rows(*files))[0] == "print"
    assert list(rows("-c", "change", *files)) == ["parse", "print", "solve"]


def test_a_terminal_gets_the_largest_change_first(counted):
    files = counted("a", parse=90, solve=5, print=5), counted("b", parse=90, solve=65, print=45)
    assert list(rows(*files)) == ["parse", "solve", "print"]
    for flags, order in ((), "solve print parse"), (("-c", "delta-abs"), "parse solve print"):
        with Terminal("diff", *flags, *files) as terminal:
            terminal.ends()
            assert re.findall(r"\[\.\] (\w+)", terminal.text()) == order.split()


def test_children_charge_callers(runs):
    assert rows("--children", *runs[:2])["main"]["change"] == pytest.approx(90e6, rel=0.25)
    assert abs(rows(*runs[:2]).get("main", {"change": 0})["change"]) < 5e6


def test_filters_narrow_the_total(runs):
    assert total(diff("-S", "solve", *runs[:2])) == pytest.approx(300, rel=0.3)
    assert total(diff("-S", "print", "--percentage", "relative", runs[0], runs[2])) == -100
    assert "did you mean 'solve'" in refusal("diff", "-S", "solved", *runs[:2])


def test_each_file_can_have_its_own_time(runs):
    def span(path, function):
        times = [one["time_ns"] for one in read(path)[0] if one["sym"] == function]
        return f"{seconds(times[0])},{seconds(times[-1])}"

    found = rows("--time", f"{span(runs[0], 'parse')}:{span(runs[1], 'solve')}", *runs[:2])
    assert (found["parse"]["new_period"], found["solve"]["base_period"]) == (0, 0)
    assert rows("--time", "0%-10%:0%-100%", *runs[:2])["solve"]["base_period"] == 0


def test_a_rebuilt_program_meets_its_predecessor():
    for name, flag in (("perf.data.old", "-O0"), ("perf.data", "-O1")):
        run(need("gcc"), flag, "-o", "app", PROGRAMS / "phases.c")
        record(name, "./app", 20, 20, 0)
    solve = rows()["solve"]
    assert solve["dso"] == "app" and solve["base_period"] and solve["new_period"]


def test_a_renamed_program_and_a_new_version_of_a_library_are_paired():
    files = []
    for version in (1, 2):
        library, name = f"libspin.so.{version}", f"app-{version}"
        shared = ("-shared", "-fPIC", "-Dmain=spin", f"-Wl,-soname,{library}", "-o", library)
        run(need("gcc"), *shared, PROGRAMS / "spin.c")
        main = 'int spin(int, char **); int main() { spin(2, (char *[]){ "", "0.02" });'
        main += "for (volatile int i = 0; i < 20000000; i++); }"
        run("gcc", "-o", name, "-Wl,-rpath,$ORIGIN,--no-as-needed", library, "-xc", "-", input=main)
        files.append(record(f"{version}.data", "env", f"./{name}"))
    found = rows("-s", "comm,dso,symbol", *files)
    for symbol, image in (("main", "app-1"), ("heavy", "libspin.so.1")):
        row = found[symbol]
        assert (row["comm"], row["dso"]) == ("app-1", image)
        assert row["base_period"] and row["new_period"]
    assert "# app-2 of 2.data is shown as app-1\n" in diff(*files)
    assert {"app-1", "app-2"} <= set(rows("--no-pair", "-s", "dso", *files, key="dso"))


def test_jit_code_of_two_processes_is_paired():
    script = "function hot() { let x = 1; for (let i = 1; i < 2e7; i++) x = (x + i) % 997 } hot()"
    node = (need("node"), "--perf-prof", "-e", script)
    files = [record(name, *node, how=("-e", "cpu-clock:u", "-k", "mono")) for name in "ab"]
    paired = rows("--baseline-only", *files)
    assert {row["dso"] for name, row in paired.items() if "hot [eval]" in name} == {"[JIT]"}


def test_wall_clock_recordings_show_a_longer_wait():
    files = [record(f"{time}", "sleep", time, how=("--wall",)) for time in (0.05, 0.45)]
    row = rows("--sort=", *files, key="event")["wall-clock"]
    assert row["change"] > 200e6 and not row["noise"]


def test_events_that_are_all_recorded_have_no_noise(program):
    path = program("phases.c", *FLAGS)
    at = functions(path)["parse"][0]
    files = [write_recording(path, [sample(at, period=1)] * n, f"{n}", period=1) for n in (9, 10)]
    assert diff("--stdio", *files).splitlines()[1].endswith("(9 and 10 samples)")
    assert not rows(*files)["parse"]["noise"]


def test_programs_that_both_runs_have_stay_apart(program):
    for name in ("one", "two"):
        shutil.copy(program("phases.c", *FLAGS), name)
    first = record("a", "sh", "-c", "./one 30 0 0; ./two 5 0 0")
    second = record("b", "sh", "-c", "./one 5 0 0; ./two 30 0 0")
    found = rows("-s", "dso", first, second, key="dso")
    assert found["one"]["change"] < 0 < found["two"]["change"]


def test_events_are_matched_by_what_they_count(program):
    command = (program("phases.c", *FLAGS), 10, 10, 10)
    first = record("a", *command, how=("-e", "cpu-clock:u,page-faults/period=1/u"))
    second = record("b", *command, how=("-e", "faults/period=1/u,cpu-clock/name=time/u"))
    done = tacho("diff", first, second)
    assert len(re.findall(r"^# Total: .*\(\d+ and \d+ samples", done.stdout, re.M)) == 2
    assert "left out" not in done.stderr
    assert "some events are not compared" in tacho("diff", first, record("c", *command)).stderr
    other = record("d", *command, how=("-e", "task-clock:u"))
    assert "compare: c has cpu-clock:u; d has task-clock:u" in refusal("diff", "c", other)
    need_kernel()
    with_kernel = record("e", *command, how=("-e", "cpu-clock"))
    assert "cover the kernel and user space differently" in tacho("diff", "c", with_kernel).stderr


def test_a_field_that_one_file_lacks_is_named(program, runs):
    plain = record("plain", program("phases.c", *FLAGS), 10, 0, 0)
    assert "plain: --children needs stacks" in refusal("diff", "--children", runs[0], plain)
    assert "--sample-cpu" in refusal("diff", "-s", "cpu", *runs[:2])


def test_folded_text_is_compared():
    Path("a").write_text("main;parse 30\nmain;solve 10\n")
    Path("b").write_text("main;parse 30\r\nmain;solve 50\r\n")
    assert total(diff("a", "b")) == 100
    assert rows("--children", "a", "b")["main"]["change"] == 40


def test_csv_has_each_file(runs):
    row = next(csv.DictReader(diff("--csv", "--sort=", *runs).splitlines()))
    assert int(row["change_2"]) == int(row["new_period_2"]) - int(row["base_period_0"])
    assert int(row["change_1"]) > 0


def test_a_flame_graph_is_written_too(runs):
    assert "solve" in diff("--flame-graph", "diff.svg", *runs[:2])
    assert "solve" in "".join(ElementTree.parse("diff.svg").getroot().itertext())


@pytest.mark.parametrize(
    "args, message",
    [
        ("", "perf.data.old"),
        ("-c cycles", "use delta-abs"),
        ("-c wdiff", "two weights"),
        ("-c wdiff:1,x", "'x'"),
        ("-o 2 a b", "only 2 files"),
        ("--time 1,:2,:3, a b", "3 parts, for 2 files"),
        ("--flame-graph x.svg a b c", "two files"),
        ("a b c d e f g h i", "at most 8"),
        ("--stream", "--children"),
    ],
)
def test_mistakes_are_named(args, message):
    assert message in refusal("diff", *args.split())
