"""A run's record: a folder under CCR_HOME with its state, and each attempt's texts and events."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout

from executor.chain.schema import UnknownKeys
from executor.errors import UsageError
from executor.run.record import live_status
from executor.run.record.attempt_log import TRANSCRIPT, AttemptLog, read_events
from executor.run.record.events import Ended, Event, Logged, Started, TokensUsed, ToolJudged, Waiting, Warned
from executor.run.record.private_files import private_folder
from executor.run.record.state import FORMAT, Attempt, RunState
from executor.scrubber import Scrubber
from executor.workspace.locate import relocated
from executor.workspace.safe_files import write_atomically

Text = Literal["prompt", "answer", "findings", "verdict"]
SHORTEST_SECRET = 8
"""Hiding a shorter text would spoil the ids and words that happen to hold it."""
MAX_WARNINGS = 100
MAX_EVENT_TEXT = 10_000
_NEVER_SCRUBBED = {"id", "place", "paths", "profiles", "fallbacks", "chain_file", "started_in"}
"""The fields by which a run's work and profiles are found again. They are saved exactly as they are."""


class RunIsLive(UsageError):
    """Another ccr holds the run."""


class Record:
    """One run's folder under CCR_HOME, with its state in memory."""

    def __init__(self, home: Path, state: RunState) -> None:
        self.home = home
        self.state = state
        self.folder = home / "runs" / state.id
        self.saved = self.folder / "saved"
        self.input_file = self.folder / "input.txt"
        self.log_file = self.folder / "log.txt"
        self.cache = self.folder / "cache"
        self.temporary = home / "tmp" / state.id
        self.unknown_chain_keys: list[str] = []
        """Keys of the recorded chain that only a later version of ccr knows."""
        self._stored_chain: object = None
        self._logs: dict[int, AttemptLog] = {}

    @classmethod
    def load(cls, home: Path, run_id: str) -> Self:
        path = home / "runs" / run_id / "run.json"
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise UsageError(f"Run {run_id} was recorded by a newer ccr. Upgrade ccr to open it.")
            state = RunState.model_validate(content, context=(unknown := UnknownKeys()))
            state.location = relocated(state.location, home, run_id)
            record = cls(home, state)
            for attempt in state.attempts:
                if attempt.status == "running":
                    live_status.read_spending(record.temporary, attempt)
            record.unknown_chain_keys, record._stored_chain = unknown, content["chain"]
            return record
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"The record {path} cannot be read ({type(error).__name__}). "
                f"Any work that the run kept is still in {home / 'work' / run_id}."
            ) from None

    @contextmanager
    def held(self, wait: float = 0) -> Iterator[None]:
        """Lock the run and reload its state. Raises RunIsLive if another ccr holds it for `wait` seconds."""
        lock = FileLock(private_folder(self.folder) / "lock", timeout=wait, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise RunIsLive(f"Run {self.state.id} is still going. Wait for it, or stop it first.") from None
        try:
            if (self.folder / "run.json").exists():
                stored = self.load(self.home, self.state.id)
                self.state, self._stored_chain = stored.state, stored._stored_chain
                self.unknown_chain_keys = stored.unknown_chain_keys
            yield
        finally:
            lock.release()

    @cached_property
    def scrub(self) -> Scrubber:
        setup = self.state.chain.setup
        values = [os.environ.get(name, "") for name in (setup.secrets if setup else ())]
        lines = (line.strip() for value in values for line in (value, *value.splitlines()))
        return Scrubber(line for line in lines if len(line) >= SHORTEST_SECRET)

    def save(self) -> None:
        fields = self.state.model_dump(by_alias=True)
        content = {
            name: value if name in _NEVER_SCRUBBED else self.scrub.within(value)
            for name, value in fields.items()
        }
        for part in ("chain", "prompts", "note", "follow_ups"):
            self._note_redaction(part, json.dumps(fields[part]), json.dumps(content[part]))
        content["redacted"] = self.state.redacted
        if self.unknown_chain_keys:
            content["chain"] = self._stored_chain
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
    def instructions(self) -> dict[str, list[dict[str, Any]]] | None:
        """The project's instructions as they were when the run began, by folder."""
        if (text := _read(self.folder / "instructions.md")) is not None:  # An earlier version kept one text.
            return {"": [{"path": "the start of the run", "text": text}]}
        kept = _read(self.folder / "instructions.json")
        return None if kept is None else dict(json.loads(kept))

    def keep_instructions(self, by_folder: dict[str, list[dict[str, Any]]]) -> None:
        write_atomically(self.folder / "instructions.json", json.dumps(self.scrub.within(by_folder)))

    def keep_notes(self, notes: Iterable[tuple[str, str]]) -> None:
        for name, text in notes:
            path = self.folder / "notes" / name
            with suppress(OSError):  # a later round may have made a folder of what was a file
                write_atomically(private_folder(path.parent) / path.name, self.scrub(text))

    def folder_of(self, attempt: Attempt) -> Path:
        return self.folder / "attempts" / f"{attempt.number:03}"

    def text(self, attempt: Attempt, name: Text) -> str:
        """Read one of an attempt's texts.

        A command's "prompt" is itself, and its "answer" the end of its output.
        """
        return _read(self.folder_of(attempt) / f"{name}.md") or ""

    def keep_text(self, attempt: Attempt, name: Text, text: str) -> None:
        write_atomically(private_folder(self.folder_of(attempt)) / f"{name}.md", self.scrub(text))

    @contextmanager
    def logging(self, attempt: Attempt) -> Iterator[None]:
        """Open the attempt's logs, for `add` and `transcribe` to write to."""
        with closing(AttemptLog(private_folder(self.folder_of(attempt)), attempt)) as log:
            self._logs[attempt.number] = log
            try:
                yield
            finally:
                del self._logs[attempt.number]

    def add(self, event: Event) -> None:
        """Keep what lasts of an event. This is the only way in which one reaches the record.

        Warnings and counts go into the state, and reach the disk with the next `save`.
        """
        warnings, attempt = self.state.warnings, event.attempt
        if isinstance(event, Warned) and len(warnings) < MAX_WARNINGS and event.text not in warnings:
            warnings.append(event.text)
        if isinstance(event, Waiting | Started | Ended):
            live_status.note_waiting(self.temporary, event if isinstance(event, Waiting) else Waiting())
        if attempt is None:
            return
        if isinstance(event, TokensUsed):
            attempt.tokens, attempt.cost_usd = event.tokens, event.cost_usd
            live_status.note_spending(self.temporary, attempt)
        if isinstance(event, ToolJudged):
            attempt.calls += 1
            attempt.blocked += 0 if event.allowed else 1
        if isinstance(event, Logged) and (log := self._logs.get(attempt.number)):
            log.add(event)

    def transcribe(self, attempt: Attempt, text: str) -> None:
        """Append raw output, already scrubbed, to the transcript of an attempt whose logs are open."""
        self._logs[attempt.number].transcript.write(text)

    def transcript_of(self, attempt: Attempt) -> Path:
        return self.folder_of(attempt) / TRANSCRIPT

    def events(self, attempt: Attempt) -> Iterator[Logged]:
        return read_events(self.folder_of(attempt), attempt)

    def excerpt(self, text: str) -> str:
        """Return `text` as an event may hold it: scrubbed of secrets, and cut short if it is long."""
        text = self.scrub(text)
        return text if len(text) <= MAX_EVENT_TEXT else f"{text[:MAX_EVENT_TEXT]}… [{len(text):,} characters]"


def refuse_unknown_keys(what: str, keys: Sequence[str]) -> None:
    """Refuse to run a recorded chain that has unknown keys, since one of them may be a restriction."""
    if keys:
        raise UsageError(
            f"The chain of {what} has the key {keys[0]!r}, which this ccr does not know. "
            "Upgrade ccr to run it."
        )


def run_ids(home: Path) -> list[str]:
    found = (path.parent.name for path in (home / "runs").glob("*/run.json"))
    return [name for name in found if re.fullmatch("[0-9a-f]{8}", name)]


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="replace") if path.exists() else None
