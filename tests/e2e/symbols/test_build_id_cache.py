"""Names that outlast their files: deleted, rebuilt, or in another namespace. And the cache."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TACHO, need, need_root, run
from name_tools import UNKNOWN, Names, build_id, by_perf, by_tacho

CACHE = Path("cache/tacho/images")
NO_ID = "-Wl,--build-id=none"
CHANGES = {
    "deleted": "rm spin",
    "rebuilt": "rm spin; cp other spin",
    "renamed over": "cp other new; mv new spin",
    "overwritten": "cat other >spin",
}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def builds(program):
    """./spin, and ./other, which has other names at the same places."""

    def copy(*flags):
        shutil.copy(program("spin.c", *flags), "spin")
        shutil.copy(program("spin.c", "-Dheavy=wrong", "-Dlight=wrong_too", *flags), "other")

    return copy


def assert_original(names):
    assert names.leaves_in("/spin").most_common(1)[0][0] == "heavy"
    assert not {"wrong", "wrong_too"} & set(names.leaves)


def assert_original_or_none(names):
    if set(names.leaves_in("/spin")) == {UNKNOWN}:
        assert "no symbols for" in names.warnings and "spin" in names.warnings
    else:
        assert_original(names)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_recording_costs_nothing(builds, change):
    builds()
    by_tacho("./spin", "0.03")
    run("sh", "-c", CHANGES[change])
    assert_original(Names())


@pytest.mark.parametrize("change", ["deleted", "rebuilt", "renamed over"])
def test_nor_does_one_while_the_program_runs(builds, change):
    builds()
    wait = 'until [ "$(cut -d" " -f14 /proc/$!/stat)" -ge 15 ]; do sleep 0.02; done'
    by_tacho("sh", "-c", f"./spin 0.3 & {wait}; {CHANGES[change]}; wait")
    assert_original(Names())


@pytest.mark.parametrize("record, flags", [(by_perf, ()), (by_perf, [NO_ID]), (by_tacho, [NO_ID])])
@pytest.mark.parametrize("change", ["rebuilt", "overwritten"])
def test_the_new_files_names_are_never_given(builds, record, flags, change):
    builds(*flags)
    record("./spin", "0.02")
    run("sh", "-c", "sleep 0.02; " + CHANGES[change])
    assert_original_or_none(Names())


@pytest.mark.parametrize(
    "record, change",
    [(by_perf, "rebuilt"), (by_perf, "renamed over"), *((by_tacho, change) for change in CHANGES)],
)
def test_not_even_if_it_came_before_the_recording_ended(builds, record, change):
    builds()
    record("sh", "-c", "./spin 0.02; sleep 0.02; " + CHANGES[change])
    assert_original_or_none(Names())


def test_the_recorder_survives_a_program_that_is_cut_and_written_again(builds):
    builds("-static")
    again = "for i in 1 2 3 4 5 6; do cat whole >spin; ./spin 0.06; : >spin; sleep 0.15; done"
    shutil.copy("spin", "whole")
    by_tacho("--call-graph", "dwarf", "sh", "-c", again)
    assert_original_or_none(Names())


def test_a_program_that_was_deleted_before_attaching(builds):
    builds()
    with subprocess.Popen(["./spin", "20"]) as process:
        try:
            os.unlink("spin")
            by_tacho("-p", process.pid, "--", "sleep", "0.3")
        finally:
            process.kill()
    assert_original(Names())


def test_a_program_mounted_over_the_path_in_a_private_namespace(builds):
    need_root()
    builds()
    os.rename("spin", "mounted")
    os.rename("other", "spin")
    by_tacho(need("unshare"), "--mount", "sh", "-c", "mount --bind mounted spin && ./spin 0.2")
    os.unlink("mounted")
    assert_original(Names())


def test_a_map_in_a_container_with_its_own_pids_and_tmp():
    need_root()
    script = "function hot() { for (let i = 0; i < 1e5; i++); }"
    script += "for (const start = process.cpuUsage(); process.cpuUsage(start).user < 3e5;) hot()"
    inside = 'cd / && mount -t tmpfs none /tmp && exec "$@"'
    node = [need("node"), "--perf-basic-prof", "--no-turbo-inlining", "--logfile=/tmp/log"]
    by_tacho("unshare", "--mount", "--pid", "--fork", "sh", "-c", inside, "sh", *node, "-e", script)
    assert "hot" in Names().leaves_in("/tmp/perf-").most_common(1)[0][0]


def test_the_cache_is_private_and_holds_only_what_was_sampled(builds):
    builds()
    by_tacho("sh", "-c", "./spin 0.03")
    entry = CACHE / f"{build_id('spin')}.elf"
    assert entry.read_bytes() == Path("spin").read_bytes()
    assert (CACHE.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600)
    assert not (CACHE / f"{build_id('other')}.elf").exists()


def test_the_cache_drops_what_was_used_longest_ago(builds):
    builds()
    CACHE.mkdir(parents=True)
    for age in range(1, 41):
        (CACHE / f"{age}.elf").write_bytes(b"")
        os.truncate(CACHE / f"{age}.elf", 1 << 20)
        os.utime(CACHE / f"{age}.elf", (1e9 - age, 1e9 - age))
    by_tacho("./spin", "0.03", env={"TACHO_CACHE_MIB": 30})
    assert 28 << 20 < sum(entry.stat().st_size for entry in CACHE.iterdir()) <= 30 << 20
    assert (CACHE / "1.elf").exists() and not (CACHE / "40.elf").exists()
    assert (CACHE / f"{build_id('spin')}.elf").exists()


def test_the_cache_can_be_turned_off(builds):
    builds()
    by_tacho("./spin", "0.03", env={"TACHO_CACHE_MIB": 0})
    assert_original(Names(env={"TACHO_CACHE_MIB": 0}))
    assert not CACHE.exists()


def test_a_cache_that_cannot_be_written_is_one_warning(builds):
    builds()
    Path("cache").write_text("not a directory")
    assert by_tacho("./spin", "0.03").stderr.count("XDG_CACHE_HOME") == 1
    assert_original(Names())


def test_a_link_in_the_cache_leads_no_write_outside(builds):
    builds()
    CACHE.mkdir(parents=True)
    Path("outside").write_text("mine")
    (CACHE / f"{build_id('spin')}.elf").symlink_to(Path("outside").absolute())
    by_tacho("./spin", "0.03")
    os.unlink("spin")
    assert_original(Names())
    assert Path("outside").read_text() == "mine"


def test_root_leaves_another_users_cache_alone(builds):
    need_root()
    builds()
    os.mkdir("cache")
    os.chown("cache", 12345, -1)
    by_tacho("./spin", "0.03")
    assert not os.listdir("cache")


def test_several_recorders_share_one_cache(builds):
    builds()
    commands = [[TACHO, "record", "-q", "-o", f"{n}.data", "./spin", "0.03"] for n in range(4)]
    recorders = [subprocess.Popen(command, stderr=subprocess.PIPE) for command in commands]
    assert [(b"cache" in one.communicate()[1], one.returncode) for one in recorders] == [
        (False, 0)
    ] * 4
    os.unlink("spin")
    for n in range(4):
        assert_original(Names(f"{n}.data"))
    assert not list(CACHE.glob("*.tmp"))
