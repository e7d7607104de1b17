"""What ccr adds to a bare Python's start: `python -m tests.bench.start`. It fails past the budget."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.helpers.profile_homes import cc_switch, custom
from tests.helpers.support import CCR, User

BUDGET_MS = 150
ROUNDS = 40
PROFILES_PER_SOURCE = 20
BARE = "python -c pass"
COMMANDS = {
    BARE: [sys.executable, "-c", "pass"],
    "ccr --version": [CCR, "--version"],
    "ccr NAME (a launch)": [CCR, "own-7"],
    "ccr ls": [CCR, "ls"],
}


def milliseconds(user, argv):
    start = time.perf_counter()
    subprocess.run(argv, env=user.env, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000


def measure(user):
    """The commands take turns, so that a busy moment costs each the same."""
    rounds = [{name: milliseconds(user, argv) for name, argv in COMMANDS.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in COMMANDS}


def main():
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder))
        user.env["CCR_CLAUDE"] = shutil.which("true")  # so that Claude Code's own start is not counted
        for number in range(PROFILES_PER_SOURCE):
            custom(user, f"own-{number}")
            cc_switch(user, f"switched-{number}")
        medians = measure(user)
    print(f"Median of {ROUNDS} starts, with {2 * PROFILES_PER_SOURCE} profiles; budget +{BUDGET_MS} ms")
    for name, median in medians.items():
        print(f"{name:22} {median:6.1f} ms  {median - medians[BARE]:+6.1f} ms")
    return int(max(medians.values()) - medians[BARE] >= BUDGET_MS)


if __name__ == "__main__":
    sys.exit(main())
