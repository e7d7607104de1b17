"""Claude Code's file of one conversation. Code in the sandbox can write it, so only its messages are kept."""

import json
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from executor.workspace.safe_files import is_folder, open_regular

MAX_BYTES = 64 << 20
_MAX_LINE = 8 << 20
_MAX_VALUES = 200_000
FOLDER = "projects"
"""Where Claude Code writes it, in its configuration folder."""
_MESSAGES = ("user", "assistant", "attachment", "system")
_SETTINGS = ("permissionMode", "cwd")


class TooLarge(Exception):
    """The conversation cannot be kept."""


def session_id(run_id: str, attempt: int) -> str:
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_OID, f"{run_id}/{attempt}").bytes, version=4))


def read_messages(folder: Path, session: str, scrub: Callable[[str], str]) -> Iterator[str]:
    """Yield the lines of the session's file below `folder`, which is reached through no link."""
    projects = (each for each in folder.iterdir() if is_folder(each)) if is_folder(folder) else ()
    file = next(filter(None, (open_regular(each / f"{session}.jsonl") for each in projects)), None)
    if file is None:
        return
    with file:
        while line := file.readline(_MAX_LINE):
            if len(line) == _MAX_LINE or file.tell() > MAX_BYTES or sum(map(line.count, b"[{")) > _MAX_VALUES:
                raise TooLarge
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):  # A kill cut the line short.
                continue
            if isinstance(entry, dict) and entry.get("type") in _MESSAGES:
                kept = {key: value for key, value in entry.items() if key not in _SETTINGS}
                yield scrub(json.dumps(kept, ensure_ascii=False, separators=(",", ":"))) + "\n"
