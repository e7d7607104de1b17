"""A workdir with links and neighbours, and ways to ask the guard about it. No command here is ever run."""

import json
from pathlib import Path

from guard.judge import judge
from guard.policy import Policy

FOLDER = Path(__file__).parents[1] / "guard"


def load(name):
    return [json.loads(line) for line in (FOLDER / name).read_text(encoding="utf-8").splitlines()]


def call(tool, cwd=None, **fields):
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": fields, "cwd": cwd}


class Bed:
    def __init__(self, root, links=True):
        self.root = root
        self.work, self.out, self.home, self.tmp = (
            root / name for name in ("work", "outside", "home", "tmp")
        )
        for folder in ("work/src/deep", "work/docs", "outside", "work-evil", "home/.ccr/profiles", "tmp"):
            (root / folder).mkdir(parents=True)
        if links:
            (self.work / "link-out").symlink_to(self.out)
            (self.work / "link-in").symlink_to(self.work / "src")
            (self.work / "dangling").symlink_to(self.out / "missing.txt")
        self.policy = Policy(
            workdir=str(self.work),
            home=str(self.home),
            tmpdir=str(self.tmp),
            private_paths=(str(self.home / ".ccr"), str(self.home / ".cc-switch/cc-switch.db")),
        )

    def fill(self, text):
        return text.replace("{WORK}", self.work.as_posix()).replace("{OUT}", self.out.as_posix())

    def ask(self, tool, fields, cwd=None, **policy):
        filled = {
            name: self.fill(value) if isinstance(value, str) else value for name, value in fields.items()
        }
        return judge(self.policy._replace(**policy), call(tool, cwd and self.fill(cwd), **filled))

    def bash(self, command, **policy):
        return self.ask("Bash", {"command": command}, **policy)

    def powershell(self, command, **policy):
        return self.ask("PowerShell", {"command": command}, **policy)

    def decide(self, case):
        """The decision on a case from a .jsonl file."""
        policy = {
            "deny_commands": tuple(case.get("deny", ())),
            "allow_paths": tuple(map(self.fill, case.get("allow_paths", ()))),
        }
        return self.ask(case["tool"], case["input"], case.get("cwd"), **policy)


def spellings():
    """Each line of spellings.txt as its tool, its command and the gate that should block it."""
    found = []
    for line in (FOLDER / "spellings.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("## "):
            tool, gate = line[3:].replace("allowed", "").split(": ")
        elif line:
            found.append((tool, line.replace("⏎", "\n"), gate))
    return found
