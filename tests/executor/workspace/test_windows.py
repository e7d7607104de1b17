"""What Windows makes hard. Whatever can also happen elsewhere is run everywhere."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from executor.errors import CcrError
from executor.programs import find_program
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Change, UnsafeMerge
from executor.workspace.safe_files import lstat_or_none, native_path
from tests.helpers.driver import Driver
from tests.helpers.support import WINDOWS, WINE, write_files

FILES = {"a.txt": "one\ntwo\n", "src/b.txt": "b\n"}
LONG = "/".join(["a-folder-with-a-name-of-some-length"] * 8) + "/file.txt"

real_junctions = pytest.mark.skipif(not WINDOWS or WINE, reason="needs real Windows")


@pytest.fixture(params=["worktree", "snapshot"])
def source(user, request):
    if request.param == "worktree":
        return user.repo(FILES, name="我的 project")
    write_files(user.root / "我的 project", FILES)
    return user.root / "我的 project"


def put(root, path, content):
    os.makedirs(native_path(Path(root, path).parent), exist_ok=True)
    with open(native_path(Path(root, path)), "wb") as file:
        file.write(content)


def get(root, path):
    with open(native_path(Path(root, path)), "rb") as file:
        return file.read()


def finish(workspace):
    workspace.merge()
    assert workspace.remove() == []
    assert not lstat_or_none(workspace.location.root)


def test_a_path_of_more_than_260_characters_is_merged_or_else_saved(user, opened, source):
    workspace = opened(source)
    put(workspace.location.root, LONG, b"deep\n")
    sealed, saved = workspace.seal("work").changes, workspace.save_unsealed(user.tmp)
    finish(workspace)
    # Only Git for Windows has core.longpaths. Upstream's port cannot see such a file.
    if WINDOWS and ".windows." not in user.git(user.root, "--version"):
        assert (saved, get(user.tmp, LONG)) == ([LONG], b"deep\n")
    else:
        assert sealed == (Change(LONG, "added"),)
        assert get(source, LONG) == get(opened(source).location.root, LONG) == b"deep\n"


def test_read_only_files_are_replaced_deleted_and_removed(opened, source):
    for name in FILES:
        (source / name).chmod(stat.S_IREAD)
    workspace = opened(source)
    root = Path(workspace.location.root)
    for name in FILES:
        (root / name).chmod(stat.S_IREAD | stat.S_IWRITE)
    shutil.rmtree(root / "src")
    write_files(root, {"a.txt": "new\n", "locked.txt": "x"})
    (root / "locked.txt").chmod(stat.S_IREAD)
    workspace.seal("work")
    finish(workspace)
    assert {path.name for path in source.iterdir()} - {".git"} == {"a.txt", "locked.txt"}
    assert get(source, "a.txt") == b"new\n"


def test_a_file_named_nul_stops_nothing_and_is_not_lost(user, opened, source):
    workspace = opened(source)
    put(workspace.location.root, "nul", b"output\n")
    put(workspace.location.root, "new.txt", b"new\n")
    sealed = {change.path for change in workspace.seal("work").changes}
    saved = workspace.save_unsealed(user.tmp)
    assert (sealed, saved) == (({"new.txt"}, ["nul"]) if WINDOWS else ({"new.txt", "nul"}, []))
    finish(workspace)
    assert get(user.tmp if WINDOWS else source, "nul") == b"output\n"


@pytest.mark.parametrize("ending", [b"\r\n", b"\n"])
def test_autocrlf_keeps_one_changed_line_one_line_however_the_file_is_saved(user, opened, ending):
    write_files(user.home, {".config/git/config": "[core]\nautocrlf = true\n"})
    repo = user.repo({"a.txt": "one\r\ntwo\r\n", "same.txt": "same\r\n"})
    workspace = opened(repo)
    assert get(workspace.location.root, "a.txt") == b"one\r\ntwo\r\n"
    write_files(
        workspace.location.root, {"a.txt": b"one" + ending + b"2" + ending, "same.txt": b"same" + ending}
    )
    workspace.seal("work")
    finish(workspace)
    assert user.git(repo, "diff", "--numstat", "HEAD~", "HEAD") == "1\t1\ta.txt"
    assert get(repo, "a.txt") == b"one\r\n2\r\n"


def test_a_git_in_the_repository_is_never_picked_up(user, opened, source, monkeypatch):
    name = "git.exe" if WINDOWS else "git"
    stand_in = shutil.which("hostname" if WINDOWS else "true")
    monkeypatch.chdir(source)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", os.environ["PATH"]]))
    monkeypatch.delenv("NoDefaultCurrentDirectoryInExePath", raising=False)
    shutil.copy(stand_in, source / name)
    assert b"git version" not in subprocess.run(["git", "--version"], capture_output=True).stdout

    find_program.cache_clear()
    workspace = opened(source)
    shutil.copy(stand_in, Path(workspace.location.root, "src", name))
    workspace.seal("work")
    finish(workspace)
    assert (source / "src" / name).exists()


@pytest.mark.windows
def test_a_file_held_open_leaves_a_named_leftover_that_clean_finishes(user):
    with Driver(user, user.repo(), "worktree") as driver:
        run = driver.run({"name": "work", "run": "echo work > held.txt"}, args=["--keep"]).ended(
            0, "requested"
        )
        with open(run.work / "held.txt", "rb"):
            merged = driver.ccr("runs", "merge", run.id)
            assert merged.returncode == 0, merged.stderr
            assert "ccr runs clean" in merged.stdout and "held.txt" in merged.stdout
            assert "cannot be deleted yet" in driver.ccr("runs", "clean").stdout
        assert f"{run.id} deleted" in driver.ccr("runs", "clean").stdout
        assert (driver.repo / "held.txt").exists()
        assert not driver.workspaces()
        assert len(driver.git("worktree", "list").splitlines()) == 1


@pytest.mark.windows
def test_a_merge_stopped_by_a_file_that_the_user_holds_open_is_finished_later(opened, source):
    workspace = opened(source)
    write_files(workspace.location.root, dict.fromkeys(FILES, "new\n"))
    workspace.seal("work")
    with open(source / "src/b.txt", "rb"), pytest.raises(CcrError, match=r"b\.txt"):
        workspace.merge()
    finish(workspace_at(workspace.location))
    assert get(source, "a.txt") == get(source, "src/b.txt") == b"new\n"


def junction(link, target):
    subprocess.run(["cmd", "/c", "mklink", "/J", link, target], check=True, capture_output=True)
    assert (link / "precious.txt").exists()


@real_junctions
def test_a_junction_is_removed_and_never_entered(user, opened, source):
    write_files(user.root, {"outside/precious.txt": "precious"})
    workspace = opened(source)
    junction(Path(workspace.location.root, "sealed"), user.root / "outside")
    assert workspace.seal("work").changes == ()
    junction(Path(workspace.location.root, "later"), user.root / "outside")
    assert workspace.read("later/precious.txt", 100) is None
    assert workspace.save_unsealed(user.tmp) == []
    finish(workspace)
    assert get(user.root, "outside/precious.txt") == b"precious"


@real_junctions
def test_nothing_is_merged_through_a_junction(user, opened, source):
    write_files(user.root, {"outside/precious.txt": "precious"})
    workspace = opened(source)
    write_files(workspace.location.root, {"out/new.txt": "new"})
    workspace.seal("work")
    junction(source / "out", user.root / "outside")
    with pytest.raises(UnsafeMerge):
        workspace.merge()
    assert os.listdir(user.root / "outside") == ["precious.txt"]
