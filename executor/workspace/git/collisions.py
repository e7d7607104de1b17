"""Finds the files that stand where a merge or a rollback would write one."""

import functools
from collections.abc import Sequence
from pathlib import Path

from executor.workspace.git.command import ABSENT, SUBMODULE, Delta
from executor.workspace.safe_files import blocking_parent, is_folder, lstat_or_none, walk


def files_in_the_way(root: Path, found: Sequence[Delta]) -> list[str]:
    """Return what in `root` stands where `found` adds a file or needs a folder, unless it deletes that."""
    deleted = {delta.path for delta in found if delta.new_mode == ABSENT}
    blocking: set[str] = set()
    blocking_parent_of = functools.cache(lambda folder: blocking_parent(root, f"{folder}/"))
    for delta in found:
        if delta.new_mode in (ABSENT, SUBMODULE):
            continue
        if parent := blocking_parent_of(delta.path.rpartition("/")[0]):
            blocking.add(parent)
        elif delta.old_mode not in (ABSENT, SUBMODULE):  # git deletes a submodule's files without a look
            continue
        elif is_folder(root / delta.path):
            blocking.update(f"{delta.path}/{path}" for path, _ in walk(root / delta.path))
        elif lstat_or_none(root / delta.path):
            blocking.add(delta.path)
    return sorted(blocking - deleted)
