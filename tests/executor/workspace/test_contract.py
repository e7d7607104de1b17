"""What every kind of workspace does alike."""

from pathlib import Path

import pytest

from executor.errors import CcrError, UsageError
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Change, Seal
from executor.workspace.safe_files import remove_tree
from tests.helpers.steps import contents
from tests.helpers.support import write_files

FILES = {"kept.txt": "kept\n", "edited.txt": "old\n", "gone/gone.txt": "gone\n"}
CHANGES = [
    Change("edited.txt", "modified"),
    Change("gone/gone.txt", "deleted"),
    Change("new/新.bin", "added"),
]
ISOLATED = ["worktree", "snapshot", "clone"]
isolated = pytest.mark.parametrize("kind", ISOLATED)


@pytest.fixture(params=[*ISOLATED, "in-place"])
def kind(request):
    return request.param


@pytest.fixture
def source(user, kind):
    if kind != "snapshot":
        return user.repo(FILES)
    write_files(user.root / "plain", FILES)
    return user.root / "plain"


@pytest.fixture
def workspace(opened, source, kind):
    workspace = opened(source, isolate=kind != "in-place", untrusted=kind == "clone")
    assert workspace.location.kind == kind
    return workspace


def work(workspace):
    write_files(workspace.location.root, {"edited.txt": "newer\n", "new/新.bin": b"\0\1\2"})
    remove_tree(Path(workspace.location.root, "gone"))
    return workspace.seal("work")


def test_a_seal_reports_what_changed_since_the_last_and_changes_reports_it_all(workspace):
    assert list(work(workspace).changes) == CHANGES
    write_files(workspace.location.root, {"kept.txt": "kept\n", "later.txt": "x"})
    assert workspace.seal("later").changes == (Change("later.txt", "added"),)
    head = workspace.head()
    idle = workspace.seal("idle")
    assert (idle.commit, idle.changes) == (head, ())
    assert set(workspace_at(workspace.location).changes()) == {*CHANGES, Change("later.txt", "added")}


@isolated
def test_the_patch_applies_to_the_source_even_after_removal(user, workspace):
    work(workspace)
    assert workspace.remove() == []
    later = workspace_at(workspace.location)
    assert later.changes() == CHANGES
    (user.root / "work.patch").write_bytes(b"".join(later.diff()))
    other = user.repo(FILES, name="other")
    user.git(other, "apply", user.root / "work.patch")
    assert (other / "new/新.bin").read_bytes() == b"\0\1\2"
    assert not (other / "gone").exists()


def test_notes_are_never_sealed(workspace):
    notes = {".ccr-chain/verdict": b"\xef\xbb\xbfpass\r\n", ".ccr-chain/findings.md": "没问题"}
    write_files(workspace.location.root, notes)
    assert workspace.seal("review").changes == ()
    assert workspace.read(".ccr-chain/verdict", 100) == "pass\r\n"


def test_read_gives_the_start_of_a_file_and_nothing_outside(user, workspace):
    write_files(user.root, {"outside.txt": "secret"})
    assert workspace.read("kept.txt", 3) == "kep"
    assert workspace.read("gone", 100) is None
    assert workspace.read(str(user.root / "outside.txt"), 100) is None


@pytest.mark.parametrize("kind", ["worktree"])
def test_a_file_that_the_starting_commit_lacks_is_not_read_whatever_its_name(workspace):
    assert workspace.read_committed("kept.txt", 3) == "kep"
    assert workspace.read_committed("a blob b", 3) is None


@isolated
def test_the_agents_commits_become_the_body_of_one_seal(user, workspace):
    root = Path(workspace.location.root)
    assert workspace.head() == workspace.location.base
    with workspace.open_for_segment(user.tmp, contained=False):
        assert user.git(root, "status", "--porcelain") == ""
        user.commit(root, {"a": "a"}, "Add a")
        user.commit(root, {"b": "b"}, "Add bee")
        user.git(root, "commit", "--amend", "-m", "Add b")
    workspace.seal("implement")
    assert user.git(root, "log", "-1", "--format=%B") == "[ccr chain] implement\n\n- Add a\n- Add b"
    assert user.git(root, "rev-parse", "HEAD~") == workspace.location.base
    assert user.git(root, "status", "--porcelain") == ""


@isolated
def test_a_later_process_seals_what_a_killed_one_had_given_a_segment(user, workspace):
    root = Path(workspace.location.root)
    never_left = workspace.open_for_segment(user.tmp, contained=False)
    never_left.__enter__()
    user.commit(root, {"a": "a"}, "Add a")
    write_files(workspace.location.store, {"git/index.lock": ""})
    assert workspace_at(workspace.location).seal("implement").changes == (Change("a", "added"),)
    assert user.git(root, "log", "-1", "--format=%B") == "[ccr chain] implement\n\n- Add a"


