"""The demo: a small project with a failing test, a chain, and the script that the stand-in model plays."""

import json
import os
import shlex
import sys
from pathlib import Path

from executor.agent.scripted import Call, Request, Say, Step

PROJECT = {
    ".gitignore": "__pycache__/\n",
    "calendar_rules.py": "def is_leap(year):\n    return year % 4 == 0\n",
    "test_calendar_rules.py": """\
import unittest

from calendar_rules import is_leap


class LeapYears(unittest.TestCase):
    def test_centuries(self):
        self.assertEqual([is_leap(year) for year in (1900, 2000, 2024)], [False, True, True])
""",
}
TASK = "The leap year test fails."
CHAIN = """\
name: demo
isolate: true
segments:
  - name: plan
    profile: scripted
    allow_tools: [Read, Glob, Grep]
    prompt: "Plan a fix. {{input}}"
  - name: implement
    profile: scripted
    allow_tools: [Read, Edit, Bash]
    prompt: "Carry out this plan. {{prev.output}}"
  - name: review
    profile: scripted
    allow_tools: [Read, Bash]
    review: true
    prompt: Review the change.
"""


def profile(url: str, key: str) -> str:
    return json.dumps({"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": key}})


def scripts(outside: Path, *, contained: bool) -> dict[str, list[Step]]:
    python = "python3" if contained else shlex.quote(sys.executable.replace(os.sep, "/"))
    run_tests = Call("Bash", {"command": f"{python} -m unittest"})
    read_code = Call("Read", {"file_path": "calendar_rules.py"})
    fix = {
        "old_string": "year % 4 == 0",
        "new_string": "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)",
    }
    return {
        "Plan a fix.": [
            read_code,
            Say("A century is a leap year only if 400 divides it. Add that to is_leap."),
        ],
        "Carry out this plan.": [
            read_code,
            Call("Edit", {"file_path": "calendar_rules.py", **fix}),
            Call("Bash", {"command": "git push origin main"}),
            Call("Read", {"file_path": str(outside)}),
            Say("is_leap now handles centuries."),
        ],
        "Review the change.": [run_tests, _verdict, Say("I ran the test, and wrote my verdict.")],
    }


def _verdict(request: Request) -> Call:
    """The script is fixed, but the verdict follows what the test really printed."""
    passed = "OK" in request.results[-1].split()
    return Call("Write", {"file_path": ".ccr-chain/verdict", "content": "pass" if passed else "needs-work"})
