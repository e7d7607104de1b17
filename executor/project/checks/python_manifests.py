"""Read pyproject.toml, setup.py, setup.cfg, Pipfile and requirements files."""

import ast
import re
import warnings
from collections import Counter

from packaging.requirements import InvalidRequirement, Requirement

from executor.project.checks.manifest import (
    BUILD,
    INSTALL_SCRIPT,
    OVERRIDE,
    PLUGIN,
    SETTINGS,
    Manifest,
    drop,
    without_empty_tables,
)
from executor.project.documents import (
    Table,
    Unreadable,
    keyed_strings,
    parse_ini,
    parse_toml,
    strings,
    table,
)

_METADATA = (
    *("version", "description", "readme", "license", "license-files", "authors", "maintainers", "keywords"),
    *("classifiers", "urls", "homepage", "repository", "documentation", "requires-python"),
    *("author", "author_email", "maintainer", "maintainer_email", "url", "project_urls", "python_requires"),
)
_DEPENDENCY_KEYWORDS = ("install_requires", "extras_require", "tests_require")
_HARMLESS_TOOLS = ("ruff", "black", "isort", "mypy", "pyright", "pylint", "codespell", "flake8", "towncrier")
_BUILD_TOOLS = (
    *("setuptools_scm", "distutils", "flit", "maturin", "scikit-build", "meson-python"),
    *("setuptools-rust", "versioneer", "cython", "py-build-cmake"),
)
_PLUGIN_GROUP = re.compile(
    r"pytest|tox|nox|nose|hypothesis|coverage|setuptools|distutils|egg_info|hatch|virtualenv"
)
_RUNNER_PROGRAM = re.compile(
    r"py\.?test|python[\d.]*|tox|nox|coverage|nose2|pip3?|uv|poetry|pdm|hatch|make|(ba)?sh"
)
_ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)$", re.IGNORECASE)
_VERSION_KEYS = {"version", "extras", "optional", "python", "markers", "platform", "allow-prereleases"}
REQUIREMENTS_INCLUDE = re.compile(r"(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ =]*(\S+)")


def _is_from_index(line: str) -> bool:
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return False
    # pip takes "tool.whl" for a file, though it is also a valid name.
    return requirement.url is None and not _ARCHIVE.search(requirement.name)


def _take_requirements(manifest: Manifest, holder: Table, *keys: str) -> None:
    for key in keys:
        lines = [line.strip() for text in strings(holder.pop(key, None)) for line in text.splitlines()]
        manifest.sources |= {line for line in lines if line and not _is_from_index(line.partition(" #")[0])}


def _take_version_table(manifest: Manifest, holder: Table, key: str) -> None:
    """Poetry and Pipenv map a name to a version, a table, or a list of tables."""
    for name, wanted in table(holder.pop(key, None)).items():
        for choice in wanted if isinstance(wanted, list) else [wanted]:
            if set(choice) - _VERSION_KEYS if isinstance(choice, dict) else re.search(r"[/@:]", str(choice)):
                manifest.sources.add(f"{name} {choice}")


def _take_entry_points(manifest: Manifest, groups: Table) -> None:
    for group, entries in sorted(groups.items()):
        if _PLUGIN_GROUP.match(group):
            manifest.take(PLUGIN, groups, group)
        elif group.endswith("scripts"):
            if isinstance(entries, str):
                entries = dict(re.findall(r"(?m)^[ \t]*([\w.-]+) *=(.*)", entries))
            manifest.take(PLUGIN, table(entries), *sorted(filter(_RUNNER_PROGRAM.fullmatch, table(entries))))


def read_requirements(text: str) -> Manifest:
    manifest = Manifest()
    # pip joins no line to a comment, and obeys a declared encoding.
    for line in re.sub(r"\\\n", "", re.sub(r"(?m)^[ \t]*#.*", "", "\n".join(text.splitlines()))).splitlines():
        line = re.sub(r"(?:^|\s)#.*|\s--hash[= ]\w+:\w+", "", line).strip()
        if line.startswith("-") and not line.startswith(("-e", "--editable")):
            manifest.install.setdefault("An option in a requirements file changed.", []).append(line)
        elif line and not _is_from_index(line):
            manifest.sources.add(line)
    if encoding := re.search(r"coding[:=] *(?!utf-?8\b)([-\w.]+)", "\n".join(text.splitlines()[:2])):
        manifest.install[SETTINGS] = [encoding[1]]
    return manifest


