import fcntl
import functools
import os
import re
import shutil
import signal

import pytest

pytest.register_assert_rewrite("harness", "page_tools")

from harness import PROGRAMS, need, run  # noqa: E402

MACHINE = pytest.StashKey[int]()
# With TACHO_NO_SKIPS, as in CI, any other skip is a failure.
ALLOWED_SKIPS = {
    r"/shared/.* is absent": "other people's recordings and tables are not part of the project",
    r"this Python has no shared library": "conda-forge's Python 3.15 comes without one",
}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("TACHO_NO_SKIPS"):
        reason = str(report.longrepr)
        if not any(re.search(allowed, reason) for allowed in ALLOWED_SKIPS):
            report.outcome, report.longrepr = "failed", f"not in ALLOWED_SKIPS: {reason}"


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the user's caches and settings away from the tests, and the other way round."""
    os.environ.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["LC_ALL"] = "C.UTF-8"
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "DEBUGINFOD_URLS", "TACHO_EVENT_PATH"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session", autouse=True)
def usual_signals():
    """Under nohup or `&`, children would inherit ignored signals. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def own_directories(tmp_path, tmp_path_factory, monkeypatch):
    """A home too: the programs that one test leaves in the caches would name another's samples."""
    monkeypatch.chdir(tmp_path)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    yield
    shutil.rmtree(home, ignore_errors=True)  # together, their copies of images take gigabytes


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """Running tests share a lock on this directory, as they set up their module's fixtures too."""
    lock = item.stash[MACHINE] = os.open(os.path.dirname(__file__), os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_SH)
    yield
    fcntl.flock(lock, fcntl.LOCK_UN)
    os.close(lock)


@pytest.fixture
def whole_machine(request):
    """For a test that would starve the others, or that they would hold up."""
    fcntl.flock(request.node.stash[MACHINE], fcntl.LOCK_EX)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("spin.c", "-O2", ...) compiles a file of tests/programs, once for each flag set."""

    @functools.cache
    def compile_(source, *flags):
        source = PROGRAMS / source
        output = tmp_path_factory.mktemp("program") / source.stem
        compiler = {".c": "gcc", ".cpp": "g++", ".rs": "rustc"}[source.suffix]
        usual = ["-g"] if compiler == "rustc" else ["-g", "-O1", "-pthread", "-D_GNU_SOURCE"]
        run(need(compiler), *usual, "-o", output, source, *flags)
        return output

    return compile_
