"""Running tacho, perf and compilers from tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("TACHO_BUILD", "build")
TACHO = BUILD / "tacho"
PROGRAMS = ROOT / "tests" / "programs"
SHARED = ROOT.parent / "shared"
IS_ROOT = os.geteuid() == 0
PARANOIA = -1 if IS_ROOT else int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
USER_ONLY = PARANOIA > 1
U = ":u" if USER_ONLY else ""  # what an event's name gains when the kernel has to be left out
# Linux 7.3 then refuses stacks that could have kernel frames, and perf 6.1 gives up.
OWN_FRAMES = ("--user-callchains",) if USER_ONLY else ()


def run(*args, status=0, env=None, text=True, timeout=120, **options):
    """Run a command and insist on its exit status; None accepts any. `env` adds variables."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [str(arg) for arg in args],
        capture_output=True,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        errors="backslashreplace" if text else None,
        timeout=timeout,
        **options,
    )
    assert status in (None, done.returncode), f"{args} gave {done.returncode}:\n{done.stderr}"
    for report in ("Sanitizer", "runtime error:"):
        assert report not in str(done.stderr), done.stderr
    return done


def tacho(*args, **options):
    return run(TACHO, *args, **options)


def refusal(*args, **options):
    """Run tacho, insist that it fails without crashing, and return its message."""
    done = tacho(*args, status=None, **options)
    assert done.returncode > 0, f"{args} gave {done.returncode}:\n{done.stderr}"
    return done.stderr


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def perf(*args, **options):
    """Run Linux perf. It exits with 0 after many failures, so check what it prints."""
    if args[0] == "record":
        args = ("record", *OWN_FRAMES, *args[1:])
    status = options.pop("status", 0)
    done = run(need("perf"), *args, status=None, **options)
    if status == 0 and "Usage: perf" in str(done.stderr):
        pytest.skip(f"this release of perf refuses {args}")
    assert status in (None, done.returncode), f"perf {args} gave {done.returncode}:\n{done.stderr}"
    return done


def perf_record(*args, **options):
    """perf record, without the second that it spends on BPF programs."""
    # Copies of the stack fill its default buffer in 16 ms. Only root may lock a larger one.
    roomy = IS_ROOT and any("dwarf" in str(arg) for arg in args)
    buffer = ("--mmap-pages=16M",) if roomy else ()
    return perf("record", "--no-bpf-event", "--no-buildid-cache", *buffer, *args, **options)


def shared(name):
    """A file of the reference material beside the checkout."""
    path = SHARED / name
    return path if path.exists() else pytest.skip(f"{path} is absent")


def linux_events():
    """Linux's tools/perf/pmu-events/arch, which the first call downloads."""
    need("apt-get")
    return Path(run(ROOT / "scripts" / "fetch-linux-events", timeout=900).stdout.strip())


def is_sanitized():
    return "\nTACHO_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()


def need_root():
    if not IS_ROOT:
        pytest.skip("needs root")


def need_kernel():
    if USER_ONLY:
        pytest.skip("this user may not measure the kernel")


def need_whole_cpus():
    if PARANOIA > 0:
        pytest.skip("this user may not measure whole CPUs")


def with_tracefs(*args):
    """A command line that runs with tracefs mounted, in a mount namespace of its own."""
    need_root()
    mount = 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"'
    return ("unshare", "--mount", "sh", "-c", mount, "sh", *args)
