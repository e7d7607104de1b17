"""The pause, with piped answers and on a real pseudo-terminal."""

import os
import subprocess
from contextlib import contextmanager

import click
import pytest

from executor.agent.scripted import Fail, Say
from tests.helpers.support import CCR, bash, verdict, wait_until, write
from tests.helpers.terminal import taking_terminal

ONE, TWO = {"name": "one"}, {"name": "two"}
QUESTION = "[q] stop"


@pytest.fixture(autouse=True)
def scripts(model):
    model.scripts = {"<one>": [write("one.txt")], "<two>": [write("two.txt")]}


def merged(driver):
    return set(driver.git("ls-files").split()) - {"README.md"}


def test_every_segment_is_approved_the_last_included(host):
    run = host.run(ONE, TWO, answers="\ufeff\r\nY\r\n").ended(0, "passed")
    assert run.stderr.count(QUESTION) == 2
    assert merged(host) == {"one.txt", "two.txt"}


@pytest.mark.parametrize("answers", ["", "q\n", "n\n", "no\n", "maybe\n"])
def test_a_refusal_or_the_end_of_input_stops_and_resume_finishes(host, model, answers):
    run = host.run(ONE, TWO, answers=answers).ended(5, "stopped")
    assert run.attempts == [("one", "done")] and not merged(host)
    assert host.resume(answers="y\n").ended(0, "passed").attempts == [("one", "done"), ("two", "done")]
    assert sum(request.step == 0 for request in model.requests) == 2


def test_a_stop_at_the_last_pause_is_asked_again_on_resume(host):
    host.run(ONE, answers="what?\ns\ne\n").ended(5, "stopped")
    host.resume(answers="").ended(5, "stopped")
    assert not merged(host)
    host.resume(answers="y\n").ended(0, "passed")


def test_the_pause_shows_what_is_being_approved(host, model):
    model.scripts["<one>"] = [
        write(".envrc"),
        bash("echo ran"),
        bash("git push"),
        write(".ccr-chain/findings.md", "One finding."),
        verdict("pass"),
        Say("The [bold]answer[/x]."),
    ]
    segment = {**ONE, "review": True, "allow_tools": ["Write", "Bash"]}
    pause = host.run(segment, {**TWO, "optional": True}, answers="d\nq\n").stderr.partition("== one")[2]
    for expected in (
        "pass",
        "$0.00",
        "The [bold]answer[/x].",
        ".envrc  SENSITIVE",
        "echo ran",
        "Bash git push",
    ):
        assert expected in pause
    assert "One finding." in pause and "optional" in pause and "+written" in pause


def test_s_skips_the_next_segment(host):
    run = host.run(ONE, TWO, {"name": "three"}, answers="s\ny\n").ended(0, "passed")
    assert run.attempts == [("one", "done"), ("two", "skipped"), ("three", "done")]
    assert merged(host) == {"one.txt"}


def test_a_skip_approves_neither_a_command_on_the_host_nor_the_merge(host):
    commands = [{"name": name, "run": f"echo x> {name}.txt"} for name in ("a", "b", "c")]
    run = host.run(*commands, answers="s\n").ended(5, "stopped")
    assert run.attempts == [("a", "skipped")] and "| echo x> b.txt" in run.stderr
    run = host.resume(answers="y\ns\n").ended(5, "stopped")
    assert "[y] merge" in run.stderr and not merged(host)
    host.resume(answers="y\n").ended(0, "passed")
    assert merged(host) == {"b.txt"}


def test_the_pause_after_a_resumed_segment_shows_its_partial_work_too(host, model):
    model.scripts["<one>"] = [write(".envrc", "partial\n"), Fail(400, "No credit.")]
    host.run(ONE, TWO).ended(1, "error")
    model.scripts["<one>"] = [write("one.txt")]
    shown = host.resume(answers="d\nq\n").stderr
    assert ".envrc  SENSITIVE" in shown and "+partial" in shown and "+written" in shown


def test_e_replaces_the_next_prompt(host, model):
    model.scripts["<新>"] = [write("other.txt")]
    host.run(ONE, TWO, answers="e\n<新> after {{prev.output}}\ny\n").ended(0, "passed")
    assert model.requests[-1].prompt.startswith("<新> after Done.")
    assert merged(host) == {"one.txt", "other.txt"}


def test_r_rolls_back_and_runs_again_with_the_note(host, model):
    model.scripts["<two>"] = [
        lambda request: write("right.txt" if "Mind it" in request.prompt else "wrong.txt")
    ]
    run = host.run(ONE, TWO, answers="y\nr\nMind it\ny\n").ended(0, "passed")
    assert run.attempts == [("one", "done"), ("two", "rolled-back"), ("two", "done")]
    assert merged(host) == {"one.txt", "right.txt"}
    assert "wrong.txt" in host.ccr("runs", "show", "last").stdout


