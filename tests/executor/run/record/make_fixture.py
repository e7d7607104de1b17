"""Writes the fixture for the record's present format. It never overwrites.

Run it as `python -m tests.executor.run.record.make_fixture`.
"""

import tempfile
from pathlib import Path

from executor.agent.scripted import Say, ScriptedModel
from executor.run.record.state import FORMAT
from tests.helpers.driver import Driver
from tests.helpers.record_archive import pack
from tests.helpers.support import KEY, User, bash, verdict, write, write_files

EDIT, REVIEW = {"name": "edit", "allow_tools": ["Write", "Bash"]}, {"name": "review", "review": True}


def record_runs(user, model):
    repo = Driver(user, user.repo({"README.md": "A project.\n", ".gitignore": "dist/\n"}), "worktree")
    write_files(user.root / "folder", {"notes.txt": "Notes.\n"})
    folder = Driver(user, user.root / "folder", "worktree")

    model.scripts = {"<edit>": [write("merged.txt")], "<review>": [verdict("pass")]}
    repo.run(EDIT, REVIEW, name="merged").ended(0, "passed")
    model.scripts["<edit>"] = [write("stopped.txt")]
    asked = {**REVIEW, "prompt": "<review> {{input}}"}
    for driver, name in ((repo, "stopped"), (folder, "snapshot")):
        driver.run(EDIT, asked, name=name, args=["-i", "任务"], answers="q\n").ended(5, "stopped")
    model.scripts = {
        "<edit>": [write("refused.txt"), write("dist/out.txt"), bash("git push"), Say("An answer.")],
        "<review>": [write(".ccr-chain/findings.md", "A finding."), verdict("needs-work")],
    }
    repo.run(EDIT, REVIEW, name="refused").ended(3, "review")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(key=KEY) as model:
        user = User(Path(scratch).resolve())
        user.env["GIT_TEMPLATE_DIR"] = str(user.tmp)  # empty, so that git's sample hooks stay out
        user.profile("scripted", model.url)
        record_runs(user, model)
        pack(user.root, ["home/.ccr", "repo", "folder"], Path(__file__).with_name(f"format-{FORMAT}.tar.gz"))
