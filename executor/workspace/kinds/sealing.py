"""Commits a workspace's files as the next seal, and does so again if git loses part of it meanwhile."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from executor.wording import listed
from executor.workspace import sensitive
from executor.workspace.git.command import GitError
from executor.workspace.git.history import History
from executor.workspace.git.staging import StagingArea
from executor.workspace.protocol import Change, Seal

_RETRIES = 2
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")


def seal_files(history: History, staging: StagingArea, segment: str, set_tip: Callable[[str], None]) -> Seal:
    """Commit the files as a seal named `segment`. `set_tip` is given the new tip, and must save the state."""
    for _ in range(_RETRIES):
        try:
            return _commit_files(history, staging, segment, set_tip)
        except GitError:
            _go_back_to_whole_seal(history, staging)
            staging = replace(staging, left_out=set())
    return _commit_files(history, staging, segment, set_tip)


def changes_between(history: History, old: str, new: str) -> list[Change]:
    """Return how two seals differ, with the sensitive files marked."""
    found = history.deltas_between(old, new)
    return sensitive.describe(found, Path(history.location.root), history.state.run_unasked)


def _go_back_to_whole_seal(history: History, staging: StagingArea) -> None:
    """Forget what git has lost, so that the next seal stores it again from the files."""
    commit = history.newest_whole()
    history.move_branch(commit)
    staging.git.run("read-tree", "--reset", commit)
    if not history.is_whole(history.tip):
        history.state.tip = commit
        history.save_state()


def _commit_files(
    history: History, staging: StagingArea, segment: str, set_tip: Callable[[str], None]
) -> Seal:
    state, earlier, messages = history.state, history.tip, tuple(history.state.subjects)
    tip, old_tree = history.follow_branch()
    tree = staging.write_tree(tip)
    if state.modes:
        tree = staging.set_modes(state.modes)
    if tree != old_tree:
        subjects = (message.partition("\n")[0][:200] for message in messages)
        body = "".join(f"- {_CONTROLS.sub(' ', subject)}\n" for subject in subjects)
        title = f"[ccr chain] {_CONTROLS.sub(' ', segment)}\n"
        tip = history.commit(tree, [tip], f"{title}\n{body}" if body else title)
        history.move_branch(tip)
    if tip != history.base and not history.is_whole(tip):
        raise GitError("rev-list", b"The seal lacks some objects. Is `git gc` running in the repository?")
    changes = tuple(changes_between(history, earlier, tip))
    new = sorted(staging.left_out.difference(state.left_out))
    if tip != earlier or state.subjects or state.modes or new:
        state.left_out, state.modes = sorted(staging.left_out), {}
        set_tip(tip)
    warning = (
        f"These are installed dependencies or caches, so they are left out of the work: {listed(new)}. "
        "Add them to .gitignore."
    )
    return Seal(tip, changes, (warning,) if new else (), messages)
