"""Ten times the repositories in a batch: `python -m tests.bench.batch [ROUNDS]`. It fails past a limit."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from executor.agent.scripted import ScriptedModel
from tests.helpers.batch_rig import EDIT, Agent, Batches
from tests.helpers.support import KEY, User

FEW, MANY, JOBS = 5, 50, 4
MAX_RATIO, MAX_MB = 12, 200


def resident_mb(ccr):
    """ccr and the Python processes that it starts. git and the containers are not counted."""
    total = 0
    with suppress(psutil.Error):
        for process in (ccr, *ccr.children()):
            total += process.memory_info().rss if process is ccr or "janitor" in str(process.cmdline()) else 0
    return total / 1e6


def measure(size):
    """Seconds, and peak memory."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(key=KEY) as model:
        user = User(Path(folder).resolve())
        user.profile("scripted", model.url)
        agent = Agent(model)
        with Batches(user) as batches:
            order = batches.order(batches.repos(*(f"repo-{number}" for number in range(size))), EDIT)
            start, peak = time.perf_counter(), 0
            process = batches.start(*order, f"--jobs={JOBS}")
            ccr = psutil.Process(process.pid)
            while True:
                peak = max(peak, resident_mb(ccr))
                with suppress(subprocess.TimeoutExpired):
                    stdout, _ = process.communicate(timeout=0.1)
                    break
            seconds = time.perf_counter() - start
            assert process.returncode == 0 and len(agent.reached) == size, process.shown()
            assert all(run["patch"] for run in json.loads(stdout)["runs"])
    return seconds, peak


def main(rounds=3):
    """The sizes take turns, so that a busy moment costs each the same."""
    taken = [{size: measure(size) for size in (FEW, MANY)} for _ in range(int(rounds))]
    seconds = {size: statistics.median(each[size][0] for each in taken) for size in (FEW, MANY)}
    peaks = {size: max(each[size][1] for each in taken) for size in (FEW, MANY)}
    print(f"Median of {rounds} batches with --jobs {JOBS}; limits {MAX_RATIO} times and {MAX_MB} MB")
    for size in (FEW, MANY):
        print(f"{size:3} repositories {seconds[size]:6.1f} s  {peaks[size]:4.0f} MB")
    print(f"Ratio {seconds[MANY] / seconds[FEW]:.1f}")
    return int(seconds[MANY] / seconds[FEW] > MAX_RATIO or max(peaks.values()) >= MAX_MB)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
