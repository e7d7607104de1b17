"""A batch's record: a folder under CCR_HOME with what was asked, and each job's result and patch."""

import json
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from executor.batch.state import FORMAT, BatchState, JobResult, is_due
from executor.chain.schema import UnknownKeys
from executor.errors import UsageError
from executor.run.record.private_files import private_folder
from executor.run.record.state import Stored
from executor.run.record.store import refuse_unknown_keys
from executor.workspace.safe_files import open_private, write_atomically

_Model = TypeVar("_Model", bound=Stored)
_PATCHES = "patches"


class Batch:
    """A batch's folder, state and results. Jobs are numbered from 1, in the order of the list."""

    def __init__(self, home: Path, state: BatchState) -> None:
        self.state = state
        self.folder = folder_of(home, state.id)
        self.state_file, self.patches = self.folder / "batch.json", self.folder / _PATCHES
        self.results = {number: JobResult() for number in range(1, len(state.repos) + 1)}
        self._writing = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the batch against other processes, and reload its results. The lock dies with the process."""
        lock = FileLock(private_folder(self.folder) / "lock", timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(
                f"Batch {self.state.id} is still going. Wait for it, or stop it first."
            ) from None
        try:
            self.read_results()
            _write(self.state_file, self.state)
            yield
        finally:
            lock.release()

    def read_results(self) -> None:
        for number in self.results:
            if (path := self._result_file(number)).exists():
                self.results[number] = _running_as_interrupted(_read(JobResult, path))

    def due(self, retry_failed: bool) -> list[int]:
        return [number for number, result in self.results.items() if is_due(result.outcome, retry_failed)]

    def repo(self, number: int) -> str:
        return self.state.repos[number - 1]

    def patch(self, number: int) -> Path | None:
        path = patch_file(self.folder, number, self.repo(number))
        return path if path.exists() else None

    def note(self, number: int, news: JobResult) -> JobResult:
        """Merge a job's report into its stored result, and return that.

        What the report leaves out is kept.
        """
        with self._writing:
            was = self.results[number]
            replaced = news.run is not None and news.run != was.run
            known = {
                "summary": news.summary or was.summary,
                "worker": news.worker or was.worker,
                "earlier_cost_usd": was.cost_usd if replaced else was.earlier_cost_usd,
            }
            result = self.results[number] = news.model_copy(update=known)
            if replaced or result.outcome != "running" or result.cost_usd != was.cost_usd:
                _write(self._result_file(number), result)
            return result

    def _result_file(self, number: int) -> Path:
        return self.folder / "results" / f"{number}.json"


def folder_of(home: Path, batch_id: str) -> Path:
    return home / "batches" / batch_id


def find_batch(home: Path, name: str) -> Batch:
    """Load the batch that `name` means: an id, a unique prefix, or `last`."""
    files = sorted(folder_of(home, "").glob("*/batch.json"), key=lambda path: path.stat().st_mtime)
    matches = (
        files[-1:]
        if name == "last"
        else [f for f in files if name and f.parent.name.startswith(name.lower())]
    )
    if not matches:
        newest = ", ".join(path.parent.name for path in reversed(files[-5:]))
        known = f"The newest are {newest}." if newest else "None is recorded on this machine."
        raise UsageError(f"No batch has the id {name!r}. {known}")
    if len(matches) > 1:
        ids = ", ".join(path.parent.name for path in matches[:10])
        raise UsageError(f"{name!r} could mean {ids}. Type more of the id.")
    state = _read(BatchState, matches[0], unknown := UnknownKeys())
    if state.format > FORMAT:
        raise UsageError(f"Batch {state.id} was recorded by a newer ccr. Upgrade ccr to open it.")
    refuse_unknown_keys(f"batch {state.id}", unknown)
    batch = Batch(home, state)
    batch.read_results()
    return batch


def patch_file(folder: Path, number: int, repo: str) -> Path:
    name = re.split(r"[/\\:]", repo.rstrip("/\\").removesuffix(".git").rstrip("/\\"))[-1]
    safe = re.sub(r"[^\w-]+", "-", name)[:40].strip("-") or "repo"
    return folder / _PATCHES / f"{number:03}-{safe}.patch"


def keep_patch(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a patch to `path`, whole or not at all. An empty patch leaves no file."""
    draft = private_folder(path.parent) / f"{path.name}.new"
    try:
        with open(draft, "wb", opener=open_private) as file:
            file.writelines(chunks)
        if draft.stat().st_size:
            draft.replace(path)
        else:
            path.unlink(missing_ok=True)
    finally:
        draft.unlink(missing_ok=True)


def _running_as_interrupted(result: JobResult) -> JobResult:
    """A job that is stored as running belongs to a ccr that has ended, so it counts as interrupted."""
    if result.outcome != "running":
        return result
    return result.model_copy(update={"outcome": "interrupted", "message": "ccr ended before the job did."})


def _write(path: Path, content: Stored) -> None:
    text = json.dumps(content.model_dump(by_alias=True), indent=1, default=str)
    write_atomically(private_folder(path.parent) / path.name, text)


def _read(kind: type[_Model], path: Path, unknown: UnknownKeys | None = None) -> _Model:
    try:
        return kind.model_validate(json.loads(path.read_bytes()), context=unknown)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"The record {path} cannot be read ({type(error).__name__}). "
            "The batch's runs are still listed by `ccr runs`."
        ) from None
