"""Fills what a chain leaves to detection: `setup: auto`, `run: auto`, and the image."""

import os
import sys
from dataclasses import replace

from executor.errors import UsageError
from executor.project.files import ProjectFiles
from executor.project.recipe import Target
from executor.run.record.findings import with_findings
from executor.run.record.state import RunState
from executor.workspace.isolated_protocol import IsolatedWorkspace


def files_of(workspace: IsolatedWorkspace, commit: str) -> ProjectFiles:
    return ProjectFiles(workspace.commits.entries(commit), workspace.commits.reader(commit))


def awaits_detection(state: RunState) -> bool:
    return state.chain.setup is not None and state.recipe is None


def detect_for(state: RunState, files: ProjectFiles) -> list[str]:
    """Put what is detected in `files` into the state and its chain. Returns warnings."""
    from executor.project.detect import detect

    target = Target(state.contained, windows=sys.platform == "win32", trusted=not state.untrusted)
    recipe, chain = detect(files, state.location.subdir, target), state.chain
    if not recipe.test and any(map(chain.detects_command, chain.segments)):
        advice = "Write it in place of `run: auto`." if state.chain_file else "Give it with --test COMMAND."
        raise UsageError(
            "\n".join(
                [f"The command that runs this project's tests cannot be detected. {advice}", *recipe.notes]
            )
        )
    if chain.container.names_an_image or os.environ.get("CCR_IMAGE") or not state.contained:
        recipe = replace(recipe, image=None, packages=())
    # The record keeps only the findings that are used, so that the plan shows no others.
    if not chain.detects_setup:
        recipe = replace(recipe, setup=None, inputs=())
    if not any(map(chain.detects_command, chain.segments)):
        recipe = replace(recipe, test=None)
    state.recipe, state.chain = recipe, with_findings(chain, recipe)
    return list(recipe.notes) if chain.needs_detection else []
