"""The page's address and history, in Firefox. It starts slowly: see scripts/test-firefox."""

import pytest

from firefox import Firefox
from harness import need
from page_tools import ADDRESS_CHECKS


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    browser = Firefox(need("firefox-esr"), tmp_path_factory.mktemp("firefox"))
    yield browser
    browser.close()


@pytest.mark.parametrize("check", ADDRESS_CHECKS)
def test_the_view_lives_in_the_address(firefox, program, check):
    check(firefox, program("spin.c"))
    firefox.settle()
    assert firefox.problems == []
