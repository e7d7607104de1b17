"""Starts Claude Code so that only ccr configures it. docs/architecture.md says why each part is there."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from executor.agent.settings import AGENTS, INSTRUCTIONS, SERVERS, SETTINGS
from executor.agent.shell import prepare_shell
from executor.backends.protocol import SegmentEnvironment
from executor.chain.schema import Segment
from guard.tools import MCP, RETIRED_TOOLS, split_rule
from profiles.connection import Connection

SHELLS = frozenset({"Bash", "PowerShell"})


def offered_tools(allow_tools: Iterable[str], *, review: bool) -> tuple[str, ...]:
    """Return the names for `--tools`, which would silently drop a rule such as `Bash(git diff:*)`."""
    names = {split_rule(entry)[0] for entry in allow_tools if not entry.startswith(MCP)} - set(RETIRED_TOOLS)
    if review:
        names.add("Write")  # the guard holds it to the review's two files
    if sys.platform == "win32" and "Bash" in names:
        names |= SHELLS
    return tuple(sorted(names))


def rule_to_read(path: str) -> str:
    """Return the entry of `allow_tools` that lets an agent read only `path`, in whatever folder it starts."""
    return f"Read(**/{path})"


def message(prompt: str) -> bytes:
    """Encode `prompt` as the line that Claude Code reads from stdin."""
    # Without client_composed, `@/path` in a prompt sends that file, and `/name` runs a command.
    line = {"type": "user", "client_composed": True, "message": {"role": "user", "content": prompt}}
    return json.dumps(line).encode() + b"\n"


@dataclass(frozen=True)
class Command:
    """The argv and the variables with which Claude Code is started for one attempt."""

    tools: Sequence[str]
    connection: Connection
    segment: Segment
    model: str | None
    session: str
    turns_used: int = 0
    conversation: Path | None = None
    """The file of the one to go on with."""
    skills: Path | None = None
    """The plugin that holds them."""
    hidden_tools: Sequence[str] = ()
    """Tools of MCP servers, which `--tools` has no say over."""

    def argv(self, claude: str, configured_in: Path) -> list[str]:
        argv = [
            claude,
            "-p",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--verbose",
            f"--tools={','.join(self.tools)}",
            "--permission-mode=manual",
            f"--settings={configured_in / SETTINGS}",
            "--setting-sources=",
            "--strict-mcp-config",
            f"--mcp-config={configured_in / SERVERS}",
            f"--agents={configured_in / AGENTS}",
            f"--plugin-dir={self.skills}" if self.skills else "--disable-slash-commands",
            f"--session-id={self.session}",
            f"--append-system-prompt-file={configured_in / INSTRUCTIONS}",
        ]
        if self.hidden_tools:
            argv.append(f"--disallowedTools={','.join(self.hidden_tools)}")
        if self.segment.max_turns is not None:
            argv.append(f"--max-turns={max(self.segment.max_turns - self.turns_used, 1)}")
        if self.conversation:
            argv += [f"--resume={self.conversation}", "--fork-session", "--system-prompt-snapshot=off"]
        return argv

    def variables(self, environment: SegmentEnvironment, placeholder: str) -> dict[str, str]:
        """Return Claude Code's own variables. This also writes the shell's files that some of them name."""
        env = {
            "CLAUDE_CODE_MAX_RETRIES": "6",
            **dict.fromkeys(
                ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"), f"{self.segment.timeout * 1000:.0f}"
            ),
            **self.connection.agent_env,
            **prepare_shell(environment),
            **self.connection.route_to(environment.gateway_url, placeholder),
            "CLAUDE_CONFIG_DIR": environment.config_dir,
            "CLAUDE_CODE_TMPDIR": environment.tmp,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }
        if self.model:
            env["ANTHROPIC_MODEL"] = self.model
        if self.segment.effort:
            env["CLAUDE_CODE_EFFORT_LEVEL"] = self.segment.effort
        if "PowerShell" in self.tools:
            env["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
        return env
