"""Work that is only in the scratch git directory: a stash, or commits that the agent's files lack.

A segment that ends between `git stash` and `git stash pop` has none of its work among its files. The objects
are moved, unread, into a git directory that ccr lays out and runs no git on. The user may fetch from it.
"""

import os
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from executor.workspace.git.private_dir import PrivateGitDir, borrow_objects
from executor.workspace.git.scratch_dir import reflog, template_of
from executor.workspace.safe_files import blocking_parent, is_folder, native_path, read_start, walk

LEFT_IN_GIT = "left-in-git"
_MOST_BRANCHES = 20
_MOST_LOGS = 200
# Where a rebase or a merge that has stopped halfway notes what it put away.
_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
_REBASED = ("rebase-merge/orig-head", "rebase-apply/orig-head")
_COMMIT = re.compile("[0-9a-f]{40,64}")
_MERGED = re.compile(r"merge (\S+):")
_OBJECT = re.compile(r"[0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]{40,64}\.(pack|idx)")


def save_git_only_work(git_dir: Path, private_dir: PrivateGitDir, into: Path) -> bool:
    """Make a folder in `into` with a branch for each such commit, and say whether there was one."""
    if not is_folder(git_dir):
        return False
    stashes = _commits_named_in(git_dir, _AUTOSTASHES) + [
        new for _, new, _ in reversed(reflog(git_dir, "refs/stash"))
    ]
    tips = dict.fromkeys(
        [*_commits_named_in(git_dir, _REBASED), *_left_behind(git_dir), *_made_elsewhere(git_dir)]
    )
    branches = {f"stash-{number}": commit for number, commit in enumerate(stashes[:_MOST_BRANCHES])}
    branches |= {f"branch-{number}": commit for number, commit in enumerate(islice(tips, _MOST_BRANCHES))}
    if not branches:
        return False
    first = next(iter(branches))
    target = into / branches[first][:8]
    shutil.copytree(template_of(private_dir), target, dirs_exist_ok=True)
    borrow_objects(target, private_dir.objects)
    (target / "HEAD").write_bytes(f"ref: refs/heads/{first}\n".encode())
    for name, commit in branches.items():
        (target / "refs/heads" / name).write_bytes(f"{commit}\n".encode())
    for path in _objects(git_dir):
        os.makedirs(native_path((target / "objects" / path).parent), exist_ok=True)
        shutil.move(native_path(git_dir / "objects" / path), native_path(target / "objects" / path))
    return True


def _commits_named_in(git_dir: Path, files: tuple[str, ...]) -> list[str]:
    texts = ((read_start(git_dir, name, 100) or "").strip() for name in files)
    return [text for text in texts if _COMMIT.fullmatch(text)]


def _left_behind(git_dir: Path) -> list[str]:
    """The agent's commits that it switched away from, and neither came back to nor merged by name."""
    made: set[str] = set()
    left: dict[str, None] = {}
    last_left: dict[str, str] = {}
    for old, new, message in reflog(git_dir, "HEAD"):
        if moved := re.match(r"checkout: moving from (\S+)", message):
            if old in made:
                left[old], last_left[moved[1]] = None, old
        elif not message.startswith("reset:"):
            made.add(new)
        if merged := _MERGED.match(message):
            left.pop(last_left.get(merged[1], ""), None)
        left.pop(new, None)
    return list(left)


def _made_elsewhere(git_dir: Path) -> Iterator[str]:
    """The tips of branches that got commits in a worktree of the agent's own, and were not merged."""
    if blocking_parent(git_dir, "logs/refs/heads/"):
        return
    here = reflog(git_dir, "HEAD")
    visited = {new for _, new, _ in here}
    merged = {found[1] for _, _, message in here if (found := _MERGED.match(message))}
    for name, _ in islice(walk(git_dir / "logs/refs/heads"), _MOST_LOGS):
        log = reflog(git_dir, f"refs/heads/{name}")
        has_commits = any(message.startswith("commit") and new not in visited for _, new, message in log)
        if has_commits and name not in merged and log[-1][1] not in visited:
            yield log[-1][1]


def _objects(git_dir: Path) -> Iterator[str]:
    if is_folder(git_dir / "objects"):
        for path, entry in walk(git_dir / "objects", lambda folder: "/" not in folder):
            if _OBJECT.fullmatch(path) and entry.is_file(follow_symlinks=False):
                yield path
