"""What the tests of set-up share."""

import json
import re

from tests.helpers.steps import sh

INSTALL = "mkdir .venv; cat /proc/sys/kernel/random/uuid | tee .venv/id > /ccr/cache/id"
"""It leaves a new id each time it runs."""
SHOW = sh('echo "workspace=$(cat .venv/id)"; echo "cache=$(cat /ccr/cache/id)"', "show")
IDLE = sh("true")


def offline(command=INSTALL, **keys):
    """A set-up with no network."""
    return {"run": command, "network": "none", **keys}


def said(run):
    """The `name=value` lines that the run's commands printed."""
    return dict(re.findall(r"^  \| ([\w-]+)=(.*)$", run.stderr, re.MULTILINE))


def cached(run):
    """Whether the latest set-up of a run that ended well came from the store."""
    assert run.exit_code == 0, run.stderr
    return [each["cached"] for each in run.segments if each["kind"] == "setup"][-1]


def stored(driver, *args, env=None):
    return json.loads(driver.ccr("runs", "cache", "--json", *args, env=env, check=True).stdout)


def entry_folders(driver):
    return sorted((driver.user.ccr_home / "setups").glob("*"))
