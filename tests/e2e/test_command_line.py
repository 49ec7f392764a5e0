"""What all subcommands share: help, and mistakes on the command line."""

import re

from harness import TACHO, refusal, run, tacho


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  ([a-z-]+) ", tacho("--help").stdout, re.M)
    assert "version" in commands
    for command in commands:
        examples = tacho(command, "--help").stdout.split("\nExamples:\n")[1]
        assert f"tacho {command}" in examples


def test_mistakes_offer_the_nearest_name():
    assert "did you mean 'version'" in refusal("verison")
    assert "did you mean 'build-options'" in refusal("version", "--biuld-options")
    assert "unknown option -Z" in refusal("version", "-Z")
    assert "takes no value" in refusal("version", "--build-options=1")
    assert "unexpected argument 'x'" in refusal("version", "x")


def test_version_under_the_name_perf(tmp_path):
    (tmp_path / "perf").symlink_to(TACHO)
    assert re.match(r"perf version 6\.1\.tacho-\d", run(tmp_path / "perf", "--version").stdout)
    assert "zstd: [ on  ]" in tacho("version", "--build-options").stdout
