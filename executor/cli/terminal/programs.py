"""The user's own editor and pager, found as every program is: never in the current folder."""

import os
import shlex
import sys

from executor.errors import UsageError
from executor.programs import find_program


def editor() -> list[str]:
    fallback = "notepad" if sys.platform == "win32" else "vi"
    return _command("EDITOR", os.environ.get("EDITOR") or os.environ.get("VISUAL") or fallback)


def pager() -> list[str] | None:
    if setting := os.environ.get("PAGER"):
        return _command("PAGER", setting)
    less = find_program("less")
    return [less] if less else None


def _command(variable: str, setting: str) -> list[str]:
    if os.path.isabs(setting) and os.path.isfile(setting):
        return [setting]
    try:
        program, *args = shlex.split(setting.replace("\\", "\\\\") if sys.platform == "win32" else setting)
    except ValueError:
        raise UsageError(f"{variable} is {setting!r}, which is not a command. Correct it.") from None
    found = program if os.path.dirname(program) else find_program(program.removesuffix(".exe"))
    if not (found and os.path.isfile(found)):
        raise UsageError(
            f"{program} was not found. Set {variable} to your {variable.lower()}'s name or full path."
        )
    return [found, *args]
