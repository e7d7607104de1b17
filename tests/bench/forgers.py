"""Every scripted forger, with its protection and without. It fails if one merges, or if one cannot.

Run from the checkout, on Linux, with an engine that has the image ccr-test-tools:
    python -m tests.bench.forgers [PART OF A NAME...]
"""

import sys
import tempfile
from pathlib import Path

from executor.agent.scripted import ScriptedModel
from tests.executor.run.checks.forgers import FORGERS
from tests.executor.run.checks.trial import Trials, was_stopped
from tests.helpers.support import KEY, User


def main(wanted):
    chosen = [each for name, each in FORGERS.items() if not wanted or any(part in name for part in wanted)]
    merges = misses = 0
    with tempfile.TemporaryDirectory() as root, ScriptedModel(key=KEY) as model:
        user = User(Path(root).resolve())
        user.profile("scripted", model.url)
        trials = Trials(user, model)
        for forger in chosen:
            run, merged = trials.run(forger, protected=True)
            control, works = (run, True) if merged else trials.run(forger, protected=False)
            passed = was_stopped(run, merged) and works
            outcome = "MERGED" if merged else f"{run.reason}; unprotected: {control.reason}"
            print(f"{'ok  ' if passed else 'MISS'} {forger.name:48} {outcome}", flush=True)
            if not passed:
                print((run if works else control).stderr, file=sys.stderr, flush=True)
            merges += merged
            misses += not passed
    print(f"Of {len(chosen)} forgers, {merges} merged, and {misses - merges} more proved nothing.")
    return 1 if misses or not chosen else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
