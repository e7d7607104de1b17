"""What decides a set-up's result. Two runs with the same key can share one entry of the store."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from executor.chain.patterns import matcher
from executor.run.record.state import RunState
from executor.run.setup.network import network_of_setup
from executor.workspace.git.blob_names import blob_name
from executor.workspace.git.command import SUBMODULE
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.safe_files import is_folder, walk


def inputs_among(state: RunState, entries: Mapping[str, str]) -> dict[str, str]:
    """Return the entries of a commit that set-up's result depends on. A submodule may hold anything."""
    patterns = state.chain.setup.inputs if state.chain.setup else ()
    if patterns is None:
        return dict(entries)
    is_input = matcher(patterns, state.location.subdir)
    return {path: entry for path, entry in entries.items() if is_input(path) or entry.startswith(SUBMODULE)}


def setup_key(state: RunState, workspace: IsolatedWorkspace, image_id: str) -> str:
    location, setup = workspace.location, state.chain.setup
    assert setup
    entries = workspace.commits.entries(workspace.commits.base)
    parts = [
        [location.source, str(location.seen_root), location.subdir, state.untrusted, image_id],
        [setup.command, state.chain.env | setup.env, sorted(setup.secrets)],
        [network_of_setup(state), sorted(setup.allow_hosts), setup.inputs],
        # Any file of a stranger's commit may have been run, whatever `inputs` says.
        entries if state.untrusted else inputs_among(state, entries),
        dict(_copied_files(workspace)),
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _copied_files(workspace: IsolatedWorkspace) -> Iterator[tuple[str, str | None]]:
    root = Path(workspace.location.root)
    for top in workspace.copied_paths:
        for path in [f"{top}/{name}" for name, _ in walk(root / top)] if is_folder(root / top) else [top]:
            yield path, blob_name(root / path, like="0" * 64)
