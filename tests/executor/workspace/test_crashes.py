"""Each call in a workspace's life is cut short and repeated, and all must end as it does unbroken.

A step is each file that ccr opens, moves or deletes and each git that it starts. CCR_TEST_EVERY_STEP=1 tries
them all, and otherwise a spread of them is tried.
"""

import functools
import itertools
import multiprocessing
import os
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import pytest

from executor.errors import CcrError
from executor.workspace.git.staging import StagingArea
from executor.workspace.kinds.table import workspace_at
from executor.workspace.protocol import Squash, UnsafeMerge
from tests.helpers.steps import contents, script
from tests.helpers.support import wait_until, write_files

pytestmark = [pytest.mark.posix, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]

STRIDE = 1 if os.environ.get("CCR_TEST_EVERY_STEP") else 37
STEPS = ("open", "os.rename", "os.remove", "os.rmdir", "subprocess.Popen")
BEFORE = {"edited": b"old\n", "gone/gone": b"gone\n", "swapped": b"file\n"}
AFTER = {"edited": b"new\n", "swapped/inside": b"inside\n", "mine": b"mine\n", "theirs": b"theirs\n"}


def edit(workspace):
    root = Path(workspace.location.root)
    shutil.rmtree(root / "gone")
    (root / "swapped").unlink()
    write_files(root, {"edited": "new\n", "swapped/inside": "inside\n"})


def open_for_segment(workspace, folder):
    with workspace.open_for_segment(folder, contained=False):
        pass


def move_on(user, source):
    write_files(source, {"theirs": "theirs\n"})
    if (source / ".git").exists():
        user.commit(source, {})


def check_the_merge(workspace):
    """The check litters, as tests do."""
    root = Path(workspace.location.root)
    workspace.undo_recheck()
    with workspace.prepared_for_recheck(workspace.merge_candidate().commit):
        assert (root / "theirs").exists() and (root / "edited").read_text() == "new\n"
        with suppress(OSError):
            write_files(root, {"edited": "litter\n", "litter/new": "litter\n"})
        workspace.seal("check")


def life(user, source, squash):
    """What ccr does, and between that, marked False, what others do. Each is given the workspace."""
    first = user.tmp / "first-seal"
    return [
        (True, lambda workspace: workspace.open([], lambda message: None)),
        (True, lambda workspace: open_for_segment(workspace, user.tmp)),
        (False, edit),
        (True, lambda workspace: workspace.seal("one")),
        (False, lambda workspace: first.write_text(workspace.head())),
        (False, lambda workspace: write_files(workspace.location.root, {"edited": "bad", "mine": "mine\n"})),
        (True, lambda workspace: workspace.seal("two")),
        (True, lambda workspace: workspace.roll_back(first.read_text(), keep=["mine"])),
        (False, lambda workspace: move_on(user, source)),
        (True, check_the_merge),
        (True, lambda workspace: workspace.seal("edits", by_user=True)),
        (True, lambda workspace: workspace.merge(workspace.merge_candidate(), squash)),
        (True, lambda workspace: workspace.remove()),
    ]


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_the_disk():
    """No file can grow. ccr gets an error, and a git that writes is killed with its locks in place."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def cut_short(action, step, fault):
    """Run `action` in a child that meets `fault` at its step number `step`. False if it has fewer."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        counter = itertools.count()

        def watch(event, _):
            if event in STEPS and next(counter) == step:
                os.write(writer, b"met")
                fault()

        try:
            sys.addaudithook(watch)
            action()
        except CcrError:
            pass
        except BaseException:
            os.write(writer, traceback.format_exc().encode())
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        said = pipe.read().decode()
    os.waitpid(child, 0)
    assert said in ("", "met"), said
    return bool(said)


