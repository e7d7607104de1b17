"""Merges the sealed work into the user's checkout, or leaves that exactly as it is."""

import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from executor.errors import CcrError
from executor.wording import listed
from executor.workspace.git.blob_names import blob_name
from executor.workspace.git.checkout import Checkout, operation_in_progress
from executor.workspace.git.collisions import files_in_the_way
from executor.workspace.git.command import (
    ABSENT,
    FIRST_WITH_MERGE_TREE,
    LINK,
    Delta,
    GitError,
    deltas,
    git_version,
)
from executor.workspace.git.history import History
from executor.workspace.git.one_commit import one_commit
from executor.workspace.protocol import MergeCandidate, MovedAgain, Squash, UnsafeMerge
from executor.workspace.safe_files import (
    blocking_parent,
    is_folder,
    lstat_or_none,
    native_path,
    open_regular,
    remove_tree,
    write_atomically,
)

# What git says when it stops before it has touched a file.
_REFUSED = re.compile(r"would be (overwritten|removed)|would lose untracked|not uptodate|unmerged files")
_INDEX_LOCK_TIMEOUT = 5


@dataclass(frozen=True)
class BranchMerge:
    checkout: Checkout
    history: History

    @property
    def _branch(self) -> str | None:
        return self.history.location.start_branch

    @property
    def _journal(self) -> Path:
        """A file that exists while git may have changed some of the user's files and not yet the rest."""
        return Path(self.history.location.store, "merging.json")

    def candidate(self) -> MergeCandidate | None:
        _, target = self._build()
        return MergeCandidate(target, self.history.tree_of(target)) if target else None

    def run(self, checked: MergeCandidate | None, squash: Squash | None = None) -> str | None:
        head, target = self._build()
        if target is None:
            return head
        if checked and target != checked.commit and self.history.tree_of(target) != checked.tree:
            raise MovedAgain
        if squash:
            if head and self.history.tree_of(head) == self.history.tree_of(target):
                return head
            target = one_commit(self.checkout, self.history, self.history.tree_of(target), head, squash)
            self.history.state.squashed = [target, self.history.tip]
            self.history.save_state()
        write_atomically(self._journal, json.dumps([head, target, self.history.tip]))
        try:
            self._fast_forward(target)
        except UnsafeMerge:
            self._journal.unlink()
            raise
        return target

    def _build(self) -> tuple[str | None, str | None]:
        """Return the user's commit, and the one to move their branch to, or None if it has the work."""
        if not self.checkout.git_dir.is_dir():
            raise UnsafeMerge("branch-moved", f"The checkout {self.checkout.root} is gone.")
        self._finish_interrupted_merge()
        self._wait_for_index()  # first: the git that holds it may be switching branch
        head = self.checkout.git.resolve(f"refs/heads/{self._branch}" if self._branch else "HEAD")
        base, tip = self.history.base, self.history.tip
        squashed = self.history.state.squashed
        merged_as = squashed[0] if squashed[1:] == [tip] else tip
        if tip == base or (
            head and head != base and any(self._contains(head, each) for each in {tip, merged_as})
        ):
            return head, None
        self._check_ready()
        target = tip if head == base or (not head and self.history.state.unborn) else self._combine(head)
        found = deltas(self.checkout.git, "diff-tree", "-r", head or base, target)
        if blocking := files_in_the_way(self.checkout.root, found) + self._deleted_by_user(found):
            raise _dirty(blocking)
        return head, target

    def _contains(self, commit: str, ancestor: str) -> bool:
        return self.checkout.git.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def _check_ready(self) -> None:
        if what := operation_in_progress(self.checkout.git_dir):
            raise UnsafeMerge("dirty", f"A {what} is under way in {self.checkout.root}. Finish it first.")
        if (now := self.checkout.branch()) != self._branch:
            detached = "a detached HEAD"
            raise UnsafeMerge(
                "branch-moved",
                f"The run started on {self._branch or detached}, but {now or detached} is checked out now. "
                "Switch back first.",
            )

    def _combine(self, head: str | None) -> str:
        """A merge commit of the user's new commits and the seals, built without touching a file."""
        location, base, tip = self.history.location, self.history.base, self.history.tip
        # The user may have merged their branch into the run's, or rebased that.
        may_go_on = head and (self.history.state.unborn or self._contains(head, base))
        if head and self._contains(tip, head) and (may_go_on or not self._contains(tip, base)):
            return tip
        if not head or not may_go_on:
            raise UnsafeMerge(
                "branch-moved",
                f"{self._branch or 'HEAD'} no longer has the commit that the run started from, and a merge "
                f"would bring it back. Take just the work: `git cherry-pick {base[:12]}..{location.branch}`.",
            )
        if git_version() < FIRST_WITH_MERGE_TREE:
            raise UnsafeMerge(
                "branch-moved",
                f"{self._branch or 'HEAD'} has new commits, and only git 2.38 or later can merge without "
                f"touching your files. Run `git merge {location.branch}` yourself.",
            )
        options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
        done = self.checkout.git.attempt("merge-tree", *options, head, tip)
        tree, *conflicts = os.fsdecode(done.stdout).rstrip("\0").split("\0")
        if not tree:
            raise GitError("merge-tree", done.stderr)
        if done.returncode:
            raise UnsafeMerge(
                "conflict",
                f"The work conflicts with your new commits in {listed(conflicts) or 'a renamed folder'}. "
                f"Resolve that with `git merge {location.branch}`.",
            )
        return self.history.merge_commit(tree, [head, tip], f"Merge branch '{location.branch}'\n")

    def _deleted_by_user(self, found: list[Delta]) -> list[str]:
        """Return the files that the merge changes and the user has deleted.

        git would restore them in silence.
        """
        modified = (delta.path for delta in found if ABSENT not in (delta.old_mode, delta.new_mode))
        missing = {path for path in modified if not lstat_or_none(self.checkout.root / path)}
        if not missing:
            return []
        # A sparse checkout lacks files too, and git does not count those.
        return sorted(missing.intersection(self.checkout.git.fields("ls-files", "-z", "--deleted")))

    def _wait_for_index(self) -> None:
        deadline = time.monotonic() + _INDEX_LOCK_TIMEOUT
        while held := [lock for lock in self._git_locks() if lstat_or_none(lock)]:
            if time.monotonic() > deadline:
                raise UnsafeMerge("dirty", f"Another git holds {held[0]}. If none is running, delete that.")
            time.sleep(0.05)

    def _git_locks(self) -> list[Path]:
        locks = [self.checkout.git_dir / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD")]
        return [*locks, self.checkout.common_dir / f"refs/heads/{self._branch}.lock"]

    def _fast_forward(self, target: str) -> None:
        """Move the user's branch and files to `target` in one git call, which outlives a killed ccr."""
        config = {f"branch.{self._branch or 'HEAD'}.mergeOptions": "--ff-only"}
        git = self.checkout.git.using(config, GIT_REFLOG_ACTION="ccr chain", **self.history.state.identity)
        options = (
            "--quiet",
            "--ff-only",
            "--no-overwrite-ignore",
            "--no-autostash",
            "--no-verify-signatures",
        )
        done = git.using({"core.quotePath": "false"}).attempt("merge", *options, target)
        if done.returncode:
            whole, said = os.fsdecode(done.stderr), GitError("merge", done.stderr).said
            if _REFUSED.search(whole):  # its reason comes before a list of files that may be long
                raise _dirty(re.findall(r"^\t(.+)", whole, re.MULTILINE) or [said])
            raise CcrError(
                f"The merge stopped, perhaps with only some files written in {self.checkout.root}. "
                f"Merging again finishes it, once this is put right: {said}"
            )
        self._journal.unlink()

    def _finish_interrupted_merge(self) -> None:
        """Finish the merge that the journal names, if git was killed or failed in the middle of it."""
        if not (began := lstat_or_none(self._journal)):
            return
        head, target, tip = json.loads(self._journal.read_bytes())
        if not _git_is_running_in(self.checkout.root):
            for lock in self._git_locks():
                if _is_newer(lock, began):
                    remove_tree(lock)
        self._wait_for_index()
        # Work that was rolled back since must not be merged after all.
        if self.checkout.git.resolve("HEAD") != head or not self._contains(self.history.tip, tip):
            self._journal.unlink()
            return
        self._check_ready()
        # git refuses to overwrite even the files that it wrote itself, but it does write missing ones.
        unstaged = {delta.path for delta in deltas(self.checkout.git, "diff-index", "--cached", target)}
        for delta in deltas(self.checkout.git, "diff-tree", "-r", head or self.history.base, target):
            path = self.checkout.root / delta.path
            if delta.path in unstaged and _is_newer(path, began) and self._was_written_by_git(delta):
                remove_tree(path)
        self._fast_forward(target)

    def _was_written_by_git(self, delta: Delta) -> bool:
        """Whether the file is all, or the start, of what the merge puts there."""
        path = self.checkout.root / delta.path
        if delta.new_mode == ABSENT or blocking_parent(self.checkout.root, delta.path) or is_folder(path):
            return False
        if os.path.islink(native_path(path)):
            return delta.new_mode == LINK and blob_name(path, like=delta.new) == delta.new
        if not (file := open_regular(path)):
            return False
        with file:
            for chunk in self.checkout.git.stream("cat-file", "--filters", f"--path={delta.path}", delta.new):
                if not chunk.startswith(file.read(len(chunk))):
                    return False
            return not file.read(1)


def _dirty(paths: list[str]) -> UnsafeMerge:
    return UnsafeMerge(
        "dirty",
        f"Merging would overwrite what you have not committed: {listed(paths)}. Commit, stash or move that.",
    )


def _is_newer(path: Path, than: os.stat_result) -> bool:
    info = lstat_or_none(path)
    return info is not None and info.st_mtime_ns >= than.st_mtime_ns


def _git_is_running_in(root: Path) -> bool:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # Windows raises OSError for a process that has just ended.
            if process.name() in ("git", "git.exe") and Path(process.cwd()).is_relative_to(root):
                return True
    return False
