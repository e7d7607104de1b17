"""Reads and writes the JSON files that ccr shares with CC Run."""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from profiles.errors import ProfileError

MAX_BYTES = 1 << 20

# Mistakes in hand-edited JSON: a pattern for the text where the parser stopped, and the explanation.
_COMMON_MISTAKES = (
    (r"\s*(//|/\*|#)", "JSON has no comments"),
    (r"\s*```", "the ``` lines of a Markdown block do not belong in the file"),
    (r"\s*['‘’“”]", 'JSON needs straight double quotes (")'),
    (r"\s*[，：]", "JSON needs ASCII commas and colons"),
    (r"[\xa0\u3000\u200b\ufeff]", "there is an invisible character that is not a plain space"),
    (r"\\", "a backslash must be written twice"),
)


def read_object(path: Path, *, number: Callable[[str], object] | None = None) -> dict[str, Any]:
    """Read the JSON object in `path`. Raises ProfileError if the file cannot be read or holds none.

    `number`, if given, converts each number from its text, so `str` keeps it as it is spelled.
    """
    try:
        if not path.is_file():
            raise ProfileError(f"{path} is not a file, or is a link to nothing. Replace or remove it.")
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ProfileError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    return parse_object(raw, str(path), number=number)


def parse_object(raw: bytes, origin: str, *, number: Callable[[str], object] | None = None) -> dict[str, Any]:
    """Parse `raw` as `read_object` does. `origin` names its source in error messages."""
    text = decode(raw, origin)
    if not text.strip():
        raise ProfileError(f"{origin} is empty. Put a JSON object in it, or remove it.")
    try:
        content = json.loads(
            text, parse_int=number, parse_float=number, object_pairs_hook=lambda pairs: _unique(pairs, origin)
        )
    except json.JSONDecodeError as error:
        place = f"{origin}, line {error.lineno}, column {error.colno}"
        raise ProfileError(f"{place}: not valid JSON: {_cause(error)}. Correct it.") from None
    except (RecursionError, ValueError):
        raise ProfileError(f"{origin} is nested too deeply, or has a huge number. Correct it.") from None
    if not isinstance(content, dict):
        raise ProfileError(f"{origin} must hold one JSON object, in braces. Correct it.")
    return content


def decode(raw: bytes, origin: str) -> str:
    """Decode `raw` as UTF-8. Raises ProfileError, naming `origin`, if it is too large or is not such text."""
    if len(raw) > MAX_BYTES:
        raise ProfileError(f"{origin} is larger than the limit of 1 MB. Make it smaller.")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    raise ProfileError(f"{origin}, line {line}: not UTF-8 text; UTF-16 or GBK, perhaps. Save it as UTF-8.")


def _cause(error: json.JSONDecodeError) -> str:
    """Explain why parsing stopped. The file is never quoted, since any line may hold a key."""
    before, after = error.doc[: error.pos], error.doc[error.pos :]
    if before.rstrip().endswith(",") and after.startswith(("}", "]")):
        return "a comma may not follow the last item"
    mistake = next((cause for pattern, cause in _COMMON_MISTAKES if re.match(pattern, after)), None)
    return mistake or error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")


def _unique(pairs: list[tuple[str, Any]], origin: str) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for name, value in pairs:
        if content.setdefault(name, value) != value:
            raise ProfileError(f"{origin} gives {name!r} twice, with different values. Remove one.")
    return content


def write_object(path: Path, content: Mapping[str, object]) -> None:
    """Replace `path` in one step, with a file that only its owner can read. A link to it stays a link."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text.encode(errors="backslashreplace"))
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
