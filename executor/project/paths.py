"""Paths in a repository, and patterns that match them. Slashes go forward, and the root is ""."""

import posixpath
import re


def join(folder: str, name: str) -> str:
    """Return the path from the root of a name that a script or a setting gives, perhaps with backslashes."""
    path = posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))
    return "" if path == "." else path


def folders_above(path: str) -> list[str]:
    """Return the folders that hold a path, from the nearest to the root."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]


def folder_and_above(folder: str) -> list[str]:
    return [folder, *folders_above(folder)] if folder else [""]


def relative(folder: str, start: str) -> str:
    """Return the path from `start` to `folder`, which is "." if they are the same."""
    return posixpath.relpath(f"/{folder}", f"/{start}")


def escape_pattern(path: str) -> str:
    """Return the gitignore pattern that matches just this path."""
    return re.sub(r"[\\*?\[\]]", r"\\\g<0>", path)


def anchored(path: str) -> str:
    """Make a pattern match from the starting folder alone, and not at any depth."""
    return path if path.startswith("../") else f"/{path}"
