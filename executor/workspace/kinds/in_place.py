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
from executor.workspace.git.blob_names import blob_name
from executor.workspace.git.checkout import Checkout, enclosing_checkout, read_settings
from executor.workspace.git.command import ABSENT, LINK, Delta
from executor.workspace.git.plain_commit import commit_files
from executor.workspace.git.private_dir import PrivateGitDir, borrow_objects, create_git_dir
from executor.workspace.kinds.originals import Originals, not_committed
from executor.workspace.locks import Waiting, folder_locked, lock_between_runs
from executor.workspace.protocol import Change, MergeCandidate, Seal, Squash, WorkspaceLocation
from executor.workspace.safe_files import lstat_or_none, make_folder, read_inside, remove_tree, walk
from executor.workspace.state import WorkspaceState

_LARGEST_READ = 1 << 20
_START, _NOW = "refs/heads/start", "refs/heads/now"


class InPlace:
    """Implements `Workspace` by comparing scans of the files, which it keeps in the store."""

    def __init__(self, location: WorkspaceLocation) -> None:
        self.location = location
        self._root, self._store = Path(location.root), Path(location.store)
        self._state = WorkspaceState.load(self._store)
        self._private_dir = PrivateGitDir(self._store / "git", self._store / "git/objects")
        self._originals = Originals(self._root, self._store)

    @contextmanager
    def _explaining_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CcrError(f"Cannot note what changed in {self._root}: {error}.") from error

    @contextmanager
    def exclusive_use(self, waiting: Waiting) -> Iterator[None]:
        """Lock the folder. Two runs in it would read each other's verdicts, and change each other's files."""
        with (
            lock_between_runs(self.location, self._root / "in-place", waiting),
            folder_locked(self._root, waiting),
        ):
            yield

    def require_stored_files(self) -> None:
        needed = (self._store / name for name in ("workspace.json", "first.json", "latest.json"))
        if lost := [path for path in needed if not path.exists()]:
            raise CcrError(f"{lost[0]} is missing.")

    def open(self, copy: Sequence[str], progress: Callable[[str], None]) -> list[str]:
        if self._state.phase == "open":
            return []
        with self._explaining_os_errors():
            self._store.mkdir(mode=0o700, parents=True, exist_ok=True)
            found, warnings = self._scan({}), []
            if enclosing_checkout(self._root) == self._root:
                self._read_users_repository(checkout := Checkout.at(self._root))
                uncommitted = not_committed(checkout, self.location.base, found)
                warnings = self._originals.keep(uncommitted, self._ignored(uncommitted))
                save_stamps(self._store / "uncommitted.json", dict.fromkeys(uncommitted, ""))
            save_stamps(self._store / "first.json", found)
            save_stamps(self._store / "latest.json", found)
            self._state.phase = "open"
            self._state.save(self._store)
        return warnings

    def _read_users_repository(self, checkout: Checkout) -> None:
        """Read the user's git settings now, since later the agent could make them run a program."""
        settings = read_settings(checkout.git)
        self._state.git_dir, self._state.common_dir = str(checkout.git_dir), str(checkout.common_dir)
        self._state.run_unasked = sensitive.run_unasked(checkout, settings)
        self._private_dir.mirror(checkout, settings)
        borrow_objects(self._private_dir.path, checkout.common_dir / "objects")

    @contextmanager
    def open_for_segment(self, folder: Path, *, contained: bool) -> Iterator[Sequence[Share]]:
        with self._explaining_os_errors():
            make_folder(self._root, self.location.subdir)
        read_only = []
        if self._state.git_dir:
            common = Path(self._state.common_dir)
            read_only = [self._root / ".git", common, *scratch_dir.object_folders(common / "objects")[1:]]
        yield [Share(self._root), *(Share(path, read_only=True) for path in dict.fromkeys(read_only))]

    def read(self, path: str, limit: int) -> str | None:
        return read_inside(self._root, path, limit)

    def read_committed(self, path: str, limit: int) -> str | None:
        has_commit = self._state.git_dir and self.location.base
        return self._private_dir.read(str(self.location.base), path, limit) if has_commit else None

    def keep_start(self) -> None:
        with self._explaining_os_errors():
            if self._state.git_dir:
                paths = set(load_stamps(self._store / "uncommitted.json"))
                paths -= self._ignored(list(paths))
            else:
                create_git_dir(self._private_dir.path, "main", {})
                self._private_dir.set_rules()
                paths = set(load_stamps(self._store / "first.json"))
            commit_files(self._private_dir, self._root, _START, self.location.base, sorted(paths))

    def seal(self, segment: str, *, by_user: bool = False) -> Seal:
        if self._state.phase != "open":
            return Seal(None, ())
        with self._explaining_os_errors():
            before = load_stamps(self._store / "latest.json")
            after = self._scan(before)
            changes, warnings = self._changes_between_scans(before, after), []
            if self._state.git_dir:
                touched = differing(_contents(before), _contents(after))
                if by_user:
                    warnings = self._originals.keep(touched, self._ignored(touched))
                else:
                    self._originals.note_lost(touched)
            save_stamps(self._store / "latest.json", after)
        return Seal(None, tuple(changes), tuple(warnings))

    def _scan(self, earlier: Stamps) -> Stamps:
        """Return each file's stamp and a hash of its content.

        A file with its stamp in `earlier` is not read again.
        """
        found = stamps(self._root)
        for path, stamp in found.items():
            known = earlier.get(path, "")
            found[path] = known if known.startswith(f"{stamp}/") else f"{stamp}/{self._content(path, stamp)}"
        return found

    def _content(self, path: str, stamp: str) -> str:
        """Return the mode and a hash of the content. A large or unreadable file has its stamp instead."""
        if not (info := lstat_or_none(self._root / path)):
            return stamp
        mode = LINK if stat.S_ISLNK(info.st_mode) else f"{info.st_mode:o}"
        with suppress(OSError):
            if info.st_size <= _LARGEST_READ:
                return f"{mode} {blob_name(self._root / path, like='0' * 40)}"
        return f"{mode} {stamp}"

    def _changes_between_scans(self, before: Stamps, after: Stamps) -> list[Change]:
        old, new = _contents(before), _contents(after)
        found = [
            Delta(path, old.get(path, ABSENT)[:6], new.get(path, ABSENT)[:6], "", "")
            for path in differing(old, new)
        ]
        changes = sensitive.describe(found, self._root, self._state.run_unasked)
        ignored = self._ignored([change.path for change in changes])
        return [change for change in changes if change.sensitive or change.path not in ignored]

    def _ignored(self, paths: Sequence[str]) -> set[str]:
        if not (paths and self._state.git_dir and self._private_dir.path.exists()):
            return set()
        ignored = self._private_dir.ignored(self._root, paths)
        if ignored and self.location.base:
            ignored -= set(
                self._private_dir.git.fields("ls-tree", "-r", "-z", "--name-only", self.location.base)
            )
        return ignored

    def head(self) -> str | None:
        return None

    def tree(self) -> str:
        with self._explaining_os_errors():
            latest = _contents(load_stamps(self._store / "latest.json"))
        changed = [(change.path, latest.get(change.path)) for change in self.changes()]
        return hashlib.sha256(json.dumps(changed).encode()).hexdigest()

    def roll_back(self, commit: str, *, keep: Collection[str] = ()) -> None:
        raise UsageError("In place there is nothing to roll back to. Set `isolate: true` in the chain.")

    def changes(self) -> list[Change]:
        with self._explaining_os_errors():
            first, latest = (load_stamps(self._store / name) for name in ("first.json", "latest.json"))
            return self._changes_between_scans(first, latest)

    def changes_between(self, old: str, new: str) -> list[Change]:
        return []

    def diff(self, since: str | None = None, *, binary: bool = True) -> Iterator[bytes]:
        """Yield a patch for reading only. It leaves large files out, and is empty without `keep_start`."""
        if (self._private_dir.path / _START).exists():
            with self._explaining_os_errors():
                paths = [change.path for change in self.changes()]
                commit_files(self._private_dir, self._root, _NOW, f"{_START}^0", paths)
            yield from self._private_dir.patch(_START, _NOW, "-M", "--ignore-cr-at-eol")

    def save_unsealed(self, into: Path) -> list[str]:
        with self._explaining_os_errors():
            lost = self._originals.lost
            return unsealed.save_files(lost, into, [path for path, _ in walk(lost)])

    def prepared_for_recheck(self, commit: str | None) -> AbstractContextManager[None]:
        """What a check writes stays, since it cannot be told from what the user writes meanwhile."""
        return nullcontext()

    def undo_recheck(self) -> None:
        """There is nothing to undo."""

    def require_mergeable(self) -> None:
        raise UsageError(f"The run worked in place, so its changes are already in {self._root}.")

    def merge_lock(self, waiting: Waiting) -> AbstractContextManager[None]:
        return nullcontext()

    def merge_candidate(self) -> MergeCandidate | None:
        return None

    def merge(self, checked: MergeCandidate | None = None, squash: Squash | None = None) -> str | None:
        return None

    def remove(self) -> list[Path]:
        """Delete ccr's copies. The user's files stay."""
        self._state.phase = "removed"
        if self._store.is_dir():
            with suppress(OSError):
                self._state.save(self._store)
        return self._originals.remove() + remove_tree(self._private_dir.path)


def _contents(scanned: Stamps) -> Stamps:
    """Return a scan without its stamps, which can change while a file's content does not."""
    return {path: value.partition("/")[2] for path, value in scanned.items()}
