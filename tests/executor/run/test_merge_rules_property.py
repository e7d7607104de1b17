"""Over seeded random chains: if ccr merges with no override, the `run:` reviews pass on the user's new HEAD.

CCR_TEST_CHAINS sets how many chains are tried. Every change sets or clears one of a few flag files, and every
`run:` review forbids a pair of flags, so that changes which pass alone can fail together.
"""

import os
import random
import re
from collections import Counter

import pytest

from tests.helpers.driver import Driver
from tests.helpers.steps import check, meanwhile, sh
from tests.helpers.support import bash, verdict, wait_until

pytestmark = pytest.mark.posix

CHAINS = int(os.environ.get("CCR_TEST_CHAINS", 16))
FLAGS = "abcd"
FORMS = ("{}", "{}\necho ok", "{} | tail -5", "cd . && sh -c '{}' && true\necho ok")
QUESTION = re.compile(r"^\[y\] .*\[q\] stop$", re.MULTILINE)


def next_question(process, answered):
    """The pause's question, or None once ccr has ended."""
    wait_until(lambda: process.poll() is not None or QUESTION.findall(process.shown())[answered:])
    return next(iter(QUESTION.findall(process.shown())[answered:]), None)


class RandomRun:
    """One random chain, with a random user who commits, edits the workspace and skips segments."""

    def __init__(self, seed, driver, model):
        self.chance, self.driver, self.model = random.Random(seed), driver, model
        self.conditions = {}
        # No review is a precondition, because this first change is never skipped and never undone.
        self.segments = [sh(f"touch started; {self.flip()}", "s0")]
        kinds = (self.change, self.run_review, self.run_review, self.model_review)
        for number in range(1, self.chance.randint(3, 5)):
            self.segments.append(self.chance.choice(kinds)(f"s{number}"))
        self.segments.insert(self.chance.randint(1, len(self.segments)), self.run_review("tests"))
        for index, segment in enumerate(self.segments):
            if index and segment.get("review") and self.chance.random() < 0.3:
                segment["retry"] = {"from": self.chance.choice(self.segments[:index])["name"], "max": 1}

    def flip(self):
        flag = self.chance.choice(FLAGS)
        return f"if [ -e {flag} ]; then rm {flag}; else touch {flag}; fi"

    def change(self, name):
        if self.chance.random() < 0.8:
            return sh(self.flip(), name)
        self.model.scripts[f"<{name}>"] = [bash(self.flip()), meanwhile(self.maybe_commit)]
        return {"name": name, "allow_tools": ["Bash"]}

    def run_review(self, name):
        self.conditions[name] = "test ! -e {} -o ! -e {}".format(*self.chance.sample(FLAGS, 2))
        script = self.chance.choice(FORMS).format(self.conditions[name])
        if self.chance.random() < 0.15:
            script += f"\ntouch {self.chance.choice(FLAGS)}"
        return check(script, name, recheck=self.chance.random() < 0.85)

    def model_review(self, name):
        edits = [bash(self.flip())] * (self.chance.random() < 0.5)
        self.model.scripts[f"<{name}>"] = [*edits, self.judge, meanwhile(self.maybe_commit)]
        return {"name": name, "review": True, "allow_tools": ["Bash"]}

    def judge(self, _):
        return verdict("pass" if self.chance.random() < 0.85 else "needs-work")

    def maybe_commit(self):
        if self.chance.random() < 0.25:
            self.driver.user.run("sh", "-c", self.flip(), cwd=self.driver.repo, check=True)
            self.driver.user.commit(self.driver.repo, {})

    def play(self):
        process, answered = self.driver.start(*self.segments, interactive=True), 0
        while question := next_question(process, answered):
            self.maybe_commit()
            if self.chance.random() < 0.1:
                self.driver.user.run("sh", "-c", self.flip(), cwd=self.driver.workspaces()[0], check=True)
            skips = answered and "[s]" in question and self.chance.random() < 0.08
            process.stdin.write("s\n" if skips else "y\n")
            process.stdin.flush()
            answered += 1
        return self.driver.finish(process)


@pytest.mark.timeout(120 + 30 * CHAINS)
def test_whatever_is_merged_passes_every_run_review(user, model):
    endings = Counter()
    for seed in range(CHAINS):
        with Driver(user, user.repo(name=f"repo-{seed}"), "worktree") as driver:
            chain = RandomRun(seed, driver, model)
            run = chain.play()
            assert run.reason in ("passed", "review"), (seed, run)
            assert (driver.repo / "started").exists() == (run.status == "merged"), (seed, run)
            endings[run.status, bool(run.rechecks)] += 1
            if run.status != "merged":
                driver.ccr("runs", "discard", run.id, "--yes", check=True)
                continue
            assert driver.git("status", "--porcelain") == ""
            for review in (each for each in chain.segments if each.get("recheck")):
                passed = (
                    user.run("sh", "-c", chain.conditions[review["name"]], cwd=driver.repo).returncode == 0
                )
                assert passed, (seed, review, run)
    print(endings)
    # The chains must reach both sides of the rule, or it could not fail.
    assert endings["merged", True] and endings["kept", True]
