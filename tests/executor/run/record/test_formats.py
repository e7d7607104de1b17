"""Runs that earlier versions recorded still open whole."""

import json
from pathlib import Path

import pytest

from executor.run.record.state import FORMAT
from tests.helpers.driver import Driver
from tests.helpers.record_archive import unpack
from tests.helpers.support import verdict


@pytest.mark.posix
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_recorded_runs_are_listed_shown_merged_and_resumed(user, model, number):
    unpack(Path(__file__).with_name(f"format-{number}.tar.gz"), user.root)
    assert "scripted" in user.ccr("ls", check=True).stdout
    user.profile("scripted", model.url)
    driver = Driver(user, user.root / "repo", "worktree")

    runs = {run["name"]: run for run in json.loads(driver.ccr("runs", "--json", check=True).stdout)}
    assert {name: run["state"] for name, run in runs.items()} == {
        "merged": "merged",
        "stopped": "kept (stopped)",
        "snapshot": "kept (stopped)",
        "refused": "kept (review)",
    }
    assert "+++ b/merged.txt" in driver.ccr("runs", "diff", runs["merged"]["id"], check=True).stdout

    refused = runs["refused"]
    shown = driver.ccr("runs", "show", refused["id"], check=True).stdout
    page = Path(driver.ccr("runs", "report", refused["id"], check=True).stdout.strip()).read_text()
    assert all(text in shown and text in page for text in ("An answer.", "A finding.", "git push"))
    assert refused["segments"][0]["tokens"]["input"] == 400 and refused["segments"][0]["cost_usd"]
    assert list((user.ccr_home / "runs" / refused["id"] / "saved").rglob("out.txt"))
    driver.ccr("runs", "merge", refused["id"], check=True)

    model.scripts = {"<review> 任务": [verdict("pass")]}
    for name in ("stopped", "snapshot"):
        run = driver.resume(run=runs[name]["id"]).ended(0, "passed")
        assert run.attempts == [("edit", "done"), ("review", "done")]
    assert {"merged.txt", "refused.txt", "stopped.txt"} <= set(driver.git("ls-files").split())
    assert (user.root / "folder/stopped.txt").exists()
