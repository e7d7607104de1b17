"""The version of Python that a project asks for, and its own version where that comes from git."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from executor.project.documents import table
from executor.project.ecosystems import shell
from executor.project.ecosystems.python.folder import PythonFolder
from executor.project.ecosystems.python.manifest import Manifest
from executor.project.recipe import Finding, Target

DEFAULT_PYTHON = "3.12"
_PYTHONS = (DEFAULT_PYTHON, "3.13", "3.14", "3.11", "3.10", "3.9", "3.8", "3.7")
"""Those that have an official image on Debian 12, in the order of preference."""
_PINS = {
    ".python-version": r"^(?:c?python[-@]?)?(\d\.\d\d?)(?!\d)",
    ".tool-versions": r"^python\s+(\d\.\d\d?)(?!\d)",
    "runtime.txt": r"^python-(\d\.\d\d?)(?!\d)",
}
_VERSION_VARIABLES = {
    r"setuptools[-_]scm|hatch[-_]vcs|flit[-_]scm|use_scm_version": "SETUPTOOLS_SCM_PRETEND_VERSION",
    r"poetry[-_]dynamic[-_]versioning": "POETRY_DYNAMIC_VERSIONING_BYPASS",
    r"uv[-_]dynamic[-_]versioning": "UV_DYNAMIC_VERSIONING_BYPASS",
    r"""source\s*=\s*["']scm["']""": "PDM_BUILD_SCM_VERSION",
    r"\bpbr\b": "PBR_VERSION",
}


def python_version(manifest: Manifest) -> Finding | None:
    """Return the version that is pinned, or else the most usual one that the project allows."""
    folder = manifest.folder
    allowed = _allowed(manifest)
    for name in (f"{up}/{pin}" for up in folder.ways_up() for pin in _PINS):
        if match := re.search(_PINS[name.rpartition("/")[2]], folder.text(name), re.MULTILINE | re.ASCII):
            if match[1] in (allowed or _PYTHONS):
                return Finding(match[1], folder.path(name))
            folder.note(
                f"{folder.path(name)} asks for Python {match[1]}, which was not used. "
                "To use it, name an image with `--image`."
            )
            break
    if not manifest.requires_python:
        return None
    source = folder.path(manifest.requires_python[1])
    if not allowed:
        folder.note(f"No image is known for the Python that {source} asks for. Name one with `--image`.")
        return None
    return Finding(allowed[0], source)


def _allowed(manifest: Manifest) -> list[str]:
    try:
        allowed = SpecifierSet(manifest.requires_python[0] if manifest.requires_python else "")
        named = [clause.version.removesuffix(".*") for clause in allowed]
        return [
            python
            for python in _PYTHONS
            if f"{python}.99" in allowed
            or any(v in allowed for v in named if f"{v}.".startswith(f"{python}."))
        ]
    except (InvalidSpecifier, ValueError):
        return []


def version_without_tag(folder: PythonFolder, target: Target) -> list[str]:
    """Return the lines that give the build a version if git has no tag to take it from.

    Some tools fail without one. Others make up 0.1, and pip then picks whatever is old enough to accept that.
    """
    project = table(folder.pyproject, "project")
    if "version" in project:
        return []
    text = folder.text("pyproject.toml") + folder.text("setup.py") + folder.text("setup.cfg")
    nowhere = "nul" if target.windows else "/dev/null"
    lines = [
        f"git describe --tags >{nowhere} 2>&1 || {shell.export(variable, _last_release(folder), target)}"
        for pattern, variable in _VERSION_VARIABLES.items()
        if re.search(pattern, text)
    ]
    return [f"({line})" for line in lines] if target.windows else lines


def _last_release(folder: PythonFolder) -> str:
    if match := re.search(r"^Version: (\d[\w.+]*)$", folder.text("PKG-INFO"), re.MULTILINE | re.ASCII):
        return match[1]
    for name in folder.contents:
        if re.fullmatch(r"(?i)(docs?/)?(change(s|log)|history|news|release.?notes)(\.(md|rst|txt))?", name):
            heading = r"^[#\[ ]*(?:[\w-]+ )?v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)\b"
            if match := re.search(heading, folder.text(name), re.MULTILINE | re.ASCII):
                return match[1]
    return "0.1.0"