@isolated
def test_rolling_back_restores_the_files_and_keeps_the_attempt(user, workspace):
    root, base = Path(workspace.location.root), workspace.head()
    write_files(root, {".gitignore": "out/\n", "out/built": "x"})
    attempt = work(workspace).commit
    workspace.roll_back(base)
    assert {name: (root / name).read_text() for name in FILES} == FILES
    assert not (root / "new").exists()
    assert workspace.seal("again").commit == base
    assert attempt in user.git(root, "rev-list", "--all")
    assert not (root / "out/built").exists()


@pytest.mark.parametrize("kind", ["worktree"])
def test_rolling_back_saves_the_ignored_files_that_it_displaces(user, workspace):
    root, base = Path(workspace.location.root), workspace.head()
    write_files(root, {".gitignore": "out/\ngone/\n", "out/built": "built"})
    work(workspace)
    write_files(root, {"gone/gone.txt": "mine"})
    workspace.roll_back(base)
    saved = workspace.save_unsealed(user.tmp)
    assert sorted((user.tmp / path).read_text() for path in saved) == ["built", "mine"]
    assert contents(root).keys() == FILES.keys()


@isolated
def test_rolling_back_spares_the_paths_to_keep_and_may_be_repeated(user, workspace):
    root, base = Path(workspace.location.root), workspace.head()
    work(workspace)
    write_files(root, {"new/mine.txt": "mine\n", "edited.txt": "mine\n"})
    (root / "kept.txt").unlink()
    keep = [change.path for change in workspace.seal("edits at the pause").changes]
    workspace.roll_back(base, keep=keep)
    head = workspace.head()
    workspace.roll_back(base, keep=keep)
    assert contents(root) == {"edited.txt": b"mine\n", "new/mine.txt": b"mine\n", "gone/gone.txt": b"gone\n"}
    assert workspace.seal("again") == Seal(head, ())
    assert user.git(root, "rev-parse", "HEAD~") == base
    assert workspace.save_unsealed(user.tmp) == []


@isolated
def test_a_commit_made_at_a_pause_is_built_upon(user, workspace):
    root = Path(workspace.location.root)
    theirs = user.commit(root, {"theirs": "x"}, "By the user")
    sealed = workspace.seal("edits at the pause")
    assert (sealed.commit, sealed.changes) == (theirs, (Change("theirs", "added"),))
    work(workspace)
    assert user.git(root, "rev-parse", "HEAD~") == theirs


@isolated
def test_a_deleted_workspace_is_not_sealed_as_deletions_and_is_made_again(workspace):
    tip = work(workspace).commit
    remove_tree(Path(workspace.location.root))
    later = workspace_at(workspace.location)
    assert later.seal("resume").commit == tip
    later.open([], lambda message: None)
    assert Path(later.location.root, "edited.txt").read_text() == "newer\n"
    assert later.seal("resume").commit == tip


@isolated
def test_an_agent_cannot_make_its_changes_unreadable(workspace):
    write_files(workspace.location.root, {".gitattributes": "* -diff\n"})
    work(workspace)
    assert b"+newer" in b"".join(workspace.diff())


@isolated
def test_a_file_that_git_cannot_convert_is_sealed_as_it_is(workspace):
    rule = "*.txt working-tree-encoding=UTF-16\n"
    write_files(workspace.location.root, {".gitattributes": rule, "odd.txt": "odd", "fine": "x"})
    assert {"odd.txt", "fine"} <= {change.path for change in workspace.seal("work").changes}


@pytest.mark.parametrize("kind", ["worktree", "snapshot"])
def test_merging_twice_is_merging_once(workspace, source):
    work(workspace)
    assert workspace.merge() == workspace_at(workspace.location).merge()
    assert workspace.remove() == workspace.remove() == []
    assert {path.name for path in source.iterdir()} - {".git"} == {"kept.txt", "edited.txt", "new"}
    assert (source / "edited.txt").read_text() == "newer\n"
    assert not Path(workspace.location.root).exists()


@pytest.mark.parametrize("kind", ["worktree"])
def test_a_workspace_of_many_files_is_removed_whole(workspace):
    write_files(workspace.location.root, {f"many/{number % 7}/{number}": "" for number in range(2001)})
    assert workspace.remove() == []
    assert not Path(workspace.location.root).exists()


@pytest.mark.parametrize("kind", ["clone"])
def test_a_clone_is_never_merged(workspace):
    with pytest.raises(UsageError, match="git fetch"):
        workspace.merge()


@pytest.mark.parametrize("kind", ["worktree"])
def test_a_workspace_whose_repository_is_gone_says_so_and_can_be_removed(user, workspace, source):
    source.rename(user.root / "moved")
    with pytest.raises(CcrError, match="moved or deleted"):
        work(workspace)
    assert workspace.remove() == []


@pytest.mark.parametrize("kind", ["worktree"])
def test_a_seal_that_fails_leaves_the_files_for_the_next(workspace, source):
    objects = source / ".git/objects"
    objects.rename(source / ".git/away")
    with pytest.raises(CcrError):
        work(workspace)
    (source / ".git/away").rename(objects)
    assert list(workspace.seal("work").changes) == CHANGES
