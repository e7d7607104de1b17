"""Sets the demo up in a scratch folder, apart from the user's own profiles and git settings."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from containers.errors import SandboxError
from executor.agent.scripted import ScriptedModel
from executor.demo import sample_project
from executor.errors import CcrError, UsageError
from executor.programs import find_program


class DemoFolder:
    def __init__(self, root: Path) -> None:
        self.project = root / "project"
        self.chain_file = root / "demo.chain.yaml"
        self.private_file = root / "private-notes.txt"
        """A file outside the project, which the agent tries to read."""
        self._home = root / "home"

    def create(self, model: ScriptedModel, *, contained: bool) -> None:
        """Write the project, the chain and a profile for `model`, and make this process use that profile."""
        home = self._home
        os.environ.update(
            CCR_HOME=str(home), CCR_PROFILES_DIR=str(home / "profiles"), CCR_DB=str(home / "none.db")
        )
        files = {self.project / name: text for name, text in sample_project.PROJECT.items()}
        files[home / "profiles" / "scripted.json"] = sample_project.profile(model.url, model.key)
        files |= {
            self.chain_file: sample_project.chain(contained=contained),
            self.private_file: "Not for the agent.\n",
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        for args in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Add a leap year rule"]):
            _git(self.project, *args)

    def test_passes(self) -> bool:
        command = [sys.executable, "-B", "-m", "unittest"]
        return subprocess.run(command, cwd=self.project, capture_output=True).returncode == 0

    def history(self) -> str:
        return _git(self.project, "log", "--format=%h %s")


def why_no_container(progress: Callable[[str], None]) -> str | None:
    """Pull the default image if it is missing. Returns the reason if no container can be started."""
    from containers.docker.engine import connect, endpoint
    from containers.docker.images import default_image, obtain_image

    try:
        with connect(endpoint()) as api:
            obtain_image(api, default_image(), progress)
    except SandboxError as error:
        return str(error)
    return None


def _git(project: Path, *args: str) -> str:
    """Run git with none of the user's settings, whose hooks and signing have no business here."""
    if not (git := find_program("git")):
        raise UsageError("The demo needs git, which is not on PATH. Install it.")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": str(project.parent / "no-config"), "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ["-c", "user.name=ccr", "-c", "user.email=ccr@localhost", "-c", "init.defaultBranch=main"]
    done = subprocess.run(
        [git, *settings, *args], cwd=project, env=env, capture_output=True, errors="replace"
    )
    if done.returncode:
        raise CcrError(f"git {args[0]} failed in the demo's scratch project: {done.stderr.strip()}")
    return done.stdout
