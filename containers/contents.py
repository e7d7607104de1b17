"""What a run's sandbox holds besides its image: what is built onto that image, and services."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from containers.gateway.allow_hosts import HostRule

ServiceUse = Literal["none", "shared", "new"]
"""Which services a sandbox has: none, those that last for the run, or new ones that end with it."""


@dataclass(frozen=True)
class Service:
    name: str
    image: str
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    command: Sequence[str] = ()
    """It replaces the image's command, and goes to the image's entrypoint."""
    ready: str | None = None
    """A shell command that succeeds in the service's container once it can be used."""
    timeout: float = 120


@dataclass(frozen=True)
class ImageBuild:
    files: Callable[[], AbstractContextManager[Path]]
    """Yields a folder with the files to build from. The two paths are relative to it."""
    dockerfile: str
    context: str
    project: str
    """Tells this image from another project's. A new build of one project takes over the old one's tag."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None


@dataclass(frozen=True)
class Contents:
    build: ImageBuild | None = None
    packages: Sequence[str] = ()
    package_hosts: Sequence[HostRule] = ()
    """What the installation of `packages` may reach."""
    services: Sequence[Service] = ()
