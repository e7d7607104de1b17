"""Puts the lines that load completion into a shell's start-up file, and takes them out."""

import os
import re
import sys
from pathlib import Path

from executor.errors import UsageError

# The marks are CC Run's, so that either program finds what the other installed.
_START, _END = b"# >>> ccr completion >>>", b"# <<< ccr completion <<<"
_BLOCK = re.compile(_START + b"(?:(?!" + _START + b").)*?" + _END + b"(\r?\n)?", re.DOTALL)
_LOADERS = {
    "bash": [b"source <(ccr completion bash)"],
    "zsh": [
        b"(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }",
        b"source <(ccr completion zsh)",
    ],
    "fish": [b"ccr completion fish | source"],
    "powershell": [b"ccr completion powershell | Out-String | Invoke-Expression"],
}


def path_for(shell: str) -> Path:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    powershell = home / "Documents" / "PowerShell" if sys.platform == "win32" else config / "powershell"
    return {
        "bash": home / ".bashrc",
        "zsh": Path(os.environ.get("ZDOTDIR") or home) / ".zshrc",
        "fish": config / "fish" / "config.fish",
        "powershell": powershell / "Microsoft.PowerShell_profile.ps1",
    }[shell]


def add(path: Path, shell: str) -> bool:
    """Append the lines if they are missing, and return whether it did. No other byte changes."""
    content = _read(path)
    if _BLOCK.search(content):
        return False
    lines = [_START, *_LOADERS[shell], _END, b""]
    if content and not content.endswith(b"\n"):
        lines.insert(0, b"")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(b"\n".join(lines))
    return True


def remove(path: Path) -> bool:
    content, blocks = _BLOCK.subn(b"", _read(path))
    if blocks:
        # Written over the old bytes, the file keeps its links and its mode, and needs no free space.
        with path.open("r+b") as file:
            file.write(content)
            file.truncate()
    return bool(blocks)


def _read(path: Path) -> bytes:
    content = path.read_bytes() if path.exists() else b""
    if b"\0" in content:
        raise UsageError(f"{path} is not UTF-8 text; UTF-16, perhaps. Save it as UTF-8, and try again.")
    return content
