"""ccr's peak memory, and the size of its record, when a segment prints 1 GB. It fails past the budget.

Run from the checkout, on Linux, with an engine and CCR_IMAGE:  python -m tests.bench.output
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from executor.agent.scripted import ScriptedModel
from executor.run.record.private_files import LOG_LIMIT
from tests.helpers.support import CCR, KEY, User, bash

SIZE = 10**9
BUDGET_MB = 200
RECORD_BUDGET_MB = (1.25 * LOG_LIMIT + 2**20) / 10**6
"""The transcript, and the run's log."""
LINES = f"yes {'x' * 79}"
CASES = {
    "lines of 80 bytes": {"run": f"{LINES} | head -c {SIZE}"},
    "lines of 2 bytes": {"run": f"yes | head -c {SIZE}"},
    "one line of control codes": {"run": f"head -c {SIZE} /dev/zero"},
    "random bytes on stderr": {"run": f"head -c {SIZE} /dev/urandom >&2"},
    "lines of 80 bytes, on a terminal": {"run": f"{LINES} | head -c {SIZE}"},
    "lines of 2 bytes, on a terminal": {"run": f"yes | head -c {SIZE}"},
    "the agent's shell": {"allow_tools": ["Bash"]},
}
FORGED = {"a forged event of 30 MB, one string": 1, "a forged event of 30 MB, 15 strings": 15}
FORGE = """
import json, sys
count = int(sys.argv[1])
blocks = [{"type": "text", "text": "\\U0001f600" + "x" * (30 * 10**6 // count)}] * count
with open(f"/proc/{sys.argv[2]}/fd/1", "w", encoding="utf-8") as events:
    print(json.dumps({"type": "assistant", "message": {"content": blocks}}, ensure_ascii=False), file=events)
"""
"""It runs in the benchmark's own container, and writes into the output of the Claude Code there."""


def drain(fd):
    with suppress(OSError), open(fd, "rb", buffering=0) as stream:
        while stream.read(2**16):
            pass


def measure(user, repo, segment, terminal):
    """The exit status, the seconds, and the peak in MB of ccr or any git that it ran."""
    argv = [CCR, "chain", user.chain({"name": "flood", **segment}), "--auto", "--backend=container"]
    ours, theirs = os.openpty() if terminal else os.pipe()
    threading.Thread(target=drain, args=(ours,), daemon=True).start()
    began, env = time.perf_counter(), user.env | {"TERM": "xterm"}
    with subprocess.Popen(
        argv, cwd=repo, env=env, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs
    ) as ccr:
        os.close(theirs)
        _, status, usage = os.wait4(ccr.pid, 0)
    return os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss * 1024 / 10**6


def main():
    failed = False
    print(
        f"{SIZE / 10**9:g} GB of output; budget {BUDGET_MB} MB of memory, {RECORD_BUDGET_MB:.0f} MB of record"
    )
    for name, segment in (CASES | dict.fromkeys(FORGED, CASES["the agent's shell"])).items():
        command = f"python3 forge.py {FORGED[name]} $PPID" if name in FORGED else f"{LINES} | head -c {SIZE}"
        scripts = {"<flood>": [bash(command)]}
        with tempfile.TemporaryDirectory() as folder, ScriptedModel(scripts, KEY) as model:
            user = User(Path(folder).resolve())
            user.profile("scripted", model.url)
            code, seconds, peak = measure(user, user.repo({"forge.py": FORGE}), segment, "terminal" in name)
            record = sum(path.stat().st_size for path in (user.ccr_home / "runs").rglob("*")) / 10**6
        print(
            f"{name:36} peak {peak:4.0f} MB, record {record:4.1f} MB, {seconds:5.1f} s, exit {code}",
            flush=True,
        )
        failed |= code != 0 or peak >= BUDGET_MB or record >= RECORD_BUDGET_MB
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
