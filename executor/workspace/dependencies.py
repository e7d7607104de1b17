"""Finds new dependency and cache folders that no rule ignores. They are not work, so no seal holds them."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from executor.workspace.file_stamps import DEPENDENCY_FOLDERS
from executor.workspace.safe_files import (
    blocking_parent,
    is_folder,
    native_path,
    parents_of,
    read_start,
    walk,
)

_CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55"
_INSTALLED_BY_A_TOOL = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".bin")
_MAY_BE_WRITTEN_BY_HAND = ("node_modules", "bower_components", ".cache", ".venv", "bin", "Scripts")
_PARTS_OF_A_VENV = "pyvenv.cfg cachedir.tag .gitignore .lock bin scripts lib lib64 include share etc man"
# What `python -m venv .` puts among a project's own files.
_VENV_AMONG_WORK = re.compile(
    r"pyvenv\.cfg|lib64|(lib|lib64|include)/python[\d.]+t?|Lib/site-packages"
    r"|(bin|Scripts)/(python|pip|[Aa]ctivate|deactivate)[\w.]*"
)


def new_dependencies(
    root: Path, untracked: Sequence[str], tracked: Callable[[], Collection[str]]
) -> set[str]:
    """The folders and files to leave out. `tracked` lists the folders that the repository has."""
    folders = {folder for path in untracked for folder in parents_of(path)}
    venvs = {path.rpartition("/")[0] for path in untracked if path.rpartition("/")[2] == "pyvenv.cfg"}
    found = {folder for folder in folders if folder in venvs or _is_dependency_folder(root, folder)}
    if not (found or venvs):
        return set()
    known = {"", *tracked()}
    kept = {folder for folder in found & known if folder not in venvs}
    left_out = {folder for folder in found - known if kept.isdisjoint(parents_of(folder))}
    for venv in venvs & known:
        left_out.update(_venv_among_work(f"{venv}/" if venv else "", untracked, known))
    return {path for path in left_out if left_out.isdisjoint(parents_of(path))}


def _is_dependency_folder(root: Path, folder: str) -> bool:
    name = folder.rpartition("/")[2]
    if name in DEPENDENCY_FOLDERS or name.endswith(".egg-info") or is_folder(root / folder / "conda-meta"):
        return True
    is_tagged = os.path.lexists(native_path(root / folder / "CACHEDIR.TAG"))
    return is_tagged and read_start(root, f"{folder}/CACHEDIR.TAG", len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE


def _venv_among_work(prefix: str, untracked: Sequence[str], known: Collection[str]) -> Iterator[str]:
    """Yield the parts of a virtual environment that was made in a tracked folder, `prefix`."""
    for path in (path.removeprefix(prefix) for path in untracked if path.startswith(prefix)):
        for part in (*parents_of(path), path):
            is_scripts = part in ("bin", "Scripts") and prefix + part not in known
            if is_scripts or _VENV_AMONG_WORK.fullmatch(part):
                yield prefix + part


def maybe_handwritten(root: Path, left_out: str) -> list[str]:
    """The files in a left-out folder that no tool is known to have put there, such as a test's fixtures."""
    folder, name = root / left_out, left_out.rpartition("/")[2]
    if blocking_parent(root, left_out) or not is_folder(folder):
        return []
    names = set(os.listdir(native_path(folder)))
    if "pyvenv.cfg" in names:
        names = {name for name in names if name.lower() not in _PARTS_OF_A_VENV.split()}
    elif name not in _MAY_BE_WRITTEN_BY_HAND or not names.isdisjoint(_INSTALLED_BY_A_TOOL):
        return []
    found = walk(folder, lambda inner: inner.partition("/")[0] in names)
    return [
        f"{left_out}/{path}"
        for path, entry in found
        if path.partition("/")[0] in names and entry.is_file(follow_symlinks=False)
    ]
