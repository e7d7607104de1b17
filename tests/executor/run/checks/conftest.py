import pytest

from tests.executor.run.checks.projects import IGNORED, UNITTEST


@pytest.fixture
def repo(user):
    """A project whose one fault makes one of its two tests fail."""
    return user.repo({**UNITTEST.files, "requirements.txt": "old\n", ".gitignore": IGNORED})
