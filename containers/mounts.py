"""What a sandbox may see of the host."""

import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from containers.errors import SandboxError

OWN_FOLDER = "/ccr"
"""Where a sandbox keeps what does not come from the user's files."""

_SYSTEM = {
    Path("/proc"): "the list of the host's processes",
    Path("/sys"): "the kernel's settings",
    Path("/dev"): "the host's devices",
    Path(OWN_FOLDER): "the sandbox's own folder",
}


@dataclass(frozen=True)
class Share:
    """A file or folder of the host that is mounted in a sandbox."""

    source: Path
    read_only: bool = False
    target: Path | None = None
    """Where it appears in the sandbox. By default that is its path on the host."""
    masked: bool = False
    """Whether sockets, pipes and devices in it must be hidden, because it is not ccr's own folder."""
    only_at_target: bool = False
    """A masked share appears at its source's path too, unless this is set."""


@dataclass(frozen=True)
class GrantedPath:
    """An entry of `allow_paths` that was checked, with the place that it led to."""

    path: Path
    resolved: Path
    read_only: bool
    warning: str | None = None

    def share(self) -> Share:
        """Return the mount, after checking that no segment has put a link in the path's place since."""
        self._check_unchanged()
        try:
            if not self.resolved.exists():
                self.resolved.mkdir(parents=True, exist_ok=True)
            _check_kind(self.path, self.resolved)
        except OSError as error:
            raise SandboxError(
                f"Cannot create {self.path}, from allow_paths: {error.strerror}. Create it, or name another."
            ) from error
        self._check_unchanged()
        return Share(self.resolved, self.read_only, self.path, masked=True)

    def _check_unchanged(self) -> None:
        if (now := _resolve(self.path)) != self.resolved:
            raise SandboxError(
                f"{self.path}, from allow_paths, changed: it led to {self.resolved} when the run began, "
                f"and now leads to {now}. Find out what made that link before you run again."
            )


def grant_path(path: Path, *, read_only: bool, forbidden: Mapping[Path, str]) -> GrantedPath:
    """Check one entry of `allow_paths`. The values of `forbidden` describe its paths to the user."""
    try:
        path = Path(os.path.abspath(path))
        resolved = _resolve(path)
        if reason := _refusal(path, resolved, forbidden):
            shown = path if path == resolved else f"{path} (a link to {resolved})"
            raise SandboxError(f"allow_paths cannot grant {shown}: {reason}. Name a narrower folder.")
        _check_kind(path, resolved)
    except (OSError, ValueError) as error:
        raise SandboxError(f"allow_paths cannot grant {str(path)!r}: {error}. Name another path.") from error
    warning = None
    if resolved in {_resolve(Path(folder)) for folder in ("/tmp", "/var/tmp", tempfile.gettempdir())}:
        warning = f"allow_paths grants all of {path}, where other programs keep files. Prefer a folder in it."
    return GrantedPath(path, resolved, read_only, warning)


def _refusal(path: Path, resolved: Path, forbidden: Mapping[Path, str]) -> str | None:
    if resolved == resolved.parent:
        return "it is the root of the file system"
    home = _resolve(Path.home())
    if _holds(resolved, home):
        return "it is your home folder" if _holds(home, resolved) else "it holds your home folder"
    system = {} if sys.platform == "win32" else _SYSTEM
    for other, description in {**forbidden, **system}.items():
        # Whoever can replace a link to a forbidden path chooses what ccr finds there next time.
        spellings = (_resolve(other), _resolve(other.parent) / other.name)
        holds = any(_holds(resolved, spelling) for spelling in spellings)
        inside = _holds(spellings[0], resolved) or path.is_relative_to(other)
        if holds or inside:
            relation = "is" if holds and inside else "holds" if holds else "lies inside"
            return f"it {relation} {description} ({other})"
    return None


def _check_kind(path: Path, resolved: Path) -> None:
    if os.path.lexists(resolved) and not (resolved.is_dir() or resolved.is_file()):
        raise SandboxError(
            f"allow_paths cannot grant {path}: it is a socket, a pipe, a device or a loop of links. "
            "Name a folder or a file."
        )


def _holds(outer: Path, inner: Path) -> bool:
    # Spelling is not enough: macOS ignores case, and a bind mount gives a folder a second name.
    return inner.is_relative_to(outer) or any(_same(outer, folder) for folder in (inner, *inner.parents))


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _resolve(path: Path) -> Path:
    return Path(os.path.realpath(path))
