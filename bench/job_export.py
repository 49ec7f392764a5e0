"""export against report and against samply, and the page in Chromium."""

import importlib
import json
import sys
from pathlib import Path

from measure import HERE, TACHO, Bench, cost_of, output_of, samply


def seconds_until_usable(page: Path, rounds: int) -> float:
    sys.path.append(str(HERE.parent / "tests" / "e2e" / "support"))
    browser = importlib.import_module("browser").Browser("chromium", Path("chromium").resolve())
    try:
        return min(float(browser.open_page(page)) for _ in range(rounds))
    finally:
        browser.close()


def samples_in(path: str) -> int:
    threads = json.loads(Path(path).read_bytes())["threads"]
    return sum(thread["samples"]["length"] for thread in threads)


def run(bench: Bench) -> None:
    data = bench.data("fp.data")
    svg, report = bench.costs(
        [TACHO, "export", "--format", "svg", "-i", data], [TACHO, "report", "--stdio", "-i", data]
    )
    detail = f"times its report ({svg.seconds:.3f} s, {report.seconds:.3f} s)"
    bench.at_most("export svg fp.data", svg.seconds / report.seconds, 1.5, detail)

    page = Path("page.html")
    output_of(TACHO, "export", "-i", data, "-o", page)
    bench.at_most("page of fp.data: size", page.stat().st_size / 1e6, 5, "MB")
    bench.at_most("page of fp.data: usable after", seconds_until_usable(page, bench.rounds), 1, "s")

    for name in ("large-flat.data", "large-fp.data"):
        cost = cost_of([TACHO, "export", "-o", "large.html", "-i", bench.data(name)])
        detail = f"MB, in {cost.seconds:.1f} s"
        bench.at_most(f"page of {name}: memory", cost.megabytes, 200, detail)

    for name in ("flat.data", "fp.data", "dwarf.data"):
        ours, peer = bench.costs(
            [TACHO, "export", "-o", "tacho.json", "-i", bench.data(name)],
            [samply(), "import", "--save-only", "-o", "samply.json", bench.data(name)],
        )
        what = f"export firefox {name}"
        bench.same(f"{what}: samples", samples_in("tacho.json"), samples_in("samply.json"))
        bench.faster(f"{what}, against samply", ours, peer, 3)
