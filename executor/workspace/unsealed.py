"""Saves the files that no seal can hold, such as ignored output, before the workspace is removed."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from executor.workspace.file_stamps import Stamps, stamp, stamp_of, stamps, work_files
from executor.workspace.safe_files import (
    blocking_parent,
    copy_entry,
    ensure_access,
    escapes_root,
    is_folder,
    is_huge_sparse_file,
    lstat_or_none,
    native_path,
    parents_of,
    remove_tree,
)

_DELETIONS = "deleted-files.txt"
_NOISE = (".pyc", ".DS_Store", ".eslintcache")
_MOST_NAMES = 10


def stamp_provided(root: Path, paths: Iterable[str]) -> Stamps:
    """Note the files that ccr itself put outside the seals, so as to save only those that change."""
    found: Stamps = {}
    for path in paths:
        if is_folder(root / path):
            found |= {f"{path}/{name}": value for name, value in stamps(root / path).items()}
        else:
            found[path] = stamp(lstat_or_none(root / path))
    return found


def save(
    root: Path,
    into: Path,
    sealed: Collection[str],
    provided: Mapping[str, str],
    left_out: Collection[str] = (),
) -> list[str]:
    """Copy the files that are neither `sealed` nor still as `provided`, and name them."""
    saved = []
    for path, entry in work_files(root):
        if left_out and any(part in left_out for part in (*parents_of(path), path)):
            continue
        if path in sealed or path.endswith(_NOISE) or provided.get(path) == stamp_of(entry):
            continue
        if entry.is_symlink() and (escapes_root(root, path) or os.path.isabs(os.readlink(entry.path))):
            continue
        _save_file(root, into, path)
        saved.append(path)
    if deleted := sorted(path for path in provided if not lstat_or_none(root / path)):
        into.mkdir(parents=True, exist_ok=True)
        name = _DELETIONS if _DELETIONS not in saved else f"ccr-{_DELETIONS}"
        remove_tree(into / name)
        (into / name).write_bytes(os.fsencode("\n".join(deleted) + "\n"))
        saved.append(name)
    return _summarised(saved)


def save_files(root: Path, into: Path, paths: Collection[str]) -> list[str]:
    """Copy exactly these files and links."""
    for path in paths:
        _save_file(root, into, path)
    return _summarised(paths)


def _save_file(root: Path, into: Path, path: str) -> None:
    remove_tree(into / (blocking_parent(into, path) or path))
    keep_copy(root / path, into / path)


def keep_copy(source: Path, target: Path) -> None:
    """Copy a file or link. A huge sparse file is hard-linked, since a copy would fill the disk."""
    if (info := lstat_or_none(source)) and is_huge_sparse_file(source, info):
        target.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target)
        return
    if not os.path.islink(native_path(source)):
        ensure_access(source, os.R_OK)
    copy_entry(source, target)


def _summarised(paths: Iterable[str]) -> list[str]:
    """The paths, with a folder standing for its files where they are many."""
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[path.partition("/")[0]].append(path)
    return [
        name
        for group in groups.values()
        for name in (group if len(group) <= _MOST_NAMES else [posixpath.commonpath(group) + "/"])
    ]
