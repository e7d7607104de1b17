"""ccr as it is shipped: built, installed outside the checkout, and run on a real project."""

import shutil
import sys
import sysconfig

import pytest

from executor.agent.scripted import Call
from tests.helpers.driver import Run
from tests.helpers.support import PROJECT, bash, read, verdict

SHIPPED = ("containers", "executor", "guard", "profiles")


def install(user, download, source):
    """The dependencies are borrowed from the environment of the tests, which saves fetching them."""
    project = user.repo(
        {name: (PROJECT / name).read_bytes() for name in ("pyproject.toml", "README.md")}, "ccr"
    )
    for package in SHIPPED:
        shutil.copytree(PROJECT / package, project / package, ignore=shutil.ignore_patterns("__pycache__"))
    user.commit(project, {})
    venv, builder = user.root / "venv", download("hatchling", "hatchling")
    user.run(sys.executable, "-m", "venv", "--without-pip", venv, check=True)
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-index", "--find-links", builder]
    wanted = f"git+{project.as_uri()}"
    if source == "wheel":
        user.run(*pip, "wheel", *offline, "-w", user.root, project, check=True)
        (wanted,) = user.root.glob("*.whl")
    user.run(*pip, "--python", venv / "bin/python", "install", *offline, wanted, check=True)
    shutil.rmtree(project)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin/ccr"


@pytest.mark.docker
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_agent_edits_tests_and_commits_in_a_real_project(user, model, real_repo, download, source):
    ccr = install(user, download, source)
    edit = {
        "file_path": "idna/intranges.py",
        "old_string": "import bisect",
        "new_string": "import bisect  # x",
    }
    model.scripts = {
        "<plan>": [Call("Grep", {"pattern": "import bisect"})],
        "<edit>": [
            read("idna/intranges.py"),
            Call("Edit", edit),
            bash("python3 -m unittest tests.test_intranges && git commit -qam 'Say why bisect works'"),
        ],
    }
    chain = user.chain(
        {"name": "plan"},
        {"name": "edit", "allow_tools": ["Read", "Edit", "Bash"]},
        {"name": "review", "review": True},
    )
    for word, exit_code, reason in (("needs-work", 3, "review"), ("pass", 0, "passed")):
        model.scripts["<review>"] = [verdict(word)]
        model.requests.clear()
        run = Run(user.run(ccr, "chain", chain, "--auto", "--json", cwd=real_repo)).ended(exit_code, reason)
        assert run.backend == "container"
        assert any("Ran 8 tests" in text and "OK" in text for each in model.requests for text in each.results)
        assert "Say why bisect works" in user.git(real_repo, "log", "-1", run.commit)
        assert ("bisect  # x" in (real_repo / "idna/intranges.py").read_text()) == (word == "pass")
    user.run(ccr, "runs", "report", "last", cwd=real_repo, check=True)
    user.run(ccr, "chain", "init", check=True)