def read_pyproject(text: str) -> Manifest:
    document, manifest = parse_toml(text), Manifest()
    project, tools = table(document, "project"), table(document, "tool")
    _take_requirements(manifest, project, "dependencies", "optional-dependencies")
    _take_requirements(manifest, document, "dependency-groups")
    drop(project, *_METADATA)
    _take_entry_points(manifest, table(project, "entry-points"))
    _take_entry_points(manifest, {key: project.get(key) for key in ("scripts", "gui-scripts")})
    manifest.take(BUILD, document, "build-system")
    drop(tools, *_HARMLESS_TOOLS)
    _read_setuptools(manifest, table(tools, "setuptools"))
    _read_poetry(manifest, table(tools, "poetry"))
    _read_hatch(manifest, table(tools, "hatch"))
    uv, pdm = table(tools, "uv"), table(tools, "pdm")
    _take_requirements(manifest, uv, "dev-dependencies", "constraint-dependencies")
    manifest.take(OVERRIDE, uv, "override-dependencies")
    manifest.sources |= {f"{name} {source}" for name, source in table(uv.pop("sources", None)).items()}
    manifest.take(SETTINGS, uv, *sorted(uv))
    _take_requirements(manifest, pdm, "dev-dependencies")
    hooks = table(pdm, "scripts")
    manifest.take(INSTALL_SCRIPT, hooks, *sorted(n for n in hooks if n.startswith(("pre_", "post_", "_"))))
    manifest.take(BUILD, pdm, "build", "version")
    manifest.take(SETTINGS, pdm, *sorted(set(pdm) - {"scripts"}))
    manifest.take(BUILD, tools, *_BUILD_TOOLS)
    manifest.rest = without_empty_tables(document)
    return manifest


def _read_setuptools(manifest: Manifest, settings: Table) -> None:
    """A list of packages or of their data only says which of the project's files are installed."""
    harmless = {"packages", "py-modules", "py_modules", "include-package-data", "include_package_data"}
    harmless |= {"package-data", "package_data", "exclude-package-data", "zip-safe", "zip_safe"}
    manifest.take(BUILD, settings, *sorted(set(settings) - harmless))


def _read_poetry(manifest: Manifest, poetry: Table) -> None:
    drop(poetry, *_METADATA, "extras")
    for holder in (poetry, *map(table, table(poetry, "group").values())):
        _take_version_table(manifest, holder, "dependencies")
    _take_version_table(manifest, poetry, "dev-dependencies")
    _take_entry_points(manifest, table(poetry, "plugins"))
    _take_entry_points(manifest, {"scripts": poetry.get("scripts")})
    manifest.take(BUILD, poetry, "build", "include", "packages")
    manifest.take(SETTINGS, poetry, "source", "requires-plugins")


def _read_hatch(manifest: Manifest, hatch: Table) -> None:
    for environment in map(table, table(hatch, "envs").values()):
        _take_requirements(manifest, environment, "dependencies", "extra-dependencies")
        manifest.take(INSTALL_SCRIPT, environment, "pre-install-commands", "post-install-commands")
        manifest.take(
            SETTINGS, environment, "env-vars", "overrides", "installer", "path", "type", "workspace"
        )
    manifest.take(BUILD, hatch, "build", "metadata", "version", "env")


def read_hatch_toml(text: str) -> Manifest:
    document, manifest = parse_toml(text), Manifest()
    _read_hatch(manifest, document)
    manifest.rest = without_empty_tables(document)
    return manifest


def read_pipfile(text: str) -> Manifest:
    document, manifest = parse_toml(text), Manifest()
    manifest.take(SETTINGS, document, "source", "pipenv")
    for key in sorted(set(document) - {"scripts", "requires"}):
        _take_version_table(manifest, document, key)
    manifest.rest = document
    return manifest


