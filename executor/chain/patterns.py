"""The patterns of `setup.inputs` and `protect`. They are those of .gitignore, from the starting folder."""

import posixpath
from collections.abc import Callable, Sequence


def check_pattern(pattern: str) -> str | None:
    """Return what is wrong with a pattern, if anything is."""
    if "\\" in pattern:
        return "Write a path with forward slashes."
    try:
        matcher([pattern], "")
    except ValueError:
        return "This is not a pattern. Write it as in .gitignore, such as tests/** or *.lock."
    return None


def matcher(patterns: Sequence[str], subdir: str) -> Callable[[str], bool]:
    """Return a test for paths from the repository's root. `subdir` is the folder where the run starts."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([_from_root(pattern, subdir) for pattern in patterns]).match_file


def _from_root(pattern: str, subdir: str) -> str:
    negation, pattern = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if "/" not in pattern.rstrip("/") and pattern.rstrip("/") not in (".", ".."):
        pattern = f"**/{pattern}"
    start = "".join(f"\\{each}" if each in "*?[]\\ " else each for each in subdir)
    path = posixpath.normpath(posixpath.join("/", start, pattern.lstrip("/")))
    return negation + ("**" if path == "/" else path)
