"""Fixtures for tests that go through the installed `ccr` command."""

import subprocess
import sys
import tarfile

import pytest
from filelock import FileLock

from tests.helpers.driver import Driver
from tests.helpers.support import missing


@pytest.fixture
def repo(user):
    return user.repo()


@pytest.fixture
def host(user, model, repo):
    """Runs chains in `repo` on the worktree backend."""
    with Driver(user, repo, "worktree") as driver:
        yield driver


@pytest.fixture
def boxed(user, model, repo, engine):
    """Runs chains in `repo` on the container backend. The test needs the mark `docker`."""
    with Driver(user, repo, "container") as driver:
        yield driver


@pytest.fixture
def both(user, model, repo, backend_name):
    """Runs chains in `repo`, once on each backend."""
    with Driver(user, repo, backend_name) as driver:
        yield driver


@pytest.fixture(scope="session")
def download(pytestconfig):
    """Fetches packages once with pip, as this machine has it set up, and returns their folder."""

    def fetch(name, *pip_args):
        folder = pytestconfig.cache.mkdir(f"download-{name}")
        with FileLock(f"{folder}.lock"):
            if not any(folder.iterdir()):
                command = [
                    sys.executable,
                    "-m",
                    "pip",
                    "download",
                    "-q",
                    "--retries=1",
                    "-d",
                    folder,
                    *pip_args,
                ]
                if subprocess.run(command, capture_output=True).returncode:
                    missing(f"a package index, to download {name}")
        return folder

    return fetch


@pytest.fixture
def third_party(user, download):
    """Unpacks a project's source archive, and commits it as a repository."""

    def unpack(name, version):
        (archive,) = download(name, "--no-deps", f"--no-binary={name}", f"{name}=={version}").iterdir()
        with tarfile.open(archive) as source:
            members = [member for member in source if member.isfile()]
            files = {each.name.split("/", 1)[1]: source.extractfile(each).read() for each in members}
        return user.repo({**files, ".gitignore": "__pycache__/\n.venv/\n.pytest_cache/\n"}, name)

    return unpack


@pytest.fixture
def real_repo(third_party):
    """idna 3.10. `python3 -m unittest tests.test_intranges` runs some of its tests, with no dependency."""
    return third_party("idna", "3.10")
