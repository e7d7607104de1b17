"""Finds what the work does to the files that decide its checks."""

import shlex
from collections.abc import Mapping

from executor.chain.patterns import matcher
from executor.project.checks.install_changes import install_code_changes, only_dependencies_changed
from executor.project.checks.protected import mixes_source_and_changed_tests, protected_by_default
from executor.project.checks.recognise import holds_tests, is_code, is_test
from executor.project.files import ProjectFiles
from executor.project.paths import folders_above
from executor.run.record.state import Protection, RunState
from executor.run.setup.detection import files_of
from executor.workspace.isolated_protocol import IsolatedWorkspace

_LINK_MODE = "120000"


def find_protection(state: RunState, workspace: IsolatedWorkspace, tree: str) -> Protection:
    """Sort the changes of the last seal, whose tree is `tree`, by how they could sway a check."""
    chain, subdir, changes = state.chain, state.location.subdir, workspace.changes()
    if chain.protect == () or not changes:
        return Protection(tree=tree)
    start, work = files_of(workspace, workspace.commits.base), files_of(workspace, str(workspace.head()))
    paths = [change.path for change in changes]
    if chain.protect is None:
        checks = (segment for segment in chain.segments if chain.is_clean(segment))
        commands = [_with_variables(each.command, chain.env | each.env) for each in checks]
        protected = protected_by_default(paths, start, work, commands, subdir)
        protected |= _in_place_of_setups_files(paths, workspace)
        protected |= _behind_linked_tests(paths, workspace, start, work)
    else:
        protected = set(filter(matcher(chain.protect, subdir), paths))
    setup = chain.setup.command if chain.setup else ""
    if chain.setup and setup:
        setup = _with_variables(setup, chain.env | chain.setup.env)
    has_new_tests = any(is_test(path) and path in work for path in protected)
    return Protection(
        tree=tree,
        changes=[change for change in changes if change.path in protected],
        dependencies=sorted(path for path in protected if only_dependencies_changed(path, start, work)),
        mixed=sorted(path for path in protected if mixes_source_and_changed_tests(path, start, work)),
        install_code=install_code_changes(paths, start, work, setup, subdir) if setup else {},
        adds_tests=has_new_tests and len(protected) < len(paths),
    )


def _with_variables(command: str, env: Mapping[str, str]) -> str:
    """The chain's variables, such as PYTHONPATH, count as if the command had set them."""
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in env.items()) + command


def _in_place_of_setups_files(paths: list[str], workspace: IsolatedWorkspace) -> set[str]:
    """In the clean room, a committed file wins over the one that set-up would have put there."""
    added = set(workspace.setup_files.added if workspace.setup_files else ())
    return {path for path in paths if not added.isdisjoint([path, *folders_above(path)])}


def _behind_linked_tests(
    paths: list[str], workspace: IsolatedWorkspace, start: ProjectFiles, work: ProjectFiles
) -> set[str]:
    """A test or a fixture may be a link, and then it changes with the file that it leads to.

    A link to source is how some projects let their tests import it, so such a target must hold tests.
    """
    entries = workspace.commits.entries(workspace.commits.base)
    links = (path for path, entry in entries.items() if entry.startswith(_LINK_MODE) and is_test(path))
    edits = {(start.text(link), work.text(link)) for link in links if start.text(link) != work.text(link)}
    targets = (path for path in paths if edits and (start.text(path), work.text(path)) in edits)
    return {path for path in targets if not is_code(path) or holds_tests(path, start.text(path) or "")}
