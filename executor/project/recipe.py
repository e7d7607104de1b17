"""What detection finds: the image, the set-up, its inputs and the test command."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """Where the commands will run."""

    contained: bool
    """In a container. Otherwise they run on the user's machine, where nothing may be installed globally."""
    windows: bool = False
    """Under cmd, which gets the lines joined with `&&`. Otherwise under bash."""
    trusted: bool = True
    """Whether the repository may name its own image."""


@dataclass(frozen=True)
class Finding:
    value: str
    source: str
    """The file that the value was read from, as a path from the repository's root."""


@dataclass(frozen=True)
class Recipe:
    """Its commands start in the folder where the run starts. Part of the run record's format."""

    image: Finding | None = None
    setup: Finding | None = None
    """None if there is nothing to install."""
    inputs: tuple[str, ...] = ()
    """Patterns, as a chain's `setup.inputs` takes them. With none, every file is an input."""
    test: Finding | None = None
    notes: tuple[str, ...] = ()
    """What detection could not tell or left out, in sentences for the user."""
    packages: tuple[str, ...] = ()
    """The Debian packages that `image` lacks for the project's other languages."""
