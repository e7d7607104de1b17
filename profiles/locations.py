"""Where ccr's own files and the two sources of profiles are."""

import os
from dataclasses import dataclass
from pathlib import Path

from profiles.errors import ProfileError
from profiles.files import read_object


@dataclass(frozen=True)
class Locations:
    home: Path
    profiles_dir: Path
    db: Path
    problem: str | None = None
    """Why config.json was not used, if it is there and broken."""


def ccr_home() -> Path:
    return _absolute(os.environ.get("CCR_HOME") or "~/.ccr")


def locate() -> Locations:
    """Find the locations. Each comes from its environment variable, else config.json, else the default."""
    home = ccr_home()
    try:
        config, problem = _configured(home / "config.json"), None
    except ProfileError as error:
        config, problem = {}, str(error)
    profiles_dir = os.environ.get("CCR_PROFILES_DIR") or config.get("profilesDir") or home / "profiles"
    db = os.environ.get("CCR_DB") or config.get("db") or "~/.cc-switch/cc-switch.db"
    return Locations(home, _absolute(profiles_dir), _absolute(db), problem)


def _configured(path: Path) -> dict[str, Path]:
    content = read_object(path) if os.path.lexists(path) else {}
    given = {name: content[name] for name in ("db", "profilesDir") if content.get(name)}
    for name, value in given.items():
        if not isinstance(value, str) or "\0" in value:
            raise ProfileError(f"{path}: {name} must be a path, in quotes. Correct it.")
    # Paths are relative to config.json. Using the current folder would let a repository supply profiles.
    return {name: path.parent / os.path.expanduser(value) for name, value in given.items()}


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))
