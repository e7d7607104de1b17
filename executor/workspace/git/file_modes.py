"""Keeps the executable bit for a user whose git has `core.fileMode=false`, and so never looks at it."""

import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from executor.errors import CcrError
from executor.workspace.git.checkout import Settings
from executor.workspace.git.command import EXECUTABLE, Git
from executor.workspace.git.private_dir import PrivateGitDir
from executor.workspace.safe_files import open_regular

_LARGEST_INDEX = 1 << 28


def ignores_modes(settings: Settings) -> bool:
    return settings.get("core.filemode", "true").lower() in ("false", "no", "off", "0")


def keeps_modes(folder: Path) -> bool:
    """Whether the file system under `folder` remembers the executable bit. A Windows drive does not."""
    if sys.platform == "win32":
        return False
    probe, seen = folder / "mode-probe", []
    probe.touch()
    with suppress(OSError):
        for mode in (0o600, 0o700):
            probe.chmod(mode)
            seen.append(bool(probe.stat().st_mode & stat.S_IXUSR))
    probe.unlink()
    return seen == [False, True]


def modes_set_by_agent(git_dir: Path, private_dir: PrivateGitDir) -> dict[str, bool]:
    """Whether each file is executable, where the agent told its git so, as with `git add --chmod=+x`.

    git reads a copy of the agent's index for this, under ccr's own configuration.
    """
    copy = private_dir.path / "agent-index"
    if not (index := open_regular(git_dir / "index")):
        return {}
    with index, copy.open("wb") as file:
        if index.seek(0, 2) > _LARGEST_INDEX:
            return {}
        index.seek(0)
        shutil.copyfileobj(index, file)
    try:
        theirs = _executable(private_dir.git.using(GIT_INDEX_FILE=copy))
    except CcrError:  # The agent may ruin its index.
        return {}
    finally:
        copy.unlink()
    before = _executable(private_dir.git)
    return {path: is_set for path, is_set in theirs.items() if is_set != before.get(path, False)}


def _executable(git: Git) -> dict[str, bool]:
    entries = (entry.partition("\t") for entry in git.fields("ls-files", "-z", "--stage"))
    return {path: head.startswith(EXECUTABLE) for head, _, path in entries if head.startswith("100")}
