"""What a worktree, a snapshot and a clone share: the steps of their life, each taken under one lock."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from containers.mounts import Share
from executor.errors import CcrError
from executor.workspace import copy_files, unsealed
from executor.workspace.dependencies import maybe_handwritten
from executor.workspace.file_stamps import load_stamps, save_stamps
from executor.workspace.git import segment_access
from executor.workspace.git.checkout import head_of, operation_in_progress
from executor.workspace.git.command import Delta, Git
from executor.workspace.git.commits import Commits
from executor.workspace.git.history import History
from executor.workspace.git.left_in_git import LEFT_IN_GIT
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.git.staging import ROLLED_BACK, StagingArea
from executor.workspace.kinds import sealing
from executor.workspace.kinds.clean_checkout import NewCheckout
from executor.workspace.kinds.recheck import RECHECK_FOLDER, Recheck
from executor.workspace.left_by_setup import LeftBySetup, redo_setup_changes
from executor.workspace.locks import Waiting, lock_between_runs, locked
from executor.workspace.protocol import NOTES, Change, MergeCandidate, Seal, Squash, WorkspaceLocation
from executor.workspace.safe_files import is_folder, make_folder, read_inside, remove_tree, walk
from executor.workspace.setup_files import SetupFiles
from executor.workspace.state import WorkspaceState


class Isolated(ABC):
    """Implements `IsolatedWorkspace`, whose docstrings say what each public method promises."""

    def __init__(self, location: WorkspaceLocation) -> None:
        self._location = location
        self.root, self.store = Path(location.root), Path(location.store)
        self.state = WorkspaceState.load(self.store)
        self._is_rechecking = False
        """Whether this process began the recheck that the state names. If not, a killed one did."""

    @abstractmethod
    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        """Make the branch, the index and the files, and set the state's base and tip. Returns warnings."""

    @abstractmethod
    def _remove_branch(self) -> list[Path]: ...

    @abstractmethod
    def merge_candidate(self) -> MergeCandidate | None: ...

    @abstractmethod
    def merge(self, checked: MergeCandidate | None = None, squash: Squash | None = None) -> str | None: ...

    @property
    def location(self) -> WorkspaceLocation:
        return replace(self._location, base=self.state.base or self._location.base)

    @property
    def private_dir(self) -> PrivateGitDir:
        return PrivateGitDir(self.store / "git", self.store / "git/objects")

    @property
    def staging(self) -> StagingArea:
        left, aside = self._left_by_setup, self.store / "set-aside"
        never_sealed = frozenset([*self.state.copies, *left.paths])
        return StagingArea(
            self.root, self.private_dir, aside, never_sealed, base=self.state.base, clones=left.clones
        )

    @property
    def history(self) -> History:
        return History(self.location, self.state, self.private_dir, self._refs)

    @property
    def _refs(self) -> Git:
        """A git for the repository that holds the branch."""
        return self.private_dir.git

    @property
    def _git_dir(self) -> Path:
        """Where the workspace's `.git` leads between segments."""
        return self.private_dir.path

    @property
    def _exists(self) -> bool:
        return self.state.phase == "open" and is_folder(self.root)

    def _require_files(self) -> None:
        if not self._exists:
            raise CcrError(f"The workspace {self.root} is gone. Resume the run to make it again.")

    @contextmanager
    def _locked_for(self, job: str) -> Iterator[None]:
        """Lock the workspace and reload its state. `job` says what is being done, for an error's message.

        This waits for any git that a killed ccr left at work, and clears the lock files of one that died.
        """
        try:
            with locked(self.store / "lock"):
                self.state = WorkspaceState.load(self.store)
                for stale in self._own_lock_files():
                    remove_tree(stale)
                yield
        except OSError as error:
            raise CcrError(f"Cannot {job} {self.root}: {error}. Put that right and try again.") from error

    def _own_lock_files(self) -> list[Path]:
        """The lock files that a git of this run's may have left when it died."""
        return [*self.private_dir.path.glob("*.lock"), *self.private_dir.path.glob("refs/**/*.lock")]

    def exclusive_use(self, waiting: Waiting) -> AbstractContextManager[None]:
        """No lock is needed, since no other run knows this workspace."""
        return nullcontext()

    def require_mergeable(self) -> None:  # noqa: B027
        """Only a clone refuses."""

    def merge_lock(self, waiting: Waiting) -> AbstractContextManager[None]:
        # This is not the lock under which worktrees are made, so other runs can start during a long check.
        return lock_between_runs(self._location, Path(self._location.source, "merge"), waiting)

    def require_stored_files(self) -> None:
        needed = [self.store / "workspace.json"]
        if self.state.phase == "open":
            needed += [
                self.private_dir.path / name for name in ("HEAD", "config", "objects", "refs", "scratch/HEAD")
            ]
        if lost := [path for path in needed if not path.exists()]:
            raise CcrError(f"{lost[0]} is missing.")

    def open(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        with self._locked_for("open the workspace"):
            if self._exists and not self.state.setting_up:
                self._detach_scratch_dir()
                self._undo_recheck()
                return []
            paths = copy_files.locate(self._location, copy)
            if self.state.phase == "open":
                self._follow_users_commits()
            self.state.phase, self.state.final_changes, self.state.recheck_commit = "new", None, None
            self.state.setting_up = False
            self.state.save(self.store)
            if left := remove_tree(self.root) + LeftBySetup.forget(self.store):
                raise CcrError(f"Cannot remove {left[0]} to make the workspace. Remove it and try again.")
            self.root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            warnings = self._create(paths, progress)
            self._detach_scratch_dir()
            self.state.phase = "open"
            self.state.save(self.store)
            return warnings

    def _add_copy_files(self, copy: Sequence[str], others: Sequence[str] = ()) -> list[str]:
        self.state.copies, warnings = copy_files.copy_in(self._location, copy)
        self._record_provided_files([*self.state.copies, *others])
        return warnings

    def _record_provided_files(self, paths: Sequence[str]) -> None:
        """Note the files that ccr put outside the seals, so that only those that change are saved."""
        save_stamps(self.store / "provided.json", unsealed.stamp_provided(self.root, paths))

    @contextmanager
    def open_for_segment(self, folder: Path, *, contained: bool) -> Iterator[Sequence[Share]]:
        with self._locked_for("prepare git for a segment in"):
            self._require_files()
            self._detach_scratch_dir()
            make_folder(self.root, self._location.subdir)
            head = self.state.recheck_commit or self.history.tip
            hidden = [*self.state.copies, *self.state.left_out, *self._left_by_setup.hidden_from_git]
            shares = segment_access.attach_scratch_dir(
                self.location, self.state, self.private_dir, head, folder, hidden=hidden, contained=contained
            )
        try:
            yield shares
        finally:
            # The seal does this again, and reports what stands in the way.
            with suppress(CcrError), self._locked_for("take back the git directory of"):
                self._detach_scratch_dir()

    def _detach_scratch_dir(self) -> None:
        segment_access.detach_scratch_dir(
            self.location, self.state, self.private_dir, self._git_dir, self.staging.aside
        )

    def read(self, path: str, limit: int) -> str | None:
        return read_inside(self.root, path, limit)

    def read_committed(self, path: str, limit: int) -> str | None:
        return self.private_dir.read(self.history.base, path, limit)

    def head(self) -> str | None:
        return self.state.recheck_commit if self._is_rechecking else self.state.tip

    def tree(self) -> str:
        return self.history.tree_of(self.head() or self.history.base)

    @property
    def commits(self) -> Commits:
        return Commits(self.history)

    @property
    def copied_paths(self) -> Sequence[str]:
        return self.state.copies

    @property
    def _left_by_setup(self) -> LeftBySetup:
        return LeftBySetup.load(self.store) or LeftBySetup()

    @property
    def setup_files(self) -> SetupFiles | None:
        left = None if self.state.setting_up else LeftBySetup.load(self.store)
        return left.files if left else None

    def begin_setup(self) -> None:
        with self._locked_for("set up"):
            self._require_files()
            self.state.setting_up = True
            self.state.save(self.store)
            self._remove_copied_dependencies()

    def _remove_copied_dependencies(self) -> None:  # noqa: B027
        """Only a snapshot begins with any."""

    def finish_setup(self, files: SetupFiles) -> None:
        with self._locked_for("set up"):
            LeftBySetup.note(self.root, self.store, files)
            self.state.setting_up, self.state.subjects, self.state.modes = False, [], {}
            self.state.save(self.store)

    def check_out(
        self, commit: str, folder: Path, *, contained: bool, with_copies: bool = True
    ) -> NewCheckout:
        with self._locked_for("make a clean checkout of"):
            mount = str(self.location.seen_root) if contained else None
            location = replace(self.location, root=str(folder / "files"), mount=mount)
            hidden = [*self.state.copies, *self._left_by_setup.hidden_from_git]
            checkout = NewCheckout(location, commit, self.private_dir, self.staging.filters, hidden)
            checkout.write_files()
            self._fill_new_checkout(checkout)
            copy_files.copy_in(location, self.state.copies if with_copies else [])
            return checkout

    def _fill_new_checkout(self, checkout: NewCheckout) -> None:  # noqa: B027
        """Write the files of its submodules. Only a worktree has any."""

    def unsealed_files(self) -> list[str]:
        sealed = set(self.private_dir.git.fields("ls-files", "-z"))
        found = walk(self.root, lambda folder: folder.rpartition("/")[2] not in (".git", NOTES))
        return [path for path, _ in found if path not in sealed and path != ".git"]

    @property
    def _recheck(self) -> Recheck:
        return Recheck(self.history, self.staging)

    @contextmanager
    def prepared_for_recheck(self, commit: str | None) -> Iterator[None]:
        try:
            with self._locked_for("prepare a check in"):
                self._require_files()
                self._recheck.prepare()
                self._is_rechecking = True
                self._recheck.begin(commit or self.history.tip, self._fill_submodules)
            yield
        finally:
            try:
                self.undo_recheck()
            finally:
                self._is_rechecking = False

    def _fill_submodules(self, commit: str, found: Sequence[Delta]) -> None:  # noqa: B027
        """Write the files of the submodules that `found` moves. Only a worktree has any."""

    def undo_recheck(self) -> None:
        with self._locked_for("undo a check in"):
            if self.state.recheck_commit:
                self._detach_scratch_dir()
            self._undo_recheck()

    def _undo_recheck(self) -> None:
        if self.state.recheck_commit and self._exists:
            # After a kill, what the check wrote cannot be told from what the user has edited since.
            self._recheck.undo(keep_edits=not self._is_rechecking)
        remove_tree(self.store / RECHECK_FOLDER)

    def keep_start(self) -> None:  # noqa: B027
        """Nothing needs keeping, since the starting commit has it all."""

    def seal(self, segment: str, *, by_user: bool = False) -> Seal:
        with self._locked_for("seal the work in"):
            if self.state.setting_up:
                remove_tree(self.root)
                return Seal(self.state.tip, ())
            if self._is_rechecking and self.state.recheck_commit:
                self._detach_scratch_dir()
                self._recheck.reset(self.state.recheck_commit)
                return Seal(self.state.recheck_commit, ())
            if self._exists:
                return self._seal(segment)
            if self.state.phase == "open":
                self._follow_users_commits()
            return Seal(self.state.tip, ())

    def _follow_users_commits(self) -> None:
        """Take the branch's commit as the tip.

        The user may have removed the workspace and worked elsewhere.
        """
        with suppress(CcrError):
            if (tip := self._refs.resolve(self.history.ref)) and tip != self.state.tip:
                self.state.tip = tip
                self.state.save(self.store)

    def _require_sealable(self) -> None:
        """Raise CcrError if the user is in a merge or on another branch here: the files are not the work."""
        if what := operation_in_progress(self._git_dir):
            raise CcrError(f"A {what} is under way in {self.root}. Finish or abort it, and try again.")
        if head_of(self._git_dir) not in ("", self.history.ref):
            raise CcrError(
                f"{self.root} has left its branch. Run `git switch {self._location.branch}` there."
            )

    def _seal(self, segment: str) -> Seal:
        self._detach_scratch_dir()
        self._require_sealable()
        self._undo_recheck()
        if target := self.state.rolling_back_to:
            self.staging.set_aside_edits(self.history.tip, target)
            self._restore(target)
        if (left := self._left_by_setup).release_changed(self.root):
            left.save(self.store)
        return sealing.seal_files(self.history, self.staging, segment, self._set_tip)

    def _set_tip(self, tip: str) -> None:
        self.state.tip, self.state.subjects, self.state.rolling_back_to = tip, [], None
        self.state.save(self.store)

    def roll_back(self, commit: str, *, keep: Collection[str] = ()) -> None:
        with self._locked_for("roll back"):
            self._require_files()
            self._seal("edits before a rollback")
            if commit in self.state.former_bases:
                commit = self.history.base
            target = self.history.rewound(commit, keep)
            self.history.keep_tip_reachable(target)
            self.state.rolling_back_to = target
            self.state.save(self.store)
            self._restore(target)

    def _restore(self, commit: str) -> None:
        self.staging.restore(self.history.tip, commit)
        redo_setup_changes(self.history, commit, after_rollback=True)
        self.history.move_branch(commit)
        self._set_tip(commit)

    def changes(self) -> list[Change]:
        if self.state.final_changes is not None:
            return [Change(*change) for change in self.state.final_changes]
        return (
            sealing.changes_between(self.history, self.history.base, self.history.tip)
            if self.state.tip
            else []
        )

    def changes_between(self, old: str, new: str) -> list[Change]:
        old, new = (self.history.base if seal in self.state.former_bases else seal for seal in (old, new))
        return sealing.changes_between(self.history, old, new)

    def diff(self, since: str | None = None, *, binary: bool = True) -> Iterator[bytes]:
        if self.state.tip:
            yield from self.history.patch(since, binary=binary)

    def save_unsealed(self, into: Path) -> list[str]:
        with self._locked_for("save the unsealed files of"):
            saved = []
            if self._exists and not self.state.setting_up:
                sealed, left = set(self.private_dir.git.fields("ls-files", "-z")), self._left_by_setup
                provided, left_out = load_stamps(self.store / "provided.json"), set(self.state.left_out)
                provided = {path: value for path, value in provided.items() if path not in left.files.deleted}
                saved = unsealed.save(self.root, into, sealed, provided | left.provided(self.root), left_out)
                doubtful = [path for folder in left_out for path in maybe_handwritten(self.root, folder)]
                saved += unsealed.save_files(self.root, into, doubtful)
            displaced, in_git = (
                unsealed.save(self.staging.aside / kind, into / kind, (), {})
                for kind in (ROLLED_BACK, LEFT_IN_GIT)
            )
            git_dirs = sorted({f"{LEFT_IN_GIT}/{path.partition('/')[0]}/" for path in in_git})
            return [*saved, *(f"{ROLLED_BACK}/{path}" for path in displaced), *git_dirs]

    def remove(self) -> list[Path]:
        with self._locked_for("remove"):
            # None of this may stop a user who is making room on a full disk, or whose repository is gone.
            with suppress(CcrError, OSError):
                self.state.final_changes = [(c.path, c.kind, c.sensitive) for c in self.changes()]
            self.state.phase = "removed"
            doomed = self.root.with_name(f"{self.root.name}-removed")
            try:
                self.state.save(self.store)
            except OSError:
                # A half-deleted workspace must never be taken for work, and a rename needs no room.
                with suppress(OSError):
                    os.rename(self.root, doomed)
            left = remove_tree(self.root) + remove_tree(doomed) + remove_tree(self.store / "provided.json")
            left += remove_tree(self.staging.aside) + remove_tree(self.store / segment_access.RETURNED)
            left += remove_tree(self.store / RECHECK_FOLDER) + LeftBySetup.forget(self.store)
            self.state.save(self.store)
            return left + self._remove_branch()
