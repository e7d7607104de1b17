"""What the guard is given, and what it answers."""

import sys

from guard.value import NamedTuple


class Policy(NamedTuple):
    """The paths, commands and tools that an agent may use."""

    workdir: str
    allow_paths: tuple[str, ...] = ()
    read_paths: tuple[str, ...] = ()
    """Paths that may be read but not written."""
    deny_commands: tuple[str, ...] = ()
    allow_tools: tuple[str, ...] | None = None
    """Tool names and rules, as a chain writes them. None allows every tool that the guard knows."""
    always_write: tuple[str, ...] = ()
    """Files that Write may write whatever `allow_tools` says."""
    home: str = ""
    tmpdir: str | None = None
    config_dir: str | None = None
    """CLAUDE_CONFIG_DIR, of which only the saved tool output is readable."""
    private_paths: tuple[str, ...] = ()
    """Paths that not even a shell may read or write, except for parts that a more specific entry allows."""
    protected_paths: tuple[str, ...] = ()
    """Paths inside the fence that may not be written."""
    unseen: tuple[str, ...] = ()
    """Folders that exist only in the container. Paths in them are judged without resolving links."""
    origin: str | None = None
    """The user's checkout, so that a refusal can name the matching path in the workdir."""
    windows: bool = sys.platform == "win32"
    workdir_on_host: str | None = None
    """Where the workdir's files really are, if a container shows them at another path."""
    may_clear_known_paths: bool = False
    """Whether `rm -rf` may delete a known path inside the fence. Only the user's own commands may."""
    scratch_paths: tuple[str, ...] = ()
    """More folders that are the agent's own, under the rules for `tmpdir`."""
    library_paths: tuple[str, ...] = ()
    """Folders of a container's image that may be read, apart from the way to the workdir."""
    git_dir: str | None = None
    """A git directory of the agent's own. It may be read, and its lock files may be removed."""
    skills: tuple[str, ...] | None = None
    """The only skills that may be called. None allows any."""


class Decision(NamedTuple):
    allowed: bool
    gate: str = ""
    """One of "command", "cd", "path", "tool" and "error". Empty when the call is allowed."""
    reason: str = ""
    """The whole message for the agent."""


_TITLES = {
    "command": "command gate",
    "cd": "cd gate",
    "path": "path gate",
    "tool": "tool list",
    "error": "cannot judge this call",
}


class Refusal(Exception):
    """Ends the judging of a call with a block. `why` says the cause and what to do instead."""

    def __init__(self, gate: str, why: str) -> None:
        super().__init__(why)
        self.decision = Decision(False, gate, f"Blocked by the ccr guard ({_TITLES[gate]}): {why}")


def quote(text: str) -> str:
    """Put the agent's own text in backticks for a refusal, shortened and made printable."""
    short = text[:160].replace("\0", "…") + ("…" if len(text) > 160 else "")
    return "`" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in short) + "`"
