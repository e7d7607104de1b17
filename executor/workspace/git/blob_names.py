"""Names a file's content as git would, without running git."""

import hashlib
import os
from pathlib import Path

from executor.workspace.safe_files import native_path, open_regular


def blob_name(path: Path, *, like: str) -> str | None:
    """The name that git would give the bytes of a file or link, by the hash function of `like`."""
    digest = hashlib.sha1(usedforsecurity=False) if len(like) == 40 else hashlib.sha256()
    if os.path.islink(native_path(path)):
        target = os.fsencode(os.readlink(native_path(path)))
        digest.update(b"blob %d\0%s" % (len(target), target))
        return digest.hexdigest()
    if not (file := open_regular(path)):
        return None
    with file:
        digest.update(b"blob %d\0" % os.fstat(file.fileno()).st_size)
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
