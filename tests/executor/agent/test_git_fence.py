"""The guard keeps the agent's git from changing the user's checkout and settings."""

import pytest

from tests.helpers.steps import sh
from tests.helpers.support import bash, write_files

pytestmark = pytest.mark.posix


def test_the_agents_git_may_read_the_users_checkout_but_not_change_it(host, model, user, repo):
    write_files(repo, {"README.md": "Not committed yet.\n"})
    writes = [f"git -C {repo} reset --hard", f"GIT_DIR={repo}/.git git tag x", "git config --global a.b c"]
    model.scripts = {"<edit>": [*map(bash, writes), bash(f"git -C {repo} status --short")]}
    run = host.run({"name": "edit", "allow_tools": ["Bash"]}).ended(0, "no-changes")
    *refusals, status = model.requests[-1].results
    assert run.segments[0]["blocked"] == 3 and all("(path gate)" in refusal for refusal in refusals)
    assert "M README.md" in status
    assert "path gate" in host.run(sh(writes[0])).ended(2, "invalid").message

    def traces():
        reset = (repo / "README.md").read_text() == "A project.\n"
        return [reset, host.git("tag") == "x", "[a]" in (user.home / ".gitconfig").read_text()]

    assert not any(traces())
    user.run("bash", "-c", " && ".join(writes), check=True)
    assert all(traces())
