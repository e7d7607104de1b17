"""One folder of a project: its files, the folders above it, and words for commands that start in it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from executor.project.files import ProjectFiles
from executor.project.recipe import Target


class UnquotableError(ValueError):
    """A name from the repository cannot be kept as plain text in a command for cmd."""


@dataclass(frozen=True)
class Folder:
    files: ProjectFiles
    name: str
    """From the repository's root, which is "" itself."""

    def __contains__(self, name: str) -> bool:
        return self.path(name) in self.files

    def path(self, name: str) -> str:
        """Return the path from the repository's root of something in this folder."""
        path = posixpath.normpath(posixpath.join(self.name, name))
        return "" if path == "." else path

    def text(self, name: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        return self.files.text(self.path(name)) or ""

    def first(self, *names: str) -> str | None:
        """Return the first of these files that is here."""
        return next((name for name in names if name in self), None)

    def child(self, name: str) -> "Folder":
        return Folder(self.files, self.path(name))

    def upward(self) -> Iterator["Folder"]:
        """Yield this folder, then each one above it."""
        parts = PurePosixPath(self.name).parts
        for length in range(len(parts), -1, -1):
            yield Folder(self.files, "/".join(parts[:length]))

    def contents(self) -> list[str]:
        """List every file at or below this folder, by its path from here."""
        prefix = self.name and f"{self.name}/"
        return sorted(path.removeprefix(prefix) for path in self.files.paths if path.startswith(prefix))

    def way_to(self, other: "Folder") -> str:
        """Return the relative path from here to another folder, which is "." for this one."""
        return posixpath.relpath(f"/{other.name}", f"/{self.name}")

    def inputs(self, other: "Folder", *patterns: str) -> tuple[str, ...]:
        """Anchor patterns at another folder, as a set-up that starts here names them."""
        way = re.sub(r"([*?\[\\])", r"\\\1", self.way_to(other))
        prefix = "" if way == "." else way if way.split("/")[0] == ".." else f"/{way}"
        return tuple(f"{prefix}/{pattern}" for pattern in patterns)

    def run_in(self, other: "Folder", command: str, target: Target) -> str:
        """Make a command run in another folder, and leave the commands after it in this one."""
        if other.name == self.name:
            return command
        way = self.way_to(other)
        way = way if way.split("/")[0] == ".." else f"./{way}"
        if target.windows:
            return f"pushd {quote(way, target).replace('/', chr(92))} && {command} && popd"
        return f"(cd {quote(way, target)} && {command})"


def quote(text: str, target: Target) -> str:
    """Make text from the repository one word of a command. Raises UnquotableError if cmd cannot."""
    if not target.windows:
        return shlex.quote(text)
    if re.search(r'["%!\x00-\x1f]', text):
        raise UnquotableError(f"cmd cannot take {text!r} as plain text, so give --setup and --test.")
    return text if re.fullmatch(r"[\w@:./+-]+", text) else f'"{text}"'


def remove_cache(*paths: str) -> str:
    """Delete folders that may be missing. The guard allows no `rm -rf` of a path that a variable names."""
    return "rm -r " + " ".join(f'"{path}"' for path in paths) + " 2>/dev/null || true"


def with_variable(name: str, value: str, command: str, target: Target) -> str:
    """Give a command a variable, whose value is ccr's own text and needs no quotes."""
    return f'set "{name}={value}" && {command}' if target.windows else f"{name}={value} {command}"
