"""Small steps shared by the tests of repositories and workspaces."""

import os
from pathlib import Path

from executor.agent.scripted import Say
from tests.helpers.support import wait_until


def sh(command, name="work"):
    """A segment that stands in for an agent."""
    return {"name": name, "run": command}


def check(command, name="tests", **keys):
    """A `run:` review."""
    return {"name": name, "run": command, "review": True, **keys}


def meanwhile(action, then="Done."):
    """A model's step during which the user does something."""

    def step(_):
        action()
        return Say(then)

    return step


def unguarded(driver, commands, name="work"):
    """A segment that runs a committed script, and so does what the guard would refuse to see typed."""
    script(driver.repo / f"{name}.sh", commands)
    driver.user.commit(driver.repo, {})
    return sh(f"./{name}.sh", name)


def run_while(driver, command, user_acts):
    """Run a one-segment chain on the worktree backend, and let the user act before its last pause ends."""
    done = driver.user.root / "segment-done"
    process = driver.start(
        {**sh(f'{command} && touch "$DONE"'), "env": {"DONE": str(done)}}, interactive=True
    )
    process.stdin.write("y\n")
    process.stdin.flush()
    wait_until(lambda: done.exists() or process.poll() is not None)
    user_acts()
    return driver.finish(process, "y\n")


def contents(folder):
    """Each file's bytes and each link's target, by path, with no `.git`."""
    paths = (path for path in Path(folder).rglob("*") if ".git" not in path.relative_to(folder).parts)
    return {
        path.relative_to(folder).as_posix(): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def saved_folder(driver, run):
    return driver.user.ccr_home / "runs" / run.id / "saved"


def saved_files(driver, run):
    return contents(saved_folder(driver, run))


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
