"""Finds the Claude Code binary."""

import importlib.util
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from executor.errors import UsageError
from executor.programs import find_program


def find_claude() -> str:
    """`CCR_CLAUDE` if it is set, else the binary that ships in claude-agent-sdk."""
    if chosen := os.environ.get("CCR_CLAUDE"):
        if not (os.path.isabs(chosen) and os.path.isfile(chosen) and os.access(chosen, os.X_OK)):
            raise UsageError(
                f"CCR_CLAUDE is {chosen}, which is not the absolute path of a program. Fix or unset it."
            )
        if chosen.lower().endswith((".cmd", ".bat")):
            raise UsageError(f"CCR_CLAUDE is {chosen}, a batch shim. Point it at claude.exe, or unset it.")
        return os.path.realpath(chosen)
    # Importing the package would cost 0.8 s.
    spec = importlib.util.find_spec("claude_agent_sdk")
    name = "claude.exe" if sys.platform == "win32" else "claude"
    if spec and spec.origin:
        bundled = os.path.join(os.path.dirname(spec.origin), "_bundled", name)
        if os.path.isfile(bundled):
            return bundled
    raise UsageError("This installation has no Claude Code binary. Reinstall ccr, or set CCR_CLAUDE to one.")


def find_interactive_claude() -> str:
    """Return the binary that `ccr NAME` starts: `CCR_CLAUDE`, else the user's own, else the bundled one."""
    own = None if os.environ.get("CCR_CLAUDE") else find_program("claude")
    return own or find_claude()


@dataclass(frozen=True)
class ClaudeBinary:
    """Claude Code as a backend sees it. See `executor.backends.protocol.AgentBinary`."""

    path: str
    home: Path
    """CCR_HOME, where a fetched Linux build is kept."""

    host_variables = ("CLAUDE_CODE_GIT_BASH_PATH",)

    def on_host(self) -> str:
        return self.path

    def for_container(self, architecture: str, progress: Callable[[str], None]) -> Path:
        from executor.agent.linux_binary import linux_claude

        return linux_claude(Path(self.path), architecture, self.home, progress)
