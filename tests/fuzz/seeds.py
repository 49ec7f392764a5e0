"""Fill the current directory for the fuzz targets: seeds/TARGET/, and the trees that they read."""

import json
import os
import struct
import sys
import zipfile
from pathlib import Path

E2E = Path(__file__).resolve().parents[1] / "e2e"
sys.path[:0] = [str(E2E / "support"), str(E2E / "symbols"), str(E2E / "tracing")]

import cpython_seeds  # noqa: E402
from harness import PROGRAMS, ROOT, run, tacho  # noqa: E402
from name_tools import KERNEL, KERNEL_BASE, Recording, by_perf, by_tacho  # noqa: E402
from stack_tools import BASE, PID, functions, sections, words  # noqa: E402
from test_jit_symbols import CODE, jitdump  # noqa: E402
from test_kernel_symbols import LISTING  # noqa: E402
from test_lock import HEAP, SPIN, new_trace, stack, wait  # noqa: E402
from test_sched import WAKING, known_schedule  # noqa: E402
from test_trace import Calls  # noqa: E402

SMALL = ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,max-page-size=16"]


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def seed(target, *contents):
    for content in contents:
        content = content.read_bytes() if isinstance(content, Path) else content
        write(f"seeds/{target}/{len(list(Path().glob(f'seeds/{target}/*')))}", content)


def library(source, *flags, compiler="gcc"):
    run(compiler, "-O2", *SMALL, *flags, "-o", "library", PROGRAMS / source)
    return Path("library")


def recordings():
    """Their program is gone when they are read, so that no time goes to its names."""
    run("gcc", "-static", "-O1", "-o", "spin", PROGRAMS / "spin.c")
    for record, flags in [
        (by_tacho, "-N -g -d --sample-cpu --switch-events"),
        (by_tacho, "-N -z -e page-faults:u --label a=b"),
        (by_tacho, "-N --wall"),
        (by_perf, "--call-graph dwarf,64 --namespaces --all-cgroups"),
        (by_perf, "-s -e {cpu-clock:u,page-faults:u}:S -I -W"),
    ]:
        record(*flags.split(), "-F", "500", "./spin", "0.01")
        seed("recording", Path("perf.data"))
    by_tacho("-N", "--wall", "-F", "100", "sh", "-c", "(sleep 0.02; echo) | cat")
    seed("recording", Path("perf.data"))
    seed("recording", by_perf("-F", "500", "-o", "-", "./spin", "0.01", text=False).stdout)
    if os.geteuid() == 0:
        by_tacho("-N", "./spin", "0", event="sched:sched_process_exec")
        seed("recording", Path("perf.data"))
    Path("spin").unlink()
    seed("folded", "main;work;heavy 30\r\n# note\n\n[event cpu-clock (ns)];a\\x3bb;f_[k] 1.5\n")


def spans():
    calls, locks = Calls(), new_trace()
    for number in (257, 33, 72, 436, 202, 56, 59, 15, 231):
        calls.call(10 + number % 2, number, 3, 4, 5, result=3)
    calls.fork(20, 10)
    calls.exit(11)
    wait(locks, 10, HEAP, SPIN, 100, stack("_raw_spin_lock", "one"))
    for trace in (calls, locks, known_schedule([WAKING])):
        seed("spans", Path(trace.save()))
    if os.geteuid() == 0:
        events = "syscalls:sys_enter_openat,raw_syscalls:*"
        by_tacho("-N", "sh", "-c", "exec 5</dev/null; true", event=events)
        seed("spans", Path("perf.data"))


def archives():
    write("root/library", library("aliases.c").read_bytes())
    write(f"root/tmp/perf-{PID}.map", f"{CODE:x} 10 compiled\n")
    write("root/kallsyms", LISTING)
    recording = Recording(host="elsewhere").map("/library").map("//anon", CODE, 16).map_kernel()
    recording.sample(BASE + functions("library")["brief"][0], CODE)
    seed("recording", Path(recording.sample(KERNEL_BASE, mode=KERNEL).save()))
    tacho("archive", "--symfs", "root", "--kallsyms", "root/kallsyms", "-o", "archive")
    seed("archive", Path("archive"), run("zstd", "-dc", "archive", text=False).stdout)
    table = run("tar", "-xOf", "archive", "--wildcards", "*.symbols", text=False).stdout
    seed("stored_symbols", table)


