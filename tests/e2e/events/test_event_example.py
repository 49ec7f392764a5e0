"""The example that embeds the parser, through the shared library."""

from harness import BUILD, run

EXAMPLE = BUILD / "examples" / "parse_events"


def test_it_builds_its_own_objects():
    assert run(EXAMPLE, "{task-clock,faults:u}", "cpu-clock:100000:0:0:1").stdout.splitlines() == [
        "task-clock: type 1, config 0x1, period 0, led by task-clock",
        "faults:u: type 1, config 0x2, period 0, led by task-clock",
        "cpu-clock:100000:0:0:1: type 1, config 0x0, period 100000, led by cpu-clock:100000:0:0:1",
    ]


def test_the_factorys_failure_undoes_that_parse_alone():
    done = run(EXAMPLE, "cs", "faults,duration_time", status=1)
    assert done.stdout == "cs: type 1, config 0x3, period 0, led by cs\n"
    assert "duration_time takes more than an attr" in done.stderr
