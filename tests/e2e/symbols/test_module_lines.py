"""Lines and inline frames in kernel modules, against the same code linked as a library."""

import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, need, run, tacho
from line_tools import ROUNDS, damaged_copies, frames_at
from name_tools import KERNEL, Recording, build_id, split_debug
from stack_tools import functions, read_stacks

BASE = 0xFFFF_FFFF_C010_0000
RELEASE = "9.9.9"
INSTALLED = f"root/lib/modules/{RELEASE}/kernel/my-driver.ko"
# The order in which the kernel lays them out; it frees .init.text.
LASTING = (".text", ".text.unlikely", ".exit.text", ".noinstr.text")


class Module:
    def __init__(self, *flags, compiler="gcc"):
        for unit in ("one", "two"):
            options = ("-O2", "-g", "-fPIC", f"-DUNIT={unit}", *flags)
            run(need(compiler), *options, "-c", "-o", f"{unit}.o", PROGRAMS / "module.c")
        linking = (compiler, *flags, "-nostdlib", "-Wl,--build-id", "one.o", "two.o")
        run(*linking, "-r", "-o", "my-driver.ko")
        run(*linking, "-shared", "-o", "library")
        self.id = build_id("my-driver.ko")
        table = run(need("readelf"), "-SsW", "my-driver.ko").stdout
        rows = re.findall(r"\[ *(\d+)\] (\S+) +PROGBITS +\w+ \w+ (\w+) .* AX .* (\d+)", table)
        self.sections = {name: (at, int(size, 16), int(align)) for at, name, size, align in rows}
        self.symbols = re.findall(r": (\w+) +(\d+) FUNC .* (\d+) (\w+)", table)

    def layout(self, order=LASTING):
        """The offset, size and name of each function."""
        starts, end = {}, 0
        for index, size, alignment in map(self.sections.get, order):
            starts[index] = end + -end % alignment
            end = starts[index] + size
        return [
            (starts[index] + int(value, 16), int(size), name)
            for value, size, index, name in self.symbols
            if index in starts
        ]

    def record(self, layout, path="[my_driver]"):
        """Sample every byte, and return the frames that each should get."""
        linked = functions("library")
        places = [(at + i, linked[name][i]) for at, size, name in layout for i in range(size)]
        expected = frames_at("library", [offset for _, offset in places])[0]
        assert sum(len(frames) == 3 for frames in expected) > len(expected) / 2
        recording = Recording(host="elsewhere", release=RELEASE).expect(path, self.id, KERNEL)
        recording.map(path, BASE, 0x10000, mode=KERNEL)
        recording.sample(*(BASE + at for at, _ in places), mode=KERNEL).save()
        return [[frame[2:] for frame in frames] for frames in expected]


def frames_in(path="perf.data"):
    stacks, warnings = read_stacks(path)
    assert not warnings
    return [[frame[2:] for frame in stack.frames] for stack in stacks]


def frames_by_archive(*flags):
    assert "warning" not in tacho("archive", "-o", "archive", *flags).stderr
    return frames_in("archive")


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-gdwarf-4"),
        ("gcc", "-gdwarf-5 -gz"),
        ("gcc", "-m32"),
        ("clang", "-gdwarf-5"),
        ("aarch64-linux-gnu-gcc", "-gdwarf-5"),
    ],
)
def test_each_section_of_code_has_its_own_lines(compiler, flags):
    module = Module(*flags.split(), compiler=compiler)
    assert module.record(module.layout(), Path("my-driver.ko").absolute()) == frames_in()


@pytest.mark.parametrize("tool, suffix", [("xz", ".xz"), ("zstd", ".zst"), ("gzip", ".gz")])
def test_a_compressed_module_is_read_by_its_path_or_its_name(tool, suffix):
    module, path = Module(), Path(INSTALLED + suffix).absolute()
    path.parent.mkdir(parents=True)
    path.write_bytes(run(need(tool), "-c", "my-driver.ko", text=False).stdout)
    assert module.record(module.layout(), path) == frames_in()
    listing = f"kernel/my.ko:\nkernel/a.ko: kernel/my-driver.ko\nkernel/my-driver.ko{suffix}:\n"
    Path(f"root/lib/modules/{RELEASE}/modules.dep").write_text(listing)
    assert module.record(module.layout()) == frames_by_archive("--symfs", "root")
    module.record(module.layout(), path)
    path.write_bytes(path.read_bytes()[:-40])
    assert "[my_driver]" in read_stacks()[1]


def test_a_debug_file_is_found_beside_the_path_of_a_compressed_module():
    module = Module()
    split_debug("my-driver.ko", INSTALLED.replace("root/", "root/usr/lib/debug/") + ".debug")
    expected = module.record(module.layout(), INSTALLED.removeprefix("root") + ".xz")
    assert expected == frames_by_archive("--symfs", "root")


def test_the_kernels_symbols_say_where_each_section_went():
    module = Module()
    shutil.copy("my-driver.ko", "my_driver.ko")
    layout = module.layout((".text", ".noinstr.text", ".init.text", ".text.unlikely"))
    lines = (f"{BASE + at:x} t {name}\t[my_driver]\n" for at, _, name in layout)
    Path("kallsyms").write_text("".join(lines))
    assert module.record(layout) == frames_by_archive("--symfs", ".", "--kallsyms", "kallsyms")


def test_another_build_gives_no_lines():
    module = Module()
    module.record(module.layout(), Path("my-driver.ko").absolute())
    Module("-O1")
    stacks, warnings = read_stacks()
    assert "[my_driver]" in warnings
    assert not any(frame.line for stack in stacks for frame in stack.frames)


def test_damaged_relocations_cost_no_symbols():
    module = Module()
    Path("damaged.ko").symlink_to("damaged")
    names = [chain[-1][0] for chain in module.record(module.layout(), Path.cwd() / "damaged.ko")]
    for _ in damaged_copies("my-driver.ko", ".rela.debug_info", ROUNDS):
        assert [stack.names[-1] for stack in read_stacks()[0]] == names
