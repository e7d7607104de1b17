"""Decides where a segment's MCP servers start.

A review's server must not be the work's, or the implementer could write the verdict. So it gets a checkout of
the starting commit at a path of its own, and every path that led to the workspace is made to lead there.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from containers.mounts import Share
from executor.agent.mcp import Launcher
from executor.run.context import RunContext
from executor.run.segment.sandbox import Sandbox
from executor.run.setup.programs import program_folders
from executor.run.setup.store import SetupStore
from executor.workspace.safe_files import remove_tree, walk

# The installed files that hold the path of the project: scripts, and the links of an editable install.
_HOLDS_A_PATH = re.compile(r"(.*/)?(\.?bin/[^/]+|[^/]+\.(pth|egg-link)|__editable__[^/]*\.py)")
_LARGEST_SCRIPT = 1 << 20


def launcher_for_work(context: RunContext, sandbox: Sandbox) -> Launcher:
    env = sandbox.variables(workspace_programs=True)
    return Launcher(context.state.location.seen_cwd, {"PATH": env["PATH"]}, env.get("SHELL", ""))


def launcher_for_review(context: RunContext, sandbox: Sandbox) -> tuple[Launcher, list[Share]]:
    """Returns what a container must mount too."""
    state, workspace, folder = context.state, context.isolated_workspace, sandbox.new_folder("start")
    location, base = state.location, workspace.commits.base
    root, cache = Path(workspace.check_out(base, folder, contained=False).location.root), folder / "cache"
    moves = dict.fromkeys((str(location.seen_root), location.root, location.source), str(root))
    respell = _respelling(
        moves | ({sandbox.environment.cache: str(cache)} if sandbox.environment.cache else {})
    )
    files = None
    if stored := SetupStore(context.record.home).named(state.setup_entry):
        files = stored.copy_to(root, cache, workspace.commits.entries(base))
        for top in (cache, *(root / path for path in files.added)):
            _respell_files(top, respell)
    context.backend.prepare_cache(cache)
    given = sandbox.variables(workspace_programs=False)
    env = {name: respell(value) for name, value in given.items() if respell(value) != value}
    programs = [str(root / each) for each in program_folders(location.subdir, files)]
    env["PATH"] = os.pathsep.join([*programs, respell(given["PATH"])])
    if "CCR_CHECKOUT" in given:  # On the host, this leads Python from the user's checkout to the workspace.
        env["CCR_CHECKOUT"] = given["CCR_CHECKOUT"]
    launcher = Launcher(root / location.subdir, env, given.get("SHELL", ""), respell)
    return launcher, [Share(root, read_only=True), Share(cache)]


def _respelling(moves: dict[str, str]) -> Callable[[str], str]:
    paths = re.compile(
        "(?:{})(?![\\w.-])".format("|".join(map(re.escape, sorted(moves, key=len, reverse=True))))
    )
    return lambda text: paths.sub(lambda found: moves[found[0]], text)


def _respell_files(top: Path, respell: Callable[[str], str]) -> None:
    for path, entry in walk(top):
        file = top / path
        if entry.is_symlink() and (target := respell(os.readlink(file))) != os.readlink(file):
            remove_tree(file)
            file.symlink_to(target)
        elif (
            entry.is_file(follow_symlinks=False)
            and _HOLDS_A_PATH.fullmatch(path)
            and entry.stat().st_size < _LARGEST_SCRIPT
        ):
            text = os.fsdecode(file.read_bytes())
            if "\0" not in text and respell(text) != text:
                file.chmod(entry.stat().st_mode | 0o200)
                file.write_bytes(os.fsencode(respell(text)))
