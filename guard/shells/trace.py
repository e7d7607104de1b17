"""What a command would do, as far as its text shows. The shells fill it in, and the gates judge it."""

import re

from guard.limits import Meter
from guard.paths import Paths
from guard.value import NamedTuple

UNKNOWN = "\0"
"""Stands for text that cannot be known without running the command. No real argument holds a NUL."""

REDIRECT, FORK_BOMB = "<write>", "<fork bomb>"
"""Names under which the two redlines that are not programs are recorded."""

CMD_REMOVERS = ("rd", "rmdir", "del", "erase")

_GNU_PROGRAMS = frozenset(
    ("rm", "cp", "mv", "ln", "dd", "tee", "sed", "tar", "env", "time", "timeout", "find", "xargs", "make")
)
"""macOS users install these with a `g` before the name."""


class Command(NamedTuple):
    name: str
    """The program's name in lower case, with no folder and no `.exe`."""
    args: list[str]
    text: str
    """Its words as they were spelled, unquoted, one space apart."""
    wrapper: str
    """The text of the command that was given this one as its arguments, if any."""


class TracedPath(NamedTuple):
    """A path that a command uses, both as it was written and as it resolves."""

    written: str
    path: str
    """The absolute, resolved path. It ends in UNKNOWN if only its start is known."""


class Trace:
    def __init__(self, paths: Paths, meter: Meter) -> None:
        self.paths = paths
        self.meter = meter
        self.commands: list[Command] = []
        self.implied_commands: list[Command] = []
        """Commands that the shell does not run itself, such as those in inline code or a REDIRECT.

        They are checked against the redlines and `deny_commands`, but not against `allow_tools`.
        """
        self.folder_changes: list[TracedPath] = []
        self.writes: list[TracedPath] = []
        self.git_writes: list[TracedPath] = []
        """The repositories and working trees that git would change. Only these writes may touch a `.git`."""
        self.reads: list[TracedPath] = []
        self.tree_reads: list[TracedPath] = []
        """Folders that are read with everything below them."""
        self.malformed_scripts: list[str] = []
        """Scripts that did not parse cleanly."""
        self.files: dict[str, str] = {}
        """The content of each file that the command has written so far, in case it then runs one."""
        self.aliases: dict[str, str] = {}
        """PowerShell's aliases, each with the command that it names. A bash alias is kept as a function."""
        self.git_aliases: dict[str, str] = {}


def in_unknown_folder(name: str) -> str:
    """Return a path to `name` in an unknown folder. If it is run, it still counts as that program."""
    return f"{UNKNOWN}/{name}"


def mark_paths_unknown(text: str) -> str:
    """Put UNKNOWN before each path in `text`, which a program may print in a changed form.

    The result can still be followed as a script, but holds no known path.
    """
    return re.sub(r"""(?<![^\s'"])(?=[/~.])""", UNKNOWN, text)


def program_name(word: str) -> str:
    """Return the name of the program in `word`: in lower case, with no folder, `.exe` or GNU `g` prefix."""
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    if name.startswith("g") and name[1:] in _GNU_PROGRAMS:
        return name[1:]
    return name[:-4] if name.endswith((".exe", ".com", ".cmd", ".bat")) else name
