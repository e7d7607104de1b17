"""Finds the changed files that the user's machine or CI would run unasked.

It matches known names and git's settings, so it warns of the usual cases and cannot find them all.
"""

import functools
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase, translate
from pathlib import Path

from executor.workspace.command_paths import loaded_by
from executor.workspace.git.checkout import Checkout, Settings
from executor.workspace.git.command import ABSENT, LINK, Delta
from executor.workspace.protocol import Change
from executor.workspace.safe_files import (
    blocking_parent,
    escapes_root,
    is_folder,
    native_path,
    parents_of,
    walk,
)

# Each is a file or a folder, at any depth.
_HOOKS = (
    ".git .githooks githooks .git-hooks git-hooks .git_hooks git_hooks .hooks .husky .huskyrc* "
    "husky.config.* .pre-commit-config.y*ml prek.toml lefthook.* .lefthook* lefthook-local.* "
    ".overcommit.yml .simple-git-hooks.* simple-git-hooks.* .lintstagedrc* lint-staged.config.* "
    ".cargo-husky captainhook.json grumphp.yml"
)
_HOOK_NAMES = (
    "pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge pre-rebase "
    "post-rewrite post-checkout pre-push post-index-change reference-transaction pre-auto-gc"
)
_TOOLS = ".claude .mcp.json .envrc .vscode .devcontainer .devcontainer.json"
_GIT = ".gitmodules .gitattributes .lfsconfig"
_CI = (
    ".github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.y*ml .gitlab/ci "
    ".circleci .buildkite .travis.yml .drone.yml .woodpecker* .cirrus.yml .semaphore .teamcity "
    "azure-pipelines*.y*ml .azure-pipelines* bitbucket-pipelines.yml appveyor.yml .appveyor.yml "
    "jenkinsfile cloudbuild.y*ml buildspec.y*ml"
)
_NAMES = f"{_HOOKS} {_TOOLS} {_GIT} {_CI}".split()
_GIT_DIRECTORY = {"head", "config", "config.worktree", "commondir", "objects", "refs", "hooks"}
# The settings whose value git runs.
_PROGRAM_KEYS = """
    hook.*command filter.*.clean filter.*.smudge filter.*.process merge.*.driver
    diff.external diff.*.textconv diff.*.command interactive.difffilter
    difftool.*.cmd difftool.*.path mergetool.*.cmd mergetool.*.path
    core.fsmonitor core.editor core.pager core.askpass core.sshcommand core.gitproxy
    core.alternaterefscommand sequence.editor pager.* gc.recentobjectshook uploadpack.packobjectshook
    gpg.*program gpg.ssh.defaultkeycommand trailer.*.cmd trailer.*.command credential.*helper
    remote.*.uploadpack remote.*.receivepack submodule.*.update tar.*.command sendemail.*cmd
    lfs.extension.*.clean lfs.extension.*.smudge lfs.customtransfer.*.path lfs.customtransfer.*.args
"""


def _any_of(names: Sequence[str], *, start: str, end: str = "(/|$)") -> re.Pattern[str]:
    """Return a pattern that matches any of these files or folders. A `*` stays within one name."""
    choices = "|".join(map(re.escape, names)).replace(r"\*", "[^/]*")
    return re.compile(f"{start}({choices or '(?!)'}){end}")


@functools.cache
def _listed_names() -> re.Pattern[str]:
    return _any_of(_NAMES, start="(^|/)")


@functools.cache
def _short_names() -> re.Pattern[str]:
    """Windows also knows `.vscode` as `VSCODE~1`, and `.mcp.json` as `MCP~1.JSO`."""
    stems = (posixpath.splitext(name)[0].replace(".", "")[:6] for name in _NAMES)
    return re.compile(r"(^|/)({})~\d".format("|".join(map(re.escape, stems))))


@functools.cache
def _program_keys() -> re.Pattern[str]:
    return re.compile("|".join(map(translate, _PROGRAM_KEYS.split())))