@pytest.mark.parametrize("fault", [kill, fill_the_disk])
@pytest.mark.parametrize("kind", ["worktree", "squash", "snapshot"])
def test_every_step_can_be_cut_short_and_repeated(user, plan, kind, fault):
    for step in itertools.count(0, STRIDE):
        source = user.repo(BEFORE, f"source-{step}")
        if kind == "snapshot":
            shutil.rmtree(source / ".git")
        location, met = plan(source)[0], False
        for is_ccrs, action in life(
            user, source, Squash("One\n", may_sign=False) if kind == "squash" else None
        ):
            if is_ccrs:
                met |= cut_short(functools.partial(action, workspace_at(location)), step, fault)
            action(workspace_at(location))
        assert contents(source) == AFTER, step
        assert not Path(location.root).exists()
        if kind != "snapshot":
            assert user.git(source, "status", "--porcelain") == ""
            assert user.git(source, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
            assert len(user.git(source, "log", "--oneline").splitlines()) == (3 if kind == "squash" else 5)
            assert not [*source.glob(".git/**/*.lock"), *source.glob(".git/worktrees")]
        if not met:
            break
    assert step >= STRIDE


@pytest.fixture
def half_merged(user, opened):
    """git was killed in the user's checkout, after it had written `a` and before `z`."""
    repo, armed = (
        user.repo({"a": "old\n", "z": "old\n", ".gitattributes": "m filter=x\n"}),
        user.tmp / "armed",
    )
    program = script(user.root / "filter", f"if rm {armed}; then kill -9 $PPID; fi; cat")
    user.git(repo, "config", "filter.x.smudge", program)
    workspace = opened(repo)
    write_files(workspace.location.root, dict.fromkeys("amz", "new\n"))
    workspace.seal("work")
    armed.touch()
    with pytest.raises(CcrError, match="Merging again finishes it"):
        workspace.merge()
    assert (repo / "a").read_text() == "new\n"
    assert (repo / ".git/index.lock").exists()
    return repo, workspace_at(workspace.location)


def test_a_merge_whose_git_was_killed_is_finished(user, half_merged):
    repo, workspace = half_merged
    assert workspace.merge() == user.git(repo, "rev-parse", "HEAD") == workspace.head()
    assert user.git(repo, "status", "--porcelain") == ""


def test_finishing_a_merge_overwrites_no_edit_made_since(user, half_merged):
    repo, workspace = half_merged
    write_files(repo, {"z": "mine\n"})
    with pytest.raises(UnsafeMerge, match="not committed: z"):
        workspace.merge()
    assert (repo / "z").read_text() == "mine\n"
    user.git(repo, "restore", "z")
    assert workspace.merge() == workspace.head()
    assert user.git(repo, "status", "--porcelain") == ""


def test_a_half_done_merge_of_work_that_was_rolled_back_since_is_not_finished(user, half_merged):
    repo, workspace = half_merged
    workspace.roll_back(workspace.location.base)
    workspace.merge()
    assert user.git(repo, "rev-parse", "HEAD") == workspace.location.base


def test_an_edit_made_after_a_rollback_was_cut_short_is_saved(user, opened, monkeypatch):
    workspace = opened(user.repo(BEFORE))
    edit(workspace)
    workspace.seal("work")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StagingArea, "restore", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        workspace.roll_back(workspace.location.base)
    write_files(workspace.location.root, {"edited": "mine\n"})
    assert workspace.seal("edits").commit == workspace.location.base
    assert contents(workspace.location.root) == BEFORE
    assert [(user.tmp / path).read_text() for path in workspace.save_unsealed(user.tmp)] == ["mine\n"]


def test_a_git_that_outlives_ccr_is_waited_for(user, opened):
    repo, started = user.repo({".gitattributes": "m filter=x\n"}), user.tmp / "started"
    user.git(
        repo, "config", "filter.x.smudge", script(user.root / "filter", f"touch {started}; sleep 1; cat")
    )
    workspace = opened(repo)
    write_files(workspace.location.root, dict.fromkeys("amz", "new\n"))
    workspace.seal("work")
    merging = multiprocessing.get_context("fork").Process(target=workspace.merge)
    merging.start()
    wait_until(started.exists)
    merging.kill()
    merging.join()
    started.unlink()
    assert workspace_at(workspace.location).merge() == workspace.head()
    assert user.git(repo, "status", "--porcelain") == ""
    assert not started.exists()  # the first git did it all
