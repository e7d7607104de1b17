"""Runs `ccr batch` on scratch repositories, against a model that can tell which one is calling."""

import os
import re
import threading
from collections import Counter
from pathlib import Path

from executor.agent.scripted import Say
from tests.helpers.driver import Driver
from tests.helpers.support import read, write

CALL_COST = 0.0008
EDIT = {"name": "edit"}


def count(variable, default):
    return int(os.environ.get(variable, default))


def name_in(request):
    return re.search(r"I am (\S+)", request.results[0])[1]


class Agent:
    """Reads the repository's name and writes a file. In those named in `held`, it then waits to be let go."""

    def __init__(self, model, held=()):
        self.held, self.reached, self.waiting = set(held), Counter(), set()
        self._let_go = threading.Event()
        model.scripts["<edit>"] = [read("NAME"), self._write, self._finish]

    def let_go(self):
        self._let_go.set()

    def _write(self, request):
        self.reached[name_in(request)] += 1
        return write("NEW", f"Made for {name_in(request)}.\n")

    def _finish(self, request):
        if name_in(request) in self.held:
            self.waiting.add(name_in(request))
            self._let_go.wait(150)
        return Say("Done.")


class Batches(Driver):
    def __init__(self, user):
        super().__init__(user, user.root, "container")

    def repos(self, *names):
        for name in names:
            self.user.repo({"NAME": f"I am {name}\n"}, name)
        return list(names)

    def order(self, repos, *segments, **top):
        """The arguments that name a chain and a list."""
        listed = self.user.root / "repos.txt"
        listed.write_text("\n".join(repos), encoding="utf-8")
        return [self.user.chain(*segments, **top), "--repos", listed]

    def arguments(self, words, *_):
        """`run` and `start` take the command's own arguments."""
        return ["batch", *words, "--json"]

    def assert_applies(self, entry):
        """The patch is with the submitter, and makes in its repository what the agent made."""
        repo = self.user.root / entry["repo"]
        assert Path(entry["patch"]).is_relative_to(self.user.ccr_home)
        self.user.git(repo, "apply", entry["patch"])
        assert (repo / "NEW").read_text() == f"Made for {entry['repo']}.\n"


def outcomes(batch):
    return {entry["repo"]: entry["outcome"] for entry in batch.runs}


def files_holding(folder, text):
    return [path for path in Path(folder).rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
