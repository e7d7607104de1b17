"""A linked worktree of the user's repository, on a branch of its own."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from executor.errors import CcrError
from executor.workspace import sensitive
from executor.workspace.git import filters, scratch_dir, submodules
from executor.workspace.git.checkout import Checkout, git_in, identity, read_settings
from executor.workspace.git.command import SUBMODULE, Delta, Git, GitError
from executor.workspace.git.file_modes import ignores_modes, keeps_modes
from executor.workspace.git.private_dir import Private, copy_index
from executor.workspace.git.staging import Stage
from executor.workspace.kinds.isolated import Isolated
from executor.workspace.locks import turn_at
from executor.workspace.merge.into_branch import Merge
from executor.workspace.protocol import Candidate
from executor.workspace.safe_files import is_folder, obstacle, read_start, remove_tree


class Worktree(Isolated):
    @property
    def checkout(self) -> Checkout:
        return Checkout(Path(self._place.source), Path(self.memory.git_dir), Path(self.memory.common_dir))

    @property
    def private(self) -> Private:
        return Private(self.store / "git", self.checkout.common_dir / "objects")

    @property
    def stage(self) -> Stage:
        return replace(super().stage, filters=self._filters)

    @property
    def _filters(self) -> filters.Filters:
        return filters.Filters(self.memory.filters, self.checkout, self.private)

    @property
    def _refs(self) -> Git:
        # Not the checkout's: that may be a linked worktree which the user has removed since.
        return git_in(self.checkout.common_dir).using(None, **self.memory.identity)

    @property
    def _git_dir(self) -> Path:
        return self.checkout.common_dir / "worktrees" / self.root.name

    def _own_locks(self) -> list[Path]:
        if not self.memory.common_dir:
            return []
        common = self.checkout.common_dir
        attempts = (common / self.history.attempts).glob("*.lock")
        return [*super()._own_locks(), common / f"{self.history.ref}.lock", *attempts]

    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        progress("Making a worktree")
        self._learn(Checkout.at(Path(self._place.source)))
        tip = self.history.tip
        with turn_at(self._place, self.checkout.common_dir):  # git trips over a half-made worktree
            remove_tree(self._git_dir)
            options = ("--quiet", "--no-checkout", "--no-track", "-B", str(self._place.branch))
            self._refs.using(submodules.CHECK_OUT).run("worktree", "add", *options, str(self.root), tip)
        self._check_out(tip)
        self._show_index()
        filled, empty = submodules.fill(self.checkout, self.root, tip, self.private.path / "submodule-index")
        advice = "Run `git submodule update --init --recursive` first if the chain needs it."
        warnings = [f"The submodule {path} is empty: its commit is not here. {advice}" for path in empty]
        return warnings + self._provide(copy, filled)

    def _learn(self, checkout: Checkout) -> None:
        """Note all that is needed of the user's repository, before anything in it is changed."""
        memory, settings = self.memory, read_settings(checkout.git)
        memory.git_dir, memory.common_dir = str(checkout.git_dir), str(checkout.common_dir)
        memory.identity, memory.filters = identity(settings), filters.configured(settings)
        memory.run_unasked = sensitive.run_unasked(checkout, settings)
        remove_tree(self.private.path)
        memory.follows_agents_modes = ignores_modes(settings)
        # The user's setting speaks of their checkout's disk. A check passes or fails by the bits on this one.
        trusts_disk = memory.follows_agents_modes and keeps_modes(self.store)
        self.private.mirror(checkout, {**settings, "core.filemode": "true"} if trusts_disk else settings)
        scratch_dir.make_template(
            self.private, self._place, settings, self._refs, checkout.common_dir / "shallow"
        )
        if not memory.base:
            memory.unborn = self._place.base is None
            memory.base = memory.tip = self._place.base or self._empty_commit()
        memory.save(self.store)

    def _empty_commit(self) -> str:
        return self.history.commit(self.private.git.line("mktree"), [], "[ccr chain] start\n")

    def _check_out(self, commit: str) -> None:
        if self.memory.filters:
            base = self.private.git.using(GIT_INDEX_FILE=self._filters.base_index)
            base.run("read-tree", self.history.base)
            if commit != self.history.base:
                self._check_out_unfiltered(commit)
                return
        # The user's filters run in the workspace here, which is safe only because it holds no agent's file.
        config = {**submodules.CHECK_OUT, "checkout.workers": "0"}
        git = self.checkout.git.using(config, GIT_WORK_TREE=self.root, GIT_INDEX_FILE=self.private.index)
        done = replace(git, cwd=self.root).attempt("read-tree", "--reset", "-u", commit)
        if not self.memory.filters:
            if done.returncode:
                raise GitError("read-tree", done.stderr)
        elif done.returncode or b"external filter" in done.stderr:
            # A filter's script may exist only in the user's checkout, or not be written yet.
            self._check_out_unfiltered(commit)
        elif self._filters.assigned(self.private.git.fields("ls-files", "-z")):
            # git rereads a file that is as new as the index, and with no filter would find it changed.
            time.sleep(1.02 - self.private.index.stat().st_mtime % 1)
            os.utime(self.private.index)

    def _check_out_unfiltered(self, commit: str) -> None:
        """Write the stored form of each file, and then have the filters run in the user's checkout."""
        remove_tree(self.private.index)
        remove_tree(self.private.index.with_suffix(".lock"))
        self.stage.git.run("read-tree", "--reset", "-u", commit)
        self._filters.smudge_all(self.root, commit, set(self.private.git.fields("ls-files", "-z")))

    def _check_not_in_use(self) -> None:
        if not self.checkout.common_dir.is_dir():
            raise CcrError(
                f"The repository {self.checkout.common_dir} was moved or deleted. Put it back to go on. "
                f"The run's files are still in {self.root}."
            )
        super()._check_not_in_use()

    def _take_back(self) -> None:
        super()._take_back()
        # After CCR_HOME was moved, git would take the worktree for lost, and prune it.
        line = f"{(self.root / '.git').as_posix()}\n"
        noted = read_start(self._git_dir, "gitdir", 4096)
        if noted and noted != line and is_folder(self.root) and not (self._git_dir / noted.strip()).exists():
            (self._git_dir / "gitdir").write_bytes(os.fsencode(line))

    def _moved_to(self, tip: str) -> None:
        self._show_index()
        super()._moved_to(tip)

    def _show_index(self) -> None:
        """Keep `git status` true for a user who looks into the worktree."""
        with suppress(OSError):
            copy_index(self.private.index, self._git_dir / "index")

    def _repair(self) -> None:
        """Before a merge, which would otherwise bring a broken commit into the user's branch."""
        if self.checkout.common_dir.is_dir() and not self.history.is_whole(self.history.tip):
            self._require_files()
            self._seal("work that git had lost")

    def _fill_submodules(self, commit: str, found: Sequence[Delta]) -> None:
        moved = [d.path for d in found if d.new_mode == SUBMODULE and not obstacle(self.root, d.path)]
        for path in moved:  # The user's git is about to run there, so no file of the agent's may stay.
            remove_tree(self.root / path)
            (self.root / path).mkdir(parents=True)
        if moved:
            submodules.fill(self.checkout, self.root, commit, self.private.path / "submodule-index", moved)

    def merge_candidate(self) -> Candidate | None:
        with self._working("merge the work in"), turn_at(self._place, self.checkout.common_dir):
            self._repair()
            return Merge(self.checkout, self.history).candidate()

    def hand_back(self, checked: Candidate | None = None) -> str | None:
        with self._working("merge the work in"), turn_at(self._place, self.checkout.common_dir):
            self._repair()
            return Merge(self.checkout, self.history).run(checked)

    def _remove_branch(self) -> list[Path]:
        """The private git directory stays, small as it is, to show the seals while the objects last."""
        left = remove_tree(self.private.index) + remove_tree(self._filters.base_index)
        left += remove_tree(scratch_dir.template_of(self.private))
        if not (self.memory.common_dir and self.checkout.common_dir.is_dir()):
            return left
        with turn_at(self._place, self.checkout.common_dir):
            left += remove_tree(self._git_dir)
            with suppress(OSError):
                self._git_dir.parent.rmdir()
            try:
                self.history.delete_branch()
            except CcrError:
                lock = self.checkout.common_dir / "packed-refs.lock"
                left.append(lock if lock.exists() else self.checkout.common_dir / self.history.ref)
        return left
