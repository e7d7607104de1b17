"""Chooses a backend and makes it. Each is imported only when it is used."""

import os
import sys
from pathlib import Path

from executor.backends.protocol import Backend, BackendConfig, BackendName
from executor.errors import UsageError


def choose_backend(asked: str | None) -> BackendName:
    """The flag, then `CCR_BACKEND`, then the platform. A missing engine never changes the choice."""
    source, name = ("--backend", asked) if asked else ("CCR_BACKEND", os.environ.get("CCR_BACKEND") or "auto")
    windows = sys.platform == "win32"
    if name not in ("auto", "container", "worktree"):
        raise UsageError(f"{source} is {name!r}, which is not a backend. Use auto, container or worktree.")
    if name == "container" and windows:
        raise UsageError(
            f"{source} asks for the container backend, which does not run on Windows. "
            "Run ccr in WSL 2 or in the devcontainer, or use --backend worktree."
        )
    return "worktree" if windows or name == "worktree" else "container"


def make_backend(name: BackendName, config: BackendConfig) -> Backend:
    if name == "worktree":
        from executor.backends.host.backend import HostBackend

        return HostBackend(config)
    from executor.backends.container import ContainerBackend

    return ContainerBackend(config)


def sweep(name: BackendName, run_id: str, home: Path) -> bool:
    """End whatever is left of a dead run. True if its processes are now known to be gone."""
    if name == "worktree":
        from executor.backends.host.backend import await_end

        return await_end(home / "tmp" / run_id)
    from containers.docker.janitor import remove_labelled
    from containers.docker.sandbox import run_labels

    return remove_labelled(run_labels(run_id, home))
