"""The first report, with inline frames, on Ceph's storage daemon. It needs root, for a mount."""

import os
from pathlib import Path

from job_report import rows
from measure import HERE, TACHO, Bench, Command, newest_perf, output_of

# It makes a store in a file, checks it, and removes it. It opens no socket.
STORES = """
for ((SECONDS = 0; SECONDS < 10;)); do
    rm -rf store && mkdir store
    "$0/usr/bin/ceph-osd" --mkfs -i 0 -c /dev/null --no-mon-config --osd-data store \\
        --fsid 11111111-1111-1111-1111-111111111111 --keyring /dev/null --admin-socket "" \\
        --log-file store/log --debug-bluestore 20 --debug-bluefs 20 --debug-rocksdb 20 \\
        --bluestore-block-size 1G --bluestore-fsck-on-mount 1 --bluestore-fsck-on-umount 1 || exit
done
"""
PATIENCE = 120


def run(bench: Bench) -> None:
    what = "report of ceph-osd"
    if os.geteuid():
        bench.show(what, "needs root")
        return
    fetch = (HERE.parent / "scripts/fetch-debian", "bookworm", "ceph-osd", "ceph-osd-dbg")
    root = Path(output_of(*fetch).strip())
    data = bench.directory / "ceph.data"
    if not data.exists():
        bench.directory.mkdir(parents=True, exist_ok=True)
        places = ((Path("/"), "lib/*-gnu"), (root, "**/lib/*-gnu"), (root, "usr/lib/*-gnu/ceph"))
        libraries = ":".join(str(path) for top, pattern in places for path in top.glob(pattern))
        output_of(
            "perf", "record", "-qN", "-e", "cpu-clock", "-m", 2048, "-F", 2000, "-o", data,
            "--call-graph", "dwarf", "env", f"LD_LIBRARY_PATH={libraries}",
            "bash", "-c", STORES, root,
        )

    def report(*program: object) -> Command:
        script = f'mount --bind "$0" /usr/lib/debug && timeout {PATIENCE} "$@" || test $? = 124'
        unshared = ["unshare", "--mount", "sh", "-c", script, root / "usr/lib/debug"]
        return [*unshared, *program, "report", "--stdio", "-i", data]

    our_rows, peer_rows = rows(TACHO, data), rows("perf", data)
    equal = (our_rows & peer_rows).total() / max(our_rows.total(), peer_rows.total())
    bench.at_least(f"{what}: rows", 100 * equal, 99, "% of samples equal")
    [ours] = bench.costs(report(TACHO), rounds=3)
    old, new = bench.costs(report("perf"), report(*newest_perf()), rounds=1)
    peer = min(old, new, key=lambda cost: cost.seconds)
    stopped = ", perf stopped unfinished" if peer.seconds >= PATIENCE else ""
    bench.faster(f"{what}{stopped}", ours, peer, 10)
    bench.show(what, f"Debian 12's perf {old.seconds:.1f} s, the newest {new.seconds:.1f} s")
    bench.show(f"{what}: memory", f"{ours.megabytes:.0f} MB (perf {peer.megabytes:.0f} MB)")
