"""Resolving one event name in a new process, with no table read yet."""

import statistics

from measure import BUILD, HERE, Bench, output_of

ICE_LAKE = "GenuineIntel-6-6A"  # of Linux's directories, one of the largest


def run(bench: Bench) -> None:
    tables = output_of(HERE.parent / "scripts" / "fetch-linux-events").strip()
    cases = [
        (["instructions"], 0x1, 1),
        (["L1-dcache-load-misses"], 0x10000, 1),
        (["task-clock:100000:0:0:1"], 0x1, 1),
        (["ex_ret_instr", "AuthenticAMD-25-11", tables], 0xC0, 20),
        (["l2_rqsts.rfo_miss", ICE_LAKE, tables], 0x2224, 20),
        (["UNC_UPI_CLOCKTICKS", ICE_LAKE, tables], 0x1, 20),
        (["skl::UOPS_ISSUED:ANY"], 0x10E, 20),
    ]
    for args, config, target_ms in cases:
        runs = [
            output_of(BUILD / "bench" / "resolve_event", *args).split() for _ in range(bench.rounds)
        ]
        what = f"resolve {args[0]}"
        bench.same(f"{what}: config", {int(found, 16) for _, found in runs}, {config})
        bench.at_most(what, statistics.median(float(ms) for ms, _ in runs), target_ms, "ms")
