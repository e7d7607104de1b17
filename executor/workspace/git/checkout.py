"""The user's checkout, and what its git configuration says."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from executor.errors import UsageError
from executor.workspace.git.command import Git, GitError
from executor.workspace.safe_files import read_start

Settings = Mapping[str, str]

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisection",
}
_MAY_BE_IN_REFTABLE = ("CHERRY_PICK_HEAD", "REVERT_HEAD")


@dataclass(frozen=True)
class Checkout:
    root: Path
    git_dir: Path
    common_dir: Path
    """The git directory that linked worktrees share."""

    @classmethod
    def at(cls, root: Path) -> "Checkout":
        git = Git(root).using(GIT_CEILING_DIRECTORIES=root.parent)
        try:
            found = git.line("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
        except GitError as error:
            raise UsageError(f"git cannot open the repository in {root}: {error.said}") from error
        lines = found.split("\n")
        middle = len(lines) // 2  # a newline in the repository's path is in both
        return cls(root, Path("\n".join(lines[:middle])), Path("\n".join(lines[middle:])))

    @property
    def git(self) -> Git:
        return Git(self.root).using(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.root)

    def branch(self) -> str | None:
        return current_branch(self.git)


def current_branch(git: Git) -> str | None:
    ref = git.ask("symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def enclosing_checkout(folder: Path) -> Path | None:
    """The nearest folder with a `.git`, found without running git. One at or above home does not count."""
    home = Path.home().resolve()
    for candidate in (folder, *folder.parents):
        if home.is_relative_to(candidate):
            break
        marker = candidate / ".git"
        if os.path.isfile(marker) or os.path.lexists(marker / "HEAD"):
            return candidate
    return None


def operation_in_progress(git_dir: Path) -> str | None:
    """Name the merge, rebase or the like that is unfinished in `git_dir`, or return None."""
    for name, what in _UNDER_WAY.items():
        if os.path.lexists(git_dir / name):
            return what
        if name in _MAY_BE_IN_REFTABLE and _has_reftable(git_dir) and git_in(git_dir).resolve(name):
            return what
    return None


def head_of(git_dir: Path) -> str:
    """The ref that HEAD names. It is empty if HEAD is missing, and is no ref's name if HEAD is detached."""
    if _has_reftable(git_dir):
        return git_in(git_dir).ask("symbolic-ref", "--quiet", "HEAD") or "detached"
    return (read_start(git_dir, "HEAD", 4096) or "").strip().removeprefix("ref: ")


def _has_reftable(git_dir: Path) -> bool:
    """Whether its refs, HEAD among them, are in a table that only git can read."""
    return os.path.isdir(git_dir / "reftable")


def git_in(git_dir: Path) -> Git:
    return Git(git_dir).using(GIT_DIR=git_dir)


def read_settings(git: Git) -> Settings:
    """Read the user's git settings, without the overrides under which ccr runs git."""
    entries = (entry.partition("\n") for entry in replace(git, config={}).fields("config", "--list", "-z"))
    return {key: value if separator else "true" for key, separator, value in entries}


def identity(settings: Settings) -> dict[str, str]:
    """The variables that make the user the author of a commit, or ccr if git does not know them."""
    defaults = {"name": "ccr", "email": "ccr@localhost"}
    found = {}
    for role in ("author", "committer"):
        for part, default in defaults.items():
            variable = f"GIT_{role}_{part}".upper()
            choices = os.environ.get(variable), settings.get(f"{role}.{part}"), settings.get(f"user.{part}")
            found[variable] = next(filter(None, choices), default)
    return found
