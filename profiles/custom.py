"""The user's own profiles: one JSON file each, in the profiles folder."""

import os
import re
from pathlib import Path

from profiles.connection import ANTHROPIC_URL, key_problem, url_problem
from profiles.errors import ProfileError
from profiles.files import read_object
from profiles.profile import CREDENTIALS, REFERENCE, URL, Broken, Named, Profile, parse_profile

TEMPLATE = {"model": "", "args": [], "env": {URL: "", "ANTHROPIC_AUTH_TOKEN": ""}}

_BAD_NAME = re.compile(r'^[-.\s]|\s$|[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]')
_MAX_NAME_BYTES = 200
_MORE_THAN_A_KEY = re.compile(r"""["'`]|Bearer |(export )?(ANTHROPIC|CLAUDE)_\w+=|\$[\w:]+$|%\w+%$""")


def read_folder(folder: Path) -> list[Profile | Broken]:
    return [read_file(path) for path in _files(folder)]


def read_file(path: Path) -> Profile | Broken:
    try:
        return parse_profile(Named(path.stem, "custom"), read_object(path, number=str), str(path))
    except ProfileError as error:
        return Broken(path.stem, "custom", str(error))


def file_for(folder: Path, name: str) -> Path:
    """Return the file of the profile `name`, existing or not. Raises ProfileError for a bad new name."""
    name = name.removeprefix("custom:")
    if existing := [path for path in _files(folder) if path.stem == name]:
        return existing[0]
    if not name or _BAD_NAME.search(name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise ProfileError(
            f"{name!r} cannot name a profile. Choose a short file name that starts with no dot or dash, "
            'and has none of / \\ : * ? " < > |'
        )
    return folder / f"{name}.json"


def new_content(url: str, model: str, key: str, variable: str | None) -> dict[str, object]:
    """Build the content of a new profile's file from the answers to `ccr profile add`.

    An empty `url` or `model` is left to Claude Code's default. `variable` names the variable that holds the
    key, and is guessed if None. Raises ProfileError for an answer that cannot be right.
    """
    if url and not REFERENCE.search(url) and (problem := url_problem(url)):
        raise ProfileError(f"The URL {problem}. Nothing was saved; try again.")
    if model.startswith("sk-") or not model.isprintable():
        raise ProfileError("The answer for the model is no model's name. Nothing was saved; try again.")
    if problem := key_problem(key) if key else "is missing":
        raise ProfileError(f"The key {problem}. Nothing was saved; try again.")
    if _MORE_THAN_A_KEY.match(key):
        raise ProfileError(
            "Give the key alone, with no quotes or name, or a variable as ${VARIABLE}. Nothing was saved."
        )
    env = ({URL: url} if url else {}) | {variable or _variable_for(url, key): key}
    return {"model": model, "env": env} if model else {"env": env}


def _variable_for(url: str, key: str) -> str:
    if (reference := REFERENCE.fullmatch(key)) and reference[1] in CREDENTIALS:
        return reference[1]
    if key.startswith("sk-ant-oat"):
        return "CLAUDE_CODE_OAUTH_TOKEN"
    anthropic = key.startswith("sk-ant-api") or url.rstrip("/") in ("", ANTHROPIC_URL)
    return "ANTHROPIC_API_KEY" if anthropic else "ANTHROPIC_AUTH_TOKEN"


def _files(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise ProfileError(f"{folder} cannot be listed: {error.strerror}. Check that folder.") from None
    # Editors and macOS leave dot-files such as ._work.json beside the real ones.
    paths = (folder / name for name in names if name.lower().endswith(".json") and not name.startswith("."))
    return [path for path in paths if not os.path.isdir(path)]
