"""What there is to install beside the project, and the requirements files that list it."""

import posixpath
import re
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from executor.project.ecosystems.python.folder import PythonFolder

_OPTION = re.compile(r"(-r|-c|-e|--requirement|--constraint|--editable)[\s=]*(\S.*)")


@dataclass
class Needs:
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Other projects of the repository."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(
            **{key: list(dict.fromkeys(mine + vars(other)[key])) for key, mine in vars(self).items()}
        )


def parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except (InvalidRequirement, RecursionError):
        return None


def package_name(text: str) -> str:
    match = re.match(r"[A-Za-z0-9][\w.-]*", text)
    return canonicalize_name(match[0]) if match else ""


def read_lines(folder: PythonFolder, lines: list[str], base: str = "") -> Needs:
    """Sort lines in pip's format by kind. A file that they name is relative to `base`.

    Options that choose an index are dropped, and so are files that the repository does not have.
    """
    needs = Needs()
    for line in lines:
        line = re.sub(r"(^|\s)#.*|\s--hash.*|\\$", "", line).strip()
        option, value = match.groups() if (match := _OPTION.fullmatch(line)) else ("", line)
        if option.lstrip("-").startswith(("r", "c")):
            name = posixpath.normpath(posixpath.join(base, value))
            if name in folder:
                (needs.files if option.lstrip("-").startswith("r") else needs.constraints).append(name)
        elif local := re.fullmatch(r"(?:file:)?(\.[^\[;]*|[\w-]+/[\w./-]*)(?:\[(.*)\])?", value):
            path = posixpath.normpath(local[1].strip())
            if path == ".":
                needs.extras += re.findall(r"[\w.-]+", local[2] or "")
            elif f"{path}/pyproject.toml" in folder or f"{path}/setup.py" in folder:
                needs.folders.append(path)
        elif parse_requirement(value):
            needs.requirements.append(value)
    return needs


def with_included_files(folder: PythonFolder, needs: Needs) -> Needs:
    """Add all that the requirements files hold, and all that the files which they name hold."""
    read: set[str] = set()
    while unread := [name for name in needs.files if name not in read]:
        for name in unread:
            read.add(name)
            needs += read_lines(folder, folder.text(name).splitlines(), posixpath.dirname(name))
    return needs


def requirements_files(folder: PythonFolder) -> dict[str, str]:
    """Map each requirements file to its purpose, such as `dev`. The main file's purpose is empty."""
    found = {}
    for name in folder.contents:
        if match := re.fullmatch(r"(?:(tests?|testing)/)?([\w.-]*req(?:uirement)?s[\w./-]*)\.txt", name):
            words = re.split(r"[-_./]", f"{match[1] or ''}/{match[2]}".lower())
            purpose = [
                word for word in words if word not in ("", "requirements", "reqs", "base", "common", "main")
            ]
            if name.count("/") <= 1:
                found[name] = "-".join(dict.fromkeys(purpose))
    return found
