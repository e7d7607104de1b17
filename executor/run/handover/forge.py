"""Opens or updates a pull request with the user's own `gh`, on the host."""

import os
import re
import subprocess
from pathlib import Path

from executor.errors import CcrError
from executor.programs import find_program
from executor.run.record.state import PullRequest
from executor.workspace.git.remote import Remote

_TIMEOUT = 120
_ADDRESS = re.compile(r"https?://([^/\s]+)/(\S+)/pull/(\d+)")


class ForgeError(CcrError):
    """`gh` failed."""


def has_gh() -> bool:
    return find_program("gh") is not None


def open_or_update(remote: Remote, request: PullRequest, title: str, body: Path, *, ready: bool) -> str:
    """Open the pull request, or replace the body of the one that exists. Returns its address."""
    url = request.url
    if url is None:
        repository = remote.repository if not os.environ.get("GH_REPO") else None
        options = [
            f"--base={request.base}",
            f"--head={request.branch}",
            f"--title={title}",
            f"--body-file={body}",
        ]
        options += ([] if ready else ["--draft"]) + ([f"--repo={repository}"] if repository else [])
        try:
            return _address_in(_gh(remote, "pr", "create", *options))[0]
        except ForgeError as error:
            if "already exists" not in str(error):
                raise
            url = _address_in(str(error))[0]
    # In the gh that Debian and Ubuntu ship, `pr edit` asks for a field that GitHub has retired.
    host, project, number = _address_in(url).groups()
    _gh(
        remote,
        "api",
        f"--hostname={host}",
        "--method=PATCH",
        f"repos/{project}/pulls/{number}",
        f"--field=body=@{body}",
    )
    if ready:
        _gh(remote, "pr", "ready", url)
    return url


def _address_in(text: str) -> re.Match[str]:
    if not (found := _ADDRESS.search(text)):
        raise ForgeError(f"gh named no pull request: {text[-500:]}")
    return found


def _gh(remote: Remote, *args: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [str(find_program("gh")), *args],
            cwd=remote.checkout.root,
            env=env | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise ForgeError(f"gh did not end within {_TIMEOUT} seconds.") from None
    if done.returncode:
        raise ForgeError(f"gh said: {done.stderr.strip()[-1000:]}")
    return done.stdout
