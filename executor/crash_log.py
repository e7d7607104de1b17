"""What ccr does about an exception that it did not expect: one line for the user, and a log to report."""

import os
import platform
import secrets
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from executor import __version__
from executor.scrubber import diagnostic_scrubber
from profiles.locations import ccr_home

_LIBRARIES = ("claude-agent-sdk", "click", "docker", "h11", "pydantic", "rich")


def report_crash(error: BaseException) -> str:
    """Write the traceback and the versions to a private file, and return the line that names it.

    The line gives only the exception's type, since its message can hold anything.
    """
    line = f"An internal error ({type(error).__name__}) stopped ccr."
    if isinstance(error, UnicodeError) and sys.getfilesystemencoding().lower() != "utf-8":
        line += " The locale is not UTF-8, so try again with PYTHONUTF8=1."
    content = f"{_versions()}\n\n{_traceback(error)}".encode(errors="backslashreplace")
    name = f"ccr-crash-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}.log"
    for find_folder in (_log_folder, tempfile.gettempdir):
        with suppress(Exception):  # CCR_HOME may be the very thing that is broken.
            path = Path(find_folder(), name)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(path, "xb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
                file.write(content)
            return f"{line} To report it, attach {path}"
    return f"{line} No log could be written. Check that the disk has room."


def _log_folder() -> Path:
    return ccr_home() / "logs"


def _traceback(error: BaseException) -> str:
    """Format the traceback. If the secrets cannot be looked up, it leaves out the exception's message."""
    try:
        return diagnostic_scrubber()("".join(traceback.format_exception(error)))
    except Exception:
        frames = "".join(traceback.format_tb(error.__traceback__))
        return f"Traceback (most recent call last):\n{frames}{type(error).__name__}\n"


def _versions() -> str:
    """The arguments and the environment are left out, since they can hold secrets."""
    from importlib.metadata import version

    from executor.workspace.git.command import git_version

    lines = [
        f"ccr {__version__}",
        f"Python {platform.python_version()} on {platform.platform()}",
        f"File names are read as {sys.getfilesystemencoding()}",
    ]
    with suppress(Exception):
        lines.append(f"git {'.'.join(map(str, git_version()))}")
    for name in _LIBRARIES:
        with suppress(Exception):
            lines.append(f"{name} {version(name)}")
    return "\n".join(lines)
