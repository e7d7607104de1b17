"""Writes a record's folders and logs so that only the user can read them, and no log grows without limit."""

import threading
from contextlib import suppress
from pathlib import Path

from executor.workspace.safe_files import open_private

LOG_LIMIT = 16 * 2**20


def private_folder(path: Path) -> Path:
    """Make `path`, and any missing parent, for the user alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


class CappedLog:
    """A file that takes text from any thread until it is full, and then ends with `last_words`."""

    def __init__(self, path: Path, last_words: str) -> None:
        self._file = open(path, "ab", buffering=0, opener=open_private)  # noqa: SIM115
        self._last_words = last_words
        self._room = LOG_LIMIT
        self._lock = threading.Lock()

    def write(self, text: str) -> None:
        with self._lock:
            if self._room < 0 or self._file.closed:
                return
            data = text.encode(errors="backslashreplace")
            self._room -= len(data)
            with suppress(OSError):  # a full disk must not keep the segment's work from its seal
                self._file.write(data if self._room >= 0 else self._last_words.encode())

    def close(self) -> None:
        with self._lock:
            self._file.close()
