import pytest
from harness import IS_ROOT, need


@pytest.fixture
def peer():
    """The command line of the perf to compare with. It mounts tracefs, even for its help."""
    return (*(("unshare", "--mount") if IS_ROOT else ()), need("perf"))
