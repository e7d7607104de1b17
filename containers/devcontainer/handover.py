"""Runs on the host before each start: checks the workspace, and leaves the key for the gateway."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from containers.devcontainer.link import HANDOVER_FILE
from containers.errors import SandboxError
from containers.gateway import Provider


def check_workspace(workspace: Path, private: list[Path]) -> None:
    """Raise SandboxError if one of the `private` paths lies in the workspace, all of which dev can read."""
    for path in private:
        if path.resolve().is_relative_to(workspace.resolve()):
            raise SandboxError(f"{workspace} holds {path}, which dev must not see. Use a project's folder.")


def prepare_git(workspace: Path) -> None:
    """Check that `.git` and `.devcontainer` can be mounted read-only, and create `.git/hooks` if need be.

    Docker would make a missing source of a mount itself, as a folder that belongs to root.
    """
    git = workspace / ".git"
    if not git.exists():
        raise SandboxError(f"{workspace} is not the top of a git repository. Run `git init` there first.")
    # A mount protects what a link leads to, and leaves the link itself to be replaced.
    for path in (git, workspace / ".devcontainer"):
        if path.is_symlink():
            raise SandboxError(f"{path} is a link, which cannot be made read-only. Put the folder there.")
    if git.is_dir():
        (git / "hooks").mkdir(exist_ok=True)


def name_project(workspace: Path) -> None:
    """Give this checkout a Compose project name of its own, in `.devcontainer/.env`.

    By the folder's name alone, two folders called `app` would share one container, and `项目` have none.
    """
    digest = hashlib.sha256(os.fsencode(workspace.resolve())).hexdigest()[:8]
    name = "-".join(["ccr", *re.findall("[a-z0-9]+", workspace.name.lower()), digest])
    path, setting = workspace / ".devcontainer/.env", b"COMPOSE_PROJECT_NAME="
    lines = path.read_bytes().splitlines() if path.exists() else []
    kept = [line for line in lines if not line.startswith(setting)]
    path.write_bytes(b"\n".join([*kept, setting + name.encode(), b""]))


def hand_over(home: Path, recipe_id: str, provider: Provider, agent_env: Mapping[str, str]) -> None:
    """Write the provider, with its key, and the agent's variables to the folder that the gateway mounts.

    It is a file and not a variable, since the devcontainer CLI logs a service's environment.
    """
    if not re.fullmatch("[0-9a-f]{12}", recipe_id):
        raise SandboxError(f"{recipe_id!r} is not a recipe's id. Run `ccr devcontainer init` for a new one.")
    # The outer folder keeps other users out. The inner one is mounted, and read under the gateway's uid.
    outer = home / "devcontainers"
    inner = outer / recipe_id
    for folder, mode in ((outer, 0o700), (inner, 0o755)):
        folder.mkdir(mode, parents=True, exist_ok=True)
        folder.chmod(mode)
    draft = inner / f"{os.getpid()}.draft"
    route = {"url": provider.url, "headers": provider.headers, "proxy": provider.proxy}
    draft.write_text(json.dumps({"provider": route, "agent_env": agent_env}), encoding="utf-8")
    draft.chmod(0o644)
    draft.replace(inner / HANDOVER_FILE)
