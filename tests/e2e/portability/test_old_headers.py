"""What stands in for the newer parts of <linux/perf_event.h> agrees with the real one."""

import re
from pathlib import Path

from harness import ROOT, run

HEADERS = ROOT / "cmake" / "old-headers"


def test_constants_and_layouts_are_the_kernels():
    text = (HEADERS / "linux" / "perf_event.h").read_text()
    lines = [
        f'printf("{name} %lld\\n", (long long){name});'
        for name in re.findall(r"^#define (PERF_\w+)", text, re.M)
    ]
    for tag, body in re.findall(r"^struct (\w+) \{(.*?)^\}", text, re.M | re.S):
        for member in re.findall(r"\b([a-z]\w*)(?: : \d+)?[,;]", body):
            if member != "reserved":
                lines.append(f'{{ SHOW("{member}", struct {tag}, .{member}); }}')
    assert len(lines) > 90
    Path("layout.c").write_text(
        "#include <linux/perf_event.h>\n#include <stdio.h>\n"
        "#define SHOW(name, type, member) static type s = { member = -1 }; "
        "for (unsigned i = 0; i < sizeof(s); i++) "
        'if (((char *)&s)[i]) printf(name " %u %d\\n", i, ((char *)&s)[i])\n'
        "int main(void) {\n" + "\n".join(lines) + "\n}\n"
    )
    run("gcc", "-w", "layout.c", "-o", "real")
    run("gcc", "-w", "layout.c", "-o", "ours", "-isystem", HEADERS)
    assert run("./ours").stdout == run("./real").stdout
