"""The store of what set-ups have left, in CCR_HOME. No sandbox is ever given an entry, only copies of it.

An entry is a folder `KEY-RANDOM` with `files`, `cache` and `entry.json`, which is written last. Each run that
uses it leaves a mark in `users`, and an entry is never deleted while such a run is unfinished.
"""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import Field

from executor.chain.values import parse_size
from executor.errors import UsageError
from executor.run.record.private_files import private_folder
from executor.run.record.state import SetupNetwork, Stored, now
from executor.workspace import setup_files
from executor.workspace.file_stamps import stamp_of
from executor.workspace.locks import Waiting, locked
from executor.workspace.safe_files import remove_tree, walk, write_atomically
from executor.workspace.setup_files import SetupFiles
from executor.workspace.tree_copy import copy_tree

LIFETIME = timedelta(days=7)
DEFAULT_LIMIT = "20g"
_FACTS = "entry.json"


class Facts(Stored):
    """What `entry.json` holds."""

    source: str
    command: str
    files: SetupFiles
    network: SetupNetwork
    created: datetime = Field(default_factory=now)
    bytes: int = 0
    digest: str = ""
    """Of each stored file's path, mode, size and time. It shows whether the entry is still whole."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    facts: Facts

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def is_offered(self) -> bool:
        """Whether a new run may use it."""
        return now() - self.facts.created < LIFETIME and not (self.folder / "retired").exists()

    @property
    def last_used(self) -> float:
        return _time_of(self.folder / "users")

    def copy_to(self, root: Path, cache: Path, entries: Mapping[str, str]) -> SetupFiles:
        """Copy the stored files into the checkout at `root`, and the cache to `cache` unless that exists.

        `entries` are those of the commit that is checked out.
        """
        with ThreadPoolExecutor(1) as pool:
            caching = None if cache.exists() else pool.submit(copy_tree, self.cache, cache)
            files = setup_files.copy_in(self.facts.files, self.files, root, entries)
            if caching:
                caching.result()
        return files

    def is_whole(self) -> bool:
        return self.files.is_dir() and self.cache.is_dir() and _measure(self.folder)[0] == self.facts.digest


class _Busy(Exception):
    """Another run holds the key."""


class SetupStore:
    def __init__(self, home: Path) -> None:
        self._home, self.folder = home, home / "setups"

    def holding(self, key: str, waiting: Waiting) -> AbstractContextManager[None]:
        """Lock a key, so that two runs which need it install once. `find` and `add` need this."""
        return locked(self._home / "locks" / f"setup-{key}", waiting)

    def entries(self) -> list[Entry]:
        found = filter(None, map(_read, self.folder.glob("*-*")))
        return sorted(found, key=lambda entry: entry.last_used, reverse=True)

    def named(self, name: str | None) -> Entry | None:
        """Return the entry that a run is using, unless it is damaged."""
        entry = _read(self.folder / name) if name else None
        return entry if entry and entry.is_whole() else None

    def find(self, key: str, run_id: str) -> Entry | None:
        for entry in filter(None, map(_read, self.folder.glob(f"{key}-*"))):
            if entry.is_offered and entry.is_whole():
                _mark_user(entry.folder, run_id)
                return entry
        return None

    def add(self, key: str, run_id: str, facts: Facts, root: Path, cache: Path) -> Entry:
        """Store copies of what set-up has left in `root` and `cache`, in place of any older entry."""
        older, folder = list(self.folder.glob(f"{key}-*")), self.folder / f"{key}-{secrets.token_hex(4)}"
        try:
            _mark_user(folder, run_id)
            setup_files.copy_out(facts.files, root, folder / "files")
            copy_tree(cache, folder / "cache")
            facts.digest, facts.bytes = _measure(folder)
            write_atomically(folder / _FACTS, json.dumps(facts.model_dump(), default=str))
        except BaseException:
            remove_tree(folder)
            raise
        for each in older:
            self._drop(each)
        return Entry(folder, facts)

    def tidy(self, limit: int) -> None:
        """Drop what is unfinished or no longer offered, and the least recently used past `limit` bytes."""
        kept = set()
        for entry in self.entries():
            if entry.is_offered and entry.facts.bytes < limit:
                limit -= entry.facts.bytes
                kept.add(entry.folder)
        for folder in set(self.folder.glob("*-*")) - kept:
            with suppress(_Busy), self.holding(folder.name.partition("-")[0], _give_up):
                self._drop(folder)

    def users(self, folder: Path) -> Iterator[str]:
        """Yield the ids of the unfinished runs that use an entry."""
        for mark in folder.glob("users/*"):
            if (self._home / "work" / mark.name).exists() or (
                self._home / "runs" / mark.name / "cache"
            ).exists():
                yield mark.name

    def _drop(self, folder: Path) -> None:
        if (folder / _FACTS).exists() and any(self.users(folder)):
            (folder / "retired").touch()
        else:
            remove_tree(folder / _FACTS)
            remove_tree(folder)


def size_limit() -> int:
    try:
        return parse_size(os.environ.get("CCR_CACHE_LIMIT") or DEFAULT_LIMIT)
    except ValueError as error:
        raise UsageError(f"CCR_CACHE_LIMIT {error}. Fix or unset it.") from None


def _read(folder: Path) -> Entry | None:
    try:
        return Entry(folder, Facts.model_validate(json.loads((folder / _FACTS).read_bytes())))
    except (OSError, ValueError):
        return None


def _mark_user(folder: Path, run_id: str) -> None:
    (private_folder(folder / "users") / run_id).touch()


def _time_of(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _measure(folder: Path) -> tuple[str, int]:
    """Return the digest and the size of an entry's files."""
    stamps = {
        f"{part}/{path}": stamp_of(entry)
        for part in ("files", "cache")
        for path, entry in walk(folder / part)
    }
    size = sum(int(stamp.split()[1]) for stamp in stamps.values() if stamp)
    return hashlib.sha256(json.dumps(stamps, sort_keys=True).encode()).hexdigest(), size


def _give_up() -> None:
    raise _Busy
