"""Tell a manifest, a lock file and a package manager's configuration by name, and pick its reader."""

import re
from collections.abc import Callable

from executor.project.checks import compiled_manifests as compiled
from executor.project.checks import node_manifests as node
from executor.project.checks import python_locks
from executor.project.checks import python_manifests as python
from executor.project.checks.manifest import Manifest
from executor.project.documents import Unreadable

Reader = Callable[[str], Manifest]


def _read_binary(_: str) -> Manifest:
    raise Unreadable


_MANIFESTS: dict[str, Reader] = {
    r"pyproject\.toml": python.read_pyproject,
    r"setup\.py": python.read_setup_py,
    r"setup\.cfg": python.read_setup_cfg,
    r"hatch\.toml": python.read_hatch_toml,
    r"Pipfile": python.read_pipfile,
    r"(?:[\w.-]*[-_.])?(?:requirements|constraints)[\w.-]*\.(?:txt|in|pip|lock)": python.read_requirements,
    r"requirements/(?:[^/]+/)?[^/]+\.(?:txt|in|pip)": python.read_requirements,
    r"package\.json": node.read_package_json,
    r"pnpm-workspace\.yaml": node.read_pnpm_workspace,
    r"go\.(?:mod|work)": compiled.read_go_mod,
    r"Cargo\.toml": compiled.read_cargo_toml,
    r"pom\.xml": compiled.read_pom,
    r"[^/]+\.gradle(?:\.kts)?": compiled.read_gradle_script,
    r"[^/]+\.versions\.toml": compiled.read_version_catalog,
}
_LOCK_FILES: dict[str, Reader] = {
    r"(?:uv|poetry|pdm)\.lock|pylock(?:\.[\w-]+)?\.toml": python_locks.read_toml_lock,
    r"Pipfile\.lock": python_locks.read_pipfile_lock,
    r"package-lock\.json|npm-shrinkwrap\.json": node.read_npm_lock,
    r"yarn\.lock": node.read_yarn_lock,
    r"pnpm-lock\.yaml": node.read_pnpm_lock,
    r"bun\.lock": node.read_bun_lock,
    r"bun\.lockb": _read_binary,
    r"Cargo\.lock": compiled.read_cargo_lock,
    r"go\.(?:work\.)?sum|[^/]+\.lockfile": compiled.read_checksums,
}
_INSTALLER_SETTINGS = re.compile(
    r"(?:^|/)(?:\.npmrc|\.yarnrc(?:\.yml)?|\.?pnpmfile\.[cm]?js|\.pnp\.[\w.]+|\.?bunfig\.toml|\.corepack\.env"
    r"|\.yarn/(?:releases|plugins|patches|cache)/.+|package\.(?:yaml|json5)|binding\.gyp"
    r"|pip\.(?:conf|ini)|(?:uv|poetry|\.?pdm)\.toml|\.pdm-python|\.pdm-plugins/.+|\.poetry/.+|\.pydistutils\.cfg"
    r"|\.cargo/config(?:\.toml)?|rust-toolchain(?:\.toml)?"
    r"|\.mvn/.+|mvnw(?:\.cmd)?|gradlew(?:\.bat)?|gradle\.properties|gradle/wrapper/.+|(?:buildSrc|build-logic)/.+)$"
)


def _reader(readers: dict[str, Reader], path: str) -> Reader | None:
    return next((read for name, read in readers.items() if re.search(rf"(?:^|/)(?:{name})\Z", path)), None)


def is_manifest(path: str) -> bool:
    """Tell whether a file of this name lists dependencies. Requirements files count."""
    return _reader(_MANIFESTS, path) is not None


def is_lock_file(path: str) -> bool:
    return _reader(_LOCK_FILES, path) is not None


def is_installer_setting(path: str) -> bool:
    """Tell whether a file of this name configures or extends a package manager or a build tool."""
    return bool(_INSTALLER_SETTINGS.search(path))


def reader_for(path: str) -> Reader | None:
    return _reader(_MANIFESTS, path) or _reader(_LOCK_FILES, path)
