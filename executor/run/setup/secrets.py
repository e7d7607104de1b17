"""`setup.secrets`: variables that only a set-up on the user's own commit gets, and must not leave behind."""

import base64
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from executor.errors import UsageError
from executor.run.record.state import RunState
from executor.run.record.store import SHORTEST_SECRET
from executor.workspace.safe_files import is_folder, open_regular, walk

_CHUNK = 1 << 20


def secrets_for(state: RunState) -> dict[str, str]:
    """Read the secrets from ccr's environment. Raises UsageError if one cannot be used."""
    names = state.chain.setup.secrets if state.chain.setup and not state.untrusted else ()
    for name in names:
        if not os.environ.get(name):
            raise UsageError(f"`setup.secrets` names {name}, which is not set. Export it, and try again.")
        if len(os.environ[name].strip()) < SHORTEST_SECRET:
            raise UsageError(
                f"{name} has fewer than {SHORTEST_SECRET} characters, so ccr cannot tell it from other text "
                "and hide it. If it is no secret, put it in `setup.env`."
            )
    return {name: os.environ[name] for name in names}


def find_secret(secrets: Mapping[str, str], tops: Iterable[Path]) -> tuple[str, Path] | None:
    """Return the name of a secret that lies in or below one of `tops`, and the file that holds it.

    The caller must have made every file and folder there readable.
    """
    spellings = {spelling: name for name, value in secrets.items() for spelling in _spellings(value.strip())}
    overlap = max(map(len, spellings), default=0)
    for path in (path for top in tops if spellings for path in _with_all_below(top)):
        for piece in _pieces(path, overlap):
            if name := next((name for spelling, name in spellings.items() if spelling in piece), None):
                return name, path
    return None


def _spellings(value: str) -> set[bytes]:
    raw = os.fsencode(value)
    # A login is `user:secret` in base64, so the secret may begin at any place in a group of three bytes.
    aligned = (raw[skip:][: (len(raw) - skip) // 3 * 3] for skip in range(3))
    return {raw, quote(raw, safe="").encode(), *map(base64.b64encode, aligned)}


def _with_all_below(top: Path) -> list[Path]:
    """List `top` and all below it. Folders are listed too, since a name may hold a secret."""
    if not is_folder(top):
        return [top]
    folders = [top]

    def enter(folder: str) -> bool:
        folders.append(top / folder)
        return True

    files = [top / path for path, _ in walk(top, enter)]
    return files + folders


def _pieces(path: Path, overlap: int) -> Iterator[bytes]:
    """Yield a file's name, and then its content in pieces that overlap."""
    yield os.fsencode(path)
    if path.is_symlink():
        yield os.fsencode(os.readlink(path))
        return
    if file := open_regular(path):
        with file:
            piece = b""
            while chunk := file.read(_CHUNK):
                yield (piece := piece[-overlap:] + chunk)
