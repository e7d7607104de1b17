"""A set-up's files are stored, and copied into later runs."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from executor.chain.load import LoadedChain
from executor.chain.schema import Chain
from executor.run.request import RunRequest, new_state
from executor.run.setup.key import setup_key
from executor.workspace.kinds.table import workspace_at
from tests.executor.run.setup.rig import IDLE, INSTALL, SHOW, cached, entry_folders, offline, said, stored
from tests.helpers.steps import sh
from tests.helpers.support import wait_until, write_files

pytestmark = pytest.mark.docker

WAIT_FOR_GO = "touch waiting; until [ -e go ]; do sleep 0.05; done; rm waiting go"


def waiting_workspace(driver):
    return wait_until(lambda: list(driver.user.ccr_home.glob("work/*/waiting")))[0].parent


def test_later_runs_get_copies_that_no_run_can_change_until_an_input_changes(boxed):
    boxed.user.commit(boxed.repo, {"deps.txt": "one\n"})
    setup = offline(inputs=["deps.txt"])
    spoil = sh("echo spoiled | tee .venv/id .venv/extra > /ccr/cache/id")
    first = boxed.run(spoil, SHOW, setup=setup)
    assert not cached(first) and said(first) == {"workspace": "spoiled", "cache": "spoiled"}

    boxed.user.commit(boxed.repo, {"other.txt": "This is no input.\n"})
    second = boxed.run(SHOW, sh("test ! -e .venv/extra", "extra"), spoil, setup=setup)
    assert cached(second) and said(second)["workspace"] == said(second)["cache"] != "spoiled"
    third = boxed.run(SHOW, setup=setup)
    assert cached(third) and said(third) == said(second)

    fresh = boxed.run(SHOW, setup=setup, args=["--fresh"])
    assert not cached(fresh) and said(fresh) != said(second)
    (entry,) = entry_folders(boxed)
    assert (entry / "cache/id").read_text().strip() == said(fresh)["cache"]

    boxed.user.commit(boxed.repo, {"deps.txt": "two\n"})
    assert not cached(boxed.run(IDLE, setup=setup))
    assert not cached(boxed.run(IDLE, setup=setup, args=["--untrusted"]))
    assert len(entry_folders(boxed)) == 3


def test_each_part_of_the_key_counts(user, repo):
    user.commit(repo, {".gitignore": ".env\n", "sub/deps.txt": "one\n", "deps.txt": "one\n"})
    write_files(repo, {".env": "A=1\n"})
    other = user.root / "other"
    user.git(user.root, "clone", "-q", repo, other)

    def key(folder=repo, image="one", mount="/shop", untrusted=False, setup=None, **top):
        setup = offline(inputs=["deps.txt"]) | (setup or {})
        chain = Chain.model_validate({"isolate": True, "setup": setup, "segments": [IDLE], **top})
        request = RunRequest(LoadedChain(chain, [], None), folder, backend="container")
        state, _ = new_state(request, user.ccr_home)
        state.location, state.untrusted = replace(state.location, mount=mount), untrusted
        workspace = workspace_at(state.location)
        workspace.open(chain.copy_files, lambda _: None)
        return setup_key(state, workspace, image)

    usual, every_file = key(), key(setup={"inputs": None})
    keys = [usual, every_file, key(other), key(repo / "sub"), key(image="two"), key(mount="/else")]
    keys += [key(untrusted=True), key(env={"A": "1"}), key(copy=[".env"])]
    changes = {"run": "true", "env": {"A": "2"}, "network": "public", "allow_hosts": ["mirror.test"]}
    keys += [key(setup={name: value}) for name, value in changes.items()]
    write_files(repo, {".env": "A=2\n"})
    user.commit(repo, {"README.md": "This is no input.\n"})
    assert key(setup={"timeout": "5m"}, name="renamed") == usual
    keys += [key(copy=[".env"]), key(setup={"inputs": None}), key(untrusted=True)]
    user.commit(repo, {"deps.txt": "two\n"})
    keys.append(key())
    assert len(set(keys)) == len(keys)


def test_an_old_or_damaged_entry_is_made_again(boxed):
    def age(entry, days):
        facts = json.loads((entry / "entry.json").read_text())
        facts["created"] = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        (entry / "entry.json").write_text(json.dumps(facts))

    boxed.run(IDLE, setup=offline())
    age(*entry_folders(boxed), 6.9)
    assert cached(boxed.run(IDLE, setup=offline()))
    for damage in (
        lambda entry: age(entry, 7.1),
        lambda entry: (entry / "files/.venv/id").write_text("cut"),
        lambda entry: (entry / "entry.json").write_text("{"),
    ):
        damage(*entry_folders(boxed))
        run = boxed.run(SHOW, setup=offline())
        assert not cached(run) and said(run)["workspace"] == said(run)["cache"]
    assert len(entry_folders(boxed)) == 1


def test_the_store_is_listed_limited_and_cleaned_but_keeps_what_a_run_still_needs(boxed):
    def large(name):
        return offline(f"head -c 4000000 /dev/zero > {name}.bin")

    assert stored(boxed) == []
    boxed.run(IDLE, setup=large("old"))
    kept = boxed.run(sh("touch new.txt"), setup=large("new"), args=["--keep"], env={"CCR_CACHE_LIMIT": "6m"})
    (entry,) = stored(boxed)
    assert (entry["source"], entry["bytes"], entry["runs"]) == (str(boxed.repo), 4000000, [kept.id])
    assert entry["command"] == large("new")["run"]
    shown = boxed.ccr("runs", "cache", "--clean", check=True).stdout
    assert str(boxed.repo) in shown and f"used by {kept.id}" in shown
    boxed.ccr("runs", "discard", kept.id, input="y\n", check=True)
    assert stored(boxed) == [] == entry_folders(boxed)
    refused = boxed.run(IDLE, setup=offline(), env={"CCR_CACHE_LIMIT": "lots"}).ended(2, "invalid")
    assert "CCR_CACHE_LIMIT" in refused.message


def test_two_runs_at_once_install_once(boxed):
    setup = offline(f"{INSTALL}; {WAIT_FOR_GO}")
    first = boxed.start(SHOW, setup=setup)
    workspace = waiting_workspace(boxed)
    second = boxed.start(SHOW, setup=setup)
    wait_until(lambda: "Waiting for another run's set-up" in second.shown())
    (workspace / "go").touch()
    first, second = boxed.finish(first), boxed.finish(second)
    assert (cached(first), cached(second)) == (False, True) and said(first) == said(second)


def test_a_failed_or_killed_set_up_stores_nothing_calls_no_model_and_resumes(boxed, model):
    setup = offline(f"test ! -e /ccr/cache/id; {INSTALL}; {WAIT_FOR_GO}; cat answer | cat; rm answer")
    process = boxed.start({"name": "edit"}, SHOW, setup=setup)
    (waiting_workspace(boxed) / "go").touch()
    failed = boxed.finish(process).ended(1, "error")
    assert "answer: No such file" in failed.message and failed.attempts == [("setup", "failed")]
    assert entry_folders(boxed) == [] == boxed.workspaces()

    process = boxed.start_command("runs", "resume", failed.id, "--auto", "--json")
    waiting_workspace(boxed)
    process.kill()
    wait_until(lambda: not boxed.containers())
    boxed.ccr("runs", check=True)
    assert entry_folders(boxed) == [] == model.requests

    process = boxed.start_command("runs", "resume", failed.id, "--auto", "--json")
    write_files(waiting_workspace(boxed), {"answer": "", "go": ""})
    run = boxed.finish(process).ended(0, "no-changes")
    assert said(run)["workspace"] == said(run)["cache"] and model.requests and len(entry_folders(boxed)) == 1
