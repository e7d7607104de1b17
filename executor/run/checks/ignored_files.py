"""Finds the files that agents wrote and no commit holds. A check that depends on them proves nothing."""

import math
import sys
from itertools import pairwise
from pathlib import Path

from executor.run.record.state import RunState
from executor.workspace.file_stamps import DEPENDENCY_FOLDERS
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.safe_files import lstat_or_none

_CACHES = {name for name in DEPENDENCY_FOLDERS if name.strip("_").endswith("cache")} | {".hypothesis"}
"""Any run of the tests writes these."""


def written_by_agents(state: RunState, workspace: IsolatedWorkspace) -> list[str]:
    """Return the ignored files that changed while a model's segment ran, the least deeply nested first."""
    starts = [attempt.started.timestamp() for attempt in state.attempts]
    spans = [
        span
        for span, attempt in zip(pairwise([*starts, math.inf]), state.attempts, strict=True)
        if attempt.used_model
    ]
    found = []
    for path in workspace.unsealed_files() if spans else ():
        if _CACHES.isdisjoint(path.split("/")) and (
            info := lstat_or_none(Path(workspace.location.root, path))
        ):
            # A program can set a file's time back, but not its ctime. On Windows that is when it was made.
            changed = max(info.st_ctime, info.st_mtime) if sys.platform == "win32" else info.st_ctime
            if any(start < changed <= end for start, end in spans):
                found.append(path)
    return sorted(found, key=lambda path: (path.count("/"), path))
