"""Where a container shows the workspace, what may be written there, and what is on PATH."""

import pytest

from tests.executor.run.setup.rig import IDLE, cached, offline, said
from tests.helpers.driver import Run
from tests.helpers.steps import check, sh
from tests.helpers.support import bash, write, write_files

pytestmark = pytest.mark.docker

WHERE = 'echo "where=$PWD"'
GIT = (
    'git fsck --no-dangling && git add -A && git commit -qm Mine && echo "log=$(git log --format=%s | xargs)"'
)
TOOL = r"""
mkdir -p .venv/bin
printf '#!/bin/sh\necho "$GREETING from $0"\n' > .venv/bin/tool
chmod +x .venv/bin/tool
echo "set-up=$GREETING"
"""


def test_the_workspace_stands_at_the_checkouts_path_and_hides_the_real_one(boxed):
    write_files(boxed.user.root, {"repo/private.txt": "private\n", "spec/spec.txt": "granted\n"})
    boxed.git("config", "marker.name", "private")
    probe = f"""{WHERE}
        echo "private=$(cat {boxed.repo}/private.txt 2>/dev/null)"
        echo "config=$(find {boxed.repo} /ccr/git -name config | xargs -r grep -l marker)"
        echo "spec=$(cat ../spec/spec.txt)"
        touch {boxed.repo}/new.txt; {GIT}
    """
    run = boxed.run(sh(probe) | {"allow_paths": ["../spec"]}, args=["--keep"]).ended(0, "requested")
    expected = {"where": str(boxed.repo), "private": "", "config": "", "spec": "granted"}
    assert said(run) == expected | {"log": "Mine First commit"}
    assert (run.work / "new.txt").exists() and not (boxed.repo / "new.txt").exists()

    probe = f'{WHERE}; echo "private=$(cat {boxed.repo}/private.txt)"'
    run = boxed.run(sh(probe) | {"allow_paths": ["private.txt"]}).ended(0, "no-changes")
    assert said(run) == {"where": str(boxed.user.ccr_home / "work" / run.id), "private": "private"}


def test_git_works_from_a_linked_worktree_of_a_clone_that_borrows_its_objects(boxed):
    clone = boxed.user.root / "clone"
    boxed.git("clone", "-q", "--shared", ".", clone)
    boxed.user.commit(clone, {"second.txt": "2\n"}, "Second")
    boxed.user.git(clone, "worktree", "add", "-q", "inner")
    for start in (clone / "inner", clone):
        run = boxed.run(sh(f"{WHERE}; touch new.txt; {GIT}"), cwd=start).ended(0, "passed")
        assert said(run) == {"where": str(start), "log": "Mine Second First commit"}
        assert (start / "new.txt").exists()


def test_commands_and_the_agents_shell_get_the_chains_variables_and_set_ups_programs(boxed, model):
    boxed.user.commit(boxed.repo, {"sub/build/old.txt": "Old.\n", "sub/dist/old.txt": "Old.\n"})
    start = boxed.repo / "sub"
    model.scripts["<edit>"] = [bash("tool"), bash("rm -rf dist"), write(start / "new.txt")]
    chain = boxed.user.chain(
        sh('echo "command=$(tool)"; rm -rf build /ccr/cache/old; touch /ccr/cache/new')
        | {"env": {"GREETING": "own"}},
        {"name": "edit", "allow_tools": ["Bash", "Write"]},
        check('echo "check=$(tool)"'),
        setup=offline(f"rm -rf .venv; mkdir -p /ccr/cache/old{TOOL}"),
        env={"GREETING": "hello"},
    )
    run = Run(boxed.ccr("chain", chain, "--auto", "--json", cwd=start)).ended(0, "passed")
    tool = start / ".venv/bin/tool"
    assert said(run) == {"set-up": "hello", "command": f"own from {tool}", "check": f"hello from {tool}"}
    from_tool, removal, _ = model.requests[-1].results
    assert f"hello from {tool}" in from_tool and "redline" in removal
    assert boxed.git("ls-files", "sub").split() == ["sub/dist/old.txt", "sub/new.txt"]


def test_the_users_own_commands_may_not_clear_what_is_unknown_or_outside(boxed):
    commands = ["rm -rf .", "rm -rf ../other", 'rm -rf "$FOLDER"', "rm -rf .git", "rm -rf build ~/../etc"]
    segments = [sh(command, f"s{number}") for number, command in enumerate(commands)]
    run = boxed.run(*segments, IDLE, setup="rm -rf /usr", args=["--dry-run"]).ended(2, "invalid")
    assert len(run.message.splitlines()) == len(commands) + 1


def test_a_clone_of_a_url_stands_in_workspace_and_its_entry_is_used_again(boxed):
    arguments = {"setup": offline(TOOL), "args": ["--repo", boxed.repo.as_uri()], "cwd": boxed.user.root}
    first, second = (boxed.run(sh('echo "tool=$(tool)"'), **arguments) for _ in range(2))
    assert (cached(first), cached(second)) == (False, True)
    assert said(second) == {"tool": " from /workspace/repo/.venv/bin/tool"}
