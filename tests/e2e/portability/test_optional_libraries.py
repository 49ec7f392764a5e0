"""Without a library, only its feature is missing, and that says what to install."""

import json
import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, TACHO, need, run, tacho, with_tracefs

MINIMAL = BUILD / "tacho_minimal"
SPIN = "int main(void) { for (volatile long i = 0; i < 200000000; i++); }\n"


@pytest.fixture(scope="module")
def spin(tmp_path_factory):
    """A recording of a program whose DWARF is compressed."""
    directory = tmp_path_factory.mktemp("spin")
    (directory / "spin.c").write_text(SPIN)
    run("gcc", "-g", "-gz=zlib", "-o", "spin", "spin.c", cwd=directory)
    run(MINIMAL, "record", "-N", "-e", "cpu-clock:u", "./spin", cwd=directory)
    return ("-i", directory / "perf.data")


def complaint(*args, **options):
    done = run(MINIMAL, *args, status=None, **options)
    assert done.returncode > 0
    return done.stderr


def test_reports_are_the_same_without_any(spin):
    assert not re.search("jansson|deflate", run("readelf", "-d", MINIMAL).stdout)
    report = ("report", *spin, "--stdio", "--sort", "symbol,srcline")
    assert "spin.c:1" in tacho(*report).stdout
    assert run(MINIMAL, *report).stdout == tacho(*report).stdout


def test_each_feature_names_its_package(spin):
    assert re.search("libzydis-dev.*libcapstone-dev", complaint("annotate", *spin, "main"))
    assert "libncurses-dev" in complaint("report", *spin, "--tui")
    assert "libpfm4-dev" in complaint("encode", "skl::INST_RETIRED")

    Path("mapfile.csv").write_text("Family-model,Version,Filename,EventType\nMade-1,v1,made,core\n")
    Path("made").mkdir()
    Path("made/core.json").write_text(json.dumps([{"EventName": "MADE_UP", "EventCode": "1"}]))
    encode = ("encode", "--event-dir", ".", "--cpu", "made", "MADE_UP")
    tacho(*encode)
    assert "libjansson-dev" in complaint(*encode)


def test_downloads_name_their_package():
    Path("spin.c").write_text(SPIN)
    run("gcc", "-s", "-Wl,--build-id", "-o", "spin", "spin.c")
    run(MINIMAL, "record", "-N", "-e", "cpu-clock:u", "./spin")
    assert "libdebuginfod-dev" in run(MINIMAL, "report", "--stdio", "--debuginfod").stderr


def test_tracepoints_are_recorded_but_have_no_fields():
    run(*with_tracefs(MINIMAL, "record", "-e", "sched:sched_process_exit", "true"))
    done = run(MINIMAL, "script")
    assert "sched:sched_process_exit" in done.stdout and "libtraceevent-dev" in done.stderr
    assert "comm=true" in tacho("script").stdout


def without_files(*sonames):
    """Variables under which these libraries cannot be loaded."""
    for soname in sonames:
        Path(soname).write_text("")
    return {"LD_LIBRARY_PATH": Path.cwd()}


def soname_of(name):
    return re.search(rf"lib{name}\.so[.\d]+", (BUILD / "generated/libraries.h").read_text())[0]


def test_capstone_stands_in_for_zydis(spin):
    def branches(env):
        text = tacho("annotate", *spin, "--stdio", "main", env=env).stdout
        return re.findall(r"([0-9a-f]+):\s+(j\w+)", text)

    assert branches({}) and branches({}) == branches(without_files(soname_of("Zydis")))


def test_a_library_that_cannot_be_loaded_is_named_with_its_package(spin):
    env = without_files(soname_of("Zydis"), soname_of("capstone"))
    message = run(TACHO, "annotate", *spin, "main", env=env, status=1).stderr
    packages = re.findall(r"install the package (\S+?);?\s", message)
    for package, name in zip(packages, ("Zydis", "capstone"), strict=True):
        assert soname_of(name) in run(need("dpkg-query"), "-L", package).stdout


def test_cmake_names_all_that_is_missing_or_too_old():
    for name, version in (("libzstd", "1.3.8"), ("libbpf", "0.5")):
        Path(f"{name}.pc").write_text(f"Name: {name}\nDescription: old\nVersion: {version}\n")
    Path("hollow/libiberty").mkdir(parents=True)
    Path("hollow/libiberty/demangle.h").write_text("")
    off = [f"-DTACHO_WITH_{name}=OFF" for name in ("TRACEEVENT", "PFM", "ZYDIS", "NCURSES")]
    done = run(
        *("cmake", "-S", ROOT, "-B", "out", "-G", "Ninja", *off),
        f"-DIBERTY_INCLUDE_DIR={Path.cwd() / 'hollow'}",
        f"-DLZMA_INCLUDE_DIR={Path.cwd() / 'hollow'}",
        env={"PKG_CONFIG_PATH": Path.cwd()},
        status=1,
        timeout=600,
    )
    optional, required = " ".join(done.stderr.split()).split("tacho cannot be built:")
    assert "without libbpf, which is too old: 0.5" in optional and "Zydis" not in optional
    assert "libzstd is too old: 1.3.8. Install libzstd 1.4 or later" in required
    assert "liblzma is missing. Install liblzma (Debian: liblzma-dev)" in required
    assert "libiberty is too old or broken" in required
