"""One folder of a project: its files, and the folders around it."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from executor.project.ecosystems.shell import quote
from executor.project.files import ProjectFiles
from executor.project.paths import anchored, escape_pattern, folder_and_above, relative
from executor.project.recipe import Target


@dataclass(frozen=True)
class Folder:
    """The names that its methods take are relative to it, and may reach up with `..`."""

    files: ProjectFiles
    name: str
    """Its path from the repository's root, which is "" itself."""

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

    def child(self, name: str) -> Self:
        return replace(self, name=self.path(name))

    def upward(self) -> Iterator[Self]:
        """Yield this folder, then each one above it."""
        for name in folder_and_above(self.name):
            yield replace(self, name=name)

    @cached_property
    def contents(self) -> list[str]:
        """Every file at or below this folder, by its path from here."""
        prefix = self.name and f"{self.name}/"
        return sorted(path.removeprefix(prefix) for path in self.files.paths if path.startswith(prefix))

    def way_to(self, other: "Folder") -> str:
        """Return the relative path from here to another folder, which is "." for this one."""
        return relative(other.name, self.name)

    def inputs(self, other: "Folder", *patterns: str) -> tuple[str, ...]:
        """Turn patterns that are relative to `other` into the inputs of a set-up that starts here."""
        way = escape_pattern(self.way_to(other))
        return tuple(anchored(pattern if way == "." else f"{way}/{pattern}") for pattern in patterns)

    def run_in(self, other: "Folder", command: str, target: Target) -> str:
        """Make a command run in another folder and come back. It stays one line, for joining with `&&`."""
        if other.name == self.name:
            return command
        way = self.way_to(other)
        way = way if way.split("/")[0] == ".." else f"./{way}"
        if target.windows:
            return f"pushd {quote(way, target).replace('/', chr(92))} && {command} && popd"
        return f"(cd {quote(way, target)} && {command})"
