"""Reads the list of repositories. No message repeats a line of it, since one may hold a secret."""

import os
import re
import sys
from pathlib import Path

from executor.chain.load import MAX_PROBLEMS
from executor.errors import UsageError
from executor.workspace.kinds.clone import check_url

MAX_REPOS = 10_000
MAX_BYTES = 4 << 20
MAX_ENTRY = 4096


def read_repos(file: str, started_in: Path) -> tuple[list[str], list[str]]:
    """The repositories that `file` names, each once, and warnings. `-` is stdin."""
    name = "stdin" if file == "-" else file
    lines = [
        (number, line)
        for number, line in enumerate(map(str.strip, re.split("\r\n?|\n", _text(file, name))), 1)
        if line and not line.startswith("#")
    ]
    if not lines:
        raise UsageError(f"{name} names no repository. Write one URL or path a line.")
    if len(lines) > MAX_REPOS:
        raise UsageError(
            f"{name} names {len(lines):,} repositories, past the limit of {MAX_REPOS:,}. Split it."
        )
    first: dict[str, int] = {}
    repos, warnings, problems = [], [], []
    for number, line in lines:
        try:
            entry = _entry(line, started_in)
            earlier = first.setdefault(_identity(entry, started_in), number)
        except UsageError as error:
            problems.append(f"{name}:{number}: {error}")
            continue
        if earlier == number:
            repos.append(entry)
        else:
            warnings.append(f"{name}:{number}: This repository is already on line {earlier}. It runs once.")
    if problems:
        raise UsageError("\n".join(problems[:MAX_PROBLEMS]))
    return repos, warnings[:MAX_PROBLEMS]


def _text(file: str, name: str) -> str:
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as stream:
            raw = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the list {name}: {error.strerror}. Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MB. Split it.")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(
            f"{name} is not UTF-8 text; it may be UTF-16 or a legacy code page. Save it as UTF-8."
        ) from None


def _entry(line: str, started_in: Path) -> str:
    if re.search("[\x00-\x08\x0a-\x1f\x7f]", line):
        raise UsageError("The line holds a control character. Remove it, or save the file as UTF-8.")
    if len(line) > MAX_ENTRY:
        raise UsageError(f"The line is longer than {MAX_ENTRY} characters. Write one URL or path a line.")
    if line.startswith("-"):
        raise UsageError("An entry cannot start with a dash. For a folder of such a name, put ./ before it.")
    if os.path.exists(_path(line, started_in)):
        return line
    return re.split(r"\s#", line)[0].rstrip()


def _identity(entry: str, started_in: Path) -> str:
    """Return a key that is equal for two spellings of one repository. Raises UsageError for an unsafe URL."""
    path = _path(entry, started_in)
    if "://" not in entry and (os.path.isabs(entry) or ":" not in entry or os.path.exists(path)):
        return os.path.normcase(os.path.realpath(path))
    if entry.count("://") > 1 or (len(entry.split()) > 1 and not entry.startswith("file:")):
        raise UsageError(
            "The line holds more than one URL, or a URL with a space. Write one URL or path a line."
        )
    check_url(entry)
    return entry.rstrip("/").removesuffix("" if entry.startswith("file:") else ".git")


def _path(entry: str, started_in: Path) -> Path:
    return started_in / os.path.expanduser(entry)
