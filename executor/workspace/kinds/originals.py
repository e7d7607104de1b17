"""In place: copies of the user's files that git could not bring back, in case a segment destroys them."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from executor.wording import listed
from executor.workspace.git.checkout import Checkout
from executor.workspace.git.command import deltas
from executor.workspace.safe_files import (
    blocking_parent,
    copy_entry,
    is_folder,
    is_huge_sparse_file,
    lstat_or_none,
    native_path,
    remove_tree,
)

ROOM_FOR_IGNORED = 256 << 20
"""Bytes. Ignored files can be huge, and most can be built again."""


def not_committed(checkout: Checkout, base: str | None, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that may not be as the commit `base` has them."""
    if base is None:
        return list(paths)
    git = checkout.git
    # A lower-case tag or an S marks a file whose edits the user has told git to overlook.
    clean = {entry[2:] for entry in git.fields("ls-files", "-z", "-v") if entry[0] == "H"}
    clean -= {delta.path for delta in deltas(git, "diff-index", base)}
    return [path for path in paths if path not in clean]


@dataclass(frozen=True)
class Originals:
    root: Path
    store: Path

    @property
    def _copies(self) -> Path:
        return self.store / "originals"

    @property
    def lost(self) -> Path:
        """The folder of the copies whose originals a segment has deleted or overwritten."""
        return self.store / "lost"

    def keep(self, paths: Collection[str], ignored: Collection[str]) -> list[str]:
        """Copy the files as they are now, and forget those that are gone. Returns warnings."""
        infos = {path: lstat_or_none(self.root / path) for path in paths}
        room, only_linked, unprotected = ROOM_FOR_IGNORED, list[str](), list[str]()
        for path, info in sorted(infos.items(), key=lambda item: item[1].st_size if item[1] else 0):
            source, target = self.root / path, self._copies / path
            remove_tree(self._copies / (blocking_parent(self._copies, path) or path))
            if not info or blocking_parent(self.root, path):
                continue
            room -= info.st_size if path in ignored else 0
            if not (os.path.islink(native_path(source)) or os.access(native_path(source), os.R_OK)):
                unprotected.append(path)
            elif (room < 0 and path in ignored) or is_huge_sparse_file(source, info):
                (only_linked if _link(source, target) else unprotected).append(path)
            else:
                copy_entry(source, target)
        warnings = {
            "These are too large to copy, so they are saved if deleted, but not if overwritten": only_linked,
            "ccr cannot copy these, so a segment could destroy them for good": unprotected,
        }
        return [f"{text}: {listed(names)}." for text, names in warnings.items() if names]

    def note_lost(self, paths: Iterable[str]) -> None:
        """Move the copies of `paths`, which a segment has changed, into `lost`."""
        for path in paths:
            copy = self._copies / path
            if blocking_parent(self._copies, path) or is_folder(copy) or not (info := lstat_or_none(copy)):
                continue
            if (now := lstat_or_none(self.root / path)) and os.path.samestat(info, now):
                continue  # It is only a hard link, and was overwritten with its original.
            target = self._free_name(path)
            os.makedirs(native_path(target.parent), exist_ok=True)
            os.rename(native_path(copy), native_path(target))

    def _free_name(self, path: str) -> Path:
        """Return an unused path in `lost`.

        It may hold an older version already, if the user edited at a pause.
        """
        names = (f"version-{number}/{path}" if number > 1 else path for number in count(1))
        return self.lost / next(
            n for n in names if not (lstat_or_none(self.lost / n) or blocking_parent(self.lost, n))
        )

    def remove(self) -> list[Path]:
        return remove_tree(self._copies) + remove_tree(self.lost)


def _link(source: Path, target: Path) -> bool:
    with suppress(OSError):
        os.makedirs(native_path(target.parent), exist_ok=True)
        os.link(native_path(source), native_path(target))
        return True
    return False
