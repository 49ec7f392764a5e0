"""Names with commas in the lists of filters."""

from pathlib import Path

import pytest
from harness import tacho
from name_tools import Recording, padded
from stack_tools import BASE, words

NAMES = [
    "foo<int, int>",
    "foo<int,bar,int>",
    "bar",
    "X::operator,",
    "X::operator<",
    "X::operator>",
    "X::operator<< <a, b>",
    "X::operator->",
    "f::<fn(u8, u8) -> u8, u8>",
    "main.Map[int,string]",
    "{lambda(int, char)#1}::operator()",
    "odd(one",
    "plain, with a comma",
]


def kept(*flags):
    Path("in.folded").write_text("".join(f"root;{name} 1\n" for name in NAMES))
    done = tacho("export", "-i", "in.folded", *flags)
    assert not done.stderr
    return {line.rsplit(" ", 1)[0].removeprefix("root;") for line in done.stdout.splitlines()}


@pytest.mark.parametrize("name", NAMES)
def test_a_symbol_is_found_alone_and_in_a_list(name):
    assert kept("--symbols", name) == {name}
    others = [other for other in NAMES if other != name]
    assert kept("--symbols", ",".join(others)) == set(others)


def test_an_image_and_a_thread_may_have_commas():
    recording = Recording().map("/lib/a,b.so", size=4096).map("/lib/c.so", BASE + 4096)
    recording.add(3, words(recording.thread) + padded("pool,1") + words(recording.thread, 0))
    recording.sample(BASE, BASE + 4096).save()
    done = tacho("script", "-F", "comm,ip,dso", "--dsos", "a,b.so", "--comms", "pool,1")
    assert done.stdout.split()[::2] == ["pool,1", "(/lib/a,b.so)"]
    assert "no sample" not in done.stderr
