"""The read-only files that configure Claude Code: the guard's hooks, and additions to the system prompt."""

import json
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from executor.agent.errors import AgentError

SETTINGS, INSTRUCTIONS, AGENTS, SERVERS = "settings.json", "instructions.md", "agents.json", "mcp.json"
_MAY_REACH_HOSTS = "Bash|PowerShell|Monitor|WebFetch|mcp__.*"


@dataclass(frozen=True)
class Settings:
    hook_url: str
    instructions: str
    agents: Mapping[str, object]
    servers: Mapping[str, object]
    reports_denials: bool
    """Whether ccr sees the network, and so has something to say after a call that may have used it."""


@contextmanager
def written_settings(folder: Path, settings: Settings) -> Iterator[None]:
    """Write the files into `folder`. On leaving, raises AgentError if the settings were changed."""
    files = {
        SETTINGS: json.dumps(_main_file(settings)).encode(),
        INSTRUCTIONS: settings.instructions.encode(errors="replace"),
        AGENTS: json.dumps(settings.agents).encode(),
        SERVERS: json.dumps({"mcpServers": settings.servers}).encode(),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
        (folder / name).chmod(stat.S_IREAD)
    yield
    if not (folder / SETTINGS).is_file() or (folder / SETTINGS).read_bytes() != files[SETTINGS]:
        raise AgentError("The guard's settings were changed while it ran. Read the work before you use it.")


def _main_file(settings: Settings) -> dict[str, object]:
    news = {"type": "http", "url": settings.hook_url, "timeout": 30}
    guard = [{"matcher": "*", "hooks": [{**news, "onFailure": "block"}]}]
    hooks: dict[str, object] = dict.fromkeys(("UserPromptSubmit", "PreToolUse", "PermissionRequest"), guard)
    hooks["SubagentStart"] = [{"matcher": "*", "hooks": [news]}]
    if settings.reports_denials:
        hooks |= {
            event: [{"matcher": _MAY_REACH_HOSTS, "hooks": [news]}]
            for event in ("PostToolUse", "PostToolUseFailure")
        }
    return {
        # The second rule adds nothing to the first, but Claude Code ends its own study of a command at it.
        "permissions": {"ask": ["*", "Bash(**)"]},
        "crossSessionInbound": "refuse",
        "hooks": hooks,
        "skipWebFetchPreflight": True,
        "disableSkillShellExecution": True,
        "disableBundledSkills": True,
        "skillOverrides": dict.fromkeys(("plugin-authoring", "doctor"), "off"),
    }
