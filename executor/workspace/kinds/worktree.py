"""A linked worktree of the user's repository, on a branch of its own."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from executor.errors import CcrError
from executor.workspace import sensitive
from executor.workspace.git import filters, scratch_dir, submodules
from executor.workspace.git.checkout import Checkout, git_in, identity, read_settings
from executor.workspace.git.command import SUBMODULE, Delta, Git, GitError
from executor.workspace.git.file_modes import ignores_modes, keeps_modes
from executor.workspace.git.private_dir import PrivateGitDir, copy_index
from executor.workspace.git.staging import StagingArea
from executor.workspace.kinds.clean_checkout import NewCheckout
from executor.workspace.kinds.isolated import Isolated
from executor.workspace.locks import lock_between_runs
from executor.workspace.merge.into_branch import BranchMerge
from executor.workspace.protocol import MergeCandidate, Squash
from executor.workspace.safe_files import blocking_parent, is_folder, read_start, remove_tree


class Worktree(Isolated):
    @property
    def checkout(self) -> Checkout:
        return Checkout(Path(self._location.source), Path(self.state.git_dir), Path(self.state.common_dir))

    @property
    def private_dir(self) -> PrivateGitDir:
        return PrivateGitDir(self.store / "git", self.checkout.common_dir / "objects")

    @property
    def staging(self) -> StagingArea:
        return replace(super().staging, filters=self._filters)

    @property
    def _filters(self) -> filters.Filters:
        return filters.Filters(self.state.filters, self.checkout, self.private_dir)

    @property
    def _refs(self) -> Git:
        # Not the checkout's: that may be a linked worktree which the user has removed since.
        return git_in(self.checkout.common_dir).using(None, **self.state.identity)

    @property
    def _git_dir(self) -> Path:
        return self.checkout.common_dir / "worktrees" / self.root.name

    def _own_lock_files(self) -> list[Path]:
        if not self.state.common_dir:
            return []
        common = self.checkout.common_dir
        of_other_refs = (common / self.history.ref_prefix).glob("*.lock")
        return [*super()._own_lock_files(), common / f"{self.history.ref}.lock", *of_other_refs]

    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        progress("Making a worktree")
        self._read_users_repository(Checkout.at(Path(self._location.source)))
        tip = self.history.tip
        # Another run's git would trip over a half-made worktree.
        with lock_between_runs(self._location, self.checkout.common_dir):
            remove_tree(self._git_dir)
            options = ("--quiet", "--no-checkout", "--no-track", "-B", str(self._location.branch))
            self._refs.using(submodules.CHECK_OUT).run("worktree", "add", *options, str(self.root), tip)
        self._check_out(tip)
        self._publish_index()
        filled, empty = submodules.fill(
            self.checkout, self.root, tip, self.private_dir.path / "submodule-index"
        )
        scratch_dir.leave_submodules_alone(
            self.private_dir, submodules.names_of(self.checkout, self.root, tip, filled)
        )
        advice = "Run `git submodule update --init --recursive` first if the chain needs it."
        warnings = [f"The submodule {path} is empty: its commit is not here. {advice}" for path in empty]
        return warnings + self._add_copy_files(copy, filled)

    def _read_users_repository(self, checkout: Checkout) -> None:
        """Note all that is needed of the user's repository, before anything in it is changed."""
        state, settings = self.state, read_settings(checkout.git)
        state.git_dir, state.common_dir = str(checkout.git_dir), str(checkout.common_dir)
        state.identity, state.filters = identity(settings), filters.configured(settings)
        state.run_unasked = sensitive.run_unasked(checkout, settings)
        remove_tree(self.private_dir.path)
        state.follows_agents_modes = ignores_modes(settings)
        # The user's setting speaks of their checkout's disk. A check passes or fails by the bits on this one.
        trusts_disk = state.follows_agents_modes and keeps_modes(self.store)
        self.private_dir.mirror(checkout, {**settings, "core.filemode": "true"} if trusts_disk else settings)
        scratch_dir.make_template(
            self.private_dir, self._location, settings, self._refs, checkout.common_dir / "shallow"
        )
        if not state.base:
            state.unborn = self._location.base is None
            state.base = state.tip = self._location.base or self._empty_commit()
        state.save(self.store)

    def _empty_commit(self) -> str:
        return self.history.commit(self.private_dir.git.line("mktree"), [], "[ccr chain] start\n")

    def _check_out(self, commit: str) -> None:
        if self.state.filters:
            base = self.private_dir.git.using(GIT_INDEX_FILE=self._filters.base_index)
            base.run("read-tree", self.history.base)
            if commit != self.history.base:
                self._check_out_unfiltered(commit)
                return
        # The user's filters run in the workspace here, which is safe only because it holds no agent's file.
        config = {**submodules.CHECK_OUT, "checkout.workers": "0"}
        git = self.checkout.git.using(config, GIT_WORK_TREE=self.root, GIT_INDEX_FILE=self.private_dir.index)
        done = replace(git, cwd=self.root).attempt("read-tree", "--reset", "-u", commit)
        if not self.state.filters:
            if done.returncode:
                raise GitError("read-tree", done.stderr)
        elif done.returncode or b"external filter" in done.stderr:
            # A filter's script may exist only in the user's checkout, or not be written yet.
            self._check_out_unfiltered(commit)
        elif self._filters.assigned(self.private_dir.git.fields("ls-files", "-z")):
            # git rereads a file that is as new as the index, and with no filter would find it changed.
            time.sleep(1.02 - self.private_dir.index.stat().st_mtime % 1)
            os.utime(self.private_dir.index)

    def _check_out_unfiltered(self, commit: str) -> None:
        """Write the stored form of each file, and then have the filters run in the user's checkout."""
        remove_tree(self.private_dir.index)
        remove_tree(self.private_dir.index.with_suffix(".lock"))
        self.staging.git.run("read-tree", "--reset", "-u", commit)
        self._filters.smudge_all(self.root, commit, set(self.private_dir.git.fields("ls-files", "-z")))

    def _require_sealable(self) -> None:
        if not self.checkout.common_dir.is_dir():
            raise CcrError(
                f"The repository {self.checkout.common_dir} was moved or deleted. Put it back to go on. "
                f"The run's files are still in {self.root}."
            )
        super()._require_sealable()

    def _detach_scratch_dir(self) -> None:
        super()._detach_scratch_dir()
        # After CCR_HOME was moved, git would take the worktree for lost, and prune it.
        line = f"{(self.root / '.git').as_posix()}\n"
        noted = read_start(self._git_dir, "gitdir", 4096)
        if noted and noted != line and is_folder(self.root) and not (self._git_dir / noted.strip()).exists():
            (self._git_dir / "gitdir").write_bytes(os.fsencode(line))

    def _set_tip(self, tip: str) -> None:
        self._publish_index()
        super()._set_tip(tip)

    def _publish_index(self) -> None:
        """Copy ccr's index to the worktree's own, so that `git status` there is right for the user."""
        with suppress(OSError):
            copy_index(self.private_dir.index, self._git_dir / "index")

    def _repair(self) -> None:
        """Seal again if git has lost part of the last seal, so that no broken commit is merged."""
        if self.checkout.common_dir.is_dir() and not self.history.is_whole(self.history.tip):
            self._require_files()
            self._seal("work that git had lost")

    def _fill_submodules(self, commit: str, found: Sequence[Delta]) -> None:
        moved = [d.path for d in found if d.new_mode == SUBMODULE and not blocking_parent(self.root, d.path)]
        for path in moved:  # The user's git is about to run there, so no file of the agent's may stay.
            remove_tree(self.root / path)
            (self.root / path).mkdir(parents=True)
        if moved:
            submodules.fill(
                self.checkout, self.root, commit, self.private_dir.path / "submodule-index", moved
            )

    def _fill_new_checkout(self, checkout: NewCheckout) -> None:
        submodules.fill(
            self.checkout, checkout.root, checkout.commit, checkout.index.with_name("submodule-index")
        )

    @contextmanager
    def _merging(self) -> Iterator[BranchMerge]:
        with (
            self._locked_for("merge the work in"),
            lock_between_runs(self._location, self.checkout.common_dir),
        ):
            self._repair()
            yield BranchMerge(self.checkout, self.history)

    def merge_candidate(self) -> MergeCandidate | None:
        with self._merging() as merge:
            return merge.candidate()

    def merge(self, checked: MergeCandidate | None = None, squash: Squash | None = None) -> str | None:
        with self._merging() as merge:
            return merge.run(checked, squash)

    def _remove_branch(self) -> list[Path]:
        """Delete the branch and the worktree's entry. ccr's small git directory stays, to show the seals."""
        left = remove_tree(self.private_dir.index) + remove_tree(self._filters.base_index)
        left += remove_tree(scratch_dir.template_of(self.private_dir))
        if not (self.state.common_dir and self.checkout.common_dir.is_dir()):
            return left
        if self.state.squashed:
            with suppress(CcrError, OSError):  # The work itself is merged.
                self.history.keep_seals()
        with lock_between_runs(self._location, self.checkout.common_dir):
            left += remove_tree(self._git_dir)
            with suppress(OSError):
                self._git_dir.parent.rmdir()
            try:
                self.history.delete_branch()
            except CcrError:
                lock = self.checkout.common_dir / "packed-refs.lock"
                left.append(lock if lock.exists() else self.checkout.common_dir / self.history.ref)
        return left