def is_allowed(path: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern of `allow_sensitive` matches the path, or a folder above it."""
    cleaned = [pattern.removeprefix("./").strip("/") for pattern in patterns]
    cleaned += [pattern.removeprefix("**/") for pattern in cleaned]
    names = (path, *parents_of(path))
    return any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in cleaned)


def describe(found: Iterable[Delta], root: Path, run_unasked: Sequence[str]) -> list[Change]:
    """`found` as changes, with the sensitive ones marked. `root` holds the files as they are now."""
    folders = _any_of([_folded(path) for path in run_unasked if not path.startswith("/")], start="^")
    files = _any_of([_folded(path[1:]) for path in run_unasked if path.startswith("/")], start="^", end="$")
    is_git_directory = functools.cache(functools.partial(_is_git_directory, root))

    def is_sensitive(delta: Delta) -> bool:
        path = _folded(delta.path)
        if any(pattern.search(path) for pattern in (_listed_names(), _short_names(), folders, files)):
            return True
        if delta.new_mode == ABSENT:
            return False
        if delta.new_mode == LINK and _is_bad_link(root, delta.path):
            return True
        steps = zip(["", *parents_of(delta.path)], path.split("/"), strict=False)
        return any(name in _GIT_DIRECTORY and is_git_directory(folder) for folder, name in steps)

    return [
        Change(
            delta.path,
            "added" if delta.old_mode == ABSENT else "deleted" if delta.new_mode == ABSENT else "modified",
            is_sensitive(delta),
        )
        for delta in found
    ]


def _folded(path: str) -> str:
    """The path without the differences that some file system ignores."""
    if not path.isascii():
        path = "".join(c for c in unicodedata.normalize("NFKC", path) if unicodedata.category(c) != "Cf")
    return re.sub(r"[. ]*(:[^/]*)?(?=/|$)", "", path.casefold().replace("\\", "/"))


def _is_bad_link(root: Path, path: str) -> bool:
    try:
        target = os.readlink(native_path(root / path)).replace("\\", "/")
    except OSError:
        return True  # what it was sealed as cannot be told from here
    landing = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    if landing.partition("/")[0] in ("", "..") or re.match(r"[A-Za-z]:", target):
        return True
    # A link named `.github` brings workflows along, whatever they are called where they lie.
    return escapes_root(root, path) or bool(
        re.search(r"(^|/)\.(github|gitea|forgejo|gitlab)$", _folded(path))
    )


def _is_git_directory(root: Path, folder: str) -> bool:
    if blocking_parent(root, folder) or not is_folder(root / folder):
        return True  # it was sealed as a folder, and what it held cannot be told from here
    names = {_folded(name) for name in os.listdir(native_path(root / folder))}
    return "head" in names and not names.isdisjoint({"objects", "refs", "commondir"})


def run_unasked(checkout: Checkout, settings: Settings) -> list[str]:
    """The paths in the checkout that are sensitive only because of how this user has set things up.

    One that starts with a slash stands for a file or a link alone. Any other also covers all below it.
    """
    root = checkout.root.resolve()
    files, folders = _configured(checkout, settings)

    def inside(paths: Iterable[Path]) -> set[str]:
        return {path.relative_to(root).as_posix() for path in paths if root in path.parents}

    whole = inside(Path(os.path.realpath(path)) for path in folders)
    return sorted(whole | {f"/{path}" for path in inside(_steps_to(files | folders)) - whole})


def _configured(checkout: Checkout, settings: Settings) -> tuple[set[Path], set[Path]]:
    """The files and the folders that git would run or obey."""
    root = checkout.root
    files: set[Path] = set()
    folders = {root / name for name in _NAMES if os.path.islink(root / name)}
    folders.update(_hooks_in(root, settings.get("core.hookspath") or checkout.common_dir / "hooks"))
    for setting in checkout.git.possible_settings():
        files.update(filter(None, (setting.file, setting.included)))
        if setting.key == "core.hookspath" and setting.value:
            folders.update(_hooks_in(root, setting.value))
        elif _program_keys().match(setting.key):
            more_files, more_folders = loaded_by(setting.value, root, checkout.git_dir)
            files |= more_files
            folders |= more_folders
    return files, folders


def _hooks_in(root: Path, folder: str | Path) -> Iterator[Path]:
    hooks = root / os.path.expanduser(folder)
    yield hooks
    if hooks.resolve() == root.resolve():
        yield from (root / name for name in _HOOK_NAMES.split())
    else:
        yield from (hooks / path for path, entry in walk(hooks, lambda folder: False) if entry.is_symlink())


def _steps_to(paths: Iterable[Path]) -> set[Path]:
    """Each name that the system looks up on its way to `paths`. A link put at any of them redirects it."""
    pending, seen, found = list(paths), set(), set()
    while pending:
        if (path := pending.pop()) in seen:
            continue
        seen.add(path)
        # A folder with a wildcard in its name would stand for the ordinary files beside it too.
        pending += [folder for folder in path.parents if "*" not in folder.name]
        step = Path(os.path.normpath(os.path.join(os.path.realpath(path.parent), path.name)))
        found.add(step)
        if os.path.islink(step):
            pending.append(step.parent / os.readlink(step))
    return found
