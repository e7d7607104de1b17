"""Keeps the run's state up to date with what the work does to the files that decide its checks."""

from executor.run.record.state import Protection, RunState
from executor.workspace.isolated_protocol import IsolatedWorkspace


def assess(state: RunState, workspace: IsolatedWorkspace) -> Protection:
    """Return what the last seal does to protected files. The state keeps that until the work changes."""
    tree = workspace.tree()
    if state.protection is None or state.protection.tree != tree:
        from executor.run.checks.protected_changes import find_protection  # Its parsers are slow to load.

        state.protection = find_protection(state, workspace, tree)
    return state.protection
