"""Small files in a live run's temporary folder, for what changes too often to be saved in `run.json`."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from executor.run.record.events import Waiting
from executor.run.record.state import Attempt, Tokens

STOP_REQUEST = "stop"
_WAITING = "waiting.json"
_SPENDING = {"tokens", "cost_usd", "cost_source"}


def note_waiting(folder: Path, event: Waiting) -> None:
    until = event.until and datetime.fromtimestamp(event.until, UTC).isoformat()
    with suppress(OSError):
        if event.reason:
            _replace(folder / _WAITING, json.dumps({"reason": event.reason, "until": until}))
        else:
            (folder / _WAITING).unlink()


def read_waiting(folder: Path) -> dict[str, str] | None:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / _WAITING).read_bytes()))
    return None


def note_spending(folder: Path, attempt: Attempt) -> None:
    """It is overwritten in one short write, since ext4 makes the replacing of a file wait for the disk."""
    with suppress(OSError):
        file = os.open(folder / f"spent-{attempt.number}.json", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(file, attempt.model_dump_json(include=_SPENDING).encode().ljust(512))
        finally:
            os.close(file)


def read_spending(folder: Path, attempt: Attempt) -> None:
    """Give an attempt that is running, or was when ccr was killed, what it has spent."""
    with suppress(OSError, ValueError):
        spent = json.loads((folder / f"spent-{attempt.number}.json").read_bytes())
        attempt.tokens, attempt.cost_usd = Tokens(**spent["tokens"]), spent["cost_usd"]
        attempt.cost_source = spent["cost_source"]


def _replace(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(text, "utf-8")
    draft.replace(path)
