"""Chooses where a container shows the workspace: at the path of the user's own checkout, if it can.

That path is the same in every run, so that what set-up has installed works in the next one.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from containers.mounts import OWN_FOLDER
from executor.workspace.protocol import WorkspaceLocation

_NEEDED_BY_THE_IMAGE = f"""
    {OWN_FOLDER} /proc /sys /dev /etc /bin /sbin /lib /lib64
    /usr/bin /usr/sbin /usr/lib /usr/local/bin /usr/local/lib
"""
_TEMPORARY = ("/tmp", "/var/tmp")


def mount_path(location: WorkspaceLocation, granted: Iterable[Path]) -> str | None:
    """Return the path, or None to keep the workspace's own: in place, or if it would overlap `granted`."""
    if not location.traits.isolated:
        return None
    source = Path(location.source)
    path = source if _can_mount_at(source) else Path("/workspace", _name(location.source))
    return None if any(_overlap(path, other) for other in granted) else str(path)


def _can_mount_at(path: Path) -> bool:
    hides_something = any(_overlap(path, Path(folder)) for folder in _NEEDED_BY_THE_IMAGE.split())
    hides_something |= any(Path(folder).is_relative_to(path) for folder in _TEMPORARY)
    return os.path.isabs(path) and str(path).isprintable() and not hides_something


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _name(source: str) -> str:
    last = re.split("[/:]", source.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return re.sub(r"[^\w.-]+", "-", last).strip(".-")[:100] or "project"
