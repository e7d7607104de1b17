"""The path gate: reads and writes stay inside the fence."""

import os

from guard.fence import OUTSIDE, PRIVATE, READABLE, Fence
from guard.paths import Paths, glob_matches, is_glob
from guard.policy import Refusal, quote
from guard.shells.trace import Trace


def check_read(fence: Fence, written: str, path: str) -> None:
    """Refuse a path that is private or outside the fence. `path` is `written`, resolved."""
    _check_private(fence, written, path)
    if fence.zone(path) == OUTSIDE:
        raise Refusal(
            "path", f"{fence.describe(written, path)} is outside the workdir. {fence.advice_for(path)}"
        )


def _check_writable(fence: Fence, written: str, path: str) -> None:
    check_read(fence, written, path)
    if fence.zone(path) == READABLE or fence.is_protected(path):
        raise Refusal("path", f"{fence.describe(written, path)} is read-only. Leave it, or work on a copy.")


def check_write(fence: Fence, written: str, path: str) -> None:
    _check_writable(fence, written, path)
    if fence.is_git(path):
        raise Refusal(
            "path", f"{fence.describe(written, path)} belongs to git. Use git's own commands instead."
        )


def check_shell(fence: Fence, trace: Trace) -> None:
    """Refuse a command that writes where it may not, or that reads ccr's own files.

    A shell may read anything else, even outside the fence. A path that cannot be known passes.
    """
    for written, path in dict.fromkeys(trace.writes):
        if not fence.could_lead_inside(path):
            check_write(fence, written, path)
    for written, path in dict.fromkeys(trace.git_writes):
        if not fence.could_lead_inside(path):
            _check_writable(fence, written, path)
    # The folders above the workdir may be ccr's, but a listing of one shows only names.
    listed = [read for read in trace.reads if not fence.is_above_workdir(read.path)]
    for written, path in dict.fromkeys(listed + trace.tree_reads):
        if not fence.could_lead_inside(path):
            _check_private(fence, written, path)
            for match in _private_matches(fence, path):
                _check_private(fence, written, match)
    for written, path in dict.fromkeys(trace.tree_reads):
        check_tree(fence, trace.paths, written, path)


def check_tree(fence: Fence, paths: Paths, written: str, path: str) -> None:
    """Refuse to search or copy a whole folder if ccr's own files lie somewhere below it."""
    for private in fence.private:
        if fence.relative_path(private, path) and paths.on_host(path) and os.path.exists(private):
            raise Refusal(
                "path", f"{quote(written)} holds ccr's own files, such as {private}. Name a narrower folder."
            )


def _private_matches(fence: Fence, path: str) -> list[str]:
    """Return the paths in private folders that the globs in `path` could expand to."""
    if not is_glob(path):
        return []
    separator = "\\" if fence.policy.windows else "/"
    globs, matches = path.split(separator), []
    for names in (private.split(separator) for private in fence.private):
        if len(names) <= len(globs) and all(map(glob_matches, globs, names)):
            matches.append(separator.join(names + globs[len(names) :]))
    return matches


def _check_private(fence: Fence, written: str, path: str) -> None:
    if fence.zone(path) == PRIVATE:
        raise Refusal(
            "path",
            f"{fence.describe(written, path)} is among ccr's own files, which hold keys and records. "
            f"{fence.advice_for(path)}",
        )