@pytest.mark.parametrize("answers", ["y\n", "r\nAgain\nr\nOnce more\ny\n"])
def test_edits_made_at_a_pause_are_kept_and_void_no_review(host, model, answers):
    model.scripts["<two>"] = [verdict("pass")]
    process = host.start(ONE, {**TWO, "review": True}, interactive=True)
    process.stdin.write("y\n")
    process.stdin.flush()
    wait_until(lambda: process.shown().count(QUESTION) == 2)
    (host.workspaces()[0] / "mine.txt").write_text("mine")
    host.finish(process, answers).ended(0, "passed")
    assert merged(host) == {"one.txt", "mine.txt"}


def test_on_the_host_a_first_command_waits_for_approval(both, user):
    run = both.run({"name": "setup", "run": "echo x> ran.txt"}, answers="").ended(5, "stopped")
    assert (run.work / "ran.txt").exists() == (both.backend == "container")


def test_the_worktree_backend_warns_of_what_it_lacks_and_refuses_untrusted(host):
    stderr = host.run({**ONE, "allow_hosts": ["example.com"]}, isolate=False).stderr
    for expected in ("warning: --auto", "warning: isolate: false", "warning: allow_hosts is not enforced"):
        assert expected in stderr
    message = host.run(ONE, args=["--untrusted"]).ended(2, "invalid").message
    assert "WSL 2" in message and "devcontainer" in message


def test_a_change_to_the_users_checkout_during_a_segment_is_named(host, model):
    def meddle(_):
        (host.repo / "README.md").write_text("Changed from outside.")
        return Say("Done.")

    model.scripts["<two>"] = [meddle]
    stderr = host.run(ONE, TWO).stderr
    assert stderr.count("checkout changed") == 1 and "ran: README.md" in stderr


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.shown = descriptor, process, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, text):
        while text.encode() not in self.shown:
            self.shown += os.read(self.descriptor, 65536)
        before, _, self.shown = self.shown.partition(text.encode())
        return before.decode()

    def ask(self):
        return self.expect(" stop\r\n> ")


@contextmanager
def on_terminal(host, *segments, **env):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen(
        taking_terminal(CCR, "chain", host.user.chain(*segments), "--backend=worktree"),
        cwd=host.repo,
        env=host.user.env | {"TERM": "xterm-256color", **env},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.close(theirs)
        terminal = Terminal(ours, process)
        try:
            yield terminal
        finally:
            process.kill()
            if terminal.descriptor:
                os.close(ours)


@pytest.mark.posix
def test_keys_typed_while_a_segment_runs_approve_nothing(host, model):
    with on_terminal(host, ONE) as terminal:
        model.scripts["<one>"] = [lambda _: terminal.type("y\n\ny") or write("one.txt")]
        terminal.ask()
        terminal.type("q\n")
        terminal.expect("Kept.")
        assert terminal.process.wait() == 5
    assert not merged(host)


@pytest.mark.posix
def test_on_a_terminal_d_pages_and_e_opens_the_editor(host, model):
    model.scripts["<edited>"] = [write("other.txt")]
    tools = {
        "PAGER": "sh -c 'sed s/^/paged:/; echo waits; exec sleep 60'",
        "EDITOR": """sh -c 'echo "<edited> was $(cat "$0")" > "$0"'""",
    }
    with on_terminal(host, ONE, TWO, **tools) as terminal:
        assert "waiting" in terminal.ask()
        terminal.type("d\n")
        assert "paged:\x1b[32m+written" in terminal.expect("waits")
        terminal.type("\x03")  # is for the pager, and not for the run
        terminal.ask()
        terminal.type("e\n")
        terminal.ask()
        terminal.type("\n")
        terminal.expect("Merged.")
        assert terminal.process.wait() == 0
    assert model.requests[-1].prompt.startswith("<edited> was <two>")


@pytest.mark.posix
def test_a_long_answer_stays_inside_its_quotation(host, model):
    model.scripts["<one>"] = [Say("x" * 76 + "Files changed " + "宽" * 50)]
    with on_terminal(host, ONE) as terminal:
        answer = click.unstyle(terminal.ask()).partition("Answer\r\n")[2].partition("\r\nThe whole run")[0]
    assert [row.rstrip() for row in answer.split("\r\n")] == [
        f"  | {row}" for row in ("x" * 76, "Files changed", "宽" * 38, "宽" * 12)
    ]


@pytest.mark.posix
def test_ctrl_c_at_a_pause_keeps_the_work(host):
    with on_terminal(host, ONE) as terminal:
        terminal.ask()
        terminal.type("\x03")
        terminal.expect("ccr runs resume")
        assert terminal.process.wait() == 130
    assert (host.workspaces()[0] / "one.txt").exists()


@pytest.mark.posix
def test_a_closed_terminal_seals_the_work(host):
    segment = {"name": "slow", "run": "echo work > new.txt; while echo more; do sleep 0.05; done"}
    with on_terminal(host, segment) as terminal:
        terminal.ask()
        terminal.type("y\n")
        terminal.expect("| more")
        os.close(terminal.descriptor)
        terminal.descriptor = None
        assert terminal.process.wait() == 130
    assert host.git("log", "--all", "--format=%s", "--", "new.txt") == "[ccr chain] slow"
    assert not host.processes()
