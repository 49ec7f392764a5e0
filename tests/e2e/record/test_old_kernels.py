"""Kernels back to 4.18, as old_kernel.c imitates them. scripts/test-guest boots real ones."""

import os
import re
import signal
import sys
from collections import Counter

import pytest
from harness import PROGRAMS, TACHO, need_root, refusal, run, tacho
from python_tools import WITHOUT_PRIVILEGE
from record_tools import TICKS, Recorder, Talker, callers, perf_lines, read, record, samples


@pytest.fixture
def linux(program):
    """linux("4.18") is the environment in which tacho meets that kernel."""

    def environment(version, **more):
        return {
            "LD_PRELOAD": program("old_kernel.c", "-shared", "-fPIC"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "OLD_KERNEL": version,
            **more,
        }

    return environment


def stored_bits():
    known = {"ksymbol", "build_id", "LOST", "WEIGHT", "WEIGHT_STRUCT", "HW_INDEX", "exclude_guest"}
    return known & set(re.findall(r"\w+", tacho("evlist", "-v").stdout))


@pytest.mark.parametrize(
    "version, bits",
    [
        ("4.18", "WEIGHT"),
        ("5.0", "WEIGHT"),
        ("5.1", "WEIGHT ksymbol"),
        ("5.7", "WEIGHT ksymbol HW_INDEX"),
        ("5.11", "WEIGHT ksymbol HW_INDEX"),
        ("5.12", "WEIGHT_STRUCT ksymbol HW_INDEX build_id"),
        ("5.19", "WEIGHT_STRUCT ksymbol HW_INDEX build_id"),
        ("6.0", "WEIGHT_STRUCT ksymbol HW_INDEX build_id LOST"),
    ],
)
def test_only_what_the_kernel_lacks_is_dropped(linux, version, bits):
    record("-W", "--call-graph", "lbr", "true", env=linux(version, OLD_PMU="guestless"))
    assert tacho("evlist").stdout.startswith("cycles")
    assert stored_bits() == {"exclude_guest", *bits.split()}


def test_guests_are_not_left_out_of_an_event_that_is_for_them(linux):
    env = linux("6.1", OLD_PMU="guestless")
    assert "cannot open" in refusal("record", "-e", "instructions:G", "true", env=env)


def test_a_backported_bit_is_kept(linux):
    record("-e", "cpu-clock", "true", env=linux("4.18", BACKPORTS=1 << 4))
    assert stored_bits() == {"exclude_guest", "LOST"}


@pytest.mark.parametrize("version, bits", [("4.18", ""), ("6.1", "ksymbol build_id LOST")])
def test_a_pmu_that_refuses_exclude_guest_costs_no_other_bit(linux, version, bits):
    record("-e", "cycles", "true", env=linux(version, OLD_PMU="unfiltered"))
    assert tacho("evlist").stdout.startswith("cycles")
    assert stored_bits() == set(bits.split())


@pytest.mark.parametrize(
    "flags, lacking, having",
    [
        ("--all-cgroups", "5.6", "5.7"),
        ("-j hw_index", "5.6", "5.7"),
        ("--data-page-size", "5.10", "5.11"),
        ("--code-page-size", "5.10", "5.11"),
        ("-j priv", "6.0", "6.1"),
    ],
)
def test_an_option_that_needs_a_newer_kernel_is_named(linux, flags, lacking, having):
    for version in ("4.18", lacking):
        message = refusal("record", *flags.split(), "true", env=linux(version, OLD_PMU="guestless"))
        assert f"this kernel does not support {flags}" in message
        assert f"Linux {having}" in message
    record(*flags.split(), "true", env=linux(having, OLD_PMU="guestless"))


def test_another_refusal_is_not_blamed_on_the_kernels_age(linux):
    message = refusal("record", "-e", "mem:0x1001/8", "true", env=linux("4.18"))
    assert "does not support this breakpoint" in message


@pytest.mark.parametrize("flags", ["-g -W", "--call-graph dwarf", "-e {cpu-clock,faults}:S -g"])
def test_the_oldest_kernel_gives_the_right_profile(linux, program, flags):
    spin = program("spin.c", "-fno-omit-frame-pointer")
    messages = record(*flags.split(), spin, 0.2, env=linux("4.18")).stderr
    assert "BPF" not in messages
    found = [sample for sample in samples() if sample["event"].startswith("cpu-clock")]
    counts = Counter(sample["sym"] for sample in found)
    assert counts["heavy"] > counts["light"] > 0
    assert all("main" in callers(sample) for sample in found if sample["sym"] == "heavy")
    assert any("heavy" in line for line in perf_lines("ip,sym"))
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", spin).stdout)[1]
    assert build_id in tacho("buildid-list").stdout


def test_a_loss_that_no_record_follows_is_counted(linux, program, monkeypatch):
    need_root()
    recorded = program("recorded.c", "-no-pie")
    with monkeypatch.context() as patch:
        for name, value in linux("5.15").items():
            patch.setenv(name, str(value))
        recorder = Recorder(*TICKS, "-m", 1, recorded, "serve", 1000)
    with recorder:
        recorder.hear()
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        recorder.ask()
        recorder.send_signal(signal.SIGCONT)
        summary = recorder.finish()
    lost = int(re.search(r"(\d+) lost", summary)[1])
    found, warnings = read()
    assert lost > 800 and lost + len(found) == 1000
    assert f"{lost} records were lost" in warnings and "threads and mappings" not in summary
    assert "LOST" not in stored_bits()


def test_lost_mappings_are_told_from_lost_samples(linux):
    flood = """if True:
        import mmap, os, signal
        os.kill(os.getppid(), signal.SIGSTOP)
        for _ in range(20000):
            mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC).close()
        os.kill(os.getppid(), signal.SIGCONT)
    """
    done = record("-F", 1, "-m", 1, sys.executable, "-c", flood, env=linux("5.15"))
    assert "records of threads and mappings were lost" in done.stderr


def test_the_other_commands_run_on_the_oldest_kernel(linux, program):
    spin, env = program("spin.c"), linux("4.18", OLD_PMU="guestless")
    counts = tacho("stat", "-x,", "-e", "cycles,cgroup-switches", spin, 0.05, env=env).stderr
    assert re.search(r"^\d+,,cycles", counts, re.M)
    assert re.search(r"^<not supported>,,cgroup-switches", counts, re.M)
    assert "heavy" in tacho("run", spin, 0.1, env=env).stderr
    assert "heavy" in tacho("report", "--stdio", env=env).stdout
    with Talker(spin, 60) as target:
        assert "heavy" in tacho("top", "-p", target.pid, "--duration", "1s", env=env).stdout
    assert tacho("record", "sh", "-c", "exit 7", env=env, status=None).returncode == 7


def test_waits_and_python_do_without_bpf(linux):
    env = linux("4.18")
    assert "read just after each sample" in tacho("doctor", env=env).stdout
    record("--wall", "sleep", 0.2, env=env)
    waits = [sample for sample in samples() if "sleeping" in sample["event"]]
    assert sum(sample["period"] for sample in waits) > 0.1e9
    record("--call-graph", "dwarf", "-F", 999, sys.executable, PROGRAMS / "views.py", env=env)
    assert any("Adder.add" in callers(sample) for sample in samples())


@pytest.mark.parametrize("version, capability", [("5.7", "SYS_ADMIN"), ("5.8", "PERFMON")])
def test_only_a_capability_that_exists_is_advised(linux, version, capability):
    need_root()
    command = (*WITHOUT_PRIVILEGE, TACHO, "stat", "-e", "cpu-clock:k", "true")
    assert f"--cap-add {capability}" in run(*command, env=linux(version), status=None).stderr


def test_root_is_told_to_mount_tracefs_where_it_cannot_have_its_own(linux):
    need_root()
    hide = "mount -t tmpfs none /sys/kernel/tracing && mount -t tmpfs none /sys/kernel/debug"
    command = ("unshare", "-m", "sh", "-c", f'{hide} && exec "$@"', "sh", TACHO)
    command += ("stat", "-e", "sched:sched_switch", "true")
    message = run(*command, env=linux("5.1"), status=None).stderr
    assert "mount -t tracefs" in message and "as root" not in message
    run(*command, env=linux("5.2"))