def go_table(text):
    """One function, as Go 1.20 describes it."""
    function = struct.pack("=9I", 0, 0, 0, 0, 0, 1, 4, 0, 0)
    parts = [b"main.main\0", bytes(4), b"main.go\0", b"\0\2\x20\0\x14\x10\2\x10\0"]
    parts.append(struct.pack("=4I", 0, 16, 32, 0) + function)
    starts = [72 + sum(map(len, parts[:index])) for index in range(5)]
    return struct.pack("=IHBB", 0xFFFFFFF1, 0, 1, 8) + words(1, 1, text, *starts) + b"".join(parts)


def images():
    for compiler in ("gcc", "aarch64-linux-gnu-gcc"):
        seed("elf", library("spin.c", compiler=compiler))
        seed("unwind", library("frames.c", "-D_GNU_SOURCE", compiler=compiler))
        bare = ("-D_GNU_SOURCE", "-O2", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
        seed("unwind", library("frames.c", *bare, compiler=compiler))
    seed("unwind", library("handwritten.c"))
    seed("unwind", library("leaves.c", "-m32", "-fno-asynchronous-unwind-tables"))
    seed("unwind", library("spin.c", "-g1", "-fno-asynchronous-unwind-tables"))
    seed("elf", library("aliases.c", "-m32"))
    for flags in ("-gdwarf-4", "-gdwarf-5", "-gz"):
        seed("lines", library("inlined.c", "-g", flags))

    for flags in ("-m32", "-gz"):
        run("gcc", "-O2", "-g", flags, "-c", "-o", "module.ko", PROGRAMS / "module.c")
        seed("module", Path("module.ko"), run("gzip", "-c", "module.ko", text=False).stdout)

    write("mini.xz", run("xz", "-0c", library("aliases.c"), text=False).stdout)
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "library")
    seed("elf", Path("library"))
    write("table", go_table(sections(library("aliases.c", "-s"))[".text"].address))
    run("objcopy", "--add-section", ".gopclntab=table", "library")
    seed("go", Path("library"))

    seed("names", "camlA__$2b_1", "_ada_a__Oadd__2Xb.3", "a__bTKB___elabs", "_ZN1a1bEJiv")
    seed("names", "_D1a__T1fTHiG4dTPFiZvVAyaa1_68VeeA8P1S_D1a1biZQBnMxFNaDFZvZQBd")
    seed("kallsyms", LISTING)
    seed("perf_map", f"{CODE:x} 40 old\n0x{CODE + 16:x} 0x100 int f(a, b)\r\n")
    lines = words(CODE, 1, CODE) + struct.pack("=II", 7, 0) + b"app.js\0"
    lines = struct.pack("=IIQ", 2, 16 + len(lines), 90) + lines
    table = bytes.fromhex(
        "14000000 00000000 017a5200 01781001 1b0c0708 90010000"
        "14000000 1c000000 c0ffffff 40000000 00410e10 86020000 00000000"
    )
    table = struct.pack("=IIQQQQ", 4, 40 + len(table), 90, len(table), 0, 0) + table
    seed("jitdump", jitdump()[:40] + table + jitdump()[40:])
    seed("jitdump", jitdump(">"), jitdump()[:40] + lines + jitdump()[40:])


def packages():
    write("unit.c", "volatile int v; static void f(int n) { if (__builtin_expect(v, 0)) v /= n; }"
          "void g(int n) { f(n); f(v); v = 1; }")
    for version in ("-gdwarf-4", "-gdwarf-5"):
        run("clang", "-O2", "-fPIC", version, "-gsplit-dwarf", "-c", "unit.c")
        run("gcc", *SMALL, "-o", "library", "unit.o")
        run("llvm-dwp", "unit.dwo", "-o", "package")
        content = Path("package").read_bytes()
        for name, part in sections("package").items():
            if name.startswith(".debug_"):
                write("part", content[part.offset:][:part.size])
                run("objcopy", "--add-section", f"{name}=part", "library")
        seed("package", Path("library"))


