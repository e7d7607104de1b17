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
    """In lower case, with no folder and no `.exe`."""
    args: list[str]
    text: str
    """Its words as they were spelled, unquoted, one space apart."""
    wrapper: str
    """The text of the command that was given this one as its arguments, if any."""


class Place(NamedTuple):
    written: str
    path: str
    """Absolute and resolved. It ends in UNKNOWN if only its start is known."""


class Trace:
    def __init__(self, paths: Paths, meter: Meter) -> None:
        self.paths = paths
        self.meter = meter
        self.commands: list[Command] = []
        self.implied: list[Command] = []
        """Judged for redlines, though they are not commands of the shell's."""
        self.moves: list[Place] = []
        self.writes: list[Place] = []
        self.git_writes: list[Place] = []
        """The repositories and working trees that git would change. Unlike others, it may write a `.git`."""
        self.reads: list[Place] = []
        self.tree_reads: list[Place] = []
        self.doubts: list[str] = []
        """Scripts that did not parse cleanly."""
        self.files: dict[str, str] = {}
        """What the command has written so far, in case it then runs it."""
        self.aliases: dict[str, str] = {}
        """PowerShell's, which are other names for a command."""
        self.git_aliases: dict[str, str] = {}


def somewhere(name: str) -> str:
    """A word that names the program `name` if it is run, and is unknown as a path."""
    return f"{UNKNOWN}/{name}"


def reworded(text: str) -> str:
    """Text that a program may print in a changed form. It can still be run, but holds no known path."""
    return re.sub(r"""(?<![^\s'"])(?=[/~.])""", UNKNOWN, text)


def program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    if name.startswith("g") and name[1:] in _GNU_PROGRAMS:
        return name[1:]
    return name[:-4] if name.endswith((".exe", ".com", ".cmd", ".bat")) else name
