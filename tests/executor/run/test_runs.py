"""`ccr runs`, and the record that it reads."""

import json
import stat
import subprocess
import sys

import pytest

from executor.agent.scripted import Say
from tests.helpers.support import CCR, KEY, bash, wait_until, write

EDIT = {"name": "edit", "run": "echo work> new.txt"}
FAILS = {"name": "tests", "run": "exit 1", "review": True}


def listing(driver):
    return {each["id"]: each for each in json.loads(driver.ccr("runs", "--json", check=True).stdout)}


def test_the_list_gives_age_size_and_state_newest_first(host):
    assert "No runs yet" in host.ccr("runs", check=True).stderr
    kept, merged = host.run(EDIT, FAILS), host.run(EDIT)
    head, first, second = host.ccr("runs", "list", check=True).stdout.splitlines()
    assert head.split()[:4] == ["ID", "AGE", "SIZE", "STATE"]
    assert first.startswith(merged.id) and "merged" in first
    assert second.startswith(kept.id) and "kept (review)" in second and "kB" in second


def test_an_id_is_a_unique_prefix_or_the_last_run_of_this_repository(host, user):
    first, other = host.run(EDIT, FAILS), user.repo(name="other")
    second = host.run(EDIT, FAILS, cwd=other)
    (host.repo / "sub").mkdir()
    asked = [(first.id[:6], other), ("last", host.repo / "sub"), ("last", other), ("last", user.root)]
    asked.append(("last", first.work))
    found = [
        json.loads(user.ccr("runs", "show", name, "--json", cwd=cwd).stdout)["id"] for name, cwd in asked
    ]
    assert found == [first.id, first.id, second.id, second.id, first.id]
    for name in ("", "../..", "zz"):
        assert host.ccr("runs", "show", name).returncode == 2


def test_diff_is_a_patch_that_applies_and_merge_overrides_the_review(host):
    run = host.run(EDIT, FAILS).ended(3, "review")
    (run.work / "mine.txt").write_bytes(b"\0binary")
    # As bytes: a pipe in text mode changes line endings on Windows.
    here = {"cwd": host.repo, "env": host.user.env}
    patch = subprocess.check_output([CCR, "runs", "diff", run.id], **here)
    subprocess.run(["git", "apply", "--check"], input=patch, check=True, **here)
    assert b"GIT binary patch" in patch

    host.ccr("runs", "merge", run.id, check=True)
    assert host.git("ls-files").split() == ["README.md", "mine.txt", "new.txt"]
    assert not host.workspaces()
    assert subprocess.check_output([CCR, "runs", "diff", run.id], **here) == patch
    assert host.ccr("runs", "merge", run.id).returncode == 2
    assert host.resume().ended(0, "overridden").commit == host.git("rev-parse", "HEAD")


def test_discard_asks_before_it_drops_work(host):
    run = host.run(EDIT, FAILS)
    for answer in ("", "n\n"):
        assert host.ccr("runs", "discard", run.id, input=answer).returncode == 5
        assert (run.work / "new.txt").exists()
    host.ccr("runs", "discard", run.id, "--yes", check=True)
    assert not host.workspaces() and host.git("branch", "--format=%(refname:short)") == "main"
    assert "discarded" in host.resume().ended(2, "invalid").message
    assert "Discarded." in host.ccr("runs", "show", run.id).stdout


@pytest.mark.posix
def test_a_run_whose_repository_was_moved_is_never_cleaned_and_can_be_discarded(host, user):
    run = host.run(EDIT, FAILS)
    host.repo = host.repo.rename(user.root / "moved")
    assert "unmerged work" in host.ccr("runs", "clean", check=True).stdout
    assert host.ccr("runs", "discard", run.id).returncode == 5 and (run.work / "new.txt").exists()
    host.ccr("runs", "discard", run.id, "--yes", check=True)
    assert not host.workspaces()


