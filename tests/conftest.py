import os
import shutil

import pytest

from executor.agent.scripted import ScriptedModel
from tests.helpers.support import KEY, WINDOWS, User, missing

pytest_plugins = ["tests.helpers.chain_fixtures"]


def pytest_runtest_setup(item):
    if WINDOWS and (item.get_closest_marker("posix") or item.get_closest_marker("docker")):
        pytest.skip("cannot run on Windows")
    if not WINDOWS and item.get_closest_marker("windows"):
        pytest.skip("runs only on Windows")
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(program):
                missing(program)


@pytest.fixture(scope="session")
def engine():
    import docker

    try:
        client = docker.from_env()
        client.images.get(os.environ["CCR_IMAGE"])
    except (docker.errors.DockerException, KeyError):
        missing("a Docker engine, and an image named by CCR_IMAGE")
    yield client
    client.close()


@pytest.fixture(autouse=True)
def _engine_for_docker_tests(request):
    if request.node.get_closest_marker("docker"):
        request.getfixturevalue("engine")


@pytest.fixture(params=["worktree", pytest.param("container", marks=pytest.mark.docker)])
def backend_name(request):
    return request.param


@pytest.fixture
def user(tmp_path):
    return User(tmp_path.resolve())


@pytest.fixture
def model(user):
    """The scripted model, with a profile named `scripted` that leads to it. Tests fill `model.scripts`."""
    with ScriptedModel(key=KEY) as scripted:
        user.profile("scripted", scripted.url)
        yield scripted
