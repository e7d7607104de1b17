"""A run whose record, workspace or objects were damaged never costs the user their work."""

import shutil

import pytest

from tests.helpers.steps import check, contents, script, sh
from tests.helpers.support import KEY, write, write_files

pytestmark = pytest.mark.posix

WORK = sh("echo work > new.txt")


def half_done(driver):
    """A run with one segment sealed, and a second that passes once the workspace has `go.txt`."""
    run = driver.run(WORK, sh("test -e go.txt", "second")).ended(1, "error")
    write_files(run.work, {"go.txt": "unsealed\n"})
    return run


def test_a_run_is_resumed_whole_after_ccr_home_was_moved(both, user):
    half_done(both)
    user.env["CCR_HOME"] = str(user.ccr_home.rename(user.root / "moved"))
    both.resume().ended(0, "passed")
    assert contents(both.repo) == {
        "README.md": b"A project.\n",
        "new.txt": b"work\n",
        "go.txt": b"unsealed\n",
    }
    assert len(both.git("worktree", "list").splitlines()) == 1 and not user.ccr_home.exists()


@pytest.mark.parametrize("lost", ["store", "store/workspace.json", "store/git", "store/git/config"])
def test_a_record_that_is_not_whole_never_leads_to_a_deletion(host, user, lost):
    run = half_done(host)
    files, tip = contents(run.work), host.git("rev-parse", run.branch)
    missing = user.ccr_home / "runs" / run.id / lost
    missing.rename(user.root / "lost")
    assert "not whole" in host.resume().ended(2, "invalid").message
    for command in (("merge", run.id, "--yes"), ("discard", run.id, "--yes"), ("clean",), ("diff", run.id)):
        done = host.ccr("runs", *command)
        assert "not whole" in done.stdout + done.stderr
    assert (contents(run.work), host.git("rev-parse", run.branch)) == (files, tip)

    (user.root / "lost").rename(missing)
    host.resume().ended(0, "passed")
    assert (host.repo / "new.txt").exists()


def test_a_lost_answer_is_not_passed_on_as_an_empty_one(host, user):
    run = half_done(host)
    shutil.rmtree(user.ccr_home / "runs" / run.id / "attempts")
    assert "answer.md is missing" in host.resume().ended(2, "invalid").message
    host.merge(run).ended(0, "overridden")


def test_an_emptied_workspace_deletes_the_users_files_only_once_they_confirm(both):
    run = both.run(WORK, args=["--keep"]).ended(0, "requested")
    for name in ("README.md", "new.txt"):
        (run.work / name).unlink()
    for answer in ("", "n\n"):
        refused = both.ccr("runs", "merge", run.id, input=answer)
        assert refused.returncode == 4 and "deleted  README.md" in refused.stderr
        assert (both.repo / "README.md").exists()
    both.ccr("runs", "merge", run.id, input="y\n", check=True)
    assert not contents(both.repo)


def test_a_deletion_outside_any_segment_holds_an_automatic_merge_and_a_segments_own_does_not(host):
    (half_done(host).work / "README.md").unlink()
    assert "README.md" in host.resume().ended(4, "sensitive").message
    assert "Merging deletes 1 file" in host.resume(answers="q\n").stderr
    host.merge(host.run(sh("rm README.md"), args=["--keep"])).ended(0, "passed")


@pytest.mark.parametrize("moment", ["write-tree", "commit-tree", "update-ref"])
def test_a_seal_survives_a_gc_that_prunes_its_objects(both, user, moment):
    real, armed = shutil.which("git"), user.root / "armed"
    prune = f"env -i PATH=$PATH {real} -C {both.repo} gc --quiet --prune=now"
    trap = f'case " $* " in *" {moment} "*) ls {user.ccr_home}/work/*/new.txt && rm {armed} && {prune};; esac'
    script(user.root / "bin/git", f'{{ {trap}; }} >/dev/null 2>&1 </dev/null\nexec {real} "$@"')
    armed.touch()
    both.run(WORK, env={"PATH": f"{user.root}/bin:{user.env['PATH']}"}).ended(0, "passed")
    assert not armed.exists() and both.git("show", "HEAD:new.txt") == "work"
    both.git("fsck", "--no-dangling")


@pytest.mark.parametrize("then", ["merge", "discard"])
def test_a_run_whose_branch_was_deleted_and_pruned_can_be_merged_or_discarded(host, then):
    run = host.run(WORK, check("false")).ended(3, "review")
    host.git("update-ref", "-d", f"refs/heads/{run.branch}")
    shutil.rmtree(host.repo / ".git/worktrees")
    host.git("reflog", "expire", "--expire=now", "--all")
    host.git("gc", "--quiet", "--prune=now")
    assert host.user.run("git", "cat-file", "-e", run.commit, cwd=host.repo).returncode
    host.ccr("runs", then, run.id, "--yes", check=True)
    assert not host.workspaces() and (host.repo / "new.txt").exists() == (then == "merge")
    host.git("fsck", "--no-dangling")


def test_resume_never_runs_a_chain_with_its_secret_taken_out(both, user):
    half = both.run(sh("test -e go.txt"), sh(f"echo {KEY} > new.txt", "second")).ended(1, "error")
    write_files(half.work, {"go.txt": ""})
    chain = user.root / "test.chain.yaml"
    text = chain.read_text()
    assert "echo [secret]" in (user.ccr_home / "runs" / half.id / "run.json").read_text()
    chain.write_text(text.replace("new.txt", "other.txt"))
    assert "has changed" in both.resume().ended(2, "invalid").message
    chain.unlink()
    assert str(chain) in both.resume().ended(2, "invalid").message
    chain.write_text(text)
    both.resume().ended(0, "passed")
    assert (both.repo / "new.txt").read_text() == f"{KEY}\n"


def test_resume_asks_again_for_an_input_that_held_a_secret(host, model):
    model.scripts = {"<work>": [write("new.txt")]}
    segments, task = (sh("true", "first"), {"name": "work", "prompt": "<work> {{input}}"}), f"Use {KEY} here."
    host.run(*segments, args=["-i", task], answers="q\n").ended(5, "stopped")
    assert "--input" in host.resume().ended(2, "invalid").message
    assert "not the input" in host.resume("-i", "Something else.").ended(2, "invalid").message
    host.resume("-i", task).ended(0, "passed")
    assert task in model.requests[0].prompt


def test_a_chain_that_only_says_secret_is_resumed_without_its_file(host, user):
    host.run(sh("echo '[secret]' > new.txt"), answers="q\n").ended(5, "stopped")
    (user.root / "test.chain.yaml").unlink()
    host.resume().ended(0, "passed")
