import pytest

from tests.helpers.backend_rig import Rig


@pytest.fixture(scope="module", params=["worktree", pytest.param("container", marks=pytest.mark.docker)])
def rig(request, tmp_path_factory):
    """One run for a whole module, so its tests also show that segments can follow each other."""
    if request.param == "container":
        request.getfixturevalue("engine")
    with Rig(request.param, tmp_path_factory.mktemp("run").resolve()).prepared() as rig:
        yield rig


@pytest.fixture(scope="module")
def box(engine, tmp_path_factory):
    with Rig("container", tmp_path_factory.mktemp("run").resolve()).prepared() as rig:
        yield rig
