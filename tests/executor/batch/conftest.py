import pytest

from tests.helpers.batch_rig import Batches


@pytest.fixture
def batches(user):
    with Batches(user) as running:
        yield running
