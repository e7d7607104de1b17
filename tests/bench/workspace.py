"""A workspace's whole life against the same in plain git: `python -m tests.bench.workspace`.

Both sides check out a branch, commit a change to one file in a hundred, merge it and remove the checkout.
ccr also looks for uncommitted changes, lends a scratch git directory and looks for files to save.
It fails past either limit.
"""

import os
import resource
import secrets
import statistics
import sys
import tempfile
import time
from pathlib import Path

from executor.workspace.kinds.table import workspace_at
from executor.workspace.locate import plan_location
from tests.helpers.support import User, write_files

SMALL, LARGE = 5_000, 50_000
ROUNDS = 7
MOST_OVER_GIT = 1.5
MOST_FOR_TENFOLD = 12


def name(number):
    return f"package{number // 1000}/module{number // 20}/file{number}.py"


def make_repo(user, size):
    repo = user.repo({name(n): f"value = {n}\n" * 100 for n in range(size)}, name=f"repo-{size}")
    user.git(repo, "gc", "--quiet")
    return repo


def edit(root, size):
    mark = secrets.token_hex(4)
    write_files(root, {name(n): f"value = {mark!r}, {n}\n" for n in range(0, size, 100)})
    write_files(root, {f"added/{mark}.py": mark})
    return f"added/{mark}.py"


def with_git(user, repo, size):
    tree = user.root / "plain"
    user.git(repo, "worktree", "add", "--quiet", "-b", "plain", tree)
    added = edit(tree, size)
    user.git(tree, "add", "--all")
    user.git(tree, "commit", "--quiet", "-m", "work")
    user.git(repo, "merge", "--quiet", "--ff-only", "plain")
    user.git(repo, "worktree", "remove", "--force", tree)
    user.git(repo, "branch", "--quiet", "-d", "plain")
    return added


def with_ccr(user, repo, size):
    options = {"chain_name": "bench", "run_id": secrets.token_hex(4), "home": user.ccr_home}
    location, _ = plan_location(str(repo), isolate=True, untrusted=False, **options)
    workspace = workspace_at(location)
    workspace.open([], lambda message: None)
    with workspace.open_for_segment(user.tmp, contained=True):
        added = edit(location.root, size)
    workspace.seal("work")
    workspace.changes()
    workspace.save_unsealed(user.tmp / "saved")
    workspace.merge()
    assert not workspace.remove()
    return added


def seconds(side, user, repo, size):
    """By the clock, and of CPU."""
    os.sync()  # or one side pays for writing out the other's files
    start, used = time.perf_counter(), sum(os.times()[:4])
    added = side(user, repo, size)
    taken = time.perf_counter() - start, sum(os.times()[:4]) - used
    assert (repo / added).exists()
    return taken


def measure(user, size):
    """Each side's medians. They take turns, and turns at going first."""
    repo, times = make_repo(user, size), {with_git: [], with_ccr: []}
    for number in range(ROUNDS):
        for side in list(times)[:: -1 if number % 2 else 1]:
            times[side].append(seconds(side, user, repo, size))
    return [[statistics.median(column) for column in zip(*rows, strict=True)] for rows in times.values()]


def main():
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder).resolve())
        write_files(user.home, {".config/git/config": "[gc]\nauto = 0\n"})
        os.environ.clear()
        os.environ.update(user.env)
        results = {size: measure(user, size) for size in (SMALL, LARGE)}
    print(f"Medians of {ROUNDS} rounds, in seconds by the clock (and of CPU)")
    for size, ((git, git_cpu), (ccr, ccr_cpu)) in results.items():
        print(
            f"{size:6} files  git {git:5.2f} ({git_cpu:5.2f})  ccr {ccr:5.2f} ({ccr_cpu:5.2f})  "
            f"ratio {ccr / git:.2f} ({ccr_cpu / git_cpu:.2f})"
        )
    (git, _), (ccr, ccr_cpu) = results[LARGE]
    small, small_cpu = results[SMALL][1]
    print(f"Ten times the files takes ccr {ccr / small:.1f} ({ccr_cpu / small_cpu:.1f}) times as long")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
    print(f"Limits: {MOST_OVER_GIT} over git on {LARGE} files, {MOST_FOR_TENFOLD} for ten times the files")
    return int(ccr / git > MOST_OVER_GIT or ccr / small > MOST_FOR_TENFOLD)


if __name__ == "__main__":
    sys.exit(main())
