"""An agent's everyday git commands lose none of its work, and never reach the user's repository."""

import pytest

from tests.helpers.steps import contents, saved_files, saved_folder, sh, unguarded
from tests.helpers.support import write_files

pytestmark = pytest.mark.posix


def test_switching_branch_and_resetting_lose_no_file(both):
    both.run(
        sh("git switch -qc side && echo a > a && git add a && git commit -qm 'Add a'", "one"),
        sh("git switch main; git reset -q HEAD~ && git switch -q --detach && echo b > b", "two"),
    ).ended(0, "passed")
    assert both.git("ls-files").split() == ["README.md", "a", "b"]
    assert both.git("log", "-2", "--format=%B").split("\n\n") == [
        "[ccr chain] two",
        "[ccr chain] one",
        "- Add a",
    ]
    assert both.git("branch", "--format=%(refname:short)") == "main"


def test_the_users_branches_stash_tags_and_settings_are_out_of_reach(both, repo):
    both.git("branch", "precious")
    both.git("tag", "v1")
    write_files(repo, {"README.md": "Stashed.\n"})
    both.git("stash")
    before = both.git("for-each-ref"), (repo / ".git/config").read_text()
    work = "git tag -d v1 && git stash clear && git config user.name Agent && git gc -q --prune=now"
    both.run(sh(f"{work} && ! git branch -D precious")).ended(0, "no-changes")
    assert (both.git("for-each-ref"), (repo / ".git/config").read_text()) == before
    assert both.git("fsck") == ""


def test_files_survive_git_init_in_a_sub_folder(both, user, repo):
    user.commit(repo, {"src/a": "a\n", ".gitignore": "deps/\n"})
    scaffold = "for d in app empty app/inner src deps/x; do git init -q $d && echo x > $d/x; done"
    both.run(
        sh(f"{scaffold} && git -C app add x && git -C app commit -qm Scaffold", "scaffold"),
        sh("test -d deps/x/.git && test ! -e src/.git && test ! -e app/.git", "check"),
    ).ended(0, "passed")
    assert set(contents(repo)) == {
        ".gitignore",
        "README.md",
        "app/x",
        "app/inner/x",
        "empty/x",
        "src/a",
        "src/x",
    }


def test_files_survive_a_new_repository_in_place_of_the_workspaces_own(host):
    work = "rm .git && git init -q && echo a > a && git add -A && git commit -qm Anew"
    host.run(unguarded(host, work, "one"), sh("git log -2 --format=%s > log", "two")).ended(0, "passed")
    assert host.git("show", "HEAD:log", "HEAD:a") == "[ccr chain] one\nA commit\na"


def test_a_hard_reset_past_an_earlier_seal_leaves_that_seal_on_the_branch(both):
    undo = unguarded(both, "git reset -q --hard HEAD~ && echo b > b", "two")
    both.run(sh("echo a > a", "one"), undo).ended(0, "passed")
    assert both.git("show", "HEAD~:a", "HEAD:b") == "a\nb"


def test_work_left_in_a_stash_or_on_another_branch_is_saved(both, repo):
    def on(branch):
        return f"git switch -qc {branch} && echo x > {branch} && git add . && git commit -m x && git switch -"

    work = f"{on('left')} && {on('taken')} && git merge -q taken && echo stashed > README.md && git stash -q"
    run = both.run(sh(work)).ended(0, "passed")
    (saved,) = (saved_folder(both, run) / "left-in-git").iterdir()
    assert f"left-in-git/{saved.name}/" in run.stderr
    assert both.git("ls-files").split() == ["README.md", "taken"]

    both.git("fetch", "-q", saved, "refs/heads/*:refs/heads/saved/*")
    assert both.git("branch", "--format=%(refname:short)").split() == [
        "main",
        "saved/branch-0",
        "saved/stash-0",
    ]
    assert both.git("show", "saved/branch-0:left") == "x"
    both.git("stash", "apply", "saved/stash-0")
    assert (repo / "README.md").read_text() == "stashed\n"


def test_work_that_a_stopped_rebase_put_away_or_another_worktree_made_is_saved(host, user):
    write_files(user.home, {".config/git/config": "[core]\nlogAllRefUpdates = false\n"})
    work = """
        add() { echo $1 > $1 && git add $1 && git commit -qm $1; }
        for b in left taken; do git worktree add -qb $b $TMPDIR/$b && (cd $TMPDIR/$b; add $b); done
        add a && git merge -q --no-edit taken && add b && add c && echo uncommitted > README.md
        GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -i --autostash HEAD~2
    """
    run = host.run(unguarded(host, work)).ended(0, "passed")
    (saved,) = (saved_folder(host, run) / "left-in-git").iterdir()
    assert host.git("ls-files").split() == ["README.md", "a", "b", "taken", "work.sh"]
    assert sorted(contents(saved / "refs/heads")) == ["branch-0", "branch-1", "stash-0"]
    shown = host.git("--git-dir", saved, "show", "stash-0:README.md", "branch-0:c", "branch-1:left")
    assert shown.split() == ["uncommitted", "c", "left"]


def test_a_stash_that_was_popped_and_a_branch_that_was_returned_to_leave_nothing_to_save(host):
    work = (
        "echo a > a && git add a && git commit -qm a && git switch -q --detach HEAD~ && git switch -q - "
        "&& echo b >> a && git stash -q && git stash pop -q"
    )
    assert not saved_files(host, host.run(sh(work)).ended(0, "passed"))
    assert host.git("show", "HEAD:a") == "a\nb"


def test_files_and_folders_may_swap_places_and_lose_their_permissions(host, user, repo):
    user.commit(repo, {"folder/a": "a\n", "linked/a": "a\n", "file": "f\n", "pipe": "p\n"})
    work = (
        "rm -r folder file pipe && echo f > folder && mkdir file && echo a > file/a && mkfifo pipe "
        "&& mv linked real && ln -s real linked && chmod 0 file/a file"
    )
    host.run(sh(work)).ended(0, "passed")
    assert host.git("ls-files").split() == ["README.md", "file/a", "folder", "linked", "real/a"]
    assert not host.workspaces()


def test_a_huge_file_of_holes_is_saved_and_neither_read_nor_filled(host):
    run = host.run(sh("echo a | tee a > data.mdb && truncate -s 2G data.mdb")).ended(0, "passed")
    assert host.git("ls-files").split() == ["README.md", "a"]
    saved = (saved_folder(host, run) / "data.mdb").stat()
    assert saved.st_size == 2 << 30
    assert 0 < saved.st_blocks < 1000


def test_a_committed_verdict_is_neither_believed_nor_deleted(host, model, user, repo):
    user.commit(repo, {".ccr-chain/verdict": "pass\n"})
    model.scripts = {"<review>": []}
    run = host.run(sh("echo a > a"), {"name": "review", "review": True}).ended(3, "review")
    assert host.git("diff", "--name-only", "main", run.branch) == "a"
