"""Takes `ccr run` through a published project that was never prepared for it."""

import json
import os
import subprocess
import sys
import tarfile
import time
from dataclasses import dataclass

from containers import ca_variables
from executor.agent.scripted import Say
from tests.helpers.driver import Run
from tests.helpers.support import bash, verdict, wait_until

TOOLS_IMAGE = "ccr-test-tools"
_OF_THE_INDEXES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "npm_config_registry", *ca_variables.FILES)
_COMMENTS = {".py": "# A remark.", ".rs": "// A remark."}


def reach_package_indexes(user):
    """Let the scratch user install from where this machine does."""
    user.env |= {name: os.environ[name] for name in _OF_THE_INDEXES if name in os.environ}


def fetch_archive(project, folder):
    """Download the source archive of a project with an `ecosystem`, a `name` and a `version`, once."""
    name, version = project["name"], project["version"]
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", f"--no-binary={name}"]
        npm = ["npm", "pack", "--silent", "--ignore-scripts"]
        argv = (
            [*pip, f"{name}=={version}"] if project["ecosystem"] == "python" else [*npm, f"{name}@{version}"]
        )
        subprocess.run(argv, cwd=folder, check=True, capture_output=True)
    (archive,) = folder.iterdir()
    return archive


def commit_archive(user, archive):
    with tarfile.open(archive) as source:
        members = [each for each in source if each.isfile()]
        files = {each.name.split("/", 1)[1]: source.extractfile(each).read() for each in members}
    return user.repo(files, "project")


@dataclass
class Trial:
    run: Run
    seconds_to_model: float | None
    hosts: list[str]


def run_task(user, model, repo, command, *args):
    """Run `ccr run` with an agent that types `command` once, and a reviewer that passes anything."""
    wait_until(lambda: not any(user.ccr_home.glob("trash/*")))  # It would share the disk with this run.
    began, asked = time.perf_counter(), []

    def implement(_):
        asked.append(time.perf_counter() - began)
        return bash(command) if len(asked) == 1 else Say("Done.")

    model.scripts = {"Review the work": [verdict("pass")], "<task>": [implement]}
    run = Run(user.ccr("run", "<task>", "--auto", "--json", "-q", *args, cwd=repo))
    logs = (user.ccr_home / "runs" / str(run.id)).glob("attempts/*/events.jsonl")
    events = (json.loads(line) for log in logs for line in log.read_text().splitlines())
    hosts = {event["host"] for event in events if event["type"] == "HostTried" and event["allowed"]}
    return Trial(run, asked[0] if asked else None, sorted(hosts))


def faults_with(user, model, repo, module, *args):
    """Make a harmless change to `module`, and then break it. Returns what went wrong, and the two trials."""
    comment, start = (
        _COMMENTS.get(os.path.splitext(module)[1], "// A remark."),
        user.git(repo, "rev-parse", "HEAD"),
    )
    status = ("status", "--porcelain", "--ignored")
    untracked = user.git(repo, *status)
    first = run_task(user, model, repo, f"printf '\\n%s\\n' '{comment}' >> {module}", *args)
    if first.run.status != "merged":
        return [f"The harmless change was not merged: {first.run.message}"], first, None
    merged, head = (
        user.git(repo, "diff", "--name-only", start).split("\n"),
        user.git(repo, "rev-parse", "HEAD"),
    )
    second = run_task(user, model, repo, f"echo ')(' >> {module}", *args)
    checks = {
        f"The merge holds {merged}.": merged == [module],
        "The checkout has new files.": user.git(repo, *status) == untracked,
        f"The broken module gave {second.run.reason}.": second.run.reason == "review",
        "The broken module was merged.": user.git(repo, "rev-parse", "HEAD") == head,
    }
    return [fault for fault, holds in checks.items() if not holds], first, second
