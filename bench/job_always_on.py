"""--push with --last at 49 Hz, on a mix of programs, for 30 minutes or TACHO_SOAK_SECONDS."""

import http.server
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

from measure import HERE, TACHO, Bench, output_of

# Each of the four takes turns with the others, or has a CPU of its own.
MIX = """
trap 'trap - TERM; kill 0' TERM
while :; do ./spin 60; done &
/usr/bin/python3 -c '
import json, re
while True:
    re.findall(r"\\\\d+", json.dumps([{"a": i, "b": str(i)} for i in range(5000)], indent=1))' &
java Busy &
while :; do ls -l /usr/bin | sort -k5 -n | gzip | wc -c; done >/dev/null &
wait
"""
BUSY = """
import java.util.*;
import java.util.stream.*;

public class Busy {
    public static void main(String[] arguments) {
        for (long total = 0; total >= 0;)
            total += new Random().ints(50000, 0, 5000).boxed().collect(
                Collectors.groupingBy(String::valueOf, TreeMap::new, Collectors.counting())).size();
    }
}
"""


class Store(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def own_cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in threads) / 1e9


def tree_cpu_seconds(pid: int) -> float:
    """With the children that have ended, and those that have not."""
    try:
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split(") ")[1].split()[11:15]))
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(tree_cpu_seconds, map(int, children)))


def megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6


def run(bench: Bench) -> None:
    seconds = float(os.environ.get("TACHO_SOAK_SECONDS", 1800))
    output_of("cc", "-O1", "-g", HERE.parent / "tests" / "programs" / "spin.c", "-o", "spin")
    Path("Busy.java").write_text(BUSY)
    output_of("javac", "Busy.java")
    with http.server.HTTPServer(("127.0.0.1", 0), Store) as store:
        threading.Thread(target=store.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{store.server_port}"
        command = [str(TACHO), "record", "--push", url, "--last", "30s", "setsid", "sh", "-c", MIX]
        env = {**os.environ, "XDG_CACHE_HOME": str(Path.cwd()), "no_proxy": "*"}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as recorder:
            pid, readings = recorder.pid, []
            for _ in range(30):
                time.sleep(seconds / 30)
                readings.append((megabytes(pid, "VmRSS"), len(os.listdir(f"/proc/{pid}/fd"))))
            own, peak = own_cpu_seconds(pid), megabytes(pid, "VmHWM")
            profiled = tree_cpu_seconds(pid) - own
            recorder.send_signal(signal.SIGTERM)
            said = recorder.communicate()[1]
    early, late = readings[5:15], readings[20:]
    bench.at_most("always on: CPU", 100 * own / profiled, 0.5, f"% of {profiled:.0f} s")
    bench.at_most("always on: memory", peak, 100, "MB at the peak")
    for column, name in enumerate(("memory", "descriptors")):
        ratio = max(each[column] for each in late) / max(each[column] for each in early)
        bench.at_most(f"always on: {name}, last third", ratio, 1.1, "times the first half's")
    bench.at_most("always on: profiles dropped", int(re.findall(r"(\d+) dropped", said)[0]), 0)
