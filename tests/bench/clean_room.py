"""What a clean check costs on a real project with many dependency files: `python -m tests.bench.clean_room`.

It needs an engine, npm, and a CCR_IMAGE with Node. Whole runs with a stored set-up are timed, each once
the last one's trash is deleted. A check costs what it adds to a run without one. It fails past its limit.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from executor.workspace.safe_files import remove_tree, walk
from tests.helpers.driver import Driver
from tests.helpers.real_projects import commit_archive, fetch_archive, reach_package_indexes
from tests.helpers.support import User, wait_until

PROJECT = {"ecosystem": "node", "name": "minimist", "version": "1.2.8"}
FEWEST_FILES, ROUNDS, LIMIT = 10_000, 9, 1.5
CHANGE = {"name": "change", "run": "echo '// A remark.' >> index.js"}
CHECK = {"name": "tests", "run": "tape 'test/**/*.js'", "review": True}
CHAINS = {"none": [], "plain": [CHECK | {"clean": False}], "clean": [CHECK]}


def seconds(function, *args, **options):
    began = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - began


def run(driver, checks):
    driver.run(CHANGE, *checks, setup="auto").ended(0, "passed")


def main():
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder).resolve())
        reach_package_indexes(user)
        driver = Driver(
            user, commit_archive(user, fetch_archive(PROJECT, user.root / "archive")), "container"
        )
        run(driver, [])
        (stored,) = user.ccr_home.glob("setups/*/files")
        files, times = sum(1 for _ in walk(stored)), {name: [] for name in (*CHAINS, "copy")}
        for _ in range(ROUNDS):
            for name, checks in CHAINS.items():
                times[name].append(seconds(run, driver, checks))
                wait_until(lambda: not any(user.ccr_home.glob("trash/*")))
            times["copy"].append(
                seconds(subprocess.run, ["cp", "-a", stored, user.root / "copy"], check=True)
            )
            remove_tree(user.root / "copy")
    none, plain, clean, copy = map(statistics.median, times.values())
    ratio = (clean - none) / (plain - none + copy)
    print(f"{files} files. A plain check costs {plain - none:.2f} s, and `cp -a` {copy:.2f} s.")
    print(f"A clean check costs {clean - none:.2f} s, or {ratio:.2f} times their sum.")
    return int(files < FEWEST_FILES or ratio > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
