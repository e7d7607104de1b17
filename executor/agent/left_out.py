"""Names what a repository has for Claude Code that a chain does not load, so that nobody counts on it."""

import os
from collections.abc import Sequence
from pathlib import Path

_NEEDS_NAMING = (".claude/skills", ".claude/agents", ".mcp.json")
_NEVER_LOADED = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/commands",
    ".claude/output-styles",
)
_PRIVATE_NOTES = "CLAUDE.local.md"


def left_out(folders: Sequence[Path], named: Sequence[Path], *, lacks_ignored_files: bool) -> list[str]:
    """Return a phrase for each group. `named` are the paths under the chain's `claude` and `copy`."""

    def present(names: Sequence[str]) -> str:
        paths = ((name, folder / name) for folder in folders for name in names)
        unnamed = (each for each in paths if not any(path.is_relative_to(each[1]) for path in named))
        return ", ".join(dict.fromkeys(name for name, path in unnamed if os.path.lexists(path)))

    groups = {
        "unless `claude` names them": present(_NEEDS_NAMING),
        "never loaded": present(_NEVER_LOADED),
        "if git ignores it, unless `copy` names it": present([_PRIVATE_NOTES] if lacks_ignored_files else []),
    }
    return [f"{names} ({why})" for why, names in groups.items() if names]
