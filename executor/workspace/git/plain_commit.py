"""Commits some of a folder's files to ccr's own repository, without letting git look into that folder."""

import os
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from executor.workspace.git.command import EXECUTABLE, LINK
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.safe_files import blocking_parent, lstat_or_none, native_path, open_regular

_LARGEST = 1 << 20


def commit_files(
    private_dir: PrivateGitDir, root: Path, ref: str, parent: str | None, paths: Iterable[str]
) -> None:
    """Point `ref` at a commit that is `parent` with `paths` as they are now. It is only ever shown."""
    with tempfile.TemporaryFile(dir=private_dir.path) as stream:
        stream.write(f"commit {ref}\ncommitter ccr <ccr@localhost> 0 +0000\ndata 0\n".encode())
        if parent:
            stream.write(f"from {parent}\n".encode())
        for path in paths:
            quoted = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            if found := _mode_and_content(root, path):
                mode, content = found
                stream.write(
                    b"M %s inline %s\ndata %d\n%s\n" % (mode.encode(), quoted, len(content), content)
                )
            else:
                stream.write(b"D %s\n" % quoted)
        stream.seek(0)
        private_dir.git.run("fast-import", "--quiet", "--force", feed=stream)


def _mode_and_content(root: Path, path: str) -> tuple[str, bytes] | None:
    if (
        blocking_parent(root, path)
        or not (info := lstat_or_none(root / path))
        or ".git" in path.lower().split("/")
    ):
        return None
    if stat.S_ISLNK(info.st_mode):
        return LINK, os.fsencode(os.readlink(native_path(root / path)))
    mode = EXECUTABLE if info.st_mode & stat.S_IXUSR else "100644"
    with suppress(OSError):
        if info.st_size <= _LARGEST and (file := open_regular(root / path)):
            with file:
                return mode, file.read(_LARGEST)
    # The zero makes git call it a binary file, and the time tells two of one size apart.
    return (mode, b"\0%d %d" % (info.st_size, info.st_mtime_ns)) if stat.S_ISREG(info.st_mode) else None
