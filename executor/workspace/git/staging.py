"""Turns a workspace's files into a tree, whatever the agent left among them."""

import os
import re
import secrets
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from executor.workspace.dependencies import new_dependencies
from executor.workspace.file_stamps import DEPENDENCY_FOLDERS
from executor.workspace.git.collisions import files_in_the_way
from executor.workspace.git.command import ABSENT, EXECUTABLE, Delta, Git, GitError, deltas, nul_separated
from executor.workspace.git.filters import Filters
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.protocol import NOTES
from executor.workspace.safe_files import (
    blocking_parent,
    ensure_access,
    is_huge_sparse_file,
    is_junction,
    lstat_or_none,
    native_path,
    open_regular,
    parents_of,
    walk,
    with_executable_bit,
)

ROLLED_BACK = "rolled-back"
"""Where, among the things set aside, a rollback puts the files that no seal holds."""

_READ_BY_GIT = (".gitignore", ".gitattributes", ".gitmodules")


@dataclass(frozen=True)
class StagingArea:
    """A workspace's files with ccr's index of them. It adds the files to the index, and writes them back."""

    root: Path
    private_dir: PrivateGitDir
    aside: Path
    """Where things go that must not stay in the workspace."""
    never_sealed: frozenset[str]
    """The `copy` files, and what set-up left."""
    filters: Filters | None = None
    obeys_gitignore: bool = True
    base: str | None = None
    """The starting commit. While it is being made there is none, and no dependency folder counts as new."""
    left_out: set[str] = field(default_factory=set)
    """The new dependency folders that `untracked` has found so far."""
    clones: Sequence[str] = ()
    """The repositories that set-up has cloned. They count as ignored, whatever the rules say."""

    @property
    def git(self) -> Git:
        return self.private_dir.over(self.root)

    def write_tree(self, tip: str | None) -> str:
        """Add all the work to the index, and return the id of its tree. `tip` is the last seal, if any."""
        self.remove_obstacles(tip)
        known = {delta.path: delta for delta in deltas(self.git, "diff-files") if self._is_work(delta.path)}
        # First: under core.ignoreCase, a file's old name in the index hides its new one in another case.
        self._remove([path for path, delta in known.items() if delta.new_mode == ABSENT])
        present = [path for path, delta in known.items() if delta.new_mode != ABSENT] + self.untracked()
        files, links, unfit = [], [], []
        for path in present:
            info = lstat_or_none(self.root / path)
            mode = info.st_mode if info and not is_huge_sparse_file(self.root / path, info) else 0
            if stat.S_ISREG(mode):
                ensure_access(self.root / path, os.R_OK)
                files.append(path)
            elif stat.S_ISLNK(mode):
                links.append(path)
            elif path in known:
                unfit.append(path)
        self._remove(unfit)
        self._add(links + self._add_filtered(files, known, tip))
        return self.git.line("write-tree")

    def restore(self, tip: str, commit: str) -> None:
        """Take the files from the seal `tip` back to `commit`."""
        self.write_files(commit, deltas(self.git, "diff-tree", "-r", tip, commit))
        # These were ignored by a rule that has just been taken back, and the next seal would hold them.
        self.remove_obstacles(commit)
        self.set_aside(self.untracked(), ROLLED_BACK)

    def write_files(self, commit: str, found: Sequence[Delta], edited: Iterable[str] = ()) -> None:
        """Check out `commit`. `found` is how it differs from the index, and `edited` how the files do."""
        if blocking := files_in_the_way(self.root, found):  # ignored files, which git would overwrite
            self.set_aside(set(blocking).difference(self.git.fields("ls-files", "-z")), ROLLED_BACK)
        self.git.run("read-tree", "--reset", "-u", commit)
        if self.filters:
            self.filters.smudge_all(self.root, commit, {*edited, *(delta.path for delta in found)})

    def set_aside_edits(self, tip: str, commit: str) -> None:
        """Set aside each file that matches neither seal.

        After an interrupted `restore`, it may be the user's edit.
        """
        tree = self.write_tree(tip)
        first, second = (deltas(self.git, "diff-tree", "-r", seal, tree) for seal in (tip, commit))
        edited = {delta.path for delta in first if delta.new_mode != ABSENT}
        self.set_aside(edited.intersection(delta.path for delta in second), ROLLED_BACK)

    def untracked(self) -> list[str]:
        """List the new files that are work. New dependency folders are noted in `left_out` instead."""
        own_rules = f"--exclude-from={self.private_dir.path / 'info/exclude'}"
        rules = "--exclude-standard" if self.obeys_gitignore else own_rules
        clones = ("--exclude=/" + re.sub(r"[*?[\\]", r"\\\g<0>", folder) for folder in self.clones)
        found = list(filter(self._is_work, self.git.fields("ls-files", "-z", "--others", rules, *clones)))
        if self.base and (new := new_dependencies(self.root, found, self._tracked_folders)):
            self.left_out.update(new)
            return [path for path in found if new.isdisjoint([path, *parents_of(path)])]
        return found

    def _tracked_folders(self) -> set[str]:
        """Return the folders in the index and in the starting commit, as a segment may have deleted one."""
        at_start = self.git.fields("ls-tree", "-r", "-d", "-z", "--name-only", str(self.base))
        return {
            *at_start,
            *(folder for path in self.git.fields("ls-files", "-z") for folder in parents_of(path)),
        }

    def set_modes(self, modes: Mapping[str, bool]) -> str:
        """Make sealed files executable or not, in the index and where possible on disk. Returns the tree."""
        entries = []
        for entry in self.git.fields("ls-files", "-z", "--stage"):
            head, _, path = entry.partition("\t")
            if path in modes and head.startswith("100") and (info := lstat_or_none(self.root / path)):
                entries.append(f"{EXECUTABLE if modes[path] else '100644'} {head.split()[1]}\t{path}")
                if stat.S_ISREG(info.st_mode) and not blocking_parent(self.root, path):
                    with suppress(OSError):
                        os.chmod(
                            native_path(self.root / path), with_executable_bit(info.st_mode, modes[path])
                        )
        self._add_blobs(entries)
        return self.git.line("write-tree")

    def set_aside(self, paths: Iterable[str], kind: str) -> None:
        """Move `paths` out of the workspace, into a new folder below `aside / kind`."""
        folder = self.aside / kind / secrets.token_hex(4)
        for path in paths:
            # Under its own name, a `.git` would take effect in its new folder.
            target = folder / (path + "-set-aside" if path.lower().endswith(".git") else path)
            os.makedirs(native_path(target.parent), exist_ok=True)
            os.rename(native_path(self.root / path), native_path(target))

    def _is_work(self, path: str) -> bool:
        if NOTES in path and NOTES in path.split("/"):
            return False
        return not self.never_sealed or self.never_sealed.isdisjoint([path, *parents_of(path)])

    def remove_obstacles(self, tip: str | None) -> None:
        """Fix or set aside what would hide files from git, lead it out of the workspace, or hang it.

        That means missing permissions, nested `.git` entries, junctions, and pipes that are named like git's
        own files.
        """
        strays = []

        def enter(folder: str) -> bool:
            ensure_access(f"{self.root}/{folder}", os.R_OK | os.W_OK | os.X_OK)
            if is_git := folder.rpartition("/")[2].lower() == ".git":
                strays.append(folder)
            return not is_git

        ensure_access(self.root, os.R_OK | os.W_OK | os.X_OK)
        for path, entry in walk(self.root, enter):
            if entry.name.lower() == ".git" or is_junction(entry):
                strays.append(path)
            elif entry.name.lower() in _READ_BY_GIT and not entry.is_symlink():
                if entry.is_file():
                    ensure_access(entry.path, os.R_OK)
                else:
                    os.unlink(entry.path)  # git would wait for ever to open a pipe
        if strays := [path for path in strays if path != ".git"]:
            spared = self._ignored_folders({path.rpartition("/")[0] for path in strays} - {""}, tip)
            spared.update(self.clones)
            self.set_aside([path for path in strays if path.rpartition("/")[0] not in spared], "strays")

    def _ignored_folders(self, folders: set[str], tip: str | None) -> set[str]:
        """Return those of `folders` that no seal looks into.

        A package manager's clones there keep their `.git`.
        """
        if not self.obeys_gitignore:
            return {folder for folder in folders if set(folder.split("/")) & set(DEPENDENCY_FOLDERS)}
        tracked = self.git.fields("ls-tree", "-r", "-d", "-z", "--name-only", tip) if tip else []
        return self.private_dir.ignored(self.root, folders.difference(tracked))

    def _remove(self, paths: Sequence[str]) -> None:
        if paths:
            self.git.run("update-index", "--force-remove", "-z", "--stdin", feed=nul_separated(paths))

    def _add_filtered(self, files: list[str], known: dict[str, Delta], tip: str | None) -> list[str]:
        """Add the files that one of the user's filters must see, and return the others."""
        if not self.filters or not (assigned := self.filters.assigned(files)):
            return files
        entries = []
        for path, name in assigned.items():
            delta = known.get(path)
            blob = self.filters.clean(self.root, path, name, delta.old if delta else None, tip)
            entries.append(f"{delta.new_mode if delta else self._mode(path)} {blob}\t{path}")
        self._add_blobs(entries)
        return [path for path in files if path not in assigned]

    def _add(self, paths: Sequence[str]) -> None:
        """Add files. One that git cannot convert or open by name is found by halving, and added as it is."""
        if not paths:
            return
        try:
            self.git.run("update-index", "--add", "--replace", "-z", "--stdin", feed=nul_separated(paths))
        except GitError:
            if middle := len(paths) // 2:
                self._add(paths[:middle])
                self._add(paths[middle:])
                return
            if not (file := open_regular(self.root / paths[0])):
                raise
            with file:
                blob = self.git.line("hash-object", "-w", "--no-filters", "--stdin", feed=file)
            self._add_blobs([f"{self._mode(paths[0])} {blob}\t{paths[0]}"])

    def _add_blobs(self, entries: Sequence[str]) -> None:
        self.git.run("update-index", "--add", "--replace", "-z", "--index-info", feed=nul_separated(entries))

    def _mode(self, path: str) -> str:
        return EXECUTABLE if os.lstat(native_path(self.root / path)).st_mode & stat.S_IXUSR else "100644"
