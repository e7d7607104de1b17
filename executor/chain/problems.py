"""What is wrong with a chain file, in the words of the person who wrote it."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic_core import ErrorDetails

from executor.chain.document import Keys
from executor.chain.schema import (
    AllowedPath,
    Chain,
    ClaudeFiles,
    ContainerSettings,
    Part,
    Retry,
    Segment,
    Service,
    Setup,
)


@dataclass(frozen=True)
class Problem:
    keys: Keys
    message: str
    warning: bool = False


_PARTS: dict[str, type[Part]] = {
    "": Chain,
    "container": ContainerSettings,
    "segments": Segment,
    "retry": Retry,
    "allow_paths": AllowedPath,
    "setup": Setup,
    "claude": ClaudeFiles,
    "services": Service,
}
_EXPECTED = {
    "string": "must be text. Put it in quotes",
    "bool": "must be true or false",
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a number",
    "tuple": "must be a list, as in [one, two]",
    "dict": "must be a mapping, as in {NAME: value}",
    "model": "must be a mapping of keys to values",
    "missing": "is missing",
}
# Keys that other tools use, each with ccr's name for it.
_SYNONYMS = {
    "steps": "segments",
    "command": "run",
    "cmd": "run",
    "provider": "profile",
    "tools": "allow_tools",
    "environment": "env",
}


def quoted(word: str) -> str:
    """A name, for a message. What does not look like one may be a pasted secret, and is not shown."""
    return f"`{word}`" if re.fullmatch(r"[^=:]{1,60}", word) and not word.startswith("sk-") else "(not shown)"


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    spellings = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word[:100].lower(), spellings, n=1, cutoff=cutoff)
    return spellings[near[0]] if near else None


def from_validation(error: ErrorDetails) -> Problem:
    keys, kind = error["loc"], error["type"]
    *parents, key = (key for key in keys if isinstance(key, str))
    if kind == "extra_forbidden":
        return Problem(
            keys, _unknown_key(key, "services" if "services" in parents else [*parents[-1:], ""][0])
        )
    if parents[-1:] == ["env"] and error["input"] is None:
        return Problem(keys, f'The variable {quoted(key)} has no value. Write `NAME: value`, or `NAME: ""`.')
    subject = f"Each item of `{key}`" if isinstance(keys[-1], int) else quoted(key)
    own_words = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return Problem(keys, f"{subject} {_EXPECTED.get(kind.partition('_')[0], own_words)}.")


def _unknown_key(key: str, parent: str) -> str:
    known = _PARTS[parent].file_keys()
    home = next((name for name, part in _PARTS.items() if key in part.file_keys()), None)
    if key == "backend":
        advice = "A chain file cannot choose the backend. Use --backend."
    elif home is not None and not (parent == "segments" and key in _SYNONYMS):
        advice = f"It belongs under `{home}`." if home else "It belongs at the top of the file."
    elif near := closest(_SYNONYMS.get(key, key), known):
        advice = f"Did you mean `{near}`?"
    else:
        advice = f"The keys here are {', '.join(known)}."
    return f"Unknown key {quoted(key)}. {advice}"
