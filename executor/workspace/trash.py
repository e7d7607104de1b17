"""Deletes large folders of no value in a process that ccr does not wait for.

On some disks, deleting a project's dependencies takes several times as long as copying them.
"""

import os
import secrets
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from executor.workspace.safe_files import remove_tree

_FOLDER = "trash"
# Some tools, such as Go, leave folders that their owner cannot write to.
_DELETE = '{ rm -rf "$1" || { find "$1" -type d -exec chmod u+rwx {} ";"; rm -rf "$1"; }; } &'


def throw_away(folder: Path, home: Path) -> None:
    """Move `folder` away at once, and delete it in the background. It must lie in `home`, CCR_HOME."""
    if sys.platform != "win32":
        with suppress(OSError):
            (home / _FOLDER).mkdir(mode=0o700, exist_ok=True)
            folder = folder.rename(home / _FOLDER / secrets.token_hex(8))
            quiet = subprocess.DEVNULL
            subprocess.run(
                ["/bin/sh", "-c", _DELETE, "sh", folder],
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
                cwd="/",
                env={"PATH": os.defpath},
                start_new_session=True,
            )
            return
    remove_tree(folder)


def empty_trash(home: Path) -> None:
    """Delete what is left, as after the machine was turned off."""
    for folder in home.glob(f"{_FOLDER}/*"):
        remove_tree(folder)
