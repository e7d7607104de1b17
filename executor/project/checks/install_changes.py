"""Tell a new dependency from the index, which may merge, from a change to code that set-up runs."""

import posixpath
import re
from collections.abc import Sequence

from executor.project.checks.commands import package_scripts
from executor.project.checks.formats import (
    Reader,
    is_installer_setting,
    is_lock_file,
    reader_for,
)
from executor.project.checks.imports import imported_by, main_files, reachable
from executor.project.checks.manifest import INSTALL_SCRIPT, SETTINGS, Manifest
from executor.project.checks.python_locks import normalise
from executor.project.checks.python_manifests import read_requirements
from executor.project.checks.recognise import is_code, is_test
from executor.project.checks.setup_code import SetupCode, find_setup_code
from executor.project.checks.takeover import takes_over
from executor.project.documents import Unreadable, parse_json, parse_or_empty, parse_toml, table
from executor.project.files import MAX_BYTES, ProjectFiles

_UNREADABLE = "It cannot be parsed, so what it installs is unknown."
_RUN = "Set-up runs this file."
_PACKAGE_ARCHIVE = re.compile(r"\.(?:whl|egg|zip|tgz|tar|tar\.\w+|gem|jar|crate)$", re.IGNORECASE)


def run_by_setup(files: ProjectFiles, setup_command: str, subdir: str) -> set[str]:
    """Return the files whose code set-up runs, with all that they import from the project."""
    code = find_setup_code(files, setup_command, subdir)
    return code.scripts | code.imported


def only_dependencies_changed(path: str, start: ProjectFiles, work: ProjectFiles) -> bool:
    """Tell whether a manifest or lock file changed only in dependencies from the index, or in metadata."""
    read = reader_for(path)
    # A new manifest makes its folder a package of its own, which can hide the tests in it.
    is_list = is_lock_file(path) or read is read_requirements
    if read is None or path not in work or (path not in start and not is_list):
        return False
    try:
        before, after = _read(read, start, path), _read(read, work, path)
    except Unreadable:
        return False
    return before.rest == after.rest and _install_change(before, after, start) is None


def install_code_changes(
    changed: Sequence[str], start: ProjectFiles, work: ProjectFiles, setup_command: str, subdir: str
) -> dict[str, str]:
    """Map each changed path that alters the code that set-up runs to a sentence that says how."""
    before, after = (find_setup_code(files, setup_command, subdir) for files in (start, work))
    reasons = {path: _reason(path, start, work, before, after) for path in changed}
    if imported := {path for path in changed if not reasons[path]} & (before.imported | after.imported):
        # setup.py often imports the package for its version. The tests run that code anyway, so
        # set-up gives it no new power, and holding it would hold every fix.
        reasons |= dict.fromkeys(imported - _code_under_test(start), _RUN)
    return {path: reason for path, reason in reasons.items() if reason}


def _reason(
    path: str, start: ProjectFiles, work: ProjectFiles, before: SetupCode, after: SetupCode
) -> str | None:
    is_installed = path in before.installed or path in after.installed
    is_run = path in before.scripts or path in after.scripts
    if is_installed and is_installer_setting(path):
        return SETTINGS
    read = reader_for(path) if is_installed or is_run else None
    if path in before.requirements or path in after.requirements:
        read = read or read_requirements
    if read:
        called = [name for holder, name in before.reach.package_scripts if holder == path]
        old, new = (package_scripts(files, path) if called else {} for files in (start, work))
        if any(old.get(name) != new.get(name) for name in called):
            return INSTALL_SCRIPT
        try:
            return _install_change(_read(read, start, path), _read(read, work, path), start)
        except Unreadable:
            return _UNREADABLE
    if is_run:
        return _RUN
    if _is_installed_archive(path, work, after):
        return "Set-up may install this archive."
    uses_python = any(re.match(r"python|pip|py$|uv|poetry|pdm|hatch", name) for name in before.reach.programs)
    folders = before.reach.folders if uses_python else set()
    if (
        not is_test(path)
        and "__pycache__" not in path
        and takes_over(path, start, folders, before.reach.modules)
    ):
        return "Set-up would use this file in place of an installed one."
    return None


def _is_installed_archive(path: str, files: ProjectFiles, code: SetupCode) -> bool:
    """Tell whether set-up names this archive, or has pip look in its folder. A manifest may do it too."""
    if path not in files or not _PACKAGE_ARCHIVE.search(path):
        return False
    name, folder = re.escape(posixpath.basename(path)), re.escape(posixpath.basename(posixpath.dirname(path)))
    in_folder = rf"(?:[^\s\"']*/)?{folder or '[.]'}"
    named = re.compile(
        rf"(?<![\w.-]){name}\b|(?:find.links|(?<!\S)-f|offline-mirror)[\s=\"'\[]*{in_folder}/?(?![\w./-])"
        rf"|{folder}/\*",
        re.IGNORECASE,
    )
    texts = (files.text(each) or "" for each in (*code.installed, *code.requirements, *code.scripts))
    return any(map(named.search, (code.command, *texts)))


def _read(read: Reader, files: ProjectFiles, path: str) -> Manifest:
    if path not in files:
        return Manifest()
    text = files.text(path)
    # A file at the limit was cut short, and one with a null is not in the encoding that it was read in.
    if text is None or "\0" in text or len(text.encode(errors="replace")) + text.count("\n") >= MAX_BYTES:
        raise Unreadable
    return read(text)


def _install_change(before: Manifest, after: Manifest, start: ProjectFiles) -> str | None:
    for reason in sorted({*before.install, *after.install}):
        if before.install.get(reason) != after.install.get(reason):
            return reason
    members = after.members - before.members
    strangers = (
        {name for name in members if normalise(name) not in _package_names(start)} if members else set()
    )
    if after.sources - before.sources or strangers:
        return "It has a new dependency that is an alias, or that comes from a path, a repository or a URL."
    for role in {role for role, _ in after.hosts}:
        old, new = ({host for r, host in hosts if r == role} for hosts in (before.hosts, after.hosts))
        # A first lock file has nothing to be compared with, so its one host is taken for the index.
        if len(new - old - {""}) > (0 if before.hosts else 1):
            return "It downloads from a new host."
    if any(after.pinned.get(key, value) != value for key, value in before.pinned.items()):
        return "A locked package has a new path or new programs."
    return None


def _package_names(files: ProjectFiles) -> set[str]:
    names = set()
    for path in files.paths:
        if posixpath.basename(path) == "package.json" and not is_test(path):
            names.add(normalise(parse_or_empty(parse_json, files.text(path)).get("name")))
        elif posixpath.basename(path) == "pyproject.toml" and not is_test(path):
            names.add(normalise(table(parse_or_empty(parse_toml, files.text(path)), "project").get("name")))
    return names


def _code_under_test(files: ProjectFiles) -> set[str]:
    def loaded_by(path: str) -> set[str]:
        return imported_by(files, path) if is_code(path) else set()

    tests = {path for path in files.paths if is_test(path)}
    packages = {posixpath.dirname(path) for path in files.paths if posixpath.basename(path) == "package.json"}
    mains = {path for folder in packages for path in main_files(files, folder)}
    return reachable(tests | mains, loaded_by) - tests
