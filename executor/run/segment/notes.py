"""The notes folder, `.ccr-chain/`. Later segments may read it; it goes to the record, never into a seal."""

import posixpath
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from executor.errors import CcrError
from executor.workspace.protocol import NOTES, WorkspaceLocation
from executor.workspace.safe_files import blocking_parent, is_folder, read_start, remove_tree, walk

LIMIT = 1 << 20
MAX_FILES = 50
DIFF = "changes.diff"
REVIEW_FILES = ("verdict", "findings.md", DIFF)


def _folder(location: WorkspaceLocation) -> Path | None:
    """Return the notes folder, or None if the path to it leads through a link."""
    path = posixpath.join(location.subdir, NOTES)
    return None if blocking_parent(Path(location.root), path) else Path(location.root, path)


def read(location: WorkspaceLocation, name: str) -> str | None:
    return read_start(Path(location.root), posixpath.join(location.subdir, NOTES, name), LIMIT)


def ready_for_review(location: WorkspaceLocation) -> None:
    """Create the notes folder, and remove any file in it that could pass for the coming review's."""
    if folder := _folder(location):
        for path in [folder / name for name in REVIEW_FILES] if is_folder(folder) else [folder]:
            if remove_tree(path):
                raise CcrError(
                    f"Cannot remove {path}, which could pass for the review's. Remove it yourself."
                )
        folder.mkdir(parents=True, exist_ok=True)


def create(location: WorkspaceLocation, name: str) -> BinaryIO:
    """Open a new file in the folder that `ready_for_review` has just made."""
    if not (folder := _folder(location)):
        raise CcrError(f"{location.cwd} is needed as a folder, but is no longer one. Put it back.")
    return open(folder / name, "xb")


def remove(location: WorkspaceLocation, name: str | None = None) -> None:
    """Remove one file, or the whole folder."""
    if (folder := _folder(location)) and (name is None or is_folder(folder)):
        remove_tree(folder / name if name else folder)


def texts(location: WorkspaceLocation) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of the first few regular files in the folder."""
    if (folder := _folder(location)) and is_folder(folder):
        for name, _ in islice(walk(folder), MAX_FILES):
            if name != DIFF and (text := read_start(folder, name, LIMIT)) is not None:
                yield name, text
