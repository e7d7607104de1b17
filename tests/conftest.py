import ctypes
import os
import shutil
import socket
import struct
import sys
import zlib

import pytest

from executor.agent.scripted import ScriptedModel
from tests.helpers.support import KEY, WINDOWS, User, missing

pytest_plugins = ["tests.helpers.chain_fixtures"]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A case that is written for both backends runs on one, unless it is marked `every_backend`."""
    if os.environ.get("CCR_TEST_BOTH_BACKENDS") or WINDOWS or "CCR_IMAGE" not in os.environ:
        return
    twins = {}
    for item in items:
        if "backend_name" in item.fixturenames and not item.get_closest_marker("every_backend"):
            test, _, case = item.nodeid.partition("[")
            case = case.replace(item.callspec.params["backend_name"], "", 1)
            twins.setdefault(test, {}).setdefault(case, []).append(item)
    dropped = {
        pair[turn % 2]
        for test, cases in twins.items()
        for turn, pair in enumerate(cases.values(), zlib.crc32(test.encode()))
        if len(pair) == 2
    }
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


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


@pytest.fixture
def only_loopback():
    """Does what `unshare -n` does, for the test's thread and all that it starts. Name it first."""
    new_network, set_flags, up = 0x40000000, 0x8914, 1
    if sys.platform != "linux":
        pytest.skip("needs a network namespace")
    import fcntl

    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(new_network):
            pytest.skip("needs root, for a network namespace")
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
            yield
        finally:
            assert libc.setns(usual.fileno(), new_network) == 0
