"""The throwaway git directory that each segment gets. The agent may ruin it, so ccr never runs git in it."""

import os
import re
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from executor.workspace.git.checkout import Settings
from executor.workspace.git.command import Git
from executor.workspace.git.private_dir import PrivateGitDir, borrow_objects, copy_index, create_git_dir
from executor.workspace.protocol import NOTES, WorkspaceLocation
from executor.workspace.safe_files import (
    blocking_parent,
    is_folder,
    lstat_or_none,
    open_regular,
    read_start,
    remove_tree,
)

_LOG_LIMIT = 1 << 20
_MOST_MESSAGES = 100
_LONGEST_COMMIT = 16_000
_ENTRY = re.compile(r"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*\t?(.*)", re.MULTILINE)
_COMMIT = re.compile(r"(commit(?: \([a-z-]+\))?|cherry-pick|revert): (.*)")


def template_of(private_dir: PrivateGitDir) -> Path:
    return private_dir.path / "scratch"


def make_template(
    private_dir: PrivateGitDir, location: WorkspaceLocation, settings: Settings, refs: Git, shallow: Path
) -> None:
    """Lay out what every scratch git directory of the run starts as. Builds often need the tags."""
    template = template_of(private_dir)
    create_git_dir(template, str(location.branch), settings)
    tags = refs.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (template / "packed-refs").write_bytes(tags)
    if shallow.exists():
        shutil.copyfile(shallow, template / "shallow")


def leave_submodules_alone(private_dir: PrivateGitDir, names: Iterable[str]) -> None:
    """Have `git submodule update` skip the submodules whose files are there already, and so succeed."""
    for name in names:
        config = str(template_of(private_dir) / "config")
        private_dir.git.run("config", "--file", config, f"submodule.{name}.update", "none")


def make_scratch(
    git_dir: Path,
    private_dir: PrivateGitDir,
    location: WorkspaceLocation,
    tip: str,
    index: Path,
    hidden: Iterable[str],
) -> None:
    """Make `git_dir` anew, with the branch at `tip` and a copy of `index`. It ignores the `hidden` paths."""
    remove_tree(git_dir)
    shutil.copytree(template_of(private_dir), git_dir)
    borrow_objects(git_dir, private_dir.objects)
    copy_index(index, git_dir / "index")
    _write_branch(git_dir, str(location.branch), tip)
    if location.start_branch and location.base:
        _write_branch(git_dir, location.start_branch, location.base)
        _mark_checked_out(git_dir, location.start_branch)
    patterns = [NOTES, *("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in hidden)]
    exclude = (private_dir.path / "info/exclude").read_bytes() + os.fsencode("\n".join(patterns) + "\n")
    (git_dir / "info/exclude").write_bytes(exclude)
    shutil.copyfile(private_dir.path / "info/attributes", git_dir / "info/attributes")


def _write_branch(git_dir: Path, name: str, commit: str) -> None:
    ref = git_dir / "refs/heads" / name
    ref.parent.mkdir(parents=True, exist_ok=True)
    ref.write_bytes(f"{commit}\n".encode())


def _mark_checked_out(git_dir: Path, branch: str) -> None:
    """Have git refuse to switch to the branch, which would take the earlier segments' work away.

    git refuses for a branch that another worktree has checked out, so this lays out one that is not there.
    """
    entry = git_dir / "worktrees/start"
    entry.mkdir(parents=True)
    files = {
        "HEAD": f"ref: refs/heads/{branch}",
        "commondir": "../..",
        "gitdir": f"{(git_dir / 'starting-commit').as_posix()}/.git",
        "locked": "The commit that the run started from.",
    }
    for name, line in files.items():
        (entry / name).write_bytes(os.fsencode(f"{line}\n"))


def pointer_to(git_dir: Path) -> bytes:
    """The content of a `.git` file that leads to `git_dir`."""
    return os.fsencode(f"gitdir: {git_dir.as_posix()}\n")


def point_workspace_at(root: Path, git_dir: Path) -> None:
    """Make the workspace's `.git` lead to `git_dir`, whatever stands there now."""
    marker, content = root / ".git", pointer_to(git_dir)
    if read_start(root, ".git", len(content) + 1) != content.decode(errors="replace"):
        remove_tree(marker)
        with marker.open("xb") as file:
            file.write(content)


def object_folders(objects: Path) -> list[Path]:
    """Return `objects` and the object folders that it borrows from, directly or not."""
    found = [objects]
    for folder in found:
        listing = folder / "info/alternates"
        for line in os.fsdecode(listing.read_bytes()).splitlines() if lstat_or_none(listing) else []:
            other = Path(os.path.normpath(folder / line))
            if line and other not in found and other.name == "objects" and other.is_dir():
                found.append(other)
    return found


def reflog(git_dir: Path, ref: str) -> list[tuple[str, str, str]]:
    """Each entry's old commit, new commit and message, read as text."""
    log = read_start(git_dir, f"logs/{ref}", _LOG_LIMIT) if is_folder(git_dir) else None
    return _ENTRY.findall(log or "")


def commit_messages(git_dir: Path) -> list[str]:
    """The messages of the agent's commits. Of one that it has packed, only the subject is known."""
    found: list[tuple[str, str]] = []
    for _, new, entry in reflog(git_dir, "HEAD"):
        if commit := _COMMIT.match(entry):
            if commit[1] == "commit (amend)" and found:
                found.pop()
            found.append((new, commit[2][:200]))
    return [_loose_message(git_dir, name) or subject for name, subject in found[:_MOST_MESSAGES]]


def _loose_message(git_dir: Path, commit: str) -> str | None:
    path = f"objects/{commit[:2]}/{commit[2:]}"
    with suppress(OSError, zlib.error):
        if not blocking_parent(git_dir, path) and (file := open_regular(git_dir / path)):
            with file:
                content = zlib.decompressobj().decompress(file.read(_LONGEST_COMMIT), _LONGEST_COMMIT)
            return content.partition(b"\n\n")[2].decode(errors="replace").strip()
    return None
