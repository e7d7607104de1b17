"""Hides the sockets, pipes and devices in a folder of the user's: each leads to a program on the host."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from containers.errors import SandboxError
from containers.mounts import Share

MAX_MASKS = 500


def with_masks(shares: Iterable[Share], empty_file: Path, empty_folder: Path) -> list[Share]:
    """`shares`, and the mounts that make the masked ones safe. A socket made later is not hidden."""
    mounts = []
    for share in shares:
        if not share.masked:
            mounts.append(share)
            continue
        covers = {path: path for path in _inner_mounts(share)}
        covers |= {path: empty_folder if folder else empty_file for path, folder in _to_hide(share.source)}
        # The guard follows a granted link on the host, so both spellings must exist in the sandbox.
        for target in {share.target or share.source, *([] if share.only_at_target else [share.source])}:
            mounts.append(replace(share, target=target))
            mounts += (
                Share(cover, read_only=True, target=target / path.relative_to(share.source))
                for path, cover in covers.items()
            )
    return mounts


def _to_hide(root: Path) -> list[tuple[Path, bool]]:
    found = list(islice(_special_files(root), MAX_MASKS + 1))
    if len(found) > MAX_MASKS:
        raise SandboxError(
            f"{root} holds more than {MAX_MASKS} sockets, pipes, devices and unreadable folders, and each "
            "needs a mount to hide it. Remove them, or name a narrower folder."
        )
    for path, _ in found:
        try:
            str(path).encode()
        except UnicodeError:  # the engine would repair the name, and hide another file
            raise SandboxError(
                f"{str(path)!r} must be hidden from the sandbox, but its name is not UTF-8. Rename it."
            ) from None
    return found


def _special_files(root: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each socket, pipe, device and unlistable folder, with whether it is a folder."""
    folders = [str(root)]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif not (entry.is_symlink() or entry.is_file()):
                        yield Path(entry.path), False
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield Path(folder), True


def _inner_mounts(share: Share) -> list[Path]:
    """Return the mounts inside a read-only share, which Docker before 25 would leave writable."""
    if not share.read_only:
        return []
    import psutil

    points = (Path(partition.mountpoint) for partition in psutil.disk_partitions(all=True))
    return [point for point in points if share.source in point.parents and os.path.exists(point)]
