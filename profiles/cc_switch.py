"""The profiles in cc-switch's database, which belongs to that program and is only ever read."""

import os
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from profiles.errors import ProfileError
from profiles.files import parse_object
from profiles.profile import Broken, Named, Profile, parse_profile

_PROVIDERS = """
    SELECT CAST(name AS TEXT), CAST(settings_config AS TEXT), is_current = 1, CAST({meta} AS TEXT)
    FROM providers WHERE app_type = 'claude' AND name IS NOT NULL ORDER BY name
"""
_LOCK_SECONDS = 2


def read_database(db: Path) -> list[Profile | Broken]:
    if not os.path.exists(db):
        return []
    import sqlite3

    try:
        with closing(sqlite3.connect(_read_only_uri(db), uri=True, timeout=_LOCK_SECONDS)) as connection:
            connection.text_factory = bytes
            columns = [column[1] for column in connection.execute("PRAGMA table_info(providers)")]
            rows = connection.execute(
                _PROVIDERS.format(meta="meta" if b"meta" in columns else "NULL")
            ).fetchall()
    except (sqlite3.Error, OSError) as error:
        raise ProfileError(
            f"cc-switch's database {db} cannot be read: {error}. Try again, or set CCR_DB."
        ) from None
    return [
        _provider(name, settings or b"", bool(current), meta or b"{}")
        for name, settings, current, meta in rows
    ]


def _read_only_uri(db: Path) -> str:
    real = db.resolve()
    with real.open("rb") as file:
        uses_log = file.read(19)[18:] == b"\2"
    # A database in WAL mode that has no log file is not open anywhere. Even a reader would leave a log file
    # behind, unless it opens the database as immutable.
    at_rest = uses_log and not os.path.exists(f"{real}-wal")
    return f"{real.as_uri()}?mode=ro" + ("&immutable=1" if at_rest else "")


def _provider(name: bytes, settings: bytes, current: bool, meta: bytes) -> Profile | Broken:
    named = Named(name.decode(errors="replace"), "cc-switch")
    origin = f"cc-switch's provider {named.name!r}"
    try:
        content = parse_object(settings, origin, number=str)
        profile = parse_profile(named, content, origin, current=current)
    except ProfileError as error:
        return Broken(named.name, named.source, str(error))
    api_format = content.get("api_format")
    with suppress(ProfileError):
        api_format = parse_object(meta, origin).get("apiFormat") or api_format
    return replace(profile, api_format=str(api_format)) if api_format else profile
