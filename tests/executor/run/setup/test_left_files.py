"""What set-up leaves is not part of the work."""

import pytest

from tests.executor.run.setup.rig import cached, entry_folders, offline, said
from tests.helpers.steps import check, contents, saved_files, sh
from tests.helpers.support import write_files

pytestmark = pytest.mark.posix

TRACKED = dict.fromkeys(("rewritten.txt", "taken.txt", "deleted.txt", "docs/old.txt"), "committed\n")
LEAVE = """
mkdir -p .venv/bin generated vendor/clone
echo installed | tee .venv/bin/tool generated/a.txt generated/b.txt uv.lock package-lock.json > docs/new.txt
echo installed | tee -a rewritten.txt >> taken.txt
rm deleted.txt
git init -q vendor/clone
git -C vendor/clone commit -q --allow-empty -m Clone
"""
SHOW = (
    'for name in rewritten deleted docs/new; do echo "${name#*/}=$(cat $name.txt 2>/dev/null | xargs)"; done'
)
AS_LEFT = {"rewritten": "committed installed", "deleted": "", "new": "installed"}


def test_only_what_a_segment_changes_is_merged_or_saved(both):
    start = both.user.commit(both.repo, TRACKED)
    edit = "echo edited | tee -a taken.txt uv.lock generated/a.txt generated/mine.txt >> .venv/bin/tool"
    work = sh(
        f'{edit}; test -d vendor/clone/.git && echo "new=$(git ls-files -o --exclude-standard | xargs)"'
    )
    run = both.run(work, setup=offline(LEAVE)).ended(0, "passed")
    assert said(run) == {"new": ""}
    assert both.git("diff", "--name-only", start).split() == ["generated/mine.txt", "taken.txt", "uv.lock"]
    assert (both.repo / "taken.txt").read_text() == "committed\ninstalled\nedited\n"
    assert (both.repo / "uv.lock").read_text() == "installed\nedited\n"
    assert saved_files(both, run) == {"generated/a.txt": b"installed\nedited\n"}
    assert "Add them to .gitignore" not in run.stderr and both.git("status", "--porcelain") == ""


@pytest.mark.docker
def test_a_stored_entry_never_overwrites_a_tracked_file_of_another_commit(boxed):
    boxed.user.commit(boxed.repo, TRACKED)
    boxed.user.commit(boxed.repo, {"was-file": "committed\n", "was-folder/inner": "committed\n"})
    replace = "rm -r was-file was-folder; mkdir was-file; touch was-file/inner; ln -s docs was-folder"
    setup = offline(
        f"{LEAVE}{replace}; mkdir locked; touch locked/file; chmod 0 locked/file locked", inputs=["README.md"]
    )
    boxed.run(sh("true"), setup=setup).ended(0, "no-changes")
    same = boxed.run(sh(f"{SHOW}; test -L was-folder -a -f was-file/inner"), setup=setup).ended(
        0, "no-changes"
    )
    assert cached(same) and said(same) == AS_LEFT and same.saved == []

    names = ("rewritten.txt", "deleted.txt", "docs/new.txt", "generated/a.txt")
    start = boxed.user.commit(boxed.repo, dict.fromkeys(names, "newer\n"))
    run = boxed.run(sh(f"{SHOW}; cat generated/b.txt >> generated/a.txt"), setup=setup)
    assert cached(run) and said(run) == dict.fromkeys(AS_LEFT, "newer")
    assert boxed.git("diff", "--name-only", start) == "generated/a.txt"
    assert (boxed.repo / "generated/a.txt").read_text() == "newer\ninstalled\n"


def test_on_the_worktree_backend_set_up_is_approved_and_never_stored(host):
    marker = host.user.root / "ran"
    setup = offline('echo ran >> "$MARKER"', env={"MARKER": str(marker)})
    host.run(sh("true"), setup=setup, answers="q\n").ended(5, "stopped")
    assert not marker.exists()
    assert not cached(host.resume(answers="y\ny\ny\n"))
    assert marker.read_text() == "ran\n" and entry_folders(host) == []


def test_a_rollback_and_a_recheck_keep_what_set_up_left(host):
    start = host.user.commit(host.repo, TRACKED)
    edit = 'test -e "$ONCE" || { touch "$ONCE"; echo undone | tee -a taken.txt >> uv.lock; }'
    once = {"ONCE": str(host.user.root / "once")}
    work = sh(f"{SHOW}; {edit}; cat taken.txt uv.lock > README.md") | {"env": once}
    run = host.run(work, setup=offline(LEAVE), answers="y\ny\nr\n\ny\ny\n").ended(0, "passed")
    assert ("work", "rolled-back") in run.attempts and said(run) == AS_LEFT
    assert host.git("diff", "--name-only", start) == "README.md" and run.saved == []
    assert (host.repo / "README.md").read_text() == "committed\ninstalled\ninstalled\n"

    tests = check(SHOW, clean=False)
    run = host.run(sh("touch a", "a"), tests, sh("touch b", "b"), setup=offline(LEAVE)).ended(0, "passed")
    assert run.rechecks == [("tests", "pass")] and said(run) == AS_LEFT and run.saved == []
    assert host.git("diff", "--name-only", start).split() == ["README.md", "a", "b"]


@pytest.mark.docker
def test_a_folder_that_is_no_repository_is_set_up_and_stored_too(boxed):
    folder = boxed.user.root / "folder"
    write_files(folder, {**TRACKED, ".venv/mine": "The user's own.\n"})
    before = contents(folder)
    segments = [sh(f"{SHOW}; test ! -e .venv/mine"), check("test -f .venv/bin/tool")]
    assert not cached(boxed.run(*segments, setup=offline(LEAVE), cwd=folder))
    run = boxed.run(sh("pwd > where.txt", "where"), *segments, setup=offline(LEAVE), cwd=folder)
    assert cached(run) and said(run) == AS_LEFT and run.saved == []
    assert contents(folder) == before | {"where.txt": f"{folder}\n".encode()}
