"""The aliases and the default, in overlay.json, and the last used profile, in state.json."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profiles.errors import ProfileError
from profiles.files import read_object, write_object


@dataclass
class Overlay:
    """The content of overlay.json: the default profile and the aliases."""

    default: str = ""
    aliases: dict[str, str] = field(default_factory=dict)
    others: dict[str, Any] = field(default_factory=dict)
    """Keys that ccr does not know, which it writes back as they were."""


def read_overlay(home: Path) -> Overlay:
    path = home / "overlay.json"
    content = read_object(path) if os.path.lexists(path) else {}
    default, aliases = content.pop("default", None), content.pop("aliases", None)
    if not isinstance(default, str | None):
        raise ProfileError(f"{path}: default must be a profile's name, in quotes. Correct it.")
    if aliases is None:
        aliases = {}
    if not isinstance(aliases, dict) or not all(isinstance(target, str) for target in aliases.values()):
        raise ProfileError(f'{path}: aliases must look like {{"alias": "profile"}}. Correct it.')
    return Overlay(default or "", aliases, content)


@contextmanager
def changing_overlay(home: Path) -> Iterator[Overlay]:
    """Yield the overlay for the caller to change, then save it. A lock keeps other ccr processes waiting.

    If overlay.json is broken, this raises ProfileError and leaves the file as it is.
    """
    from filelock import FileLock

    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(home / ".overlay.lock"):
        overlay = read_overlay(home)
        yield overlay
        content = {"default": overlay.default, "aliases": overlay.aliases, **overlay.others}
        write_object(home / "overlay.json", content)


def last_used(home: Path) -> str:
    path = home / "state.json"
    last = read_object(path).get("last") if os.path.lexists(path) else None
    return last if isinstance(last, str) else ""


def remember(home: Path, qualified: str) -> None:
    """Save a profile's qualified name as the last used, which the name `-` then means."""
    write_object(home / "state.json", {"last": qualified})
