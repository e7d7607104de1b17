"""A clean clone of a repository that is not trusted. None of the source's configuration is run."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from executor.errors import UsageError
from executor.workspace.git.checkout import current_branch
from executor.workspace.git.command import Git, GitError
from executor.workspace.kinds.snapshot import OwnRepository
from executor.workspace.protocol import MergeCandidate, Squash
from executor.workspace.safe_files import blocking_parent, is_folder, lstat_or_none, read_start, remove_tree

_SCHEMES = ("https", "http", "ssh", "git", "file")
_SCP_LIKE = re.compile(r"([^/:@\s]+@)?[^/:@\s]{2,}:[^:]")


class Clone(OwnRepository):
    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        if not self._has_seals():
            progress(f"Cloning {self._location.source}")
            base = self._clone()
            self.state.start_branch = current_branch(self.private_dir.git)
            self._set_up_repository()
            self.history.move_branch(base)
            self.state.base = self.state.tip = base
        self._write_sealed_files()
        if blocking_parent(self.root, self._location.subdir) or not is_folder(self._location.cwd):
            raise UsageError(
                f"{self._location.subdir} is not committed in {self._location.source}, so the clone "
                "lacks it. Commit it, or move it out of that repository."
            )
        return self._add_copy_files(copy)

    def _clone(self) -> str:
        source = self._location.source
        remove_tree(self.private_dir.path)
        options = ["--quiet", "--bare", "--no-local", "--single-branch", "--template="]
        if not is_url(source) or source.startswith("file:"):
            # A source that calls itself a partial clone would fetch, with a command of its own choosing.
            # The hook is given the command that makes the pack, and `env` only runs that.
            upload_pack = "GIT_ALLOW_PROTOCOL=none git -c uploadpack.packObjectsHook=env upload-pack"
            options.append(f"--upload-pack={upload_pack}")
        stalled = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
        git = Git(self.store).using(stalled, GIT_ALLOW_PROTOCOL=":".join(_SCHEMES), GIT_NO_LAZY_FETCH="1")
        done = git.attempt("clone", *options, "--", source, str(self.private_dir.path), stoppable=True)
        if done.returncode:
            raise UsageError(f"Cannot clone {source}: {GitError('clone', done.stderr).said}")
        if base := self.private_dir.git.resolve("HEAD^{commit}"):
            return base
        raise UsageError(f"{source} has no commit at its HEAD, so a clone of it is empty.")

    def merge_candidate(self) -> NoReturn:
        self.require_mergeable()

    def merge(self, checked: MergeCandidate | None = None, squash: Squash | None = None) -> NoReturn:
        self.require_mergeable()

    def require_mergeable(self) -> NoReturn:
        command = shlex.join(
            ["git", "fetch", str(self.private_dir.path), f"{self._location.branch}:{self._location.branch}"]
        )
        raise UsageError(f"ccr never merges the work of an untrusted run. To take its branch:\n  {command}")


def is_url(source: str) -> bool:
    """A folder is always given as an absolute path, so any other source is a URL."""
    return not os.path.isabs(source)


def check_url(url: str) -> None:
    """Raise UsageError for a URL that git must not be given.

    The message never repeats it: it may hold a secret.
    """
    try:
        parts = urlsplit(url)
    except ValueError:
        raise UsageError("The repository's URL is malformed. Check it and try again.") from None
    has_scheme = "://" in url
    if has_scheme:
        has_secret = any((parts.password, parts.username and parts.scheme != "ssh", parts.query))
    else:
        has_secret = bool(re.match(r"[^/@]*:[^/]*@", url))
    if has_secret:
        raise UsageError(
            "The repository's URL holds credentials, which would end up in the run's record. "
            "Leave them out, and let a git credential helper or an SSH key supply them."
        )
    if url.startswith("-") or not (parts.scheme in _SCHEMES if has_scheme else _SCP_LIKE.match(url)):
        raise UsageError(f"The repository must be a folder, or a URL of one of {', '.join(_SCHEMES)}.")


def is_bare(folder: Path) -> bool:
    return not lstat_or_none(folder / ".git") and all(
        lstat_or_none(folder / name) for name in ("HEAD", "objects", "refs")
    )


def own_git_dirs(root: Path) -> list[Path]:
    """Find an untrusted checkout's git directories without running git.

    Raises UsageError if its `.git` leads to a repository that does not list this checkout.
    """
    git_dir = root if is_bare(root) else root / ".git"
    if is_folder(git_dir) and not lstat_or_none(git_dir / "commondir"):
        return [git_dir]
    if (pointer := read_start(root, ".git", 4096)) is not None:
        git_dir = (root / pointer.removeprefix("gitdir:").strip()).resolve()
        if not git_dir.is_relative_to(root) and _points_back(git_dir, root):
            common = read_start(git_dir, "commondir", 4096) or "."
            return list(dict.fromkeys([git_dir, (git_dir / common.strip()).resolve()]))
    raise UsageError(
        f"The .git in {root} leads to another repository, which does not know this folder. "
        "Delete it to use the folder as plain files, or name that repository itself."
    )


def _points_back(git_dir: Path, root: Path) -> bool:
    """Whether `git_dir` names `root` as its checkout, as that of a linked worktree or a submodule does."""
    if linked := read_start(git_dir, "gitdir", 4096):
        return (git_dir / linked.strip()).resolve() == root / ".git"
    named = re.search(r"^\s*worktree = (.*)", read_start(git_dir, "config", 1 << 16) or "", re.MULTILINE)
    return bool(named and (git_dir / named[1].strip()).resolve() == root)
