"""Reads, copies and removes files in a folder that an agent wrote, without entering its links."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from executor.errors import CcrError

_NAME_SURROGATE = 0x20000000  # the bit of a reparse tag that marks a link or a junction
_LONGEST_INNER_PATH = 500
_FILES_PER_BATCH = 1000
_HUGE = 1 << 30


def native_path(path: Path | str) -> str:
    """Spell an absolute path so that Windows takes it at any length, and takes `nul` for a file's name."""
    text = os.fspath(path)
    if sys.platform != "win32" or text.startswith("\\\\?\\"):
        return text
    text = text.replace("/", "\\")
    return "\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text


def lstat_or_none(path: Path | str) -> os.stat_result | None:
    """Return `os.lstat` of `path`, or None if that fails."""
    try:
        return os.lstat(native_path(path))
    except OSError:
        return None


def is_link(info: os.stat_result) -> bool:
    """A symbolic link or a junction."""
    return stat.S_ISLNK(info.st_mode) or bool(getattr(info, "st_reparse_tag", 0) & _NAME_SURROGATE)


def is_folder(path: Path | str) -> bool:
    info = lstat_or_none(path)
    return info is not None and stat.S_ISDIR(info.st_mode) and not is_link(info)


def is_junction(entry: os.DirEntry[str]) -> bool:
    return sys.platform == "win32" and not entry.is_symlink() and is_link(entry.stat(follow_symlinks=False))


def is_huge_sparse_file(path: Path, info: os.stat_result) -> bool:
    """Whether a file is huge and nearly all holes, as a disk image can be. Reading one takes hours."""
    if sys.platform == "win32" or info.st_size <= _HUGE or info.st_blocks * 512 > info.st_size // 100:
        return False
    # ZFS counts a new file's blocks only some seconds later.
    with suppress(OSError):
        if file := open_regular(path):
            with file:
                return os.lseek(file.fileno(), 0, os.SEEK_HOLE) < info.st_size
    return False


