"""A test environment, as tox or Hatch describes it, and the commands in it that run tests."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field

from executor.project.ecosystems.python.needs import Needs


@dataclass(frozen=True)
class Environment:
    file: str
    needs: Needs
    command: list[str] | None
    """The arguments of `python` that run the tests."""
    changedir: str = "."
    variables: dict[str, str] = field(default_factory=dict)


def split(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return []


def first_test_command(commands: list[list[str]]) -> list[str] | None:
    """Find the first command that runs tests, and return it as arguments of `python`, without coverage."""
    return next(filter(None, map(_as_arguments, commands)), None)


def _as_arguments(words: list[str]) -> list[str] | None:
    if {"pip", "install", "mypy", "pyright", "flake8", "ruff", "black", "pylint", "isort"} & set(words[:4]):
        return None
    for index, word in enumerate(words):
        name, rest = posixpath.basename(word), words[index + 1 :]
        if name in ("pytest", "py.test"):
            return ["-m", "pytest", *rest]
        if name == "unittest" and words[index - 1] == "-m":
            return ["-m", "unittest", *rest]
        if name in ("django", "django-admin") and rest[:1] == ["test"]:
            return ["-m", "django", *rest]
        if (name == "manage.py" and rest[:1] == ["test"]) or re.fullmatch(r"run_?tests?\.py", name):
            return [word, *rest]
    return None
