"""Keeps what set-up left in a workspace out of the work, for as long as it stays as set-up left it."""

import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from executor.workspace.file_stamps import Stamps, holds_dependencies, stamp, stamp_of
from executor.workspace.git.filters import blob_name
from executor.workspace.safe_files import (
    blocking_parent,
    ensure_access,
    is_folder,
    lstat_or_none,
    parents_of,
    walk,
    write_atomically,
)
from executor.workspace.setup_files import SetupFiles

FILE = "left-by-setup.json"
_LOCK_FILE = re.compile(
    r".*([.-]lock(b|file|\.json|\.ya?ml|\.toml)?|shrinkwrap\.json|go(\.work)?\.sum)|pylock\..*toml"
)


@dataclass
class LeftBySetup:
    files: SetupFiles = field(default_factory=SetupFiles)
    folders: list[str] = field(default_factory=list)
    """Dependency folders. Nothing in them is ever work, or saved."""
    stamps: Stamps = field(default_factory=dict)
    """Other new files. They are never work, and are saved if they change."""
    contents: dict[str, str] = field(default_factory=dict)
    """Tracked files and lock files, each with its content's id. One that changes is work from then on."""

    @classmethod
    def note(cls, root: Path, files: SetupFiles) -> "LeftBySetup":
        left = cls(files)
        changed = files.rewritten | files.deleted
        for path, value in (
            *left._new_files(root),
            *((path, stamp(lstat_or_none(root / path))) for path in changed),
        ):
            if changed.get(path) or _LOCK_FILE.fullmatch(path.rpartition("/")[2]):
                left.contents[path] = _content(root, path)
            else:
                left.stamps[path] = value
        return left

    @classmethod
    def load(cls, store: Path) -> "LeftBySetup | None":
        if not (store / FILE).exists():
            return None
        saved = json.loads((store / FILE).read_bytes())
        return cls(SetupFiles(**saved["files"]), saved["folders"], saved["stamps"], saved["contents"])

    def save(self, store: Path) -> None:
        write_atomically(store / FILE, json.dumps(asdict(self)))

    @property
    def paths(self) -> list[str]:
        """All that is no work."""
        return [*self.folders, *self.stamps, *self.contents]

    @property
    def hidden_from_git(self) -> list[str]:
        """The new files and folders, without any that has become work."""
        kept = set(self.paths)
        kept.update(folder for path in self.paths for folder in parents_of(path))
        return [path for path in self.files.added if path in kept]

    def release_changed(self, root: Path) -> bool:
        """Let the tracked files and lock files that have changed become work. Returns whether any has."""
        changed = [path for path, content in self.contents.items() if _content(root, path) != content]
        for path in changed:
            del self.contents[path]
        return bool(changed)

    def provided(self, root: Path) -> Stamps:
        """The stamps under which the files that are still there need no saving."""
        found = self.stamps | {path: stamp(lstat_or_none(root / path)) for path in self.contents}
        return {path: value for path, value in found.items() if lstat_or_none(root / path)}

    def _new_files(self, root: Path) -> Iterator[tuple[str, str]]:
        """Yield the new files with their stamps, and note the dependency folders on the way."""

        def enter(folder: str) -> bool:
            if is_dependencies := holds_dependencies(root, folder):
                self.folders.append(folder)
            return not is_dependencies

        for top in self.files.added:
            if not is_folder(root / top):
                yield top, stamp(lstat_or_none(root / top))
            elif enter(top):
                below = walk(root / top, lambda folder, top=top: enter(f"{top}/{folder}"))  # type: ignore[misc]
                yield from ((f"{top}/{path}", stamp_of(entry)) for path, entry in below)


def _content(root: Path, path: str) -> str:
    if blocking_parent(root, path) or not (info := lstat_or_none(root / path)):
        return ""
    if stat.S_ISREG(info.st_mode):
        ensure_access(root / path, os.R_OK)
    return f"{info.st_mode & stat.S_IXUSR} {blob_name(root / path, like='0' * 40)}"
