"""Builds an image from a Dockerfile. A build has the engine's network, so no untrusted run gets here."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from docker import APIClient

from containers.contents import ImageBuild
from containers.docker.engine import engine_errors, reported_error
from containers.errors import SandboxError


def build_image(api: APIClient, build: ImageBuild, progress: Callable[[str], None]) -> str:
    """Return the image's id. The engine's own cache makes an unchanged build quick."""
    tag = "ccr-build:" + hashlib.sha256(os.fsencode(f"{build.project}\0{build.dockerfile}")).hexdigest()[:24]
    progress(f"Building the image from {build.dockerfile}")
    log, built = "", None
    with build.files() as root, engine_errors(f"build {build.dockerfile}"):
        context, dockerfile = _inside(root, build.context), _inside(root, build.dockerfile)
        _inside(root, f"{build.context}/.dockerignore")
        if not (dockerfile.is_file() and context.is_dir()):
            raise SandboxError(f"The starting commit has no {build.dockerfile} to build. Commit it first.")
        for event in api.build(
            str(context),
            tag=tag,
            dockerfile=str(dockerfile),
            buildargs=dict(build.arguments),
            target=build.target,
            rm=True,
            forcerm=True,
            decode=True,
        ):
            log = (log + event.get("stream", ""))[-2000:]
            built = (event.get("aux") or {}).get("ID", built)
            if str(event.get("stream")).startswith(("Step ", "STEP ")):
                progress(event["stream"].strip())
            if failure := reported_error(event):
                raise SandboxError(
                    f"Building {build.dockerfile} failed: {failure}. Fix it, or build it yourself and "
                    f"name it in `container.image`. The build's output ends:\n{log.strip()}"
                )
    return built or tag


def _inside(root: Path, path: str) -> Path:
    """The SDK reads these files on the host, and would follow a link to any of the user's."""
    real = Path(os.path.realpath(root / path.lstrip("/")))
    if not real.is_relative_to(os.path.realpath(root)):
        raise SandboxError(
            f"{path} leads out of the repository, so nothing is built from it. Use a plain file."
        )
    return real
