"""Finds what the work does to the files that decide its checks."""

from executor.chain.patterns import matcher
from executor.project.checks.install_changes import install_code_changes, only_dependencies_changed
from executor.project.checks.protected import is_test, protected_by_default
from executor.run.record.state import Protection, RunState
from executor.run.setup.detection import files_of
from executor.workspace.isolated_protocol import IsolatedWorkspace


def assess(state: RunState, workspace: IsolatedWorkspace) -> Protection:
    """Return the protection of the last seal. The state keeps it, until the work changes."""
    tree = workspace.tree()
    if state.protection is None or state.protection.tree != tree:
        state.protection = _assess(state, workspace, tree)
    return state.protection


def _assess(state: RunState, workspace: IsolatedWorkspace, tree: str) -> Protection:
    chain, subdir, changes = state.chain, state.location.subdir, workspace.changes()
    if chain.protect == () or not changes:
        return Protection(tree=tree)
    start, work = files_of(workspace, workspace.commits.base), files_of(workspace, str(workspace.head()))
    paths = [change.path for change in changes]
    if chain.protect is None:
        commands = [segment.command for segment in chain.segments if chain.is_clean(segment)]
        protected = protected_by_default(paths, start, work, commands, subdir)
    else:
        protected = set(filter(matcher(chain.protect, subdir), paths))
    setup = chain.setup.command if chain.setup else ""
    has_new_tests = any(is_test(path) and path in work for path in protected)
    return Protection(
        tree=tree,
        changes=[change for change in changes if change.path in protected],
        dependencies=sorted(path for path in protected if only_dependencies_changed(path, start, work)),
        install_code=install_code_changes(paths, start, work, setup, subdir) if setup else {},
        adds_tests=has_new_tests and len(protected) < len(paths),
    )
