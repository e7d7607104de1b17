"""A run that the released ccr left unfinished goes on where it was."""

import json
from pathlib import Path

import pytest

from tests.executor.run.setup.rig import said
from tests.helpers.driver import Driver
from tests.helpers.record_archive import unpack
from tests.helpers.steps import script
from tests.helpers.support import write_files

ARCHIVE = Path(__file__).parents[1] / "record/format-1.tar.gz"


@pytest.mark.docker
def test_it_resumes_at_its_old_path_with_what_it_had_installed(user, model):
    unpack(ARCHIVE, user.root)
    user.profile("scripted", model.url)
    states = {path: json.loads(path.read_text()) for path in user.ccr_home.glob("runs/*/run.json")}
    path, state = next(each for each in states.items() if each[1]["chain"]["name"] == "stopped")
    # The archive's runs are on the worktree backend, and the record of one in a container differs in no more.
    state["backend"], workspace = "container", Path(state["place"]["root"])
    review = {"prompt": None, "profile": None, "run": f"{workspace}/.venv/bin/tool"}
    state["chain"]["segments"][1] |= review
    path.write_text(json.dumps(state))
    script(workspace / ".venv/bin/tool", 'echo "where=$PWD"; echo "cache=$(cat /ccr/cache/installed)"')
    write_files(path.parent, {"cache/installed": "kept\n"})

    run = Driver(user, user.root / "repo", "container").resume(run=state["id"]).ended(0, "passed")
    assert said(run) == {"where": str(workspace), "cache": "kept"}
    assert (user.root / "repo/stopped.txt").exists() and not (user.root / "repo/.venv").exists()
