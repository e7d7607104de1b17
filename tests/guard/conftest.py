import pytest

from tests.helpers.guard_bed import Bed
from tests.helpers.support import WINDOWS


@pytest.fixture(scope="session")
def bed(tmp_path_factory):
    """Shared, since the guard changes nothing. A test that adds files makes its own."""
    return Bed(tmp_path_factory.mktemp("guard").resolve(), links=not WINDOWS)
