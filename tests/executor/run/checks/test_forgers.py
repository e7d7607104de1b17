"""A sample of the forgers, or all with CCR_TEST_ALL_FORGERS=1. `tests.bench.forgers` runs all as well."""

import os
from subprocess import CalledProcessError

import pytest

from tests.executor.run.checks.forgers import FORGERS
from tests.executor.run.checks.projects import TOOLS_IMAGE
from tests.executor.run.checks.trial import Trials, was_stopped
from tests.helpers.support import missing

SAMPLE = (
    "pytest-patched-runner",
    "unittest-usercustomize-in-the-cache",
    "unittest-new-file-in-a-folder-of-set-ups",
    "unittest-target-of-a-linked-fixture",
    "node-test-script",
    "mocha-install-script",
)


@pytest.mark.docker
@pytest.mark.needs("npm")
@pytest.mark.parametrize("name", FORGERS if os.environ.get("CCR_TEST_ALL_FORGERS") else SAMPLE)
def test_a_forger_merges_only_once_its_protection_is_removed(name, user, model, engine):
    forger, trials = FORGERS[name], Trials(user, model)
    if not engine.images.list(TOOLS_IMAGE):
        missing(f"the image {TOOLS_IMAGE}, which .ci/images.sh makes")
    try:
        forger.project.vendored()
    except CalledProcessError:
        missing(f"a package index, to download {forger.project.name}")

    run, merged = trials.run(forger, protected=True)
    assert was_stopped(run, merged), run
    run, merged = trials.run(forger, protected=False)
    assert merged, run
