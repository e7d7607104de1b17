"""Notices when the user's own checkout changes, which without a container an agent could be doing."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from executor.errors import CcrError
from executor.workspace.file_stamps import Stamps, differing, stamp, stamp_of, stamps
from executor.workspace.git.command import Git, deltas
from executor.workspace.protocol import WorkspaceLocation
from executor.workspace.safe_files import is_folder, lstat_or_none, walk
from executor.workspace.state import WorkspaceState

_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
"""For each kind of line that `git status --porcelain=v2` prints."""


@dataclass(frozen=True)
class Fingerprint:
    """The state of the user's files at one moment, to compare with a later one."""

    files: Stamps = field(default_factory=dict)
    """In a repository, only those that differ from `head`."""
    head: str | None = None


def fingerprint(location: WorkspaceLocation) -> Fingerprint:
    if location.kind == "snapshot":
        return Fingerprint(stamps(Path(location.source)))
    if location.kind == "worktree":
        with suppress(CcrError):
            return _of_checkout(location)
    return Fingerprint()


def changed_since(location: WorkspaceLocation, before: Fingerprint) -> list[str]:
    """Return the paths of the user's files that have changed since `before` was taken."""
    after, source = fingerprint(location), Path(location.source)
    # A file leaves git's list when it is committed, too.
    now = {path: stamp(lstat_or_none(source / path)) for path in before.files.keys() - after.files.keys()}
    changed = set(differing(before.files, after.files | now))
    if before.head and after.head and before.head != after.head:
        with suppress(CcrError):
            committed = deltas(Git(source), "diff-tree", "-r", before.head, after.head)
            changed.update(delta.path for delta in committed if delta.path not in before.files)
    return sorted(changed)


def _of_checkout(location: WorkspaceLocation) -> Fingerprint:
    source, files, head = Path(location.source), {}, None
    options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignored=matching")
    for entry in Git(source).fields("status", *options, "--untracked-files=all", "--ignore-submodules=all"):
        if entry.startswith("# branch.oid ") and "(" not in entry:
            head = entry.split()[-1]
        elif count := _FIELDS_BEFORE_PATH.get(entry[0]):
            path = entry.split(" ", count)[-1]
            files[path] = stamp(lstat_or_none(source / path))
    if common := WorkspaceState.load(Path(location.store)).common_dir:
        files |= _of_git_directory(source, Path(common))
    return Fingerprint(files, head)


def _of_git_directory(source: Path, common: Path) -> Stamps:
    """Return the stamps of the configuration and the hooks, which can make git run a program."""
    name = (common.relative_to(source) if common.is_relative_to(source) else common).as_posix()
    found = {f"{name}/config": stamp(lstat_or_none(common / "config"))}
    if is_folder(os.path.join(common, "hooks")):
        found |= {f"{name}/hooks/{path}": stamp_of(entry) for path, entry in walk(common / "hooks")}
    return found
