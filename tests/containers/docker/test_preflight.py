import dataclasses
import os
import secrets
import sys
from pathlib import Path

import pytest
from docker import APIClient

from containers.docker import preflight
from containers.docker.mount_proof import MountProof
from containers.docker.preflight import ImageFacts
from containers.docker.sandbox import Limits, User
from containers.errors import SandboxError
from containers.mounts import Share
from tests.helpers.backend_rig import Rig

GOOD = ImageFacts("glibc", "/bin/bash", "text", "1000", "seen")


@pytest.fixture
def image_after(engine):
    """Makes an image from the test image, by running a command in it."""
    made = []

    def make(command, *changes):
        container = engine.containers.create(
            os.environ["CCR_IMAGE"], ["sh", "-c", command], network_disabled=True
        )
        try:
            container.start()
            assert container.wait()["StatusCode"] == 0
            made.append(container.commit(changes=[f"LABEL test={secrets.token_hex(8)}", *changes]).id)
        finally:
            container.remove(force=True)
        return made[-1]

    yield make
    for image in made:
        engine.images.remove(image)


@pytest.mark.docker
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("rm -f /bin/bash /usr/bin/bash", "has no bash"),
        ("rm -f /bin/sh /usr/bin/sh", "nor any shell"),
        ("rm /usr/bin/getconf && touch /lib/ld-musl-x86_64.so.1", "musl"),
    ],
)
def test_an_unfit_image_is_refused_with_the_cause(image_after, tmp_path, engine, command, cause):
    rig = Rig("container", tmp_path.resolve(), Limits(image=image_after(command)))
    with pytest.raises(SandboxError, match=cause), rig.prepared():
        pass
    assert not rig.containers(engine)


@pytest.mark.docker
def test_only_the_relays_image_needs_python(image_after, tmp_path, monkeypatch):
    changes = ("ENV TOOL_HOME=/opt/tool CLAUDE_CODE_SIMPLE=1 ALL_PROXY=x", 'ENTRYPOINT ["false"]', "USER 7")
    image = image_after("rm -f /usr/bin/python3 /usr/local/bin/python3", *changes)
    with Rig("container", tmp_path.resolve(), Limits(image=image)).prepared() as rig:
        shown = rig.run("command -v python3; echo $TOOL_HOME $CLAUDE_CODE_SIMPLE $ALL_PROXY")
    assert shown.stdout == "/opt/tool\n"
    monkeypatch.setenv("CCR_IMAGE", image)
    with pytest.raises(SandboxError, match="needs python3"), Rig("container", tmp_path.resolve()).prepared():
        pass


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"marker": ""}, [], "cannot see .*state.*does not share"),
        ({"claude": ""}, [], "cannot see .*claude.*does not share"),
        ({"marker": ""}, ["name=seccomp,profile=default", "name=selinux"], "SELinux"),
    ],
)
def test_a_mount_that_does_not_arrive_is_explained(change, options, cause):
    rest = ({"SecurityOptions": options}, Path("/state/marker"), "text", Path("/claude"))
    preflight.check_mounts(GOOD, *rest)
    with pytest.raises(SandboxError, match=cause):
        preflight.check_mounts(dataclasses.replace(GOOD, **change), *rest)


def test_a_segment_runs_as_whoever_owns_the_users_files_in_a_container(monkeypatch):
    me = User(1000, 100)
    monkeypatch.setattr(sys, "platform", "linux")
    assert preflight.container_user(GOOD, me) == me
    assert preflight.container_user(dataclasses.replace(GOOD, owner="0"), me) == User(0, 0)
    with pytest.raises(SandboxError, match="userns-remap"):
        preflight.container_user(dataclasses.replace(GOOD, owner="65534"), me)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert preflight.container_user(dataclasses.replace(GOOD, owner="0"), me) == me


@pytest.mark.docker
def test_an_engine_that_ignores_a_limit_is_found_out_from_inside(tmp_path, monkeypatch):
    create = APIClient.create_container_from_config

    def careless(api, config):
        config["HostConfig"] |= {"Memory": 0, "MemorySwap": 0}
        return create(api, config)

    monkeypatch.setattr(APIClient, "create_container_from_config", careless)
    with pytest.raises(SandboxError, match="cannot limit memory"), Rig("container", tmp_path).prepared():
        pass


@pytest.mark.docker
@pytest.mark.parametrize("fault", ["dropped", "writable"])
def test_nothing_starts_if_a_nested_read_only_mount_did_not_arrive(tmp_path, monkeypatch, fault):
    create = APIClient.create_container_from_config

    def careless(api, config):
        mounts = config["HostConfig"]["Mounts"]
        others = [each for each in mounts if each["Target"] != str(inner)]
        writable = [each | {"ReadOnly": False} for each in mounts if each not in others]
        config["HostConfig"]["Mounts"] = others + (writable if fault == "writable" else [])
        return create(api, config)

    with Rig("container", tmp_path.resolve()).prepared() as rig:
        (inner := rig.work / "a folder").mkdir()
        probe = {"command": "touch 'a folder/marker'", "shares": [Share(inner, read_only=True)]}
        assert "Read-only" in rig.run(**probe).stderr
        monkeypatch.setattr(APIClient, "create_container_from_config", careless)
        with pytest.raises(SandboxError, match=r"did not mount .*a folder read-only"):
            rig.run(**probe)
        assert not (inner / "marker").exists()
        monkeypatch.setattr(MountProof, "__init__", lambda *_: None)
        rig.run(**probe)
        assert (inner / "marker").exists()


@pytest.mark.docker
def test_no_variable_of_the_engines_own_enters(tmp_path):
    """.ci/podman.sh gives Podman's service proxies with this password."""
    with Rig("container", tmp_path.resolve()).prepared() as rig:
        shown = rig.run("env; cat /proc/$$/environ").stdout
    assert "PATH=" in shown
    assert "engines-own-password" not in shown
