"""Merges a snapshot's work into the user's folder. A file that both sides changed stops the whole merge."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from executor.wording import listed
from executor.workspace.git.blob_names import blob_name
from executor.workspace.git.collisions import files_in_the_way
from executor.workspace.git.command import ABSENT, EXECUTABLE, LINK, Delta, deltas, nul_separated
from executor.workspace.git.history import History
from executor.workspace.merge.folder_edits import users_edits
from executor.workspace.protocol import MergeCandidate, UnsafeMerge, WorkspaceLocation
from executor.workspace.safe_files import (
    blocking_parent,
    ensure_access,
    is_folder,
    lstat_or_none,
    native_path,
    parents_of,
    remove_tree,
    with_executable_bit,
)


def drafts_folder(location: WorkspaceLocation) -> Path:
    """Where new files are written first. It is in the user's folder, so that each moves in one step."""
    return Path(location.source, f".ccr-{Path(location.root).name}")


def merged_folder(history: History, folder: Path) -> MergeCandidate | None:
    """What the folder would hold after `apply_work`, as a commit. None if it has all the work already."""
    found, due = _work_and_due(history, folder)
    if not due:
        return None
    _check_unchanged(folder, due)
    changes = (*users_edits(history, folder), *found)
    tree = history.private_dir.tree_with(history.base, changes, index="merge-index")
    if tree == history.tree_of(history.tip):
        return MergeCandidate(history.tip, tree)
    return MergeCandidate(history.merge_commit(tree, [history.tip], "[ccr chain] your own changes\n"), tree)


def _work_and_due(history: History, folder: Path) -> tuple[list[Delta], list[Delta]]:
    """All that the work changes, and the part of it that the folder still lacks."""
    if not folder.is_dir():
        raise UnsafeMerge("conflict", f"The folder {folder} is gone.")
    remove_tree(drafts_folder(history.location))
    found = deltas(history.private_dir.git, "diff-tree", "-r", history.base, history.tip)
    return found, [
        delta for delta in found if not _matches_blob(folder, delta.path, delta.new_mode, delta.new)
    ]


def apply_work(history: History, folder: Path) -> None:
    """Write the work into `folder`.

    Each file is replaced in one step, and this can be run again after a kill.
    """
    workspace, drafts = Path(history.location.root), drafts_folder(history.location)
    found, due = _work_and_due(history, folder)
    # All is written out first, so that a full disk stops the merge before it has changed a file.
    try:
        written = _write_drafts(history, [delta for delta in due if delta.new_mode != ABSENT], folder, drafts)
        _check_unchanged(folder, due)  # last, since the user may be at work meanwhile
        for delta in due:
            if delta.new_mode == ABSENT:
                _make_replaceable(folder / delta.path)
                os.unlink(native_path(folder / delta.path))
        for path, draft in written.items():
            _put(draft, folder / path)
    finally:
        remove_tree(drafts)
    _prune(folder, workspace, [delta.path for delta in found if delta.new_mode == ABSENT])


def _check_unchanged(folder: Path, due: Sequence[Delta]) -> None:
    changed = [
        d.path for d in due if d.old_mode != ABSENT and not _matches_blob(folder, d.path, d.old_mode, d.old)
    ]
    if conflicts := sorted({*changed, *files_in_the_way(folder, due)}):
        raise UnsafeMerge(
            "conflict", f"Both you and the chain changed {listed(conflicts)}. Undo or move your change first."
        )


def _matches_blob(folder: Path, path: str, mode: str, blob: str) -> bool:
    info = None if blocking_parent(folder, path) or is_folder(folder / path) else lstat_or_none(folder / path)
    if info is None or mode == ABSENT:
        return info is None and mode == ABSENT
    if sys.platform != "win32":
        is_link = stat.S_ISLNK(info.st_mode)
        if mode != (LINK if is_link else EXECUTABLE if info.st_mode & stat.S_IXUSR else "100644"):
            return False
    return blob_name(folder / path, like=blob) == blob


def _write_drafts(history: History, due: Sequence[Delta], folder: Path, drafts: Path) -> dict[str, Path]:
    """Have git write the sealed files, and give each the permissions of the file that it replaces."""
    if not due:
        return {}
    drafts.mkdir(mode=0o700)
    git = history.private_dir.over(drafts).using(GIT_INDEX_FILE=history.private_dir.path / "merge-index")
    git.run("read-tree", history.tip)
    git.run("checkout-index", "-z", "--stdin", feed=nul_separated(delta.path for delta in due))
    for delta in due:
        versions = (lstat_or_none(root / delta.path) for root in (folder, Path(history.location.root)))
        like = next((info for info in versions if info and stat.S_ISREG(info.st_mode)), None)
        if like and delta.new_mode != LINK:
            os.chmod(
                native_path(drafts / delta.path),
                with_executable_bit(like.st_mode, delta.new_mode == EXECUTABLE),
            )
    return {delta.path: drafts / delta.path for delta in due}


def _make_replaceable(path: Path) -> None:
    if sys.platform == "win32" and lstat_or_none(path) and not os.path.islink(native_path(path)):
        ensure_access(path, os.W_OK)


def _put(draft: Path, target: Path) -> None:
    if is_folder(target):
        remove_tree(target)  # it holds no file, or that would have been a conflict
    os.makedirs(native_path(target.parent), exist_ok=True)
    _make_replaceable(target)
    os.replace(native_path(draft), native_path(target))


def _prune(folder: Path, workspace: Path, deleted: Sequence[str]) -> None:
    """Remove the folders that the work emptied and removed."""
    for parent in sorted({parent for path in deleted for parent in parents_of(path)}, reverse=True):
        if (
            not is_folder(workspace / parent)
            and not blocking_parent(folder, parent)
            and is_folder(folder / parent)
        ):
            with suppress(OSError):
                os.rmdir(native_path(folder / parent))
