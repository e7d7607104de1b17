"""Turns a chain's `container` and `services` into what the backend builds and starts."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from containers.contents import Contents, ImageBuild, Service
from containers.docker.sandbox import Limits
from containers.gateway import ANY_PUBLIC_HOST
from executor.errors import UsageError
from executor.project.files import ProjectFiles
from executor.run.record.state import RunState
from executor.run.setup.detection import files_of
from executor.workspace.isolated_protocol import IsolatedWorkspace
from executor.workspace.safe_files import remove_tree

if TYPE_CHECKING:
    from executor.project.devcontainer import DevContainer


def builds_from_commit(state: RunState) -> bool:
    """Whether the image depends on the starting commit, so that the workspace must be opened first."""
    return state.contained and bool(state.chain.container.dockerfile or state.chain.container.devcontainer)


def check_contents(state: RunState, files: ProjectFiles | None) -> list[str]:
    """Raise UsageError if this run cannot have what its chain asks for. Returns warnings."""
    container = state.chain.container
    if state.chain.services and not state.contained:
        raise UsageError(
            f"`services` are containers, and the {state.backend} backend has none. Use --backend container, "
            "or start the services yourself and take them out of the chain."
        )
    if not builds_from_commit(state):
        return []
    if state.untrusted or files is None:
        raise UsageError(
            "An untrusted run never takes its image from the repository, since a build has the engine's "
            "network. Name an image that you trust with --image or `container.image`."
        )
    if container.dockerfile:
        _committed(state, files, container.dockerfile)
        return []
    left_out = _dev_container(state, files).left_out
    return (
        [f"These parts of {container.devcontainer} are never used: {', '.join(left_out)}."]
        if left_out
        else []
    )


def contents_of(state: RunState) -> Contents:
    chain = state.chain
    return Contents(
        packages=chain.container.packages,
        package_hosts=[
            *(entry.rule for entry in (chain.setup.allow_hosts if chain.setup else ())),
            ANY_PUBLIC_HOST,
        ],
        services=[
            Service(name, each.image, each.env, each.command, each.ready, each.timeout)
            for name, each in chain.services.items()
        ],
    )


def with_image_from_commit(
    state: RunState, workspace: IsolatedWorkspace, scratch: Path
) -> tuple[Limits, Contents]:
    """Return the limits and the contents of a run for which `builds_from_commit` holds."""
    container, location, base = state.chain.container, state.location, workspace.commits.base
    files = files_of(workspace, base)

    @contextmanager
    def checked_out() -> Iterator[Path]:
        try:
            yield Path(workspace.check_out(base, scratch, contained=True, with_copies=False).location.root)
        finally:
            remove_tree(scratch)

    if container.dockerfile:
        path = _committed(state, files, container.dockerfile)
        build = ImageBuild(checked_out, path, location.subdir, location.source)
    elif (found := _dev_container(state, files)).dockerfile:
        build = ImageBuild(
            checked_out,
            found.dockerfile,
            found.context or "",
            location.source,
            found.build_args,
            found.target,
        )
    else:
        return replace(container.limits, image=found.image), contents_of(state)
    return container.limits, replace(contents_of(state), build=build)


def _committed(state: RunState, files: ProjectFiles, name: str) -> str:
    path = posixpath.normpath(posixpath.join(state.location.subdir, name))
    if path not in files:
        raise UsageError(
            f"The starting commit has no file {name}, and an image is made only from that. Commit it."
        )
    return path


def _dev_container(state: RunState, files: ProjectFiles) -> "DevContainer":
    from executor.project.devcontainer import read_devcontainer

    path = _committed(state, files, str(state.chain.container.devcontainer))
    try:
        return read_devcontainer(files, path)
    except ValueError as error:
        raise UsageError(str(error)) from None
