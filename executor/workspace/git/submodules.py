"""Fills a worktree's submodules from the objects that the user already has."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from executor.workspace.git.checkout import Checkout
from executor.workspace.git.command import SUBMODULE, Git
from executor.workspace.safe_files import blocking_parent, is_folder

CHECK_OUT = {
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.ignoreStat": "false",
    "index.sparse": "false",
}
"""Settings under which a checkout writes every file, and an index that any git directory can use."""


def fill(
    checkout: Checkout, root: Path, commit: str, index: Path, only: Collection[str] | None = None
) -> tuple[list[str], list[str]]:
    """Write each submodule's files, with no `.git`. Returns the paths that were filled, and the others."""
    filled, empty = [], []
    for path, pinned, name in _submodules(checkout.git, root, commit):
        if only is not None and path not in only:
            continue
        candidates = (checkout.root / path / ".git", checkout.git_dir / "modules" / name)
        found = (
            _holding(candidate, pinned) for candidate in (*candidates, checkout.common_dir / "modules" / name)
        )
        if not (git_dir := next(filter(None, found), None)) or blocking_parent(root, path):
            empty.append(path)
            continue
        index.unlink(missing_ok=True)
        git = Git(root / path).using(CHECK_OUT, GIT_DIR=git_dir, GIT_WORK_TREE=root / path)
        git.using(GIT_INDEX_FILE=index).run("read-tree", "--reset", "-u", pinned)
        index.unlink()
        source = checkout.root / path if is_folder(checkout.root / path) else root / path
        _, inner = fill(Checkout(source, git_dir, git_dir), root / path, pinned, index)
        filled.append(path)
        empty += [f"{path}/{name}" for name in inner]
    return filled, empty


def names_of(checkout: Checkout, root: Path, commit: str, paths: Collection[str]) -> list[str]:
    """Return the names that `.gitmodules` gives the submodules at `paths`."""
    return (
        [name for path, _, name in _submodules(checkout.git, root, commit) if path in paths] if paths else []
    )


def _submodules(git: Git, root: Path, commit: str) -> Iterator[tuple[str, str, str]]:
    """Yield the path, the pinned commit and the name of each submodule of `commit`."""
    if not os.path.lexists(root / ".gitmodules"):
        return
    listing = git.attempt("config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$")
    entries = (entry.partition("\n") for entry in os.fsdecode(listing.stdout).split("\0"))
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in entries}
    for entry in git.fields("ls-tree", "-r", "-d", "-z", commit):
        head, _, path = entry.partition("\t")
        if head.startswith(SUBMODULE):
            name = names.get(path, path)
            is_safe = not Path(name).anchor and ".." not in Path(name).parts
            yield path, head.split()[2], name if is_safe else path


def _holding(candidate: Path, commit: str) -> Path | None:
    """Return the git directory at `candidate` if it has the commit, or else None."""
    if not candidate.exists():
        return None
    git = Git(candidate.parent).using(GIT_DIR=candidate, GIT_WORK_TREE=candidate.parent)
    done = git.attempt("rev-parse", "--absolute-git-dir", "--verify", "--quiet", f"{commit}^{{commit}}")
    return None if done.returncode else Path(os.fsdecode(done.stdout).rsplit("\n", 2)[0])
