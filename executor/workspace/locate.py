"""Chooses where a run works, and finds that workspace again."""

import os
import re
from dataclasses import replace
from pathlib import Path

from executor.errors import UsageError
from executor.wording import listed
from executor.workspace.git import filters
from executor.workspace.git.checkout import Checkout, enclosing_checkout, read_settings
from executor.workspace.git.command import OLDEST, GitError, git_version
from executor.workspace.kinds import clone
from executor.workspace.protocol import WorkspaceLocation

_PREFIX = "ccr-chain"


def plan_location(
    source: str,
    *,
    isolate: bool,
    untrusted: bool,
    chain_name: str,
    run_id: str,
    home: Path,
    chain_file: Path | None = None,
) -> tuple[WorkspaceLocation, list[str]]:
    """Return where the run would work, and warnings. This changes nothing."""
    if git_version() < OLDEST:
        raise UsageError(f"ccr needs git {'.'.join(map(str, OLDEST))} or later. Upgrade git and try again.")
    home = home.resolve()
    location = WorkspaceLocation(
        kind="snapshot",
        source=source,
        root=str(home / "work" / run_id),
        store=str(home / "runs" / run_id / "store"),
        branch=f"{_PREFIX}/{_ref_name(chain_name)}-{run_id}",
    )
    if untrusted and clone.is_url(source):
        clone.check_url(source)
        return replace(location, kind="clone"), []
    workdir = _checked_workdir(Path(source), home)
    plain = replace(location, source=str(workdir))
    if not (isolate or untrusted):
        plain = replace(plain, kind="in-place", root=str(workdir), branch=None)
    if untrusted and clone.is_bare(workdir):
        clone.own_git_dirs(workdir)
        return replace(plain, kind="clone"), []
    if not (top := enclosing_checkout(workdir)):
        return plain, []
    subdir = "/".join(workdir.relative_to(top).parts)
    if untrusted:
        clone.own_git_dirs(top)
        warning = f"Only what is committed in {top} is cloned. The agent will not see uncommitted changes."
        return replace(plain, kind="clone", source=str(top), subdir=subdir), [warning]
    try:
        return _plan_in_checkout(plain, Checkout.at(top), subdir, home, chain_file)
    except GitError as error:
        raise UsageError(f"git cannot read the repository in {top}: {error.said}") from error


def _plan_in_checkout(
    plain: WorkspaceLocation, checkout: Checkout, subdir: str, home: Path, chain_file: Path | None
) -> tuple[WorkspaceLocation, list[str]]:
    git = checkout.git
    if subdir and git.ask("check-ignore", "--quiet", f"./{subdir}") is not None:
        return plain, []
    location = replace(
        plain,
        source=str(checkout.root),
        subdir=subdir,
        start_branch=checkout.branch(),
        base=git.resolve("HEAD"),
    )
    if plain.kind == "in-place":
        return replace(location, root=str(_checked_workdir(checkout.root, home))), []
    settings = read_settings(git)
    filters.check_programs(checkout, settings)
    if git.resolve(f"refs/heads/{_PREFIX}"):  # git cannot have both `a` and `a/b`
        location = replace(location, branch=str(location.branch).replace("/", "-"))
    status = git.fields(
        "status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty"
    )
    unseen = [entry[3:] for entry in status if checkout.root / entry[3:] != chain_file]
    warnings = [f"The agent will not see your uncommitted changes: {listed(unseen)}."] if unseen else []
    return replace(location, kind="worktree"), warnings + filters.unconfigured(checkout, settings)


def _checked_workdir(source: Path, home: Path) -> Path:
    """Resolve `source`. Raises UsageError if it cannot be read, or holds the home folder or CCR_HOME."""
    if not os.path.isdir(source):
        raise UsageError(f"There is no folder {source}. Check `workdir`, --repo or the batch's list.")
    workdir = source.resolve()
    if not os.access(workdir, os.R_OK | os.X_OK):
        raise UsageError(f"The folder {workdir} cannot be read. Check its permissions.")
    for name, folder in (("your home folder", Path.home().resolve()), ("CCR_HOME", home)):
        # By identity, since a file system may ignore case.
        if any(os.path.exists(above) and above.samefile(workdir) for above in (folder, *folder.parents)):
            raise UsageError(
                f"The workdir {workdir} is or holds {name} ({folder}), which segments must not reach. "
                "Start ccr in a project's folder."
            )
    return workdir


def _ref_name(chain_name: str) -> str:
    """The chain's name with only what every git and every file system takes in a branch's."""
    return re.sub(r"[^\w-]+", "-", chain_name)[:40].strip("-") or "chain"


def relocated(location: WorkspaceLocation, home: Path, run_id: str) -> WorkspaceLocation:
    """Return `location` as it is under `home`, in case the user has moved CCR_HOME since it was recorded."""
    store, root = home.resolve() / "runs" / run_id / "store", home.resolve() / "work" / run_id
    if str(store) == location.store:
        return location
    left_behind = os.path.isdir(location.root) and not os.path.isdir(root)
    return replace(
        location,
        store=str(store),
        root=location.root if location.kind == "in-place" or left_behind else str(root),
    )


def git_dirs(location: WorkspaceLocation) -> list[Path]:
    """The user's git directories, with the `.git` file that may lead to them."""
    source = Path(location.source)
    if clone.is_url(location.source):
        return []
    if location.kind == "clone":
        found = clone.own_git_dirs(source)
    elif location.kind != "snapshot" and enclosing_checkout(source) == source:
        checkout = Checkout.at(source)
        found = [checkout.git_dir, checkout.common_dir]
    else:
        return []
    return list(dict.fromkeys([source / ".git", *found]))
