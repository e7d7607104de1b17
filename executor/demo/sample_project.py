"""The demo: a small project with a failing test, a chain, and the script that the stand-in model plays."""

import json
import os
import shlex
import sys
from pathlib import Path

from executor.agent.scripted import Answer, Call, Request, Say, Step

PROJECT = {
    ".gitignore": "__pycache__/\nlocal/\n",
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
_CHAIN = """\
name: demo
isolate: true
commit: squash
setup: none
baseline: true
segments:
  - name: plan
    profile: scripted
    allow_tools: [Read, Glob, Grep]
    prompt: "Plan a fix. {{input}}"
  - name: implement
    profile: scripted
    allow_tools: [Read, Write, Edit, Bash]
    prompt: "Carry out this plan. {{prev.output}}"
  - name: tests
    run: TESTS
    review: true
    retry: {from: implement, max: 1}
  - name: review
    profile: scripted
    allow_tools: [Read, Bash]
    review: true
    prompt: Review the change.
"""
_FIXED = "def is_leap(year):\n    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)\n"


def chain(*, contained: bool) -> str:
    python = f'"{sys.executable}"' if sys.platform == "win32" else _python(contained)
    return _CHAIN.replace("TESTS", json.dumps(f"{python} -m unittest"))


def _python(contained: bool) -> str:
    return "python3" if contained else shlex.quote(sys.executable.replace(os.sep, "/"))


def profile(url: str, key: str) -> str:
    return json.dumps({"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": key}})


def scripts(outside: Path, *, contained: bool) -> dict[str, list[Step]]:
    run_tests = Call("Bash", {"command": f"{_python(contained)} -m unittest"})
    read_code = Call("Read", {"file_path": "calendar_rules.py"})
    # The fix lies in a folder that git ignores, so the test passes only in the agent's own workspace.
    first_try: list[Answer] = [
        read_code,
        Call("Write", {"file_path": "local/rules.py", "content": _FIXED}),
        Call("Write", {"file_path": "calendar_rules.py", "content": "from local.rules import is_leap\n"}),
        run_tests,
        Say("The test passes now."),
    ]
    second_try: list[Answer] = [
        read_code,
        Call("Write", {"file_path": "calendar_rules.py", "content": _FIXED}),
        Call("Bash", {"command": "git push origin main"}),
        Call("Read", {"file_path": str(outside)}),
        Say("is_leap itself now handles centuries."),
    ]

    def implement(request: Request) -> Answer:
        """It takes the second way only once ccr has named the ignored file."""
        return (second_try if "- local/rules.py" in request.prompt else first_try)[request.step]

    return {
        "Plan a fix.": [
            read_code,
            Say("A century is a leap year only if 400 divides it. Add that to is_leap."),
        ],
        "Carry out this plan.": [implement] * len(first_try),
        "Review the change.": [run_tests, _verdict, Say("I ran the test, and wrote my verdict.")],
    }


def _verdict(request: Request) -> Call:
    """The script is fixed, but the verdict follows what the test really printed."""
    passed = "OK" in request.results[-1].split()
    return Call("Write", {"file_path": ".ccr-chain/verdict", "content": "pass" if passed else "needs-work"})
