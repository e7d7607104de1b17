"""A project's files as one commit or folder has them, for reading only."""

from collections.abc import Callable, Iterable

MAX_BYTES = 8 << 20
"""The most that is read of one file."""


class ProjectFiles:
    """Every path is relative to the repository's root, with forward slashes."""

    def __init__(self, paths: Iterable[str], read: Callable[[str, int], str | None]) -> None:
        """`read` takes a path and a limit in bytes. It drops a BOM, and follows no link to the outside."""
        self.paths = frozenset(paths)
        self._read = read
        self._texts: dict[str, str | None] = {}

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def text(self, path: str) -> str | None:
        """Return a file's text with plain line ends and no BOM, or None if there is no such file."""
        if path in self.paths and path not in self._texts:
            text = self._read(path, MAX_BYTES)
            self._texts[path] = text and text.replace("\r\n", "\n")
        return self._texts.get(path)
