"""What the user does in their own checkout during a run is never overwritten."""

import pytest

from executor.workspace.git.command import git_version
from tests.helpers.steps import contents, run_while, sh
from tests.helpers.support import write_files

pytestmark = pytest.mark.posix

WORK = "echo agent >> README.md && mkdir out && echo agent > out/new.txt"


def state(host):
    return contents(host.repo), host.git("rev-parse", "HEAD"), host.git("status", "--porcelain", "--branch")


def kept_with_nothing_touched(host, reason, user_acts):
    before = []
    run = run_while(host, WORK, lambda: (user_acts(), before.append(state(host)))).ended(4, reason)
    assert [state(host)] == before
    assert host.git("show", f"{run.branch}:out/new.txt") == "agent"
    return run


def test_the_users_commits_and_unrelated_edits_are_still_there_after_the_merge(host, user, repo):
    def user_acts():
        user.commit(repo, {"mine.txt": "mine\n"}, "Mine")
        write_files(repo, {"staged.txt": "staged\n", "mine.txt": "edited\n", "loose.txt": "loose\n"})
        host.git("add", "staged.txt")

    run_while(host, WORK, user_acts).ended(0, "passed")
    assert (
        host.git("log", "--no-walk=unsorted", "--format=%s", "HEAD^1", "HEAD^2") == "Mine\n[ccr chain] work"
    )
    assert host.git("status", "--porcelain").splitlines() == ["M mine.txt", "A  staged.txt", "?? loose.txt"]
    assert (repo / "README.md").read_text() == "A project.\nagent\n"


def test_a_conflict_is_kept_and_can_be_resolved_in_the_workspace(host, user, repo):
    run = kept_with_nothing_touched(host, "conflict", lambda: user.commit(repo, {"README.md": "Mine.\n"}))
    assert "README.md" in run.message

    user.run("git", "merge", "main", cwd=run.work)
    too_early = host.ccr("runs", "merge", run.id, "--yes")
    assert too_early.returncode == 1
    assert "merge is under way" in too_early.stderr
    resolved = user.commit(run.work, {"README.md": "Both.\n"})
    assert host.ccr("runs", "merge", run.id, "--yes").returncode == 0
    assert host.git("rev-parse", "HEAD") == resolved


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "Mine.\n"},
        {"out/new.txt": "untracked\n"},
        {"out/new.txt": "ignored\n", ".git/info/exclude": "out/\n"},
        {"out/new.txt/inside": "ignored\n", ".git/info/exclude": "out/\n"},
        {"out": "an ignored file where a folder goes\n", ".git/info/exclude": "out\n"},
    ],
    ids=["edited", "untracked", "ignored", "ignored-folder", "ignored-parent"],
)
def test_an_uncommitted_file_is_never_overwritten(host, repo, files):
    host.git("config", "merge.autoStash", "true")
    run = kept_with_nothing_touched(host, "dirty", lambda: write_files(repo, files))
    assert next(iter(files)) in run.message


def test_many_uncommitted_files_are_a_refusal_too_and_are_named_as_they_are_spelled(host, user, repo):
    names = [f"src/{number:03}-一个很长的名字-of-a-module.py" for number in range(100)]
    user.commit(repo, dict.fromkeys(names, "a\n"))
    write_files(repo, dict.fromkeys(names, "mine\n"))
    assert names[0] in host.run(sh("echo b | tee -a src/*")).ended(4, "dirty").message


def test_an_uncommitted_deletion_holds_the_merge_until_it_is_undone(host, repo):
    run = kept_with_nothing_touched(host, "dirty", (repo / "README.md").unlink)
    host.git("restore", "README.md")
    assert host.ccr("runs", "merge", run.id, "--yes").returncode == 0
    assert (repo / "out/new.txt").exists()


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_hidden_from_git_status_is_not_overwritten(host, repo, flag):
    host.git("update-index", flag, "README.md")
    kept_with_nothing_touched(host, "dirty", lambda: write_files(repo, {"README.md": "Mine.\n"}))


def test_a_submodule_with_the_users_edits_is_not_replaced_by_a_file(host, user, repo):
    user.repo({"a": "a\n"}, "repo/lib")
    user.commit(repo, {})
    write_files(repo, {"lib/a": "mine\n"})
    host.run(sh("rmdir lib; echo file > lib")).ended(4, "dirty")
    assert user.git(repo / "lib", "status", "--porcelain") == "M a"


def test_a_folder_that_the_user_moved_behind_a_link_stays_as_it_is(host, user, repo):
    user.commit(repo, {"data/a": "a\n"})
    (repo / "data").rename(user.root / "elsewhere")
    (repo / "data").symlink_to(user.root / "elsewhere")
    host.run(sh("echo b >> data/a")).ended(4, "dirty")
    assert (repo / "data").is_symlink()
    assert contents(user.root / "elsewhere") == {"a": b"a\n"}


def test_a_merge_in_progress_keeps_its_resolution(host, user, repo):
    host.git("switch", "-qc", "other")
    user.commit(repo, {"both.txt": "other\n"})
    host.git("switch", "-q", "main")
    user.commit(repo, {"both.txt": "main\n"})

    def user_acts():
        user.run("git", "merge", "other", cwd=repo)
        write_files(repo, {"both.txt": "resolved\n"})

    kept_with_nothing_touched(host, "dirty", user_acts)
    assert (repo / ".git/MERGE_HEAD").exists()


@pytest.mark.parametrize("refs", ["files", "reftable"] if git_version() >= (2, 45) else ["files"])
def test_a_revert_in_progress_and_a_workspace_on_another_branch_hold_the_merge(host, user, refs):
    user.env["GIT_DEFAULT_REF_FORMAT"] = refs
    host.repo = user.repo(name=refs)
    host.git("branch", "other")
    user.commit(host.repo, {"regretted.txt": "x"})
    run = kept_with_nothing_touched(host, "dirty", lambda: host.git("revert", "--no-commit", "HEAD"))
    host.git("revert", "--abort")
    user.git(run.work, "switch", "other")
    assert "has left its branch" in host.ccr("runs", "merge", run.id, "--yes").stderr


@pytest.mark.parametrize("command", ["switch -qc other", "switch -q --detach", "reset -q --hard HEAD~"])
def test_nothing_is_merged_once_the_starting_point_was_left(host, user, repo, command):
    user.commit(repo, {"regretted.txt": "x"})
    kept_with_nothing_touched(host, "branch-moved", lambda: host.git(*command.split()))


def test_uncommitted_changes_at_the_start_are_named_and_unseen(host, repo):
    write_files(repo, {"README.md": "Draft.\n"})
    run = host.run(sh("cp README.md seen.txt")).ended(0, "passed")
    assert "will not see your uncommitted changes: README.md" in run.stderr
    assert contents(repo) == {"README.md": b"Draft.\n", "seen.txt": b"A project.\n"}


def test_a_kept_branch_that_the_user_has_taken_over_outlives_discard(host, user, repo):
    run = host.run(sh(WORK), args=["--keep"]).ended(0, "requested")
    host.git("worktree", "remove", run.work)
    host.git("switch", "-q", run.branch)
    mine = user.commit(repo, {"mine.txt": "mine\n"})
    assert host.ccr("runs", "discard", run.id, "--yes").returncode == 0
    assert host.git("rev-parse", "HEAD") == mine
