"""One folder of a repository, with its Python configuration parsed. What is malformed becomes a note."""

import ast
import configparser
import posixpath
import tomllib
import warnings
from functools import cached_property

from executor.project.files import ProjectFiles


def table(value: object, *keys: str) -> dict[str, object]:
    """Follow `keys` through nested tables. Anything that is missing or of another type is an empty table."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return the strings of a list, or the lines of a text, without those that are blank."""
    items = value.splitlines() if isinstance(value, str) else value if isinstance(value, list | tuple) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class Folder:
    """Names are relative to the folder, and may reach up with `..`."""

    def __init__(self, files: ProjectFiles, path: str, notes: list[str] | None = None) -> None:
        self.files = files
        self.path = path
        self.notes = [] if notes is None else notes

    def __contains__(self, name: str) -> bool:
        return self.source(name) in self.files

    def source(self, name: str) -> str:
        """Return the path of `name` from the repository's root."""
        path = posixpath.normpath(posixpath.join(self.path, name))
        return "" if path == "." else path

    def text(self, name: str) -> str:
        return self.files.text(self.source(name)) or ""

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def note_unreadable(self, name: str, reason: str) -> None:
        self.note(
            f"{self.source(name)} {reason}, so it was not used. "
            "If the commands are wrong, give them with `--setup` and `--test`."
        )

    def at(self, name: str) -> "Folder":
        return Folder(self.files, self.source(name), self.notes)

    def upward(self) -> list[str]:
        """Name this folder and each one above it: `.`, `..`, `../..`."""
        depth = len(self.path.split("/")) if self.path else 0
        return ["/".join([".."] * steps) or "." for steps in range(depth + 1)]

    def has_folder(self, name: str) -> bool:
        path = self.source(name)
        return not path or any(file.startswith(f"{path}/") for file in self.files.paths)

    @cached_property
    def names(self) -> list[str]:
        """Every file below the folder."""
        prefix = f"{self.path}/" if self.path else ""
        return sorted(path.removeprefix(prefix) for path in self.files.paths if path.startswith(prefix))

    @cached_property
    def pyproject(self) -> dict[str, object]:
        return self.toml("pyproject.toml")

    def tool(self, *keys: str) -> dict[str, object]:
        return table(self.pyproject, "tool", *keys)

    def toml(self, name: str) -> dict[str, object]:
        try:
            return tomllib.loads(self.text(name))
        except (ValueError, RecursionError):
            self.note_unreadable(name, "is not valid TOML")
            return {}

    def ini(self, name: str, text: str | None = None) -> dict[str, dict[str, str]]:
        """Return the sections of a file, or of `text` that is embedded in it."""
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(self.text(name) if text is None else text)
        except (configparser.Error, AttributeError):  # Some broken continuation lines raise the latter.
            self.note_unreadable(name, "is not a valid INI file")
            return {}
        return {section: dict(parser[section]) for section in parser.sections()}
