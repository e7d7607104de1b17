"""Chains in a storm of provider faults: `python -m tests.bench.storm [COUNT]`. All must end alike."""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.helpers.driver import Driver
from tests.helpers.storm import weather
from tests.helpers.support import User


def one_chain(seed):
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder).resolve())
        run, tree, faults = weather(
            Driver(user, user.repo(), "worktree" if seed and seed % 2 else "container"), seed
        )
    if run.exit_code:
        print(f"Seed {seed}: {run.message}", flush=True)
    return tree, faults, sum(each["status"] == "interrupted" for each in run.segments)


def main(count="50"):
    calm = one_chain(None)[0]
    with ThreadPoolExecutor(4) as pool:
        trees, faults, long_waits = zip(*pool.map(one_chain, range(int(count))), strict=True)
    print(
        f"{trees.count(calm)} of {count} ended with the calm run's tree, after {sum(long_waits)} long waits."
    )
    print(dict(Counter(fault for each in faults for fault in each)))
    return int(trees.count(calm) < len(trees))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
