"""Runs in dev at each start. A base image's label or a Feature can undo what compose.yaml asks for."""

import os
import re
import sys
from pathlib import Path

_READ_ONLY = (
    "/workspace/.devcontainer",
    "/etc/claude-code/managed-settings.json",
    "/etc/claude-code/policy.json",
    "/run/ccr",
)


def refuse_privileges() -> None:
    status = Path("/proc/self/status").read_text()
    if re.search(r"^CapBnd:\s*0+$", status, re.MULTILINE) is None:
        granted = "capabilities"
    elif re.search(r"(docker|podman)[^/ ]*\.sock ", Path("/proc/self/mountinfo").read_text()):
        granted = "the engine's socket"
    else:
        return
    raise SystemExit(
        f"ccr: dev was given {granted}, so the gateway stays closed to it. Look in devcontainer.json, in "
        "its Features and in the base image's devcontainer.metadata label. Take the grant out, then rebuild."
    )


def refuse_writable_mounts() -> None:
    """Exit unless each read-only mount is in place. An engine in a VM may drop a mount inside another."""
    for path in (*_READ_ONLY, *os.environ.get("CCR_READ_ONLY", "").split()):
        if sys.platform == "linux" and not (os.path.exists(path) and os.statvfs(path).f_flag & os.ST_RDONLY):
            raise SystemExit(
                f"ccr: {path} is not mounted read-only, so the gateway stays closed to dev. "
                "Compare compose.yaml with a new one from `ccr devcontainer init`, "
                "restart the engine, and rebuild."
            )


def warn_of_foreign_workspace() -> None:
    if sys.platform == "linux" and not os.access("/workspace", os.W_OK):
        sys.stderr.write(
            f"ccr: dev (uid {os.getuid()}) cannot write to the workspace, so the agent cannot edit. Start it "
            "as the ordinary user who owns the folder, on an engine that is not rootless.\n"
        )


if __name__ == "__main__":
    refuse_privileges()
    refuse_writable_mounts()
    warn_of_foreign_workspace()
