"""What package.json files say, and which of them make up a workspace."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import yaml

from executor.project.documents import table
from executor.project.ecosystems.folder import Folder

MANIFEST = "package.json"
PNPM_WORKSPACE = "pnpm-workspace.yaml"
_DEPENDENCY_TABLES = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")


@dataclass(frozen=True)
class Package:
    folder: Folder
    data: dict[str, Any]
    malformed: bool = False

    @property
    def source(self) -> str:
        return self.folder.path(MANIFEST)

    @property
    def scripts(self) -> dict[str, str]:
        return self._strings_by_name("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        return {
            name: spec for kind in _DEPENDENCY_TABLES for name, spec in self._strings_by_name(kind).items()
        }

    def value(self, *keys: str) -> Any:
        """Return what lies under these keys, or None."""
        return table(self.data, *keys[:-1]).get(keys[-1])

    def string(self, *keys: str) -> str:
        """Return the string under these keys, which is empty if anything else is there."""
        value = self.value(*keys)
        return value if isinstance(value, str) else ""

    def _strings_by_name(self, key: str) -> dict[str, str]:
        return {name: text for name, text in table(self.data, key).items() if isinstance(text, str)}


@dataclass(frozen=True)
class Workspace:
    """The packages that one install serves. A package on its own is a root with no members."""

    root: Package
    members: tuple[Package, ...]

    @property
    def packages(self) -> tuple[Package, ...]:
        return (self.root, *self.members)


def read_package(folder: Folder) -> Package:
    try:
        data = json.loads(folder.text(MANIFEST)) if MANIFEST in folder else {}
    except (ValueError, RecursionError):
        data = None
    return Package(folder, data) if isinstance(data, dict) else Package(folder, {}, malformed=True)


def read_yaml(folder: Folder, name: str) -> dict[str, Any]:
    """Return a file's mapping, which is empty if the file is missing or malformed."""
    try:
        data = yaml.safe_load(folder.text(name))
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def find_workspace(package: Package) -> Workspace:
    """Find the nearest workspace that has this package as a member, or else the one that it heads."""
    for above in list(package.folder.upward())[1:]:
        root = read_package(above)
        members = _member_folders(root)
        if package.folder in members:
            return Workspace(root, tuple(map(read_package, members)))
    return Workspace(package, tuple(map(read_package, _member_folders(package))))


def _member_folders(root: Package) -> list[Folder]:
    listed = (
        read_yaml(root.folder, PNPM_WORKSPACE).get("packages")
        or root.value("workspaces", "packages")
        or root.value("workspaces")
    )
    if not isinstance(listed, list):
        return []
    patterns = [pattern for pattern in listed if isinstance(pattern, str)]
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
    unwanted = ["**/node_modules/**", *(pattern[1:] for pattern in patterns if pattern.startswith("!"))]
    ending = f"/{MANIFEST}"
    return [
        root.folder.child(name)
        for name in (path.removesuffix(ending) for path in root.folder.contents if path.endswith(ending))
        if any(_matches(name, pattern) for pattern in wanted)
        and not any(_matches(name, pattern) for pattern in unwanted)
    ]


def _matches(path: str, pattern: str) -> bool:
    """Match a folder against a glob, which may have `**` and one `{a,b}`."""
    before, _, rest = pattern.partition("{")
    choices, _, after = rest.partition("}")
    return any(_matches_glob(path.split("/"), before + choice + after) for choice in choices.split(","))


def _matches_glob(names: list[str], pattern: str) -> bool:
    matched = {0}
    for part in (part for part in pattern.split("/") if part not in ("", ".")):
        if part == "**" and matched:
            matched = set(range(min(matched), len(names) + 1))
        else:
            matched = {at + 1 for at in matched if at < len(names) and fnmatchcase(names[at], part)}
    return len(names) in matched
