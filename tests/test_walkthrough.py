"""Types the commands of docs/walkthrough.md into a real terminal, in a real project."""

import re

import pytest

from executor.agent.scripted import Say, ScriptedModel
from tests.helpers.forge import Forge
from tests.helpers.real_projects import reach_package_indexes
from tests.helpers.support import KEY, PROJECT, bash, verdict, wait_until
from tests.helpers.tmux import in_tmux

pytestmark = [pytest.mark.docker, pytest.mark.needs("tmux", "gh")]

PAGE = (PROJECT / "docs/walkthrough.md").read_text("utf-8")
COMMANDS = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", PAGE)).splitlines()


def adds(kind, body):
    return bash(
        f"printf '\\n\\ndef ensure_{kind}(s):\\n    return {body}\\n' >> six.py; "
        f"printf '\\n\\ndef test_ensure_{kind}():\\n' >> test_six.py; "
        f"""echo '    assert six.ensure_{kind}("ab") == {kind}(["ab"])' >> test_six.py"""
    )


def first_task(request):
    if "one item" in request.prompt:
        return bash("sed -i 's/return list(s)$/return [s] if isinstance(s, str) else list(s)/' six.py")
    return adds("list", "list(s)") if len(request.body["messages"]) <= 2 else Say("It looks right to me.")


SCRIPTS = {
    "Review the work": [verdict("pass")],
    "ensure_list": [first_task],
    "ensure_tuple": [adds("tuple", "(s,)")],
}


class Reader:
    """Types the page's commands in their order."""

    def __init__(self, tmux):
        self._tmux, self.left = tmux, list(COMMANDS)

    def begins(self, words):
        assert words in self.left[0]
        self._tmux.enter(f"clear; {self.left.pop(0)}; echo ended $? {len(self.left)}.")

    def sees_status(self, status):
        ended = wait_until(lambda: re.search(rf"ended (\d+) {len(self.left)}\.", self._tmux.screen), 300)
        assert int(ended[1]) == status, self._tmux.screen
        return self._tmux.screen

    def runs(self, words, status=0):
        self.begins(words)
        return self.sees_status(status)


def look_inside(tmux):
    tmux.expect("ccr ")
    wait_until(lambda: re.search(r"ccr \w{8}:", tmux.screen))
    tmux.enter("pytest -q -k ensure_list")
    tmux.expect("1 failed")
    tmux("resize-window", "-x", "110", "-y", "50")
    tmux.enter("until stty size | grep '50 110'; do sleep 0.1; done; echo re$((1))sized; sleep 600")
    tmux.expect("re1sized")
    tmux("send-keys", "C-c")
    tmux.enter("top")
    tmux.expect("PID USER")
    tmux("send-keys", "q")
    wait_until(lambda: tmux.screen.rstrip().endswith(("$", "#")))
    tmux.enter("exit")


def test_the_walk_through_ends_in_two_pull_requests(user, third_party):
    repo = third_party("six", "1.17.0")
    reach_package_indexes(user)
    with ScriptedModel(SCRIPTS, KEY) as model, Forge(user, repo) as forge, in_tmux(user, repo) as tmux:
        reader = Reader(tmux)
        reader.begins("profile add")
        for question, answer in (("URL", model.url), ("Model", ""), ("Key", KEY)):
            wait_until(
                lambda question=question: question.lower() in tmux.screen.lower().strip().split("\n")[-1]
            )
            tmux.enter(answer)
        assert KEY not in reader.sees_status(0)
        reader.runs("doctor")
        assert "pytest" in reader.runs("--dry-run")
        assert "ccr runs continue" in reader.runs("--keep", status=3)
        assert "def ensure_list" in reader.runs("diff")
        reader.begins("shell")
        look_inside(tmux)
        reader.sees_status(0)
        reader.runs("continue")
        assert "/pull/1" in reader.runs("runs pr")
        reader.runs("--detach")
        assert "/pull/2" in reader.runs("wait")
        assert reader.left == []
    for pull, line in zip(forge.pulls, ("return [s] if", "return (s,)"), strict=True):
        assert pull["draft"] and "passed ccr's merge rules" in pull["body"]
        assert forge.git("rev-list", "--count", f"main..{pull['headRefName']}") == "1"
        assert line in forge.git("diff", "main", pull["headRefName"])
    assert user.git(repo, "rev-parse", "HEAD") == forge.git("rev-parse", "main")
