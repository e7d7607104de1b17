"""A run's record: a folder under CCR_HOME with its state, and each attempt's texts and events."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout

from executor.errors import UsageError
from executor.run.record.events import LogFull, Logged
from executor.run.record.private_files import CappedLog, private_folder
from executor.run.record.state import FORMAT, Attempt, RunState
from executor.scrubber import Scrubber
from executor.workspace.locate import relocated
from executor.workspace.safe_files import write_atomically

Text = Literal["prompt", "answer", "findings"]
_LOGGED = {kind.__name__: kind for kind in Logged.__subclasses__()}
_ADDRESSES = {"id", "place", "paths", "profiles", "chain_file", "started_in"}
"""The fields by which a run's work and profiles are found again. They are saved exactly as they are."""


class RunIsLive(UsageError):
    """Another ccr holds the run."""


class Record:
    def __init__(self, home: Path, state: RunState) -> None:
        self.home = home
        self.state = state
        self.folder = home / "runs" / state.id
        self.saved = self.folder / "saved"
        self.input_file = self.folder / "input.txt"
        self.cache = self.folder / "cache"
        self.temporary = home / "tmp" / state.id

    @classmethod
    def load(cls, home: Path, run_id: str) -> Self:
        path = home / "runs" / run_id / "run.json"
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise UsageError(f"Run {run_id} was recorded by a newer ccr. Upgrade ccr to open it.")
            state = RunState.model_validate(content)
            state.location = relocated(state.location, home, run_id)
            return cls(home, state)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"The record {path} cannot be read ({type(error).__name__}). "
                f"Any work that the run kept is still in {home / 'work' / run_id}."
            ) from None

    @contextmanager
    def held(self, wait: float = 0) -> Iterator[None]:
        """Own the run, with its state as it is on disk now. The lock dies with the process."""
        lock = FileLock(private_folder(self.folder) / "lock", timeout=wait, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise RunIsLive(f"Run {self.state.id} is still going. Wait for it, or stop it first.") from None
        try:
            if (self.folder / "run.json").exists():
                self.state = self.load(self.home, self.state.id).state
            yield
        finally:
            lock.release()

    @cached_property
    def scrub(self) -> Scrubber:
        return Scrubber()

    def save(self) -> None:
        fields = self.state.model_dump(by_alias=True)
        content = {
            name: value if name in _ADDRESSES else self.scrub.within(value) for name, value in fields.items()
        }
        for part in ("chain", "prompts", "note"):
            self._note_redaction(part, json.dumps(fields[part]), json.dumps(content[part]))
        content["redacted"] = self.state.redacted
        # pydantic's own JSON refuses the surrogates in a file name that is not UTF-8.
        write_atomically(self.folder / "run.json", json.dumps(content, indent=1, default=str))

    def _note_redaction(self, part: str, original: str, recorded: str) -> None:
        if original != recorded and self.state.redacted is not None and part not in self.state.redacted:
            self.state.redacted.append(part)

    @property
    def input(self) -> str | None:
        return _read(self.input_file)

    def keep_input(self, text: str) -> None:
        write_atomically(self.input_file, recorded := self.scrub(text))
        self._note_redaction("input", text, recorded)

    @property
    def instructions(self) -> str | None:
        """The project's instructions as they were when the run began."""
        return _read(self.folder / "instructions.md")

    def keep_instructions(self, text: str) -> None:
        write_atomically(self.folder / "instructions.md", self.scrub(text))

    def keep_notes(self, notes: Iterable[tuple[str, str]]) -> None:
        for name, text in notes:
            path = self.folder / "notes" / name
            with suppress(OSError):  # a later round may have made a folder of what was a file
                write_atomically(private_folder(path.parent) / path.name, self.scrub(text))

    def folder_of(self, attempt: Attempt) -> Path:
        return self.folder / "attempts" / f"{attempt.number:03}"

    def text(self, attempt: Attempt, name: Text) -> str:
        """A `run:` segment's prompt is its command, and its answer is the end of its output."""
        return _read(self.folder_of(attempt) / f"{name}.md") or ""

    def keep_text(self, attempt: Attempt, name: Text, text: str) -> None:
        write_atomically(private_folder(self.folder_of(attempt)) / f"{name}.md", self.scrub(text))

    @contextmanager
    def attempt_log(self, attempt: Attempt) -> Iterator["AttemptLog"]:
        folder = private_folder(self.folder_of(attempt))
        with (
            closing(CappedLog(folder / "events.jsonl", _line(LogFull()))) as events,
            closing(CappedLog(folder / "transcript.log", "\n[ccr: the rest was not kept]\n")) as transcript,
        ):
            yield AttemptLog(events, transcript)

    def events(self, attempt: Attempt) -> Iterator[Logged]:
        path = self.folder_of(attempt) / "events.jsonl"
        if not path.exists():
            return
        with path.open("rb") as lines:
            for line in lines:
                try:
                    fields = json.loads(line)
                except ValueError:  # cut short by a kill or a full disk
                    continue
                yield _LOGGED[fields.pop("type")](**fields)


class AttemptLog:
    """Where a live attempt's events and raw output go."""

    def __init__(self, events: CappedLog, transcript: CappedLog) -> None:
        self._events = events
        self.transcribe = transcript.write

    def log(self, event: Logged) -> None:
        self._events.write(_line(event))


def run_ids(home: Path) -> list[str]:
    found = (path.parent.name for path in (home / "runs").glob("*/run.json"))
    return [name for name in found if re.fullmatch("[0-9a-f]{8}", name)]


def _line(event: Logged) -> str:
    return json.dumps({"type": type(event).__name__, **asdict(event)}) + "\n"


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="replace") if path.exists() else None
