"""Removes a run's containers: at its end, after its death, or when a later command finds it dead."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from containers.docker.engine import connect, endpoint, engine_errors
from containers.errors import SandboxError

if TYPE_CHECKING:
    from docker import APIClient

_TIMEOUT = 15
_LINGER = 2
_PROGRAM = """
import os, sys
os.read(0, 1)
sys.path += sys.argv[4:]
from containers.docker.janitor import remove_after_death
remove_after_death(sys.argv[1], {sys.argv[2]: sys.argv[3]})
"""


class Janitor:
    """A process that sleeps until ccr dies, and then removes the containers that carry a label.

    A running container ends by itself, with the relay. One that was created and not yet started would stay.
    """

    def __init__(self, url: str, label: str, value: str) -> None:
        imports = filter(os.path.isabs, sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _PROGRAM, url, label, value, *imports],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: os.environ[name] for name in ("HOME", "LD_LIBRARY_PATH") if name in os.environ},
            start_new_session=True,
        )

    def dismiss(self) -> None:
        with self._process:
            self._process.kill()


def remove_after_death(url: str, labels: Mapping[str, str]) -> None:
    """Remove the labelled containers for a while, since the engine may still create one for the dead ccr."""
    deadline = time.monotonic() + _LINGER
    with closing(connect(url)) as api:
        while remove_all(api, labels) and time.monotonic() < deadline:
            time.sleep(0.25)


def remove_labelled(labels: Mapping[str, str]) -> bool:
    """`remove_all`, on the user's engine."""
    try:
        with closing(connect(endpoint())) as api:
            return remove_all(api, labels)
    except SandboxError:
        return False


def remove_all(api: "APIClient", labels: Mapping[str, str]) -> bool:
    """Remove the containers that have all these labels. Returns whether the engine then lists none."""
    from docker.errors import APIError

    wanted = [f"{name}={value}" for name, value in labels.items()]
    deadline = time.monotonic() + _TIMEOUT
    with suppress(SandboxError), engine_errors("remove containers"):
        while found := api.containers(all=True, quiet=True, filters={"label": wanted}):
            if time.monotonic() > deadline:
                return False
            for container in found:
                try:
                    api.remove_container(container["Id"], force=True, v=True)
                except APIError:  # the engine is already removing it
                    time.sleep(0.01)
        return True
    return False
