"""Runs chains through the installed `ccr`, and looks at what they leave behind."""

import json
import subprocess
from pathlib import Path

import psutil

from tests.helpers.support import CCR, crashed


class Run:
    """A finished `ccr … --json`. The summary's fields are its attributes."""

    def __init__(self, done):
        assert not crashed(done), done.stderr
        self.stderr = done.stderr
        self.summary = json.loads(done.stdout)
        assert self.summary["exit_code"] == done.returncode, done.stderr

    def __getattr__(self, name):
        return self.summary[name]

    def __repr__(self):
        return f"Run({self.summary})\n{self.stderr}"

    def ended(self, exit_code, reason):
        assert (self.exit_code, self.reason) == (exit_code, reason), self.stderr
        return self

    @property
    def work(self):
        return Path(self.workspace)

    @property
    def attempts(self):
        return [(each["name"], each["status"]) for each in self.segments]

    @property
    def rechecks(self):
        return [(each["name"], each["verdict"]) for each in self.segments if each["kind"] == "recheck"]


class Driver:
    def __init__(self, user, repo, backend):
        self.user, self.repo, self.backend = user, repo, backend
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()

    def ccr(self, *args, **options):
        return self.user.ccr(*args, **{"cwd": self.repo, **options})

    def git(self, *args):
        return self.user.git(self.repo, *args)

    def arguments(self, segments, args, answers, top):
        auto = ["--auto"] if answers is None else []
        return [
            "chain",
            self.user.chain(*segments, **top),
            "--json",
            f"--backend={self.backend}",
            *auto,
            *args,
        ]

    def run(self, *segments, args=(), answers=None, env=None, cwd=None, **top):
        """Under --auto, unless `answers` is piped to the pauses. `top` holds the chain's own keys."""
        arguments = self.arguments(segments, args, answers, top)
        return Run(self.ccr(*arguments, input=answers or "", env=env, cwd=cwd or self.repo))

    def resume(self, *args, answers=None, run="last"):
        auto = ["--auto"] if answers is None else []
        return Run(self.ccr("runs", "resume", run, "--json", *auto, *args, input=answers or ""))

    def merge(self, run, *args, answers=""):
        """Runs `ccr runs merge`, and returns the run as it stands afterwards."""
        done = self.ccr("runs", "merge", run.id, *args, input=answers)
        shown = self.ccr("runs", "show", run.id, "--json", check=True).stdout
        return Run(subprocess.CompletedProcess(done.args, done.returncode, shown, done.stdout + done.stderr))

    def start(self, *segments, args=(), interactive=False, env=None, **top):
        """Like `run`, but returns the process. Give it to `finish`."""
        arguments = self.arguments(segments, args, "" if interactive else None, top)
        return self.start_command(*arguments, env=env)

    def start_command(self, *arguments, env=None):
        with open(self.user.root / f"stderr-{len(self._started)}", "wb") as log:
            process = subprocess.Popen(
                [CCR, *map(str, arguments)],
                cwd=self.repo,
                env=self.user.env | (env or {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        process.shown = lambda: Path(log.name).read_text(encoding="utf-8", errors="replace")
        self._started.append(process)
        return process

    def finish(self, process, answers=""):
        stdout, _ = process.communicate(answers)
        return Run(subprocess.CompletedProcess(process.args, process.returncode, stdout, process.shown()))

    def workspaces(self):
        return sorted((self.user.ccr_home / "work").glob("*"))

    def processes(self):
        """Those at work in this test's own workspaces."""
        found = psutil.process_iter(["cwd"])
        return [each for each in found if Path(each.info["cwd"] or "/").is_relative_to(self.user.ccr_home)]

    def containers(self):
        if self.backend != "container":
            return []
        import docker

        with docker.from_env().api as api:
            return api.containers(all=True, filters={"label": f"ccr.home={self.user.ccr_home}"})
