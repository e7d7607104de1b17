"""The life of a worktree, a snapshot or a clone: which steps are taken, in what order, under one lock."""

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
from executor.workspace.git.checkout import git_in, has_reftable, under_way
from executor.workspace.git.command import Delta, Git
from executor.workspace.git.history import History
from executor.workspace.git.left_in_git import LEFT_IN_GIT
from executor.workspace.git.private_dir import Private
from executor.workspace.git.staging import ROLLED_BACK, Stage
from executor.workspace.kinds.recheck_files import Trial
from executor.workspace.kinds.sealing import seal_files
from executor.workspace.locks import Waiting, locked, turn_at
from executor.workspace.protocol import Candidate, Change, Place, Seal
from executor.workspace.safe_files import is_folder, make_folder, read_inside, read_start, remove_tree
from executor.workspace.state import Memory


class Isolated(ABC):
    def __init__(self, place: Place) -> None:
        self._place = place
        self.root, self.store = Path(place.root), Path(place.store)
        self.memory = Memory.load(self.store)
        self._checking = False
        """Whether this process began the trial that the memory names. If not, a killed one did."""

    @abstractmethod
    def _create(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        """Make the branch, the index and the files, and set the memory's base and tip. Returns warnings."""

    @abstractmethod
    def _remove_branch(self) -> list[Path]: ...

    @abstractmethod
    def merge_candidate(self) -> Candidate | None: ...

    @abstractmethod
    def hand_back(self, checked: Candidate | None = None) -> str | None: ...

    @property
    def place(self) -> Place:
        return replace(self._place, base=self.memory.base or self._place.base)

    @property
    def private(self) -> Private:
        return Private(self.store / "git", self.store / "git/objects")

    @property
    def stage(self) -> Stage:
        copied = frozenset(self.memory.copies)
        return Stage(self.root, self.private, self.store / "set-aside", copied, base=self.memory.base)

    @property
    def history(self) -> History:
        return History(self.place, self.memory, self.private, self._refs)

    @property
    def _refs(self) -> Git:
        """Where the branch is."""
        return self.private.git

    @property
    def _git_dir(self) -> Path:
        """Where the workspace's `.git` leads between segments."""
        return self.private.path

    @property
    def _is_there(self) -> bool:
        return self.memory.phase == "open" and is_folder(self.root)

    def _require_files(self) -> None:
        if not self._is_there:
            raise CcrError(f"The workspace {self.root} is gone. Resume the run to make it again.")

    @contextmanager
    def _working(self, job: str) -> Iterator[None]:
        """Wait for any git that a killed ccr left at work, and clear the locks of one that died."""
        try:
            with locked(self.store / "lock"):
                self.memory = Memory.load(self.store)
                for stale in self._own_locks():
                    remove_tree(stale)
                yield
        except OSError as error:
            raise CcrError(f"Cannot {job} {self.root}: {error}. Put that right and try again.") from error

    def _own_locks(self) -> list[Path]:
        return [*self.private.path.glob("*.lock"), *self.private.path.glob("refs/**/*.lock")]

    def occupy(self, waiting: Waiting) -> AbstractContextManager[None]:
        """No other run knows this workspace."""
        return nullcontext()

    def merge_turn(self, waiting: Waiting) -> AbstractContextManager[None]:
        # This is not the lock under which worktrees are made, so other runs can start during a long check.
        return turn_at(self._place, Path(self._place.source, "merge"), waiting)

    def check_whole(self) -> None:
        needed = [self.store / "workspace.json"]
        if self.memory.phase == "open":
            needed += [
                self.private.path / name for name in ("HEAD", "config", "objects", "refs", "scratch/HEAD")
            ]
        if lost := [path for path in needed if not path.exists()]:
            raise CcrError(f"{lost[0]} is missing.")

    def open(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        with self._working("open the workspace"):
            if self._is_there:
                self._take_back()
                self._end_trial()
                return []
            paths = copy_files.locate(self._place, copy)
            if self.memory.phase == "open":
                self._catch_up()
            self.memory.phase, self.memory.final_changes, self.memory.on_trial = "new", None, None
            self.memory.save(self.store)
            if left := remove_tree(self.root):
                raise CcrError(f"Cannot remove {left[0]} to make the workspace. Remove it and try again.")
            self.root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            warnings = self._create(paths, progress)
            self._take_back()
            self.memory.phase = "open"
            self.memory.save(self.store)
            return warnings

    def _provide(self, copy: Sequence[str], others: Sequence[str] = ()) -> list[str]:
        self.memory.copies, warnings = copy_files.copy_in(self._place, copy)
        self._note_provided([*self.memory.copies, *others])
        return warnings

    def _note_provided(self, paths: Sequence[str]) -> None:
        save_stamps(self.store / "provided.json", unsealed.stamp_provided(self.root, paths))

    @contextmanager
    def lend(self, folder: Path, *, contained: bool) -> Iterator[Sequence[Share]]:
        with self._working("prepare git for a segment in"):
            self._require_files()
            self._take_back()
            make_folder(self.root, self._place.subdir)
            head = self.memory.on_trial or self.history.tip
            shares = segment_access.lend(
                self.place, self.memory, self.private, head, folder, contained=contained
            )
        try:
            yield shares
        finally:
            # The seal does this again, and reports what stands in the way.
            with suppress(CcrError), self._working("take back"):
                self._take_back()

    def _take_back(self) -> None:
        segment_access.take_back(self.place, self.memory, self.private, self._git_dir, self.stage.aside)

    def read(self, path: str, limit: int) -> str | None:
        return read_inside(self.root, path, limit)

    def read_committed(self, path: str, limit: int) -> str | None:
        return self.private.read(self.history.base, path, limit)

    def head(self) -> str | None:
        return self.memory.on_trial if self._checking else self.memory.tip

    def tree(self) -> str:
        return self.history.tree_of(self.head() or self.history.base)

    @property
    def _trial(self) -> Trial:
        return Trial(self.stage, self.store / "trial")

    @contextmanager
    def on_trial(self, commit: str | None) -> Iterator[None]:
        try:
            with self._working("prepare a check in"):
                self._require_files()
                self._trial.prepare()
                self.memory.on_trial, self._checking = commit or self.history.tip, True
                self.memory.save(self.store)
                found = self._trial.begin(self.history.tip, self.memory.on_trial)
                self._fill_submodules(self.memory.on_trial, found)
            yield
        finally:
            try:
                self.end_trial()
            finally:
                self._checking = False

    def _fill_submodules(self, commit: str, found: Sequence[Delta]) -> None:  # noqa: B027
        """Write the files of the submodules that `found` moves. Only a worktree has any."""

    def end_trial(self) -> None:
        with self._working("undo a check in"):
            if self.memory.on_trial:
                self._take_back()
            self._end_trial()

    def _end_trial(self) -> None:
        if self.memory.on_trial and self._is_there:
            # After a kill, what the check wrote cannot be told from what the user has edited since.
            self._trial.undo(self.history.tip, keep_edits=not self._checking)
            self.memory.on_trial = None
            self.memory.save(self.store)
        remove_tree(self._trial.folder)

    def keep_start(self) -> None:  # noqa: B027
        """The starting commit has all that is needed."""

    def seal(self, segment: str, *, by_user: bool = False) -> Seal:
        with self._working("seal the work in"):
            if self._checking and self.memory.on_trial:
                self._take_back()
                self._trial.check_out(self.memory.on_trial)
                return Seal(self.memory.on_trial, ())
            if self._is_there:
                return self._seal(segment)
            if self.memory.phase == "open":
                self._catch_up()
            return Seal(self.memory.tip, ())

    def _catch_up(self) -> None:
        """The user may have removed the workspace, and gone on with its branch elsewhere."""
        with suppress(CcrError):
            if (tip := self._refs.resolve(self.history.ref)) and tip != self.memory.tip:
                self.memory.tip = tip
                self.memory.save(self.store)

    def _check_not_in_use(self) -> None:
        """Files that the user's own git work has put there for the moment are not the chain's work."""
        if what := under_way(self._git_dir):
            raise CcrError(f"A {what} is under way in {self.root}. Finish or abort it, and try again.")
        if has_reftable(self._git_dir):
            head = git_in(self._git_dir).ask("symbolic-ref", "--quiet", "HEAD") or "detached"
        else:
            head = (read_start(self._git_dir, "HEAD", 4096) or "").strip().removeprefix("ref: ")
        if head not in ("", self.history.ref):
            raise CcrError(f"{self.root} has left its branch. Run `git switch {self._place.branch}` there.")

    def _seal(self, segment: str) -> Seal:
        self._take_back()
        self._check_not_in_use()
        self._end_trial()
        if target := self.memory.rolling_back_to:
            self.stage.set_aside_edits(self.history.tip, target)
            self._restore(target)
        return seal_files(self.history, self.stage, segment, self._moved_to)

    def _moved_to(self, tip: str) -> None:
        self.memory.tip, self.memory.subjects, self.memory.rolling_back_to = tip, [], None
        self.memory.save(self.store)

    def roll_back(self, commit: str, *, keep: Collection[str] = ()) -> None:
        with self._working("roll back"):
            self._require_files()
            self._seal("edits before a rollback")
            if commit in self.memory.former_bases:
                commit = self.history.base
            target = self.history.rewound(commit, keep)
            self.history.keep_attempt(target)
            self.memory.rolling_back_to = target
            self.memory.save(self.store)
            self._restore(target)

    def _restore(self, commit: str) -> None:
        self.stage.restore(self.history.tip, commit)
        self.history.move_branch(commit)
        self._moved_to(commit)

    def changes(self) -> list[Change]:
        if self.memory.final_changes is not None:
            return [Change(*change) for change in self.memory.final_changes]
        return self.history.changes(self.history.base, self.history.tip) if self.memory.tip else []

    def changes_between(self, old: str, new: str) -> list[Change]:
        old, new = (self.history.base if seal in self.memory.former_bases else seal for seal in (old, new))
        return self.history.changes(old, new)

    def diff(self, since: str | None = None, *, binary: bool = True) -> Iterator[bytes]:
        if self.memory.tip:
            yield from self.history.patch(since, binary=binary)

    def save_unsealed(self, into: Path) -> list[str]:
        with self._working("save the unsealed files of"):
            saved = []
            if self._is_there:
                sealed = set(self.private.git.fields("ls-files", "-z"))
                provided, left_out = load_stamps(self.store / "provided.json"), set(self.memory.left_out)
                saved = unsealed.save(self.root, into, sealed, provided, left_out)
                doubtful = [path for folder in left_out for path in maybe_handwritten(self.root, folder)]
                saved += unsealed.save_files(self.root, into, doubtful)
            displaced, in_git = (
                unsealed.save(self.stage.aside / kind, into / kind, (), {})
                for kind in (ROLLED_BACK, LEFT_IN_GIT)
            )
            git_dirs = sorted({f"{LEFT_IN_GIT}/{path.partition('/')[0]}/" for path in in_git})
            return [*saved, *(f"{ROLLED_BACK}/{path}" for path in displaced), *git_dirs]

    def remove(self) -> list[Path]:
        with self._working("remove"):
            # None of this may stop a user who is making room on a full disk, or whose repository is gone.
            with suppress(CcrError, OSError):
                self.memory.final_changes = [(c.path, c.kind, c.sensitive) for c in self.changes()]
            self.memory.phase = "removed"
            doomed = self.root.with_name(f"{self.root.name}-removed")
            try:
                self.memory.save(self.store)
            except OSError:
                # A half-deleted workspace must never be taken for work, and a rename needs no room.
                with suppress(OSError):
                    os.rename(self.root, doomed)
            left = remove_tree(self.root) + remove_tree(doomed) + remove_tree(self.store / "provided.json")
            left += remove_tree(self.stage.aside) + remove_tree(self.store / segment_access.RETURNED)
            left += remove_tree(self._trial.folder)
            self.memory.save(self.store)
            return left + self._remove_branch()
