"""Finds an image, and pulls it if it is missing."""

import os
import time
from collections.abc import Callable

from docker import APIClient
from docker.errors import DockerException, NotFound
from urllib3.exceptions import HTTPError

from containers.docker.engine import engine_errors, explain, reported_error
from containers.docker.sandbox import Image
from containers.errors import SandboxError

DEFAULT_IMAGE = "python:3.12-bookworm"
_REPORT_EVERY = 2.0


def default_image() -> str:
    """The relay's image, and that of the segments unless the chain names another."""
    return os.environ.get("CCR_IMAGE") or DEFAULT_IMAGE


def find_image(api: APIClient, name: str) -> Image | None:
    with engine_errors(f"look up the image {name}"):
        try:
            found = api.inspect_image(name)  # type: ignore[no-untyped-call]
        except NotFound:
            return None
    variables = (entry.partition("=") for entry in (found.get("Config") or {}).get("Env") or ())
    return Image(name, found["Id"], found["Architecture"], {key: value for key, _, value in variables})


def obtain_image(api: APIClient, name: str, progress: Callable[[str], None]) -> Image:
    if image := find_image(api, name):
        return image
    progress(f"Pulling the image {name}. This happens once.")
    try:
        failure = _pull(api, name, progress)
    except (DockerException, HTTPError, OSError, ValueError) as error:
        failure = explain(error)
    if not failure and (image := find_image(api, name)):
        return image
    raise SandboxError(
        f"The image {name} is not on this machine, and pulling it failed: {failure or 'it did not arrive'}. "
        f"Check the name and try `docker pull {name}`, or name another in `container.image` or CCR_IMAGE."
    )


def _pull(api: APIClient, name: str, progress: Callable[[str], None]) -> str | None:
    """Returns why it failed. The engine reports that in the stream, after a status of 200."""
    layers: dict[str, tuple[int, int]] = {}
    due = 0.0
    for event in api.pull(name, stream=True, decode=True):
        if failure := reported_error(event):
            return failure
        detail = event.get("progressDetail") or {}
        if event.get("status") == "Downloading" and detail.get("total"):
            layers[event["id"]] = (detail.get("current", 0), detail["total"])
        if layers and time.monotonic() >= due:
            done, total = (sum(sizes) // 10**6 for sizes in zip(*layers.values(), strict=True))
            progress(f"Pulling {name}: {done} of {total} MB")
            due = time.monotonic() + _REPORT_EVERY
    return None