def parents_of(path: str) -> list[str]:
    """The folders above a relative path, outermost first: `a` and `a/b` for `a/b/c`."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def blocking_parent(root: Path, path: str) -> str | None:
    """Return the first folder above `path` that is really a link or a file, or None if there is none."""
    for parent in parents_of(path):
        if not is_folder(root / parent):
            return parent if lstat_or_none(root / parent) else None
    return None


def escapes_root(root: Path, path: str) -> bool:
    """Whether links take `path` out of `root`, or into a git directory."""
    real, top = Path(os.path.realpath(root / path)), os.path.realpath(root)
    return not real.is_relative_to(top) or ".git" in map(str.lower, real.relative_to(top).parts)


def open_regular(path: Path) -> BinaryIO | None:
    """`path` opened for reading, unless it is a link, a pipe or anything else but a file."""
    info = lstat_or_none(path)
    if info is None or not stat.S_ISREG(info.st_mode) or is_link(info):
        return None
    flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(native_path(path), "rb", opener=lambda name, mode: os.open(name, mode | flags))


def read_start(root: Path, path: str, limit: int) -> str | None:
    """The start of a regular file below `root`, reached through no link at all."""
    with suppress(OSError):
        if not blocking_parent(root, path) and (file := open_regular(root / path)):
            with file:
                return file.read(limit).decode("utf-8-sig", errors="replace")
    return None


def read_inside(root: Path, path: str, limit: int) -> str | None:
    """Like `read_start`, but links that stay inside `root` are followed."""
    root = root.resolve()
    if escapes_root(root, path):
        return None
    return read_start(root, Path(os.path.realpath(root / path)).relative_to(root).as_posix(), limit)


def walk(
    root: Path, enter: Callable[[str], bool] = lambda folder: True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All below `root` that is no folder, with its relative path. `enter` is asked before each folder."""
    pending = [("", native_path(root))]
    while pending:
        prefix, folder = pending.pop()
        for entry in _entries(folder):
            path = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False) or is_junction(entry):
                yield path, entry
            elif enter(path):
                pending.append((path + "/", entry.path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def ensure_access(path: Path | str, access: int) -> None:
    """Give the owner the `os.access` rights that `path` lacks. It must be no link."""
    name = native_path(path)
    if not os.access(name, access):
        with suppress(OSError):
            os.chmod(name, stat.S_IMODE(os.lstat(name).st_mode) | access << 6)


def with_executable_bit(mode: int, executable: bool) -> int:
    """The permissions in `mode`, changed as git would: whoever may read an executable file may run it."""
    bits = mode & 0o777
    if bool(bits & stat.S_IXUSR) == executable:
        return bits
    return bits | (bits & 0o444) >> 2 if executable else bits & ~0o111


def copy_entry(source: Path, target: Path) -> None:
    """Copy a file, or a link as a link, to a name that is free."""
    os.makedirs(native_path(target.parent), exist_ok=True)
    shutil.copy2(native_path(source), native_path(target), follow_symlinks=False)


def make_folder(root: Path, path: str) -> None:
    """See that `path` is a folder below `root`, reached through no link."""
    if blocked := blocking_parent(root, f"{path}/"):
        raise CcrError(f"{root / blocked} is needed as a folder, but is no longer one. Put it back.")
    os.makedirs(native_path(root / path), exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`, with which a new file can be read only by the user."""
    return os.open(path, flags, 0o600)


def write_atomically(path: Path, text: str) -> None:
    """Replace one of ccr's own files in one step. Only the user may read it."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=open_private) as file:
        # A file name that is not UTF-8, or a model's broken escape, holds surrogates.
        file.write(text.encode(errors="backslashreplace"))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def remove_tree(path: Path) -> list[Path]:
    """Delete a folder, file or link. Returns what is left, such as a file that Windows holds open."""
    top = native_path(path.absolute())
    if not is_folder(top):
        return [] if _unlink(top) else [path]
    files, folders, pending = [], [], [top]
    while pending:
        folder = pending.pop()
        ensure_access(folder, os.R_OK | os.W_OK | os.X_OK)
        if len(folder) > len(top) + _LONGEST_INNER_PATH:
            folder = _move_up(folder, top)
        folders.append(folder)
        for entry in _entries(folder):
            if entry.is_dir(follow_symlinks=False) and not is_junction(entry):
                pending.append(entry.path)
            else:
                files.append(entry.path)
    left = _unlink_all(files)
    for folder in reversed(folders):
        with suppress(OSError):
            os.rmdir(folder)
    return [path / name[len(top) + 1 :] for name in left] or ([path] if lstat_or_none(top) else [])


def _unlink_all(names: list[str]) -> list[str]:
    """Returns those that are left. Deleting a large checkout is mostly waiting, so threads share it."""

    def unlink_batch(start: int) -> list[str]:
        return [name for name in names[start : start + _FILES_PER_BATCH] if not _unlink(name)]

    if len(names) <= _FILES_PER_BATCH:
        return unlink_batch(0)
    with ThreadPoolExecutor(4) as pool:
        return [
            name for left in pool.map(unlink_batch, range(0, len(names), _FILES_PER_BATCH)) for name in left
        ]


def _move_up(folder: str, top: str) -> str:
    """Move a deep folder up, since a tree can be deeper than the longest path that the system takes."""
    nearer = os.path.join(top, secrets.token_hex(8))
    try:
        os.rename(folder, nearer)
    except OSError:
        return folder
    return nearer


def _unlink(name: str) -> bool:
    try:
        os.unlink(name)
    except OSError:
        info = lstat_or_none(name)
        if info and sys.platform == "win32" and not is_link(info):
            with suppress(OSError):
                os.chmod(name, stat.S_IWRITE)
                os.unlink(name)
        return lstat_or_none(name) is None
    return True
