"""Lends a segment its scratch git directory, and afterwards keeps what the agent did in it."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from containers.mounts import Share
from executor.workspace.git import left_in_git, scratch_dir
from executor.workspace.git.file_modes import modes_set_by_agent
from executor.workspace.git.private_dir import Private
from executor.workspace.protocol import Place
from executor.workspace.safe_files import is_folder, remove_tree
from executor.workspace.state import Memory

RETURNED = "returned-git"
"""Where in the store the directory lies between the end of its segment and the reading of its logs."""


def lend(
    place: Place, memory: Memory, private: Private, head: str, folder: Path, *, contained: bool
) -> list[Share]:
    """Make the directory in `folder`, at the commit `head`. Returns what a container must mount."""
    root, git_dir, pointer = Path(place.root), folder / "git", folder / "git-pointer"
    place = replace(place, start_branch=memory.start_branch or place.start_branch)
    scratch_dir.make_scratch(git_dir, private, place, head, [*memory.copies, *memory.left_out])
    pointer.write_bytes(scratch_dir.pointer_to(git_dir))
    memory.lent = str(git_dir)
    memory.save(Path(place.store))
    # In a container the pointer is mounted instead, and a git on the host never meets the agent's.
    if not contained:
        scratch_dir.point(root, git_dir)
    return [
        Share(root),
        Share(git_dir),
        Share(pointer, read_only=True, target=root / ".git"),
        *(Share(path, read_only=True) for path in scratch_dir.object_folders(private.objects)),
    ]


def take_back(place: Place, memory: Memory, private: Private, own_git_dir: Path, aside: Path) -> None:
    """Point the workspace at `own_git_dir` again. Work that is only in the agent's git goes to `aside`."""
    root, store = Path(place.root), Path(place.store)
    returned = store / RETURNED
    if memory.lent:
        # First, and needing no space: the segment's folder is deleted even if the rest fails.
        with suppress(OSError):
            os.rename(memory.lent, returned)
    if is_folder(root):
        scratch_dir.point(root, own_git_dir)
    if memory.lent:
        if not memory.on_trial:
            git_dir = returned if is_folder(returned) else Path(memory.lent)
            memory.objects_borrowed |= left_in_git.rescue(git_dir, private, aside / left_in_git.LEFT_IN_GIT)
            memory.subjects += scratch_dir.commit_subjects(git_dir)
            if memory.follows_agents_modes and is_folder(git_dir):
                memory.modes |= modes_set_by_agent(git_dir, private)
        memory.lent = None
        memory.save(store)
    remove_tree(returned)
