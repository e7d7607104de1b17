"""The notes folder, `.ccr-chain/`. Later segments may read it; it goes to the record, never into a seal."""

import posixpath
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from executor.errors import CcrError
from executor.workspace.protocol import NOTES, Place
from executor.workspace.safe_files import is_folder, obstacle, read_start, remove_tree, walk

LIMIT = 1 << 20
MAX_FILES = 50
DIFF = "changes.diff"
REVIEW_FILES = ("verdict", "findings.md", DIFF)


def _folder(place: Place) -> Path | None:
    """None if the way there leads through a link."""
    path = posixpath.join(place.subdir, NOTES)
    return None if obstacle(Path(place.root), path) else Path(place.root, path)


def read(place: Place, name: str) -> str | None:
    return read_start(Path(place.root), posixpath.join(place.subdir, NOTES, name), LIMIT)


def ready_for_review(place: Place) -> None:
    """Remove whatever could pass for the review's own words, and make the folder, as a shell would not."""
    if folder := _folder(place):
        for path in [folder / name for name in REVIEW_FILES] if is_folder(folder) else [folder]:
            if remove_tree(path):
                raise CcrError(
                    f"Cannot remove {path}, which could pass for the review's. Remove it yourself."
                )
        folder.mkdir(parents=True, exist_ok=True)


def create(place: Place, name: str) -> BinaryIO:
    """Open a new file in the folder that `ready_for_review` has just made."""
    if not (folder := _folder(place)):
        raise CcrError(f"{place.cwd} is needed as a folder, but is no longer one. Put it back.")
    return open(folder / name, "xb")


def remove(place: Place, name: str | None = None) -> None:
    """Remove one file, or the whole folder."""
    if (folder := _folder(place)) and (name is None or is_folder(folder)):
        remove_tree(folder / name if name else folder)


def texts(place: Place) -> Iterator[tuple[str, str]]:
    """The first few plain files, by name."""
    if (folder := _folder(place)) and is_folder(folder):
        for name, _ in islice(walk(folder), MAX_FILES):
            if name != DIFF and (text := read_start(folder, name, LIMIT)) is not None:
                yield name, text
