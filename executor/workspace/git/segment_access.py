"""Gives a segment its scratch git directory, and afterwards keeps what the agent did in it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from containers.mounts import OWN_FOLDER, Share
from executor.workspace.git import left_in_git, scratch_dir
from executor.workspace.git.file_modes import modes_set_by_agent
from executor.workspace.git.private_dir import PrivateGitDir, borrow_objects
from executor.workspace.protocol import WorkspaceLocation
from executor.workspace.safe_files import is_folder, remove_tree
from executor.workspace.state import WorkspaceState

RETURNED = "returned-git"
"""Where in the store the directory lies between the end of its segment and the reading of its logs."""


def attach_scratch_dir(
    location: WorkspaceLocation,
    state: WorkspaceState,
    private_dir: PrivateGitDir,
    head: str,
    folder: Path,
    *,
    hidden: Sequence[str],
    contained: bool,
) -> list[Share]:
    """Make the workspace's scratch git directory in `folder`. Returns what a container must mount."""
    location = replace(location, start_branch=state.start_branch or location.start_branch)
    git_dir = folder / "git"
    scratch_dir.make_scratch(git_dir, private_dir, location, head, private_dir.index, hidden)
    state.lent = str(git_dir)
    state.save(Path(location.store))
    return share_with_git(location, git_dir, private_dir.objects, contained=contained)


def share_with_git(
    location: WorkspaceLocation, git_dir: Path, objects: Path, *, contained: bool
) -> list[Share]:
    """Lead the `.git` of `location` to a scratch git directory. Returns what a container must mount."""
    root, pointer = Path(location.root), git_dir.with_name("git-pointer")
    pointer.write_bytes(scratch_dir.pointer_to(git_dir))
    # In a container the pointer is mounted instead, and a git on the host never meets the agent's.
    if not contained:
        scratch_dir.point_workspace_at(root, git_dir)
    return [
        Share(root, target=location.seen_root),
        Share(git_dir),
        Share(pointer, read_only=True, target=location.seen_root / ".git"),
        *_share_objects(location, git_dir, scratch_dir.object_folders(objects)),
    ]


def _share_objects(location: WorkspaceLocation, git_dir: Path, folders: Sequence[Path]) -> list[Share]:
    if not location.mount:
        return [Share(path, read_only=True) for path in folders]
    # The workspace stands where the user's git directory would, so the objects get a path of ccr's.
    moved = {path: Path(f"{OWN_FOLDER}/git{path}") for path in folders}
    borrow_objects(git_dir, *moved.values())
    # One object folder names another by its path on the host.
    named = [path for path in folders[1:] if not path.is_relative_to(location.mount)]
    return [
        *(Share(path, read_only=True, target=target, only_at_target=True) for path, target in moved.items()),
        *(Share(path, read_only=True) for path in named),
    ]


def detach_scratch_dir(
    location: WorkspaceLocation,
    state: WorkspaceState,
    private_dir: PrivateGitDir,
    own_git_dir: Path,
    aside: Path,
) -> None:
    """Point the workspace at `own_git_dir` again. Work that is only in the agent's git goes to `aside`."""
    root, store = Path(location.root), Path(location.store)
    returned = store / RETURNED
    if state.lent:
        # First, and needing no space: the segment's folder is deleted even if the rest fails.
        with suppress(OSError):
            os.rename(state.lent, returned)
    if is_folder(root):
        scratch_dir.point_workspace_at(root, own_git_dir)
    if state.lent:
        if not (state.recheck_commit or state.setting_up):
            git_dir = returned if is_folder(returned) else Path(state.lent)
            state.objects_borrowed |= left_in_git.save_git_only_work(
                git_dir, private_dir, aside / left_in_git.LEFT_IN_GIT
            )
            state.subjects += scratch_dir.commit_messages(git_dir)
            if state.follows_agents_modes and is_folder(git_dir):
                state.modes |= modes_set_by_agent(git_dir, private_dir)
        state.lent = None
        state.save(store)
    remove_tree(returned)
