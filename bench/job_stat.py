"""stat's start-up against perf's, and a counter set's read against the bare system call."""

from measure import BUILD, TACHO, Bench, output_of


def events(program: object) -> list[str]:
    lines = output_of(program, "stat", "-x,", "--log-fd", "1", "true").splitlines()
    return [line.split(",")[2] for line in lines]


def run(bench: Bench) -> None:
    bench.same("stat true: events", events(TACHO), events("perf"))
    ours, peer = bench.costs([TACHO, "stat", "true"], ["perf", "stat", "true"], rounds=20)
    bench.faster("stat true", ours, peer, 2)

    ours_ns, bare_ns = map(float, output_of(BUILD / "bench" / "region_read").split())
    detail = f"of the system call ({ours_ns:.0f} ns, {bare_ns:.0f} ns)"
    bench.at_most("a region read", ours_ns / bare_ns, 1.1, detail)
