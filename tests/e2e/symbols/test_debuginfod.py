"""Fetching debug files, from a server on loopback."""

import contextlib
import http.server
import os
import pty
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from harness import TACHO
from name_tools import UNKNOWN, Names, Recording, build_id, split_debug
from stack_tools import BASE, functions


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        content = server.files.get(self.path)
        if content is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:1000])
        if not server.stopping.wait(server.pause):
            self.wfile.write(content[1000:])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.asked, made.files, made.pause, made.stopping = [], {}, 0, threading.Event()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{made.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "downloads"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=made.serve_forever, args=[0.02]).start()
        yield made
        made.stopping.set()
        made.shutdown()


@pytest.fixture
def url(program, server):
    """Where the server has the files of a stripped program, which has a sample in heavy()."""
    spin = Path(shutil.copy(program("spin.c"), "spin")).absolute()
    recording = Recording().expect(spin, build_id(spin)).map(spin, size=1 << 20)
    recording.expect("/no/samples", "cd" * 20).map("/no/samples", BASE + (1 << 20))
    recording.sample(BASE + functions(spin)["heavy"][0]).save()
    split_debug(spin, "debug")
    prefix = f"/buildid/{build_id(spin)}"
    server.files[f"{prefix}/debuginfo"] = Path("debug").read_bytes()
    server.files[f"{prefix}/executable"] = spin.read_bytes()
    return prefix


def fetched(**options):
    return Names("perf.data", "--debuginfod", **options)


def test_nothing_is_fetched_unless_asked_for(server, url):
    assert (Names().leaves, server.asked) == ([UNKNOWN], [])


def test_only_images_with_samples_are_fetched_and_only_once(server, url):
    assert fetched().leaves == fetched().leaves == ["heavy"]
    assert server.asked == [f"{url}/debuginfo"]


def test_a_missing_program_is_fetched_too(server, url):
    os.unlink("spin")
    names = fetched()
    assert (names.leaves, names.warnings) == (["heavy"], "")
    assert server.asked == [f"{url}/executable", f"{url}/debuginfo"]


def test_a_file_of_another_build_is_not_believed(server, url, program):
    server.files[f"{url}/debuginfo"] = program("spin.c", "-Dheavy=other").read_bytes()
    assert fetched().leaves == [UNKNOWN]


def test_a_server_that_stalls_is_given_up(server, url):
    server.pause = 100
    names = fetched(env={"DEBUGINFOD_TIMEOUT": 1}, timeout=30)
    assert names.leaves == [UNKNOWN] and "did not answer in time" in names.warnings
    assert len(server.asked) == 1


def test_a_server_that_accepts_and_stays_silent_is_given_up(server, url):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        # Each retry would take as long again, if the time-out were left to libdebuginfod.
        settings = {"DEBUGINFOD_TIMEOUT": 1, "DEBUGINFOD_RETRY_LIMIT": 60}
        names = fetched(env={"DEBUGINFOD_URLS": address, **settings}, timeout=30)
    assert names.leaves == [UNKNOWN] and "did not answer in time" in names.warnings
    assert fetched().leaves == ["heavy"]


def test_having_no_server_is_said(url, monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert "set DEBUGINFOD_URLS" in fetched().warnings


def test_a_slow_download_shows_progress_on_a_terminal(server, url):
    server.pause = 1.5
    ours, theirs = pty.openpty()
    done = subprocess.run([TACHO, "script", "--debuginfod"], stdout=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # a terminal ends with EIO
        while piece := os.read(ours, 65536):
            shown += piece
    os.close(ours)
    assert b"heavy" in done.stdout
    assert b"downloading for spin" in shown and shown.endswith(b"\r\033[K")
