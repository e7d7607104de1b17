"""`commit: squash` and `runs merge --squash`. The workspace's own tests cut it short at every step."""

import json

import pytest

from executor.agent.scripted import Say
from tests.helpers.steps import check, meanwhile, sh
from tests.helpers.support import bash, write, write_files

pytestmark = pytest.mark.posix

WORK = {"name": "work", "prompt": "<work> {{input}}", "allow_tools": ["Write", "Bash"]}


def squashed(driver, *segments, **options):
    return driver.run(
        *segments, args=["-i", "Fix the bug", *options.pop("args", ())], commit="squash", **options
    )


def test_several_seals_become_one_commit_by_the_user_with_the_agents_message(both, model, user):
    model.scripts = {"<work>": [write("a.txt"), bash("git add -A && git commit -m 'Fix it' -m 'Closes #77'")]}
    start = both.git("rev-parse", "HEAD")
    run = squashed(both, WORK, sh("touch b.txt", "more"), check("test -f a.txt")).ended(0, "passed")
    assert both.git("log", "--format=%H %an %cn", f"{start}..") == f"{run.commit} Test Test"
    assert both.git("log", "-1", "--format=%B") == f"Fix it\n\nCloses #77\n\nCcr-Run: {run.id}"
    (seals,) = (user.ccr_home / "runs" / run.id).rglob("seals.bundle")
    both.git("gc", "-q", "--prune=now")
    both.git("fetch", "-q", seals, "refs/heads/*:refs/seals/*")
    assert both.git("rev-list", "--count", "--glob=refs/seals", f"^{start}") == "2"
    assert "b.txt" in both.ccr("runs", "diff", run.id, check=True).stdout


def test_without_a_commit_of_the_agents_the_message_is_the_task_and_the_answer(host, model):
    model.scripts = {"<work>": [write("a.txt"), Say("It was \x1b[2Ja typo.")]}
    squashed(host, WORK).ended(0, "passed")
    message = host.git("log", "-1", "--format=%B")
    assert message.startswith("Fix the bug\n\nIt was ") and "\x1b" not in message


def test_on_a_moved_branch_the_commit_has_the_checked_tree_and_uncommitted_work_stays(host, model, user):
    def move():
        user.commit(host.repo, {"theirs.txt": "theirs\n"})
        write_files(host.repo, {"README.md": "Edited.\n", "staged.txt": "staged\n"})
        host.git("add", "staged.txt")

    model.scripts = {"<work>": [write("a.txt"), meanwhile(move)]}
    run = squashed(host, WORK, check("test -f a.txt")).ended(0, "passed")
    assert host.git("log", "--format=%s").split("\n") == ["Fix the bug", "A commit", "First commit"]
    checked = json.loads((user.ccr_home / "runs" / run.id / "run.json").read_text())["attempts"][-1]
    assert checked["tree"] == host.git("rev-parse", "HEAD^{tree}") and run.rechecks == [("tests", "pass")]
    assert host.git("status", "--short").split() == ["M", "README.md", "A", "staged.txt"]


def test_uncommitted_work_in_the_way_is_not_overwritten(host, model):
    model.scripts = {"<work>": [write("a.txt"), meanwhile(lambda: write_files(host.repo, {"a.txt": "mine"}))]}
    run = squashed(host, WORK).ended(4, "dirty")
    assert (host.repo / "a.txt").read_text() == "mine"
    (host.repo / "a.txt").unlink()
    host.merge(run).ended(0, "passed")
    assert host.git("log", "-1", "--format=%s") == "Fix the bug"


@pytest.mark.needs("git-crypt")
def test_a_filtered_file_is_stored_as_the_filter_stores_it(host, model, user):
    user.run("git-crypt", "init", cwd=host.repo, check=True)
    user.commit(host.repo, {".gitattributes": "*.key filter=git-crypt\n", "a.key": "first\n"})
    model.scripts = {"<work>": [write("b.key", "secret\n")]}
    squashed(host, WORK).ended(0, "passed")
    assert "GITCRYPT" in host.git("cat-file", "blob", "HEAD:b.key")
    assert (host.repo / "b.key").read_text() == "secret\n" and host.git("status", "--short") == ""


def test_a_kept_run_of_segments_is_squashed_on_request(host):
    run = host.run(sh("touch a"), sh("touch b", "more"), args=["--keep"])
    host.merge(run, "--squash", "-m", "Two files").ended(0, "passed")
    assert host.git("log", "--format=%s").split("\n") == ["Two files", "First commit"]


@pytest.mark.needs("ssh-keygen")
def test_it_is_signed_when_a_person_is_there_and_kept_when_signing_fails(host, user):
    key = user.root / "signing-key"
    for name, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}.items():
        host.git("config", name, value)
    host.run(sh("touch a"), commit="squash").ended(0, "passed")
    assert "gpgsig" not in host.git("cat-file", "commit", "HEAD")

    kept = host.run(sh("touch b"), commit="squash", args=["--keep"])
    done = host.ccr("runs", "merge", kept.id)
    assert done.returncode and "could not be signed" in done.stderr and not (host.repo / "b").exists()
    user.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
    host.merge(kept).ended(0, "passed")
    assert "gpgsig" in host.git("cat-file", "commit", "HEAD")