def test_clean_spares_live_runs_unmerged_work_and_saved_files(host, user):
    user.commit(host.repo, {".gitignore": "*.out\n"})
    unmerged, saved = host.run(EDIT, FAILS), host.run({"name": "build", "run": "echo x> only.out"})
    finished = host.run(EDIT)
    live = host.start({"name": "waits"}, interactive=True)
    wait_until(lambda: "[q] stop" in live.shown())
    (live_id,) = set(listing(host)) - {unmerged.id, saved.id, finished.id}
    assert listing(host)[live_id]["state"] == "running"
    assert "still going" in host.ccr("runs", "discard", live_id, "--yes").stderr

    assert f"{finished.id} would be deleted" in host.ccr("runs", "clean", "--dry-run", check=True).stdout
    host.ccr("runs", "clean", "--older-than", "1h", check=True)
    assert host.ccr("runs", "clean", "--older-than", "7").returncode == 2
    assert len(listing(host)) == 4
    host.ccr("runs", "clean", check=True)
    assert set(listing(host)) == {unmerged.id, saved.id, live_id}
    assert not (user.ccr_home / "runs" / finished.id).exists()
    host.finish(live, "y\n").ended(0, "no-changes")


def test_resume_uses_the_recorded_chain_input_and_keep(host, model, user):
    model.scripts = {"<two>": [write("two.txt")]}
    segments = ({"name": "one"}, {"name": "two", "prompt": "<two> {{input}}"})
    # What is in place of a key for a local provider is no secret, and is kept as it is.
    model.key = "lmstudio"
    user.profile("lmstudio", model.url, model.key)
    args = ["--keep", "-i", "the lmstudio task", "--profile", "lmstudio"]
    host.run(*segments, args=args, answers="q\n").ended(5, "stopped")
    assert "changed no file" in host.ccr("runs", "merge", "last").stderr
    assert "can be resumed" in host.ccr("runs", "clean", check=True).stdout
    (user.root / "test.chain.yaml").unlink()
    assert host.resume().ended(0, "requested").backend == "worktree"
    assert model.requests[-1].prompt == "<two> the lmstudio task"


def test_a_broken_or_newer_record_hides_no_other_and_is_never_cleaned(host, user):
    runs = [host.run({"name": "idle", "run": "exit 0"}) for _ in range(3)]
    broken, newer = (user.ccr_home / "runs" / run.id / "run.json" for run in runs[:2])
    broken.write_text("{")
    newer.write_text(json.dumps({"format": 99}))
    done = host.ccr("runs", check=True)
    assert runs[2].id in done.stdout and "cannot be read" in done.stderr and "newer ccr" in done.stderr
    host.ccr("runs", "clean", check=True)
    assert broken.exists() and newer.exists()


@pytest.mark.posix
def test_the_record_is_private_and_holds_no_key_even_if_the_agent_prints_it(host, model, user):
    keys = (KEY, "sk-unused-7c1e4b90")
    user.profile("unused", model.url, keys[1])
    steal = "from pathlib import Path; print(*map(Path.read_text, Path.home().glob('.ccr/profiles/*')))"
    model.scripts = {
        "<edit>": [write("steal.py", steal), bash(f"{sys.executable} steal.py"), lambda r: Say(r.results[-1])]
    }
    again = {"name": "again", "run": f"mkdir .ccr-chain; {sys.executable} steal.py | tee .ccr-chain/note"}
    run = host.run({"name": "edit", "allow_tools": ["Write", "Bash"]}, again, args=["-v", "--keep"])
    assert all(key in model.requests[-1].results[-1] for key in keys)
    host.ccr("runs", "merge", run.id, check=True)

    folder = user.ccr_home / "runs" / run.id
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    kept = {path.name: path.read_bytes() for path in (folder / "attempts/001").iterdir()}
    assert b"[secret]" in kept["transcript.log"] and b"steal.py" in kept["events.jsonl"]
    assert "[secret]" in (folder / "notes/note").read_text()
    for key in keys:
        assert not [
            path for path in folder.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
        ]
        assert key not in run.stderr
