"""tacho run, and scripts/demo."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, TACHO, need, need_kernel, perf, refusal, run, tacho
from record_tools import wait_until
from report_tools import rows
from terminal import Terminal


def section(screen, heading):
    """Its rows: a share, and the words after the bar."""
    text = re.search(rf"^{heading}.*\n((?:.+\n)+)", screen, re.M)[1]
    found = re.findall(r"^ +([\d.]+)%[ █-▏└]+(.*)", text, re.M)
    return [(float(share), words) for share, words in found]


def test_one_screen_and_two_files(program):
    screen = tacho("run", program("spin.c", "-fomit-frame-pointer"), 0.3).stderr
    amount, unit = re.search(r"elapsed · ([\d.]+) (m?s) on the CPU", screen).groups()
    assert float(amount) * {"s": 1000, "ms": 1}[unit] >= 280
    assert re.search(r"\d+ page faults · [\d,]+ context switch", screen)

    functions = section(screen, "Hottest functions")
    names = [words.split()[:2] for _, words in functions[:2]]
    assert names == [["heavy", "spin"], ["light", "spin"]]
    assert functions[0][0] == pytest.approx(75, abs=10)
    first = rows("--no-children", "-g", "none")[0]
    assert functions[0][0] == pytest.approx(first["overhead"], abs=0.051)
    assert re.fullmatch(r"spin.c:\d+ +LOOP\(300000\);", section(screen, "Hottest lines")[0][1])
    path = " › ".join(words for _, words in section(screen, "Hottest path"))
    assert path == "main › work › heavy"

    assert re.search(r"^Page +perf.html .*\nRecording +perf.data ", screen, re.M)
    assert sorted(os.listdir()) == ["perf.data", "perf.html"]
    assert "heavy" in Path("perf.html").read_text()
    assert re.search(r"heavy\n.*work\n.*main\n", perf("script", "-F", "ip,sym").stdout)


def test_a_clean_run_has_no_warning(program):
    need_kernel()
    done = tacho("run", "-F", "1000", program(ROOT / "examples/demo/words.c"))
    assert done.stdout.startswith("600000 words") and "warning" not in done.stderr


def test_wall_clock_time(program):
    need_kernel()
    screen = tacho("run", "--wall", program("watched.c"), "waits").stderr
    sleeps = [row for row in section(screen, "Longest waits") if "for a CPU" not in row[1]]
    (long, first), (short, second) = sleeps[:2]
    assert re.fullmatch(r"in \w*poll, from long_wait", first) and "short_wait" in second
    assert 1.5 < long / short < 6  # 3, but on a busy machine a thread wakes late


def test_a_program_that_waits_is_told_of_wall(program):
    assert "again with --wall" in tacho("run", program("watched.c"), "waits").stderr


def test_no_samples():
    screen = tacho("run", "-e", "alignment-faults", "true").stderr
    assert "no samples were taken" in screen and os.listdir() == ["perf.data"]


def test_warnings_come_with_their_remedy(program):
    screen = tacho("run", "--call-graph", "dwarf,8", program("spin.c"), 0.05).stderr
    assert re.search(r"warning: .* truncated(.|\n)*hint: copy more", screen)
    assert "cut short" in Path("perf.html").read_text()


@pytest.mark.parametrize(
    "script, status, ending",
    [("exit 3", 3, "exit status 3"), ("kill -9 $$", 137, "killed by SIGKILL"), ("", 0, "finished")],
)
def test_the_commands_ending(script, status, ending):
    screen = tacho("run", "sh", "-c", script, status=status).stderr
    assert re.search(rf"^sh -c .*─ {ending}$", screen, re.M)


def test_the_command_keeps_its_input_and_output():
    assert tacho("run", "cat", input="text\n").stdout == "text\n"


@pytest.mark.parametrize(
    "flags, files",
    [
        (["-o", "my run.data"], ["my run.data", "my run.html"]),
        (["-z", "-o", "a", "--html", "b.html"], ["a", "b.html"]),
        (["--no-page"], ["perf.data"]),
    ],
)
def test_the_files(program, flags, files):
    screen = tacho("run", *flags, program("spin.c"), 0.02).stderr
    assert sorted(os.listdir()) == files and all(name in screen for name in files)
    assert ("-i 'my run.data'" in screen) == ("my run.data" in files)


def test_attaching_until_interrupted(program):
    with subprocess.Popen([program("spin.c"), "60"]) as spin:
        try:
            command = [TACHO, "run", "-p", str(spin.pid)]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watcher:
                wait_until(lambda: Path("perf.data").exists())
                wait_until(lambda: "heavy" in tacho("script", status=None).stdout)
                watcher.send_signal(signal.SIGINT)
                screen = watcher.stderr.read()
            assert watcher.returncode == -signal.SIGINT and spin.poll() is None
        finally:
            spin.kill()
    assert re.search(rf"process {spin.pid} \(spin\) ─+ stopped\n.* on the CPU", screen)
    assert "heavy" in screen and Path("perf.html").exists()


def remove_map(done):
    Path(f"/tmp/perf-{int(done.stdout)}.map").unlink()


def test_node():
    script = "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } fib(35);"
    # Names are read from the live process, and a sanitizer makes the recorder late.
    script += "setTimeout(() => {}, 2000);"
    node = (need("node"), "--perf-basic-prof-only-functions", "--interpreted-frames-native-stack")
    done = tacho("run", "-N", "-F", "500", *node, "-e", script + "console.log(process.pid)")
    remove_map(done)
    assert any("fib" in words for _, words in section(done.stderr, "Hottest functions"))
    assert sorted(os.listdir()) == ["perf.data", "perf.html"]


def test_java():
    Path("Fib.java").write_text(
        "class Fib { static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
        " public static void main(String[] a) { fib(39);"
        " System.out.println(ProcessHandle.current().pid()); } }"
    )
    java = (need("java"), "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
    done = tacho("run", "-N", "-F", "200", *java, "Fib.java")
    remove_map(done)
    assert any("Fib.fib" in words for _, words in section(done.stderr, "Hottest functions"))


def test_it_fits_a_small_terminal_and_names_stay_text(program):
    command = ("run", program("watched.c"), "threads", "\x1b[2J\n" + "long " * 40)
    with Terminal(*command, width=80, height=24) as terminal:
        lines = terminal.ends().splitlines()
        assert "\x1b[33m" in terminal.text("-e")
    title = next(line for line in lines if line)
    assert title.startswith(str(program("watched.c"))[:20])
    assert re.search(r"… ─* ?finished$", title)
    assert "\x1b" not in tacho("run", "true", "\x1b[2J").stderr
    assert tacho("run", program("spin.c"), 0.02, env={"LC_ALL": "C"}).stderr.isascii()


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-o", "-"], "read back"),
        (["--html", "perf.data"], "would replace the recording"),
        (["--html", "no/such/page.html"], "no/such/page.html"),
        (["--html", "a.html", "--no-page"], "choose one"),
        (["-e", "no-such-event"], "no-such-event"),
    ],
)
def test_refusals_come_before_the_command_runs(flags, message):
    assert message in refusal("run", *flags, "touch", "ran")
    assert os.listdir() == []


def test_nothing_to_run():
    assert "there is nothing to run" in refusal("run")
    assert "no-such-program" in refusal("run", "no-such-program")
    assert os.listdir() == []


def test_the_demo():
    screen = run(ROOT / "scripts" / "demo", "-o", Path("demo.data").absolute(), timeout=900).stdout
    # The wait for a chain's next entry falls on either, by the processor.
    assert section(screen, "Hottest functions")[0][1].startswith(("same_word", "find_word"))
    assert "find_word" in screen and Path("demo.html").exists()
