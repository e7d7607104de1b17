"""Lays out a home folder as CC Run and cc-switch leave it."""

import json
import sqlite3
from contextlib import closing

from tests.helpers.support import KEY, write_files

SCHEMA = """
    CREATE TABLE IF NOT EXISTS providers (
        id TEXT NOT NULL, app_type TEXT NOT NULL, name TEXT NOT NULL, settings_config TEXT NOT NULL,
        website_url TEXT, is_current BOOLEAN, PRIMARY KEY (id, app_type)
    )
"""


def settings(url="http://127.0.0.1:9", **env):
    return {"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": KEY, **env}}


def save(user, name, content):
    """Write a file of CCR_HOME: bytes and text as they are, anything else as JSON."""
    write_files(user.ccr_home, {name: content if isinstance(content, str | bytes) else json.dumps(content)})
    return user.ccr_home / name


def custom(user, *names):
    for name in names:
        save(user, f"profiles/{name}.json", settings())


def database(user):
    return user.home / ".cc-switch" / "cc-switch.db"


def open_cc_switch(path, journal="delete"):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute(f"PRAGMA journal_mode={journal}")
    connection.execute(SCHEMA)
    return connection


def insert(connection, name, content=None, *, app="claude", current=None):
    text = content if isinstance(content, str) else json.dumps(settings() if content is None else content)
    row = (app, name, text, current)
    connection.execute("INSERT INTO providers VALUES (hex(randomblob(8)), ?, ?, ?, NULL, ?)", row)


def cc_switch(user, name, content=None, **options):
    with closing(open_cc_switch(database(user))) as connection:
        insert(connection, name, content, **options)
