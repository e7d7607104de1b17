"""A chain of three segments on each backend, against the same in bare `claude -p`. It fails past a limit.

Run from the checkout, on Linux, with an engine and CCR_IMAGE:  python -m tests.bench.chain
"""

import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from executor.agent.binary import find_claude
from executor.agent.scripted import ScriptedModel
from tests.helpers.support import CCR, KEY, User, bash

NAMES = ("plan", "implement", "check")
CALLS, ROUNDS, SCALED_ROUNDS, LONG_ROUNDS = 30, 9, 3, 5
LIMITS = {"worktree": 1.35, "container": 1.6}
LONG_PROMPT = "A line of the notes that a long conversation has gathered.\n" * 6500
"""It makes each request about 400 kB."""
SCALING_LIMIT, MEMORY_LIMIT_MB = 12, 200


def bare(user, repo, model, text):
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    for name in NAMES:
        flags = ["--tools=Bash", "--allowedTools=Bash", "--no-session-persistence"]
        user.run(find_claude(), "-p", *flags, cwd=repo, env=env, input=f"<{name}>{text}", check=True)
    return 0


def chained(user, repo, backend, text):
    """Returns the peak memory in MB of ccr's own process."""
    chain = user.chain(
        *({"name": name, "prompt": f"<{name}>{{{{input}}}}", "allow_tools": ["Bash"]} for name in NAMES)
    )
    (user.root / "input").write_text(text)
    argv, peak = [CCR, "chain", chain, "--auto", f"--backend={backend}", f"--input-file={user.root}/input"], 0
    with subprocess.Popen(
        argv, cwd=repo, env=user.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as ccr:
        # It prints its summary last. To look more often would take a core from what is measured.
        while not select.select([ccr.stdout], [], [], 0.25)[0]:
            peak = max(peak, psutil.Process(ccr.pid).memory_info().rss)
        ccr.communicate()
    assert ccr.returncode == 0
    return peak / 10**6


def measure(way, calls, text):
    scripts = {f"<{name}>": [bash(f"echo {n} >> {name}.txt") for n in range(calls)] for name in NAMES}
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(scripts, KEY) as model:
        user = User(Path(folder).resolve())
        user.profile("scripted", model.url)
        user.env["SHELL"] = shutil.which("bash")  # as in the container
        repo, began = user.repo(), time.perf_counter()
        peak = bare(user, repo, model, text) if way == "bare" else chained(user, repo, way, text)
        seconds = time.perf_counter() - began
        assert all(len((repo / f"{name}.txt").read_text().split()) == calls for name in NAMES)
    return seconds, peak


def medians(calls, rounds, text=" Go."):
    """The ways take turns, so that a busy moment costs each the same."""
    runs = [{way: measure(way, calls, text) for way in ("bare", *LIMITS)} for _ in range(rounds)]
    return {
        way: (statistics.median(run[way][0] for run in runs), max(run[way][1] for run in runs))
        for way in runs[0]
    }


def main():
    small, large, failed = medians(CALLS, ROUNDS), medians(10 * CALLS, SCALED_ROUNDS), False
    print(f"{len(NAMES)} segments of {CALLS} shell calls (median of {ROUNDS}), then of {10 * CALLS}")
    for way, (seconds, _) in small.items():
        ratio, growth, peak = seconds / small["bare"][0], large[way][0] / seconds, large[way][1]
        memory = f", ccr's peak {peak:.0f} MB" * (way in LIMITS)
        print(
            f"{way:10} {seconds:5.2f} s, {ratio:.2f} of bare; ten times the calls: {growth:.1f} times{memory}"
        )
        failed |= way in LIMITS and (ratio > LIMITS[way] or growth > SCALING_LIMIT or peak > MEMORY_LIMIT_MB)
    long = medians(CALLS, LONG_ROUNDS, LONG_PROMPT)
    print(f"The same with requests of about 400 kB (median of {LONG_ROUNDS})")
    for way, (seconds, _) in long.items():
        print(f"{way:10} {seconds:5.2f} s, {seconds / long['bare'][0]:.2f} of bare")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
