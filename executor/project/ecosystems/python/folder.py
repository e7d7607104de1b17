"""One folder of a repository, with its Python configuration parsed. What is malformed becomes a note."""

import ast
import configparser
import tomllib
import warnings
from dataclasses import dataclass, field
from functools import cached_property

from executor.project.documents import table
from executor.project.ecosystems.folder import Folder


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


@dataclass(frozen=True)
class PythonFolder(Folder):
    notes: list[str] = field(default_factory=list, compare=False)
    """For the user. Every folder that is reached from this one adds to the same list."""

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def note_unreadable(self, name: str, reason: str) -> None:
        self.note(
            f"{self.path(name)} {reason}, so it was not used. "
            "If the commands are wrong, give them with `--setup` and `--test`."
        )

    def ways_up(self) -> list[str]:
        """Name this folder and each one above it: `.`, `..`, `../..`."""
        return [self.way_to(folder) for folder in self.upward()]

    def has_folder(self, name: str) -> bool:
        path = self.path(name)
        return not path or any(file.startswith(f"{path}/") for file in self.files.paths)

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
