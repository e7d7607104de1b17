"""Checks that this machine has git, Claude Code and readable profiles."""

import re
import subprocess
import tempfile
from collections.abc import Iterator

from containers.docker.diagnosis import Diagnosis
from executor.agent.binary import find_claude
from executor.errors import UsageError
from executor.programs import find_program
from executor.workspace.git.command import FIRST_WITH_MERGE_TREE
from profiles.catalog import Catalog
from profiles.errors import ProfileError

_VERSION_SECONDS = 30


def check_git() -> Diagnosis:
    remedy = "Install git {}.{} or newer, and put it on PATH.".format(*FIRST_WITH_MERGE_TREE)
    git = find_program("git")
    if not (git and (version := _version(git))):
        return Diagnosis("git", False, f"{git} does not run" if git else "not found", remedy)
    recent = tuple(map(int, version.split("."))) >= FIRST_WITH_MERGE_TREE
    return Diagnosis("git", recent, f"{version} at {git}", remedy)


def check_claude() -> Diagnosis:
    remedy = "Reinstall ccr, or point CCR_CLAUDE at a Claude Code that runs on this machine."
    try:
        claude = find_claude()
    except UsageError as error:
        return Diagnosis.failed("Claude Code", error)
    version = _version(claude)
    detail = f"{version} at {claude}" if version else f"{claude} does not run"
    return Diagnosis("Claude Code", bool(version), detail, remedy)


def _version(program: str) -> str | None:
    try:
        with tempfile.TemporaryDirectory() as elsewhere:
            printed = subprocess.check_output(
                [program, "--version"],
                cwd=elsewhere,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_VERSION_SECONDS,
            )
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(rb"\d+(\.\d+)+", printed)
    return found[0].decode() if found else None


def check_profile_files(catalog: Catalog) -> Iterator[Diagnosis]:
    for warning in catalog.warnings:
        yield Diagnosis.failed("profiles", ProfileError(warning))
    if not catalog.entries:
        yield Diagnosis(
            "profiles", True, "there are none yet. Before a run, add one with `ccr profile add NAME`."
        )
    if catalog.default:
        try:
            catalog.resolve(".")
        except ProfileError as error:
            yield Diagnosis.failed("default", error)
