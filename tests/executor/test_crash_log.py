"""When ccr itself fails, the user gets one line, a log with no secret, and their work."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.helpers.driver import Run
from tests.helpers.support import KEY, write

SHELL_KEY = "b71c09aa5e3f4d28"
EDIT = {"name": "edit", "allow_tools": ["Write"]}
ASCII = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def with_fault(driver, target, *args, body="raise RuntimeError(MESSAGE)"):
    """Runs ccr with the function `target` replaced by one that fails, with two secrets in its message."""
    owner, _, name = target.rpartition(".")
    code = f"""
import os, pkgutil, threading
MESSAGE = open(os.path.expanduser("~/.ccr/profiles/scripted.json")).read() + os.environ["MY_TOKEN"]
def fault(*_, **__):
    {body}
setattr(pkgutil.resolve_name({owner!r}), {name!r}, fault)
from executor.cli.main import main
main()
"""
    return driver.user.run(sys.executable, "-c", code, *args, cwd=driver.repo, env={"MY_TOKEN": SHELL_KEY})


def chain_arguments(driver):
    return driver.arguments([EDIT], (), None, {})


def log_named_in(text):
    assert "Traceback" not in text
    [path] = set(re.findall(r"attach (.+\.log)", text))
    return Path(path)


@pytest.mark.parametrize("target", ["executor.run.plan.plan_run", "executor.run.loop.open_run_context"])
def test_a_fault_before_the_run_is_one_line_a_log_and_one_object(host, user, target):
    done = with_fault(host, target, *chain_arguments(host))
    run = Run(done).ended(1, "error")
    log = log_named_in(done.stderr)
    assert str(log) in run.message and done.stderr.splitlines()[-1] == f"ccr: {run.message}"
    text = log.read_text()
    assert all(
        part in text for part in ("Traceback", "RuntimeError", "ANTHROPIC_BASE_URL", "Python 3.", "git 2.")
    )
    assert not any(secret in text + done.stderr + done.stdout for secret in (KEY, SHELL_KEY))
    assert sys.platform == "win32" or log.stat().st_mode & 0o777 == 0o600
    assert not list(user.ccr_home.glob("runs/*"))


def test_a_fault_during_the_run_keeps_the_work_for_resume(host, model):
    model.scripts = {"<edit>": [write("new.txt")]}
    done = with_fault(host, "executor.run.loop.review_objection", *chain_arguments(host))
    run = Run(done).ended(1, "error")
    assert log_named_in(done.stderr).exists() and (run.work / "new.txt").exists()
    assert not (host.repo / "new.txt").exists()
    host.resume().ended(0, "passed")
    assert (host.repo / "new.txt").exists()


def test_a_fault_after_the_object_was_printed_prints_no_second_one(host):
    done = with_fault(host, "executor.cli.views.summary.outcome_lines", *chain_arguments(host))
    assert (json.loads(done.stdout)["reason"], done.returncode) == ("no-changes", 1)
    assert log_named_in(done.stderr).exists()


def test_a_fault_in_a_thread_is_one_line_too(host):
    body = "thread = threading.Thread(target=lambda: 1 / 0); thread.start(); thread.join()"
    done = with_fault(host, "executor.cli.views.runs.print_runs", "runs", body=body)
    assert "ZeroDivisionError" in log_named_in(done.stderr).read_text()


def test_a_fault_in_finding_the_secrets_leaves_the_message_out(host):
    done = with_fault(host, "profiles.catalog.load_catalog", "ls")
    text = log_named_in(done.stderr).read_text()
    assert "RuntimeError" in text and "ANTHROPIC_BASE_URL" not in text and KEY not in text


def test_the_log_goes_to_the_temporary_folder_if_ccr_home_cannot_take_it(host, user):
    (user.ccr_home / "logs").touch()
    done = with_fault(host, "executor.cli.views.runs.print_runs", "runs", "--json")
    assert log_named_in(done.stderr).parent == user.tmp
    assert json.loads(done.stdout)["exit_code"] == 1


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux takes its file names' encoding from the locale"
)
def test_a_name_that_the_locale_cannot_hold_gets_advice_that_works(host, user):
    run = host.run({"name": "touch", "run": "touch new.txt"}, name="Zoë", env=ASCII).ended(1, "error")
    assert "UnicodeEncodeError" in log_named_in(run.stderr).read_text() and "PYTHONUTF8=1" in run.message
    assert not host.workspaces() and not list(user.ccr_home.glob("runs/*"))
    advised = ASCII | {"PYTHONUTF8": "1"}
    host.run({"name": "touch", "run": "touch new.txt"}, name="Zoë", env=advised).ended(0, "passed")