def zips():
    for zipfile.ZIP64_LIMIT in (zipfile.ZIP64_LIMIT, 10):
        with zipfile.ZipFile("zip", "w") as archive:
            archive.writestr("packed", "text" * 9, zipfile.ZIP_DEFLATED)
            archive.writestr("lib/stored.so", bytes(64))
        seed("zip", Path("zip"))


def hotspot():
    seed("hotspot", *(bytes([version]) + bytes(4000) for version in (17, 21, 23, 25)))


def events():
    pmu = "sysfs/bus/event_source/devices/cpu"
    for path, line in {
        f"{pmu}/type": "4",
        f"{pmu}/format/event": "config:0-7,32-35",
        f"{pmu}/format/umask": "config:8-15",
        f"{pmu}/format/inv": "config:23",
        f"{pmu}/events/slots": "event=0x3c,umask=1",
        "tracefs/events/sched/sched_switch/id": "300",
    }.items():
        write(path, line + "\n")
    seed(
        "events",
        "0{cycles:ppu,L1-dcache-load-misses,r1a8}:SW,duration_time",
        "0cpu/event=0x3c,umask=1,inv,name='a b',period=1000,call-graph=dwarf/k,slots",
        "0sched:sched_*,mem:0x1000/8:rw,4:12,uprobe:/no/file:main",
        "1CPU_CLK_UNHALTED:100000:0:1:1,L2_IFETCH:5000:0xf",
        "6global_power_events:running",
        "3amd64_k7::RETIRED_INSTRUCTIONS:u:c=2",
    )
    seed(
        "formula",
        "d_ratio(page-faults, max(a, 1e3)) * -2 % 7 if #smt_on & has_event(b) else min(c, .5)",
        r"(cpu@event\=0x3c\,inv@ + source_count(x:u)) / 4 < 1 | strcmp_cpuid_str(0x41) ^ !y",
    )


def cpython():
    seed("cpython", *cpython_seeds.processes())


def tables():
    for directory in ("oprofile/i386/fuzz", "vendor/fuzz"):
        Path(directory).mkdir(parents=True, exist_ok=True)
    for name in ("k7", "p4"):
        files = (ROOT / "data/events/classic" / name / file for file in ("events", "unit_masks"))
        seed("oprofile_tables", b"\f".join(map(Path.read_bytes, files)))
    seed(
        "oprofile_tables",
        "event:0x3c counters:0,1 um:m minimum:600 name:CLK : cycles\ninclude:i386/fuzz\n\f"
        "name:m type:bitmask default:a\n\t0x1 extra:cmask=2,inv a first\n\t0x2 extra: b second\n",
    )
    event = {"EventName": "A.B", "EventCode": "0xb7,0xbb", "UMask": "0x01", "Counter": "0,1"}
    event |= {"MSRIndex": "0x1a6", "MSRValue": "0x10", "CounterMask": "1", "PEBS": "2"}
    uncore = {"EventName": "C", "EventCode": "1", "Unit": "iMC", "ScaleUnit": "64Bytes"}
    metric = {"MetricName": "M", "MetricExpr": "A.B / C", "MetricGroup": "G;H"}
    head, entries = "Family-model,Version,Filename,EventType\n", [event, uncore, metric]
    seed(
        "vendor_tables",
        f"{head}GenuineIntel-6-6[AC],v1,fuzz,core\n\f{json.dumps(entries)}",
        f"{head}GenuineIntel-6-6A,V1,/fuzz/events.json,core\n\f{json.dumps({'Events': entries})}",
    )


def v8():
    seed("v8", *(bytes([version]) + bytes(24) for version in range(4)))


if __name__ == "__main__":
    readers = (recordings, spans, archives, zips)
    for make in (*readers, images, packages, events, tables, cpython, hotspot, v8):
        make()
