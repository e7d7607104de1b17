"""The table of backends, and how one is chosen. A backend's code is imported only when it is used."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from containers.docker.sandbox import HOME, SCRATCH, TMP
from executor.backends.protocol import Backend, BackendConfig, BackendName, BackendTraits
from executor.errors import UsageError


@dataclass(frozen=True)
class BackendEntry:
    load: Callable[[], type[Backend]]
    traits: BackendTraits


def _container() -> type[Backend]:
    from executor.backends.container import ContainerBackend

    return ContainerBackend


def _host() -> type[Backend]:
    from executor.backends.host.backend import HostBackend

    return HostBackend


CONTAINER: BackendName = "container"
HOST: BackendName = "worktree"

BACKENDS: dict[BackendName, BackendEntry] = {
    CONTAINER: BackendEntry(
        _container,
        BackendTraits(
            contained=True,
            description=(
                "Enforced: no network but allow_hosts, no files but the workspace and",
                "allow_paths, no key. Not enforced: disk use. The kernel is shared.",
            ),
            temp_folder=TMP,
            home_folder=HOME,
            scratch_folders=SCRATCH,
        ),
    ),
    HOST: BackendEntry(
        _host,
        BackendTraits(
            contained=False,
            description=(
                "No container. The guard judges tool calls, but code that they run has your",
                "files and network. Not enforced: allow_hosts, allow_paths, container limits.",
            ),
        ),
    ),
}
CHOICES = ("auto", *BACKENDS)
"""What `--backend` and `CCR_BACKEND` take."""


def choose_backend(asked: str | None) -> BackendName:
    """Go by the flag, then `CCR_BACKEND`, then the platform. A missing engine never changes the choice."""
    source, word = ("--backend", asked) if asked else ("CCR_BACKEND", os.environ.get("CCR_BACKEND") or "auto")
    windows = sys.platform == "win32"
    if word == "auto":
        return HOST if windows else CONTAINER
    if not (name := next((name for name in BACKENDS if name == word), None)):
        known = f"{', '.join(CHOICES[:-1])} or {CHOICES[-1]}"
        raise UsageError(f"{source} is {word!r}, which is not a backend. Use {known}.")
    if name == CONTAINER and windows:
        raise UsageError(
            f"{source} asks for the container backend, which does not run on Windows. "
            "Run ccr in WSL 2 or in the devcontainer, or use --backend worktree."
        )
    return name


def make_backend(name: BackendName, config: BackendConfig) -> Backend:
    return BACKENDS[name].load()(config)


def sweep(name: BackendName, run_id: str, home: Path) -> bool:
    """End whatever is left of a dead run. Returns whether its processes are now known to be gone."""
    return BACKENDS[name].load().sweep(run_id, home)
