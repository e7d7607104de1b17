"""Find the files whose code set-up runs."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from executor.project.checks.commands import Reach, follow, package_scripts
from executor.project.checks.formats import is_installer_setting, is_lock_file, is_manifest
from executor.project.checks.imports import imported_by, quoted_strings, reachable, resolve_module
from executor.project.checks.node_manifests import LIFECYCLE_SCRIPTS
from executor.project.checks.python_manifests import REQUIREMENTS_INCLUDE, build_hooks
from executor.project.checks.recognise import is_test
from executor.project.documents import (
    keyed_strings,
    parse_ini,
    parse_json,
    parse_or_empty,
    parse_toml,
    parse_yaml,
    strings,
    table,
)
from executor.project.files import ProjectFiles
from executor.project.paths import folder_and_above, folders_above, join

_ASIDE = re.compile(r"(?:^|/)(?:examples?|samples?|docs?|fixtures|templates?|node_modules|\.venv)/")
_BUILD_FILES = ("setup.py", "hatch_build.py", "pdm_build.py")
_BUILD_TOOL_SETTINGS = ("rollup", "webpack", "vite", "tsup", "tsdown", "babel", "esbuild", "svelte")
_RUNS_A_FILE = re.compile(r"\b(?:exec\w*|spawn\w*|fork|run\w*|call|check_\w+|system|Popen|\w+_location)\(")
_SCRIPT_SUFFIXES = (".py", ".sh", ".js", ".cjs", ".mjs", ".ts")


@dataclass(frozen=True)
class SetupCode:
    command: str
    reach: Reach
    installed: set[str]
    """The manifests, lock files and settings that set-up may read."""
    requirements: set[str]
    """The files that it reads as requirements, whatever they are called."""
    scripts: set[str]
    """The files that it runs itself."""
    imported: set[str]
    """The other files that those import."""


def find_setup_code(files: ProjectFiles, setup_command: str, subdir: str) -> SetupCode:
    commands = [(setup_command, subdir)]
    first = follow(files, commands)
    installed = _installed(files, first)
    hooks: set[str] = set()
    for path in installed:
        commands += [(command, posixpath.dirname(path)) for command in _install_commands(files, path)]
        hooks |= _hooks(files, path)
    reach = follow(files, commands)
    named = {path for path in reach.scripts if not path.endswith((".txt", ".in", ".pip", ".lock"))}
    requirements = reachable(reach.scripts - named, lambda path: _included_requirements(files, path))
    requirements |= reachable(
        (path for path in installed if path.endswith((".txt", ".in"))),
        lambda path: _included_requirements(files, path),
    )
    for path in installed:
        if posixpath.basename(path) == "pyproject.toml":
            dynamic = table(parse_or_empty(parse_toml, files.text(path)), "tool", "setuptools", "dynamic")
            names = strings([dynamic.get("dependencies"), dynamic.get("optional-dependencies")])
            requirements |= {join(posixpath.dirname(path), name) for name in names} & files.paths
    tools = {f"{tool}.config" for tool in _BUILD_TOOL_SETTINGS if tool in reach.programs}
    scripts = named | hooks
    scripts |= {join(f, t + s) for f in reach.folders for t in tools for s in _SCRIPT_SUFFIXES} & files.paths
    if "patch-package" in reach.programs:
        scripts |= {path for path in files.paths if re.search(r"(?:^|/)patches/.*\.patch$", path)}
    everything = reachable(scripts, lambda path: imported_by(files, path) | _started_by(files, path))
    return SetupCode(setup_command, reach, installed, requirements, scripts, everything - scripts)


def _installed(files: ProjectFiles, reach: Reach) -> set[str]:
    """Return the manifests, lock files and settings that set-up may read.

    Those among examples and fixtures count only if the command or another manifest names them.
    """
    candidates = {
        path
        for path in files.paths
        if is_manifest(path)
        or is_lock_file(path)
        or is_installer_setting(path)
        or path.endswith(_BUILD_FILES)
    }
    homes = {above for folder in reach.folders for above in folder_and_above(folder)}
    homes |= {join(folder, word.partition("[")[0]) for folder in reach.folders for word in reach.words}

    def is_source(path: str) -> bool:
        folder, name = posixpath.split(path)
        beside = {join(folder, "pyproject.toml"), join(folder, "setup.cfg")} & files.paths
        return name in _BUILD_FILES and join(folder, "__init__.py") in files and not beside

    aside = {path for path in candidates if is_test(path) or _ASIDE.search(path) or is_source(path)}
    aside = {path for path in aside if not {path, posixpath.dirname(path)} & homes}

    def named_by(path: str) -> set[str]:
        patterns = (
            [join(posixpath.dirname(path), name) for name in _local_packages(files, path)] if aside else []
        )
        return {other for other in aside if any(fnmatchcase(posixpath.dirname(other), p) for p in patterns)}

    return reachable(candidates - aside, named_by)


def _local_packages(files: ProjectFiles, path: str) -> list[str]:
    """Return the workspace members and path dependencies of a manifest, as patterns from its folder."""
    if not is_manifest(path):
        return []
    text = files.text(path) or ""
    parse = {".json": parse_json, ".toml": parse_toml, ".yaml": parse_yaml}.get(posixpath.splitext(path)[1])
    if parse is None:
        return re.findall(r"(?m)(?:^|\s|<module>)(\.{0,2}[\w./-]*/[\w./-]+|(?<=>)[\w-]+)", text)
    places = {"workspaces", "members", "path", *(["packages"] if path.endswith(".yaml") else [])}
    values = keyed_strings(parse_or_empty(parse, text))
    return [
        re.sub(r"^(file|link):", "", v)
        for keys, v in values
        if places & set(keys) or v[:5] in ("file:", "link:")
    ]


def _included_requirements(files: ProjectFiles, path: str) -> set[str]:
    names = REQUIREMENTS_INCLUDE.findall(files.text(path) or "")
    return {join(posixpath.dirname(path), name) for name in names} & files.paths


def _install_commands(files: ProjectFiles, path: str) -> list[str]:
    name = posixpath.basename(path)
    if name == "package.json":
        return [script for key, script in package_scripts(files, path).items() if key in LIFECYCLE_SCRIPTS]
    if name in ("pyproject.toml", "hatch.toml"):
        values = keyed_strings(parse_or_empty(parse_toml, files.text(path)))
        hook = re.compile(r"(?:pre|post)[-_](?:install(?:-commands)?|lock|build)")
        return [value for keys, value in values if any(map(hook.fullmatch, keys))]
    return []


def _hooks(files: ProjectFiles, path: str) -> set[str]:
    """Return the code that a package manager runs because of this file."""
    folder, name = posixpath.split(path)
    if name in _BUILD_FILES or re.search(r"\.gradle(?:\.kts)?$|pnpmfile|\.yarn/(?:releases|plugins)/", path):
        return {path}
    if name not in ("pyproject.toml", "setup.cfg", "Cargo.toml", "package.json", "pnpm-workspace.yaml"):
        names = (
            re.split(r"""[\s="']+""", files.text(path) or "")
            if name.startswith((".npmrc", ".yarnrc"))
            else []
        )
        return {join(folder, each) for each in names} & files.paths
    text = files.text(path)
    if name == "Cargo.toml":
        build = table(parse_or_empty(parse_toml, text), "package").get("build", "build.rs")
        return {join(folder, each) for each in strings(build)} & files.paths
    if name in ("package.json", "pnpm-workspace.yaml"):
        values = strings(parse_or_empty(parse_json if name == "package.json" else parse_yaml, text))
        patches = [
            value.rpartition("#")[2].removeprefix("~/") for value in values if value.endswith(".patch")
        ]
        return {join(folder, patch) for patch in patches} & files.paths
    if name == "setup.cfg":
        classes = table(parse_or_empty(parse_ini, text), "options").get("cmdclass", "")
        names, roots = re.findall(r"= *([\w.]+)", classes), [folder]
    else:
        document = parse_or_empty(parse_toml, text)
        names = build_hooks(document)
        roots = [
            folder,
            *(join(folder, p) for p in strings(table(document, "build-system").get("backend-path"))),
        ]
    found = {join(folder, each) for each in names} & files.paths
    for module in (each.partition(":")[0] for each in names if re.fullmatch(r"\w[\w.:]*", each)):
        for root in roots:
            found |= resolve_module(files, root, module) or resolve_module(
                files, root, module.rpartition(".")[0] or module
            )
    return found


def _started_by(files: ProjectFiles, path: str) -> set[str]:
    """Return the scripts that a script names, if it starts programs or executes text at all."""
    text = files.text(path) or ""
    if not path.endswith((*_SCRIPT_SUFFIXES, ".rs")) or not (
        _RUNS_A_FILE.search(text) or "Command::" in text
    ):
        return set()
    words = [
        word for quoted in quoted_strings(text) for word in quoted.split() if word.endswith(_SCRIPT_SUFFIXES)
    ]
    return {join(folder, word) for folder in folders_above(path) for word in words} & files.paths
