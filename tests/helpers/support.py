"""A scratch user: a home folder, repositories, and `ccr` in an environment built from nothing."""

import ctypes
import json
import os
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
import yaml

from executor.agent.scripted import Call

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
CCR = str(Path(sysconfig.get_path("scripts"), "ccr.exe" if WINDOWS else "ccr"))
PROJECT = Path(__file__).resolve().parents[2]
KEY = "sk-test-0f3b9c7e5a1d"
PASSED_ON = (
    "PATH",
    "DOCKER_HOST",
    "CCR_IMAGE",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "CLAUDE_CODE_GIT_BASH_PATH",
)


def missing(what):
    """Skip, except where the run promised that everything is there."""
    (pytest.fail if os.environ.get("CCR_TEST_REQUIRE_ALL") else pytest.skip)(f"needs {what}")


def use_image(user, engine, name):
    """Have the user's runs use one of the stand-ins that .ci/images.sh makes."""
    if not engine.images.list(name):
        missing(f"the image {name}")
    user.env["CCR_IMAGE"] = name


def bash(command):
    return Call("Bash", {"command": command})


def write(path, content="written\n"):
    return Call("Write", {"file_path": str(path), "content": content})


def read(path):
    return Call("Read", {"file_path": str(path)})


def verdict(text):
    return write(".ccr-chain/verdict", text)


def crashed(done):
    """Whether ccr printed a traceback of its own. One from a segment stands behind a margin."""
    return bool(re.search(r"(?<!\| )Traceback \(most recent call last\)", done.stderr))


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "what the test waits for never happened"
        time.sleep(0.02)
    return result


def wait_for_empty_trash(ccr_home):
    wait_until(lambda: not any(ccr_home.glob("trash/*")))


class User:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.tmp = root / "tmp"
        self.ccr_home = self.home / ".ccr"
        self.tmp.mkdir()
        write_files(self.home, {".gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
        self.env = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        self.env |= dict.fromkeys(("HOME", "USERPROFILE"), str(self.home))
        self.env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.tmp))
        self.env |= {"LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}

    def run(self, *argv, cwd=None, env=None, input="", check=False):
        done = subprocess.run(
            [str(part) for part in argv],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def ccr(self, *args, **options):
        done = self.run(CCR, *args, **options)
        assert not crashed(done), done.stderr
        return done

    def git(self, repo, *args):
        return self.run("git", *args, cwd=repo, check=True).stdout.strip()

    def commit(self, repo, files, message="A commit"):
        write_files(repo, files)
        self.git(repo, "add", "-A")
        self.git(repo, "commit", "-qm", message)
        return self.git(repo, "rev-parse", "HEAD")

    def repo(self, files=None, name="repo"):
        repo = self.root / name
        repo.mkdir(parents=True)
        self.git(repo, "init", "-qb", "main")
        self.commit(repo, files or {"README.md": "A project.\n"}, "First commit")
        return repo

    def profile(self, name, url, key=KEY, variable="ANTHROPIC_AUTH_TOKEN", **more):
        content = {"env": {"ANTHROPIC_BASE_URL": url, variable: key}, **more}
        write_files(self.ccr_home, {f"profiles/{name}.json": json.dumps(content)})

    def chain(self, *segments, **top):
        """Write a chain file outside the repository. A model segment's prompt defaults to `<its name>`."""
        filled = [
            s if "run" in s else {"profile": "scripted", "prompt": f"<{s['name']}>", **s} for s in segments
        ]
        path = self.root / "test.chain.yaml"
        content = {"name": "test", "isolate": True, **top, "segments": filled}
        path.write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), encoding="utf-8")
        return path
