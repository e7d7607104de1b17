"""MCP servers: how a file describes one, and which of them a segment starts."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from executor.errors import UsageError
from guard.tools import MCP, covers_mcp_tool


class _Entry(BaseModel, extra="allow", defer_build=True):
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Launcher:
    """How the servers that are programs are started."""

    cwd: Path
    env: Mapping[str, str]
    bash: str
    respell: Callable[[str], str] = str
    """Applied to each of the server's own words and values."""


@dataclass(frozen=True, repr=False)
class McpServer:
    name: str
    entry: _Entry

    @property
    def prefix(self) -> str:
        """How the names of its tools begin."""
        return f"{MCP}{re.sub('[^A-Za-z0-9_-]', '_', self.name)}__"

    @property
    def is_program(self) -> bool:
        return bool(self.entry.command)

    @property
    def readable_values(self) -> list[str]:
        """The names of its variables and headers, whose values an agent can read."""
        return [*self.entry.env, *self.entry.headers]

    def is_named_by(self, entry: str) -> bool:
        return f"{entry}__".startswith(self.prefix)

    def is_wholly_allowed(self, allow_tools: Iterable[str]) -> bool:
        return any(covers_mcp_tool(entry, f"{self.prefix}any tool") for entry in allow_tools)

    def configuration(self, launcher: Launcher) -> dict[str, Any]:
        entry = self.entry
        if not self.is_program:
            return {
                "type": "sse" if entry.type == "sse" else "http",
                "url": entry.url,
                "headers": entry.headers,
            }
        # Claude Code starts a server in its own folder, and has no setting for another.
        if sys.platform == "win32":
            move = ["cmd", "/d", "/c", "cd", "/d", str(launcher.cwd), "&&"]
        else:
            move = [launcher.bash, "--norc", "-c", 'cd "$0" && exec "$@"', str(launcher.cwd)]
        command, *args = *move, *map(launcher.respell, [entry.command, *entry.args])
        env = {**launcher.env, **{name: launcher.respell(value) for name, value in entry.env.items()}}
        return {"type": "stdio", "command": command, "args": args, "env": env}


def read_servers(text: str, path: Path, warnings: list[str]) -> Iterator[McpServer]:
    """Raises UsageError for a file that describes none. No message quotes a value, which may be a secret."""
    advice = 'Write it as {"mcpServers": {"NAME": {"command": …, "args": […]}}}.'
    try:
        entries = json.loads(text)["mcpServers"].items()
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: This is not valid JSON. {advice}") from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"{path} has no `mcpServers`. {advice}") from None
    for name, given in entries:
        try:
            entry = _Entry.model_validate(given)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"])) or "entry"
            raise UsageError(f"{path}: The `{key}` of the server {name!r} cannot be used. {advice}") from None
        if not (entry.command or entry.url):
            raise UsageError(f"{path}: The server {name!r} has no `command` and no `url`. Give it one.")
        if entry.model_extra:
            warnings.append(
                f"These fields of the MCP server {name!r} are never used: {', '.join(entry.model_extra)}."
            )
        yield McpServer(name, entry)


def servers_for(servers: Mapping[str, McpServer], allow_tools: Sequence[str]) -> list[McpServer]:
    """Return the servers of which `allow_tools` lists a tool. Raises UsageError for a tool of no server."""
    listed = [entry for entry in allow_tools if entry.startswith(MCP)]
    for entry in listed:
        if not any(server.is_named_by(entry) for server in servers.values()):
            known = ", ".join(f"{server.prefix}TOOL" for server in servers.values()) or "none"
            raise UsageError(f"{entry} is a tool of no server in `claude.mcp`. Their tools are: {known}.")
    return [server for server in servers.values() if any(map(server.is_named_by, listed))]
