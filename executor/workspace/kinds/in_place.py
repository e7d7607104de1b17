"""The user's own folder as the workspace. Nothing is committed, kept or rolled back."""

import hashlib
import json
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from containers.mounts import Share
from executor.errors import CcrError, UsageError
from executor.workspace import sensitive, unsealed
from executor.workspace.file_stamps import Stamps, differing, load_stamps, save_stamps, stamps
from executor.workspace.git import scratch_dir
from executor.workspace.git.checkout import Checkout, enclosing_checkout, read_settings
from executor.workspace.git.command import ABSENT, LINK, Delta
from executor.workspace.git.filters import blob_name
from executor.workspace.git.plain_commit import commit_files
from executor.workspace.git.private_dir import Private, borrow_objects, lay_out
from executor.workspace.kinds.originals import Originals, not_committed
from executor.workspace.locks import Waiting, folder_locked, turn_at
from executor.workspace.protocol import Candidate, Change, Place, Seal
from executor.workspace.safe_files import look, make_folder, read_inside, remove_tree, walk
from executor.workspace.state import Memory

_LARGEST_READ = 1 << 20
_START, _NOW = "refs/heads/start", "refs/heads/now"


class InPlace:
    def __init__(self, place: Place) -> None:
        self.place = place
        self._root, self._store = Path(place.root), Path(place.store)
        self._memory = Memory.load(self._store)
        self._private = Private(self._store / "git", self._store / "git/objects")
        self._originals = Originals(self._root, self._store)

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CcrError(f"Cannot note what changed in {self._root}: {error}.") from error

    @contextmanager
    def occupy(self, waiting: Waiting) -> Iterator[None]:
        """Two runs in one folder would read each other's verdicts, and change each other's files."""
        with turn_at(self.place, self._root / "in-place", waiting), folder_locked(self._root, waiting):
            yield

    def check_whole(self) -> None:
        needed = (self._store / name for name in ("workspace.json", "first.json", "latest.json"))
        if lost := [path for path in needed if not path.exists()]:
            raise CcrError(f"{lost[0]} is missing.")

    def open(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        if self._memory.phase == "open":
            return []
        with self._working():
            self._store.mkdir(mode=0o700, parents=True, exist_ok=True)
            found, warnings = self._survey({}), []
            if enclosing_checkout(self._root) == self._root:
                self._learn(checkout := Checkout.at(self._root))
                uncommitted = not_committed(checkout, self.place.base, found)
                warnings = self._originals.keep(uncommitted, self._ignored(uncommitted))
                save_stamps(self._store / "uncommitted.json", dict.fromkeys(uncommitted, ""))
            save_stamps(self._store / "first.json", found)
            save_stamps(self._store / "latest.json", found)
            self._memory.phase = "open"
            self._memory.save(self._store)
        return warnings

    def _learn(self, checkout: Checkout) -> None:
        """After this git never runs here with the user's configuration, which the agent could aim."""
        settings = read_settings(checkout.git)
        self._memory.git_dir, self._memory.common_dir = str(checkout.git_dir), str(checkout.common_dir)
        self._memory.run_unasked = sensitive.run_unasked(checkout, settings)
        self._private.mirror(checkout, settings)
        borrow_objects(self._private.path, checkout.common_dir / "objects")

    @contextmanager
    def lend(self, folder: Path, *, contained: bool) -> Iterator[Sequence[Share]]:
        with self._working():
            make_folder(self._root, self.place.subdir)
        read_only = []
        if self._memory.git_dir:
            common = Path(self._memory.common_dir)
            read_only = [self._root / ".git", common, *scratch_dir.object_folders(common / "objects")[1:]]
        yield [Share(self._root), *(Share(path, read_only=True) for path in dict.fromkeys(read_only))]

    def read(self, path: str, limit: int) -> str | None:
        return read_inside(self._root, path, limit)

    def read_committed(self, path: str, limit: int) -> str | None:
        has_commit = self._memory.git_dir and self.place.base
        return self._private.read(str(self.place.base), path, limit) if has_commit else None

    def keep_start(self) -> None:
        with self._working():
            if self._memory.git_dir:
                paths = set(load_stamps(self._store / "uncommitted.json"))
                paths -= self._ignored(list(paths))
            else:
                lay_out(self._private.path, "main", {})
                self._private.set_rules()
                paths = set(load_stamps(self._store / "first.json"))
            commit_files(self._private, self._root, _START, self.place.base, sorted(paths))

    def seal(self, segment: str, *, by_user: bool = False) -> Seal:
        if self._memory.phase != "open":
            return Seal(None, ())
        with self._working():
            before = load_stamps(self._store / "latest.json")
            after = self._survey(before)
            changes, warnings = self._between(before, after), []
            if self._memory.git_dir:
                touched = differing(_contents(before), _contents(after))
                if by_user:
                    warnings = self._originals.keep(touched, self._ignored(touched))
                else:
                    self._originals.note_lost(touched)
            save_stamps(self._store / "latest.json", after)
        return Seal(None, tuple(changes), tuple(warnings))

    def _survey(self, earlier: Stamps) -> Stamps:
        """Each file's stamp and then its content, which is read only where the stamp is new."""
        found = stamps(self._root)
        for path, stamp in found.items():
            known = earlier.get(path, "")
            found[path] = known if known.startswith(f"{stamp}/") else f"{stamp}/{self._content(path, stamp)}"
        return found

    def _content(self, path: str, stamp: str) -> str:
        if not (info := look(self._root / path)):
            return stamp
        mode = LINK if stat.S_ISLNK(info.st_mode) else f"{info.st_mode:o}"
        with suppress(OSError):
            if info.st_size <= _LARGEST_READ:
                return f"{mode} {blob_name(self._root / path, like='0' * 40)}"
        return f"{mode} {stamp}"

    def _between(self, before: Stamps, after: Stamps) -> list[Change]:
        old, new = _contents(before), _contents(after)
        found = [
            Delta(path, old.get(path, ABSENT)[:6], new.get(path, ABSENT)[:6], "", "")
            for path in differing(old, new)
        ]
        changes = sensitive.describe(found, self._root, self._memory.run_unasked)
        ignored = self._ignored([change.path for change in changes])
        return [change for change in changes if change.sensitive or change.path not in ignored]

    def _ignored(self, paths: Sequence[str]) -> set[str]:
        if not (paths and self._memory.git_dir and self._private.path.exists()):
            return set()
        ignored = self._private.ignored(self._root, paths)
        if ignored and self.place.base:
            ignored -= set(self._private.git.fields("ls-tree", "-r", "-z", "--name-only", self.place.base))
        return ignored

    def head(self) -> str | None:
        return None

    def tree(self) -> str:
        with self._working():
            latest = _contents(load_stamps(self._store / "latest.json"))
        changed = [(change.path, latest.get(change.path)) for change in self.changes()]
        return hashlib.sha256(json.dumps(changed).encode()).hexdigest()

    def roll_back(self, commit: str, *, keep: Collection[str] = ()) -> None:
        raise UsageError("In place there is nothing to roll back to. Set `isolate: true` in the chain.")

    def changes(self) -> list[Change]:
        with self._working():
            return self._between(*(load_stamps(self._store / name) for name in ("first.json", "latest.json")))

    def changes_between(self, old: str, new: str) -> list[Change]:
        return []

    def diff(self, since: str | None = None, *, binary: bool = True) -> Iterator[bytes]:
        """This is for reading only: a large file is not in it, and it is empty without `keep_start`."""
        if (self._private.path / _START).exists():
            with self._working():
                paths = [change.path for change in self.changes()]
                commit_files(self._private, self._root, _NOW, f"{_START}^0", paths)
            yield from self._private.patch(_START, _NOW, "-M", "--ignore-cr-at-eol")

    def save_unsealed(self, into: Path) -> list[str]:
        with self._working():
            lost = self._originals.lost
            return unsealed.save_files(lost, into, [path for path, _ in walk(lost)])

    def on_trial(self, commit: str | None) -> AbstractContextManager[None]:
        """What a check writes stays, since it cannot be told from what the user writes meanwhile."""
        return nullcontext()

    def end_trial(self) -> None:
        """There is nothing to undo."""

    def merge_turn(self, waiting: Waiting) -> AbstractContextManager[None]:
        return nullcontext()

    def merge_candidate(self) -> Candidate | None:
        return None

    def hand_back(self, checked: Candidate | None = None) -> str | None:
        return None

    def remove(self) -> list[Path]:
        """Delete ccr's copies. The user's files stay."""
        self._memory.phase = "removed"
        if self._store.is_dir():
            with suppress(OSError):
                self._memory.save(self._store)
        return self._originals.remove() + remove_tree(self._private.path)


def _contents(survey: Stamps) -> Stamps:
    """A survey without the times, which can change while a file's content does not."""
    return {path: value.partition("/")[2] for path, value in survey.items()}
