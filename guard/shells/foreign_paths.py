"""Paths as PowerShell and cmd write them."""

import re

from guard.shells.scope import Scope


def native_path(scope: Scope, written: str) -> str:
    """Convert a path from PowerShell or cmd to the form that the policy's system uses.

    Either slash separates names, and `~` is the home folder even in quotes. Returns "" for what is not a
    file: `nul`, or a path on a drive such as `env:`.
    """
    paths = scope.trace.paths
    path = re.sub(r"(?i)^(?:[\w.]+\\)?filesystem::", "", written)
    drive = match[1].lower() if (match := re.match(r"([a-zA-Z]+):", path)) else ""
    if drive in ("env", "variable", "function", "alias") or path.lower() in ("nul", "nul:"):
        return ""
    if drive == "temp":
        path = f"{scope.text_of('TMPDIR')}/{path[5:]}"
    elif len(drive) > 1 or (drive and not paths.policy.windows):
        path = "/" + path
    path = path.replace("\\", "/").replace("/", paths.separator)
    return paths.expand_home(path)
