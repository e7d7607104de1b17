"""Images that come from the repository: `dockerfile` and `devcontainer`."""

import json

import pytest

from tests.executor.run.setup.rig import IDLE, said
from tests.helpers.steps import sh
from tests.helpers.support import write_files

pytestmark = pytest.mark.docker

SHOW = sh(
    'echo "copied=$(cat /copied.txt)"; echo "given=$GIVEN"; echo "left-out=$LEFT_OUT$(ls /mounted 2>&-)"'
)


@pytest.fixture
def dockerfile(boxed, engine):
    """It has no RUN, which would need a network of the engine's. What it builds is removed afterwards."""
    label = f"ccr.test={boxed.user.root}"
    base = boxed.user.env["CCR_IMAGE"]
    yield f"FROM {base}\nLABEL {label}\nARG GIVEN=default\nENV GIVEN=$GIVEN\nCOPY copied.txt /\n"
    for image in engine.images.list(filters={"label": label}):
        engine.images.remove(image.id, force=True)


def test_a_dockerfile_is_built_from_the_starting_commit_and_never_for_an_untrusted_run(boxed, dockerfile):
    container = {"dockerfile": "ci/Dockerfile"}
    write_files(boxed.repo, {"ci/Dockerfile": dockerfile})
    assert "Commit it" in boxed.run(IDLE, container=container).ended(2, "invalid").message
    boxed.user.commit(boxed.repo, {"copied.txt": "committed\n"})
    refused = boxed.run(IDLE, container=container, args=["--untrusted"]).ended(2, "invalid")
    assert "never takes its image from the repository" in refused.message

    write_files(boxed.repo, {"copied.txt": "edited\n", "ci/Dockerfile": f"{dockerfile}ENV GIVEN=edited\n"})
    edit = sh("echo work > copied.txt; echo ENV GIVEN=work >> ci/Dockerfile", "edit")
    boxed.run(edit, SHOW, container=container, answers="q\n").ended(5, "stopped")
    run = boxed.resume("--keep").ended(0, "requested")
    assert said(run) == {"copied": "committed", "given": "default", "left-out": ""}


def test_a_dev_containers_host_commands_mounts_and_privileges_are_named_and_never_used(boxed, dockerfile):
    marker = boxed.user.root / "ran-on-the-host"
    left_out = {
        "initializeCommand": f"touch {marker}",
        "mounts": [f"source={boxed.repo},target=/mounted,type=bind"],
        "containerEnv": {"LEFT_OUT": "used"},
        "privileged": True,
    }
    build = {"dockerfile": "Dockerfile", "context": "..", "args": {"GIVEN": "argument"}}
    files = {"devcontainer.json": json.dumps({"build": build, **left_out}), "Dockerfile": dockerfile}
    write_files(boxed.repo / ".devcontainer", files)
    boxed.user.commit(boxed.repo, {"copied.txt": "committed\n"})
    container = {"devcontainer": ".devcontainer/devcontainer.json"}
    powers = sh("echo \"powers=$(awk '/CapEff/ {print $2}' /proc/self/status)\"", "powers")
    run = boxed.run(SHOW, powers, container=container).ended(0, "no-changes")
    assert said(run) == {"copied": "committed", "given": "argument", "left-out": "", "powers": "0" * 16}
    assert f"never used: {', '.join(left_out)}." in run.stderr and not marker.exists()
