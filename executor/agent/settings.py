"""The read-only files that configure Claude Code: the guard's hooks, and additions to the system prompt."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from executor.agent.errors import AgentError

SETTINGS, INSTRUCTIONS = "settings.json", "instructions.md"


@contextmanager
def written_settings(folder: Path, hook_url: str, instructions: str) -> Iterator[None]:
    """Write the files into `folder`. On leaving, raises AgentError if the settings were changed."""
    files = _files(hook_url, instructions)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        (folder / name).chmod(stat.S_IREAD)
    yield
    if not (folder / SETTINGS).is_file() or (folder / SETTINGS).read_bytes() != files[SETTINGS]:
        raise AgentError("The guard's settings were changed while it ran. Read the work before you use it.")


def _files(hook_url: str, instructions: str) -> dict[str, bytes]:
    hook = [
        {"matcher": "*", "hooks": [{"type": "http", "url": hook_url, "timeout": 30, "onFailure": "block"}]}
    ]
    settings = {
        "permissions": {"ask": ["*"]},
        "crossSessionInbound": "refuse",
        "hooks": {"UserPromptSubmit": hook, "PreToolUse": hook, "PermissionRequest": hook},
    }
    return {SETTINGS: json.dumps(settings).encode(), INSTRUCTIONS: instructions.encode(errors="replace")}
