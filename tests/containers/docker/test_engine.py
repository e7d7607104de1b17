import hashlib
import json
import os
from contextlib import closing
from pathlib import Path

import pytest

from containers.docker.diagnosis import check_engine
from containers.docker.engine import connect, engine_socket, require_local
from containers.docker.images import obtain_image
from containers.errors import SandboxError
from tests.helpers.backend_rig import Rig, collect
from tests.helpers.mock_engines import mock_engine, mortal_engine
from tests.helpers.support import wait_until, write_files

pytestmark = pytest.mark.posix

IMAGE = {"Id": "sha256:1", "Architecture": "arm64", "Config": {"Env": ["PATH=/bin"]}}


def refusal(root):
    with pytest.raises(SandboxError) as caught, Rig("container", root).prepared():
        pass
    return str(caught.value)


@pytest.fixture
def context(tmp_path, monkeypatch):
    """Makes `desktop` the current Docker context, and returns the path of its missing file."""
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    write_files(tmp_path, {"config.json": '{"currentContext": "desktop"}'})
    return f"contexts/meta/{hashlib.sha256(b'desktop').hexdigest()}/meta.json"


def test_with_no_engine_the_refusal_names_the_other_backend(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "unix:///nonexistent/docker.sock")
    assert refusal(tmp_path) == (
        "No Docker engine answers at unix:///nonexistent/docker.sock: No such file or directory. "
        "Install or start Docker, or Podman's socket (`systemctl --user enable --now podman.socket`), "
        "or run with no sandbox: --backend worktree."
    )
    assert [(check.name, check.ok) for check in check_engine()] == [("endpoint", True), ("engine", False)]


def test_a_deleted_context_does_not_mean_the_default_engine(context, tmp_path):
    assert "context, 'desktop', does not exist" in refusal(tmp_path)
    assert engine_socket() is None


def test_the_socket_is_that_of_the_current_context(context, tmp_path):
    meta = {
        "Name": "desktop",
        "Metadata": {},
        "Endpoints": {"docker": {"Host": "unix:///nonexistent/d.sock"}},
    }
    write_files(tmp_path, {context: json.dumps(meta)})
    assert engine_socket() == Path("/nonexistent/d.sock")


@pytest.mark.parametrize(
    "url", ["ssh://me:secret@localhost", "tcp://build.invalid:2376", "build.invalid:2375"]
)
def test_a_remote_engine_is_refused_by_its_address_alone(url):
    with pytest.raises(SandboxError, match="remote") as caught:
        require_local(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "info",
    [
        {"MemoryLimit": False, "PidsLimit": False, "SecurityOptions": ["name=rootless"]},
        {"MemoryLimit": True, "PidsLimit": True, "Rootless": True, "CgroupVersion": "1"},
    ],
)
def test_an_engine_that_cannot_enforce_a_limit_is_refused(tmp_path, monkeypatch, info):
    with mock_engine({"/info": lambda: info, "/containers/json": list}) as url:
        monkeypatch.setenv("DOCKER_HOST", url)
        assert "cannot limit memory or processes. A rootless engine needs cgroup v2" in refusal(tmp_path)


def test_with_no_docker_podmans_socket_is_found(tmp_path, monkeypatch):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST"):
        monkeypatch.delenv(name, raising=False)
    for name in ("DOCKER_CONFIG", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(os, "access", lambda path, _: tmp_path in Path(path).parents and Path(path).exists())
    assert engine_socket() == Path("/var/run/docker.sock")
    write_files(tmp_path, {"podman/podman.sock": ""})
    assert engine_socket() == tmp_path / "podman/podman.sock"


def test_a_missing_image_is_pulled_with_progress():
    images, said = [], []

    def pull():
        images.append(IMAGE)
        return [
            {"status": "Downloading", "id": "a", "progressDetail": {"current": 3_000_000, "total": 9_000_000}}
        ]

    routes = {"/images/create": pull, "/node:22/json": lambda: images[0] if images else None}
    with mock_engine(routes) as url, closing(connect(url)) as api:
        assert obtain_image(api, "node:22", said.append).env == {"PATH": "/bin"}
        obtain_image(api, "node:22", pytest.fail)
    assert "Pulling the image node:22" in said[0]
    assert said[1:] == ["Pulling node:22: 3 of 9 MB"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "not found"),
        ([{"error": "no space"}], "no space"),
        ([{"errorDetail": {"message": "full"}}], "full"),
    ],
)
def test_a_failed_pull_is_told_in_the_engines_words(answer, words):
    with (
        mock_engine({"/images/create": lambda: answer}) as url,
        closing(connect(url)) as api,
        pytest.raises(SandboxError, match=f"node:22 is not on this machine, and pulling it failed: {words}"),
    ):
        obtain_image(api, "node:22", lambda _: None)


def test_the_doctor_pulls_nothing_and_ignores_the_users_proxy(monkeypatch):
    pulls = []
    with mock_engine({"/info": dict, "/images/create": lambda: pulls.append(1)}) as url:
        monkeypatch.setenv("DOCKER_HOST", url)
        monkeypatch.setenv("http_proxy", url.replace("tcp", "socks9"))
        monkeypatch.setenv("no_proxy", "nothing.invalid")
        checks = list(check_engine())
    assert [(check.name, check.ok) for check in checks] == [
        ("endpoint", True),
        ("engine", True),
        ("image", False),
    ]
    assert "docker pull" in checks[-1].remedy
    assert not pulls


@pytest.mark.docker
def test_an_engine_that_dies_fails_the_segment_and_the_sandbox_ends(tmp_path, monkeypatch, engine):
    with mortal_engine(engine_socket()) as (url, die):
        monkeypatch.setenv("DOCKER_HOST", url)
        with Rig("container", tmp_path.resolve()).prepared() as rig:
            with (
                pytest.raises(SandboxError, match="engine stopped answering"),
                rig.segment(),
                rig.start("echo work >saved; echo; sleep 60") as process,
            ):
                next(process.output())
                die()
                collect(process)
            with pytest.raises(SandboxError, match="engine stopped answering"):
                rig.run("true")
    assert (rig.work / "saved").read_text() == "work\n"
    wait_until(lambda: not rig.containers(engine), 10)
