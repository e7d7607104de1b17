"""`setup: auto`, where the files can be read only after a clone, or are in no repository."""

import pytest

from tests.executor.run.setup.rig import cached
from tests.helpers.batch_rig import Batches, outcomes
from tests.helpers.steps import check, sh
from tests.helpers.support import missing, write_files

pytestmark = pytest.mark.docker

# It has no dependency, so set-up needs no network.
NODE_PROJECT = {
    "package.json": """{"name": "shop", "version": "1.0.0",
        "scripts": {"postinstall": "echo installed > built.txt", "test": "node check.js"}}""",
    "check.js": "require('fs').readFileSync('built.txt'); console.log('checked=' + process.cwd())\n",
}
AUTO = {"setup": {"run": "auto", "network": "none"}, "container": {"image": "ccr-test-tools"}}


@pytest.fixture(autouse=True)
def _image_with_node(engine):
    if not engine.images.list("ccr-test-tools"):
        missing("the image ccr-test-tools, which .ci/images.sh makes")


def test_a_start_in_a_sub_folder_and_a_plain_folder_are_detected(boxed):
    boxed.user.commit(boxed.repo, {f"web/{name}": text for name, text in NODE_PROJECT.items()})
    write_files(boxed.user.root / "folder", NODE_PROJECT)
    for start in (boxed.repo / "web", boxed.user.root / "folder"):
        run = boxed.run(sh("touch new.txt"), check("auto"), cwd=start, **AUTO).ended(0, "passed")
        assert not cached(run) and f"checked={start}" in run.stderr
        assert {path.name for path in start.iterdir()} == {*NODE_PROJECT, "new.txt"}


def test_a_batch_detects_each_repository_after_its_clone(user, model):
    user.repo(NODE_PROJECT, "shop")
    user.repo(name="empty")
    with Batches(user) as batches:
        batch = batches.run(*batches.order(["shop", "empty"], sh("touch new.txt"), check("auto"), **AUTO))
    shop, empty = batch.runs
    assert outcomes(batch) == {"shop": "passed", "empty": "error"}, batch
    assert "cannot be detected" in empty["message"]
    assert user.git(user.root / "shop", "apply", "--numstat", shop["patch"]).split()[2::3] == ["new.txt"]
