"""Reads all of git's configuration that could come to apply, and turns off the hooks that it sets."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

LIST = ("config", "--list", "--show-origin", "-z")

# The events of the commands that ccr runs. From git 2.55, a whole event can be turned off.
_EVENTS = ("reference-transaction", "post-index-change", "post-checkout", "post-merge", "pre-auto-gc")
_INCLUDE = re.compile(r"include(if\..*)?\.path", re.DOTALL)
_HOOK_EVENT = re.compile(r"hook\.(.*\.)?event", re.DOTALL)


@dataclass(frozen=True)
class Setting:
    file: Path | None
    """Where it is written. None if it comes from the environment."""
    key: str
    value: str

    @property
    def included(self) -> Path | None:
        """The file that it includes, if it is an `include.path` or an `includeIf`."""
        if not (self.value and _INCLUDE.fullmatch(self.key)):
            return None
        path = Path(os.path.expanduser(self.value))
        if path.is_absolute() or self.value.startswith("%(prefix)/"):
            return path
        return self.file.parent / path if self.file else None


def possible_settings(run_git: Callable[..., bytes], cwd: Path) -> list[Setting]:
    """Every value of every key, with those of each `includeIf` whether or not its condition holds now.

    A condition can come to hold within one command, as in the new repository that `git clone` makes.
    `run_git` takes git's arguments and returns what it printed.
    """
    found = dict.fromkeys(_parse(run_git(*LIST), cwd))
    pending, read = list(found), set()
    while pending:
        setting = pending.pop()
        if not (setting.key.startswith("includeif.") and (file := setting.included)):
            continue
        identity = (os.path.realpath(file.parent), file.name)
        if identity not in read and (os.path.isfile(file) or not file.is_absolute()):
            read.add(identity)
            listed = _parse(run_git("-c", f"include.path={file.as_posix()}", *LIST), cwd)
            new = [each for each in listed if each not in found]
            found |= dict.fromkeys(new)
            pending += new
    return list(found)


def _parse(listing: bytes, cwd: Path) -> Iterator[Setting]:
    fields = os.fsdecode(listing).split("\0")
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = entry.partition("\n")
        yield Setting(cwd / origin.removeprefix("file:") if origin.startswith("file:") else None, key, value)


def without_hooks(settings: Iterable[Setting]) -> dict[str, str]:
    """The overrides under which no `hook.NAME.command` runs. Such a hook ignores `core.hooksPath`."""
    # An empty value clears a hook's events. Turning off the event is not enough: git 2.54 cannot do it,
    # and a later git does not if some hook is named after that event.
    cleared = {setting.key: "" for setting in settings if _HOOK_EVENT.fullmatch(setting.key)}
    return cleared | {f"hook.{event}.enabled": "false" for event in _EVENTS}
