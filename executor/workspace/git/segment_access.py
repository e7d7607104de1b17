"""Gives a segment its scratch git directory, and afterwards keeps what the agent did in it."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from containers.mounts import Share
from executor.workspace.git import left_in_git, scratch_dir
from executor.workspace.git.file_modes import modes_set_by_agent
from executor.workspace.git.private_dir import PrivateGitDir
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
    contained: bool,
) -> list[Share]:
    """Make the scratch git directory in `folder`, at the commit `head`.

    Returns what a container must mount.
    """
    root, git_dir, pointer = Path(location.root), folder / "git", folder / "git-pointer"
    location = replace(location, start_branch=state.start_branch or location.start_branch)
    scratch_dir.make_scratch(git_dir, private_dir, location, head, [*state.copies, *state.left_out])
    pointer.write_bytes(scratch_dir.pointer_to(git_dir))
    state.lent = str(git_dir)
    state.save(Path(location.store))
    # In a container the pointer is mounted instead, and a git on the host never meets the agent's.
    if not contained:
        scratch_dir.point_workspace_at(root, git_dir)
    return [
        Share(root),
        Share(git_dir),
        Share(pointer, read_only=True, target=root / ".git"),
        *(Share(path, read_only=True) for path in scratch_dir.object_folders(private_dir.objects)),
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
        if not state.recheck_commit:
            git_dir = returned if is_folder(returned) else Path(state.lent)
            state.objects_borrowed |= left_in_git.save_git_only_work(
                git_dir, private_dir, aside / left_in_git.LEFT_IN_GIT
            )
            state.subjects += scratch_dir.commit_subjects(git_dir)
            if state.follows_agents_modes and is_folder(git_dir):
                state.modes |= modes_set_by_agent(git_dir, private_dir)
        state.lent = None
        state.save(store)
    remove_tree(returned)
