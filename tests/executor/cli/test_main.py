import json
import os
import subprocess
import sys

import click
import pytest

from containers.errors import SandboxError
from executor import __version__
from executor.cli import exit_status, main
from executor.cli.command_names import COMMANDS
from executor.cli.root import root
from executor.errors import CcrError, UsageError
from profiles.errors import ProfileError
from tests.helpers.profile_homes import custom
from tests.helpers.support import CCR


@pytest.mark.parametrize("word", ["version", "-v", "--version"])
def test_the_version_has_cc_runs_three_spellings(user, word):
    assert user.ccr(word).stdout == f"ccr {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_loads_and_has_help(name, capsys):
    assert exit_status.run([name, "-h"]) == 0
    assert f"Usage: ccr {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        (["__chain_guard"], {"click", "profiles", "containers"}),
        (["--help"], {"pydantic", "rich", "docker", "yaml", "guard"}),
        (["missing"], {"pydantic", "rich", "docker", "yaml", "prompt_toolkit", "asyncio", "filelock"}),
    ],
)
def test_a_quick_command_imports_nothing_heavy(user, args, unwanted):
    lines = user.ccr(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "executor.cli.main" in imported
    assert not imported & unwanted


def test_a_guard_hook_that_cannot_even_load_blocks_the_call(monkeypatch):
    monkeypatch.setitem(sys.modules, "guard.hook", None)
    monkeypatch.setattr(sys, "argv", ["ccr", "__chain_guard"])
    with pytest.raises(SystemExit) as ended:
        main.main()
    assert ended.value.code == 2


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (CcrError("a\x1b[2J"), 1, r"a\x1b[2J"),
        (UsageError("b"), 2, "b"),
        (ProfileError("c"), 2, "c"),
        (SandboxError("d"), 2, "d"),
        (OSError(28, "No space left", "file"), 1, "file: No space left"),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_a_failure_is_one_safe_message_and_its_own_status(monkeypatch, capsys, error, code, message):
    def fail():
        raise error

    monkeypatch.setattr(root, "get_command", lambda *_: click.Command("ls", callback=fail))
    assert exit_status.run(["ls"]) == code
    assert capsys.readouterr().err.strip() == f"ccr: {message}"


@pytest.mark.parametrize("command", [["chain", "x.yaml"], ["batch"], ["runs", "resume"]])
def test_bad_usage_with_json_still_prints_one_object(user, command):
    done = user.ccr(*command, "--json", "--no-such-flag")
    result = json.loads(done.stdout)
    assert (done.returncode, result["exit_code"], result["reason"]) == (2, 2, "invalid")


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
def test_text_that_the_output_cannot_hold_is_spelled_out(user, encoding):
    custom(user, "智谱🚀")
    assert r"\U0001f680" in user.ccr("ls", env={"PYTHONIOENCODING": encoding}, check=True).stdout


@pytest.mark.posix
def test_a_closed_stdin_reads_as_an_empty_one(user):
    done = user.run("sh", "-c", '"$0" profile add new <&-', CCR)
    assert (done.returncode, "The key is missing" in done.stderr) == (2, True)


@pytest.mark.posix
def test_a_reader_that_has_left_causes_no_complaint(user):
    custom(user, "work")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([CCR, "ls"], env=user.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