def read_setup_cfg(text: str) -> Manifest:
    document, manifest = parse_ini(text), Manifest()
    metadata, options = table(document, "metadata"), table(document, "options")
    if str(metadata.get("version")).startswith("attr:"):
        manifest.take(BUILD, metadata, "version")
    drop(metadata, *_METADATA, "long_description")
    drop(options, "python_requires")
    drop(document, *_HARMLESS_TOOLS)
    _take_requirements(manifest, options, *_DEPENDENCY_KEYWORDS)
    _take_requirements(manifest, document, "options.extras_require")
    _take_entry_points(manifest, table(document, "options.entry_points"))
    _read_setuptools(manifest, options)
    commands = (
        r"build|install|develop|easy_install|egg_info|bdist|editable|aliases|global|options\.data_files"
    )
    manifest.take(BUILD, document, *sorted(name for name in document if re.match(commands, name)))
    manifest.rest = without_empty_tables(document)
    return manifest


def read_setup_py(text: str) -> Manifest:
    try:
        with warnings.catch_warnings(action="ignore"):
            # As bytes, so that a declared encoding is obeyed as it will be when the file runs.
            tree = ast.parse(text.encode())
        _blank_harmless_literals(tree)
        return Manifest(install={"setup.py changed in more than its dependencies.": [ast.dump(tree)]})
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unreadable from error


def _blank_harmless_literals(tree: ast.Module) -> None:
    """Empty what `setup()` gets as dependencies or metadata, directly or through variables used only so."""
    nodes = list(ast.walk(tree))
    calls = [
        n for n in nodes if isinstance(n, ast.Call) and re.fullmatch(r"(\w+\.)?setup", ast.unparse(n.func))
    ]
    uses = Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    assigned = [
        (n.targets[0].id, n.value)
        for n in nodes
        if isinstance(n, ast.Assign) and len(n.targets) == 1 and isinstance(n.targets[0], ast.Name)
    ]

    def is_plain(node: ast.expr | None) -> bool:
        return isinstance(node, ast.Constant) and isinstance(node.value, str) and _is_from_index(node.value)

    def blank(node: ast.expr) -> None:
        if isinstance(node, ast.List | ast.Tuple):
            node.elts = [item for item in node.elts if not is_plain(item)]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            blank(node.left)
            blank(node.right)
        elif isinstance(node, ast.Dict):
            for value in node.values:
                blank(value)
            pairs = zip(node.keys, node.values, strict=True)
            kept = [(k, v) for k, v in pairs if not (isinstance(k, ast.Constant) and is_empty(v))]
            node.keys, node.values = [key for key, _ in kept], [value for _, value in kept]
        elif isinstance(node, ast.Name):
            uses[node.id] -= 1
            for name, value in assigned:
                if name == node.id and uses[name] == 0:
                    blank(value)

    def is_empty(node: ast.expr) -> bool:
        return ast.unparse(node) in ("[]", "()", "{}")

    def is_literal(node: ast.expr) -> bool:
        kinds = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load)
        return all(isinstance(part, kinds) for part in ast.walk(node))

    for call in calls:
        for keyword in list(call.keywords):
            if keyword.arg in _DEPENDENCY_KEYWORDS:
                blank(keyword.value)
            if (
                is_empty(keyword.value)
                if keyword.arg in _DEPENDENCY_KEYWORDS
                else (keyword.arg in _METADATA and is_literal(keyword.value))
            ):
                call.keywords.remove(keyword)


def build_hooks(document: Table) -> list[str]:
    """Return the names of the files, folders and modules that a pyproject.toml has its build run."""
    names = []
    for keys, value in keyed_strings(document):
        in_hatch = "hatch" in keys and (
            "hooks" in keys or table(document, *keys[:-1]).get("source") == "code"
        )
        if (
            in_hatch
            or {"cmdclass", "backend-path", "build-backend", "custom-hook", "getter"} & set(keys)
            or (
                keys[:3] == ("tool", "poetry", "build")
                or (keys[:3] == ("tool", "pdm", "scripts") and "call" in keys)
            )
        ):
            names.append(value)
    return names
