"""Reads a repository's CLAUDE.md files. Claude Code's own loader would follow a link out of it."""

from collections.abc import Callable
from pathlib import Path

MAX_BYTES = 200_000
_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md")


def project_instructions(subdir: str, read: Callable[[str, int], str | None]) -> str:
    """Return the text for the system prompt, from each folder between the root and `subdir`.

    `read` takes a path below the root and a limit in bytes, and returns None for a missing file.
    """
    folders = (*reversed(Path(subdir).parents), Path(subdir))
    paths = ((folder / name).as_posix() for folder in folders for name in _NAMES)
    texts = ((path, read(path, MAX_BYTES)) for path in paths)
    return "\n\n".join(f"The project's instructions, from {path}:\n\n{text}" for path, text in texts if text)
