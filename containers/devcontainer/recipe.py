"""Writes `.devcontainer/` from the templates beside this file."""

import hashlib
import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from containers.devcontainer.link import PLACEHOLDER, PORT
from containers.errors import SandboxError
from containers.gateway import HostRule

PACKAGES = ("claude-agent-sdk", "h11", "truststore")
"""What the archive imports, and Claude Code. The images get the versions that are installed here."""

_TEMPLATES = Path(__file__).with_name("templates")
_IMAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@-]*")
_GIT_READ_ONLY = """\
      # The agent edits and you commit.
      - ../.git:/workspace/.git:ro"""
_GIT_WRITABLE = """\
      # The agent may commit. Read-only hooks and config stop accidents, not a hostile agent.
      - ../.git:/workspace/.git
      - ../.git/hooks:/workspace/.git/hooks:ro
      - ../.git/config:/workspace/.git/config:ro"""


@dataclass(frozen=True)
class Recipe:
    image: str
    profile: str | None = None
    """None stands for the default profile of whoever starts the container."""
    hosts: Sequence[HostRule] = ()
    allow_commits: bool = False


def requirements() -> list[str]:
    return [f"{name}=={version(name)}" for name in PACKAGES]


def check_hook(workspace: Path) -> None:
    """Raise SandboxError unless the hooks in the recipe's managed settings are exactly the template's.

    Claude Code silently drops a hook that has one invalid value, and would run unguarded.
    """
    path = workspace / ".devcontainer/managed-settings.json"
    try:
        hooks = json.loads(path.read_bytes())["hooks"]
    except (OSError, ValueError, LookupError, TypeError):
        hooks = None
    if hooks != json.loads((_TEMPLATES / path.name).read_bytes())["hooks"]:
        raise SandboxError(
            f"{path} is missing, is not JSON, or has other hooks than the guard's. "
            "Restore it, or write the recipe anew with `ccr devcontainer init`."
        )


def write_recipe(workspace: Path, recipe: Recipe, archive: bytes) -> Path:
    files = {name: text.encode() for name, text in _render(workspace, recipe).items()}
    folder = workspace / ".devcontainer"
    if (other := workspace / ".devcontainer.json").exists():
        raise SandboxError(f"{other} already exists, and a new recipe would hide it. Move it away first.")
    try:
        folder.mkdir()
    except FileExistsError:
        raise SandboxError(f"{folder} already exists and was left as it is. Move it away first.") from None
    try:
        _fill(folder, files | {"ccr.tar.gz": archive})
    except BaseException:
        shutil.rmtree(folder)
        raise
    return folder


def _fill(folder: Path, files: Mapping[str, bytes]) -> None:
    # Whatever the umask: the gateway reads these under another uid.
    folder.chmod(0o755)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o644)


def _render(workspace: Path, recipe: Recipe) -> dict[str, str]:
    if not _IMAGE.fullmatch(recipe.image):
        raise SandboxError(f"{recipe.image!r} is not the name of an image. Give one such as node:22.")
    if "${" in (recipe.profile or ""):
        raise SandboxError("devcontainer.json would read the profile's name as a variable. Rename it.")
    recipe_id = hashlib.sha256(ascii((workspace.name, recipe.profile)).encode()).hexdigest()[:12]
    profile = [f"--profile={recipe.profile}"] if recipe.profile else []
    git_mounts = _GIT_WRITABLE if recipe.allow_commits else _GIT_READ_ONLY
    values = {
        "GIT_MOUNTS": git_mounts,
        "GIT_READ_ONLY": " ".join(re.findall(r":(\S+):ro", git_mounts)),
        "HAND_OVER": json.dumps(["ccr", "devcontainer", "hand-over", recipe_id, *profile]),
        "HOSTS": "\n".join(dict.fromkeys(map(str, recipe.hosts))),
        "ID": recipe_id,
        "IMAGE": recipe.image,
        "PLACEHOLDER": PLACEHOLDER,
        "PORT": str(PORT),
        "REQUIREMENTS": " ".join(requirements()),
    }
    texts = {path.name: path.read_text(encoding="utf-8") for path in _TEMPLATES.iterdir()}
    return {
        ".gitattributes": "* text=auto eol=lf\nccr.tar.gz binary\n",
        ".gitignore": "# Each start names this checkout's containers in .env.\n.env\n!ccr.tar.gz\n",
        **{name: re.sub("@([A-Z_]+)@", lambda found: values[found[1]], text) for name, text in texts.items()},
    }
