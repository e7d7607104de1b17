"""The files whose change makes a stored set-up stale."""

import posixpath
import re

from executor.project.documents import table
from executor.project.ecosystems.python import poetry, workspace
from executor.project.ecosystems.python.folder import PythonFolder, strings
from executor.project.ecosystems.python.manifest import Manifest
from executor.project.ecosystems.python.needs import Needs, requirements_files, with_included_files
from executor.project.paths import anchored, escape_pattern

_CONFIGURATION = (
    *("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml"),
    *("pdm.lock", "pdm.toml", "Pipfile", "Pipfile.lock", "hatch.toml", "hatch_build.py", "pdm_build.py"),
)
_COMPILED = (
    *("*.c", "*.h", "*.cc", "*.cpp", "*.cxx", "*.hpp", "*.pyx", "*.pxd", "*.pxi", "*.f", "*.f90", "*.rs"),
    *("Cargo.toml", "Cargo.lock", "CMakeLists.txt", "*.cmake", "meson.build"),
)
_COMPILES = re.compile(
    r"(?i)ext[-_]modules|cython|cffi|maturin|setuptools[-_]rust|scikit.build|meson|pybind11"
)
_BUILDS_FROM_ANYTHING = re.compile(r"mypycify|hatch-mypyc|cffi_modules")


def setup_inputs(manifest: Manifest, needs: Needs) -> tuple[str, ...]:
    """Return patterns relative to the project's folder. If any file may count, there are no patterns."""
    folder = manifest.folder
    needs = with_included_files(folder, needs)
    root = workspace.uv_root(folder) or "."
    editable = [".", root, *(f"{root}/{member}" for member in workspace.members(folder.child(root)))]
    # A dependency on a folder may be installed as a copy, so all of it counts.
    copied = [*needs.folders, *_path_dependencies(folder)]
    files = [*needs.files, *needs.constraints]
    files += [name for name in requirements_files(folder) if _is_read_by_build(folder, name)]
    patterns = [escape_pattern(name) for name in files] + [f"{escape_pattern(path)}/**" for path in copied]
    for path in editable:
        project, prefix = folder.child(path), escape_pattern(path)
        build = _build_text(project)
        if _BUILDS_FROM_ANYTHING.search(build):
            return ()
        patterns += [
            f"{prefix}/{name}" for name in _CONFIGURATION if name in project or name in _CONFIGURATION[:3]
        ]
        patterns += [f"{prefix}/{escape_pattern(name)}" for name in _build_scripts(project)]
        if _COMPILES.search(build) or _build_scripts(project):
            present = {f"*{posixpath.splitext(name)[1]}" for name in project.contents}
            present |= {posixpath.basename(name) for name in project.contents}
            patterns += [f"{prefix}/**/{glob}" for glob in _COMPILED if glob in present]
    return tuple(dict.fromkeys(anchored(posixpath.normpath(pattern)) for pattern in patterns))


def _build_text(project: PythonFolder) -> str:
    settings = [
        table(project.pyproject, "build-system"),
        project.tool("setuptools"),
        project.tool("hatch", "build"),
    ]
    return project.text("setup.py") + str(settings)


def _build_scripts(project: PythonFolder) -> list[str]:
    script = project.tool("poetry", "build").get("script") or project.tool("poetry").get("build")
    return [name for name in [*strings(script), "hatch_build.py", "pdm_build.py"] if name in project]


def _is_read_by_build(folder: PythonFolder, name: str) -> bool:
    return any(posixpath.basename(name) in folder.text(file) for file in _CONFIGURATION[:3])


def _path_dependencies(folder: PythonFolder) -> list[str]:
    tables = [
        folder.tool("uv", "sources"),
        folder.tool("poetry", "dependencies"),
        *poetry.groups(folder).values(),
    ]
    paths = [path for each in tables for value in each.values() for path in strings(table(value).get("path"))]
    return [path for path in paths if folder.has_folder(path) and folder.path(path) != folder.name]
