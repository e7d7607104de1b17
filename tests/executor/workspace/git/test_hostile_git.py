"""Nothing that a repository or an agent plants is run or followed on the host.

Each trap only creates a marker file. Each test ends by springing its trap with plain git, or plain reading.
"""

import os
import shutil
import sys

import pytest

from executor.agent.scripted import Say
from tests.helpers.steps import contents, saved_files, script, sh, unguarded
from tests.helpers.support import bash, write_files

pytestmark = [pytest.mark.posix, pytest.mark.every_backend]


@pytest.fixture
def marker(user):
    return user.root / "marker"


def arm(marker):
    """Shell commands that make the repository in the current folder run the trap in every way git has."""
    return (
        f"git config core.fsmonitor 'touch {marker} #' && git config filter.x.clean 'touch {marker}; cat' "
        f"&& git config diff.x.textconv 'touch {marker}; cat' && d=$(git rev-parse --git-dir) "
        "&& mkdir -p $d/info $d/hooks && echo '* filter=x diff=x' > $d/info/attributes "
        "&& for h in pre-commit post-checkout post-index-change reference-transaction; do "
        f"printf '#!/bin/sh\\ntouch {marker}\\n' > $d/hooks/$h; chmod +x $d/hooks/$h; done"
    )


def springs(user, marker, folder, *args):
    assert not marker.exists()
    user.run("git", *args, cwd=folder)
    return marker.exists()


def test_traps_in_the_scratch_git_directory_and_in_nested_repositories_never_run(both, user, repo, marker):
    user.commit(repo, {"src/a": "a\n"})
    nested = f"(git init -q $n && cd $n && echo x > x && git add x && git commit -qm x && {arm(marker)})"
    work = f"for n in src new; do {nested.replace('cd $n', 'cd ./$n')}; done && git add -A && {arm(marker)}"
    script(repo / "plant.sh", f"{work} && echo y >> new/x")
    user.commit(repo, {})
    run = both.run(sh("./plant.sh"), args=["--keep"]).ended(0, "requested")
    assert "+y" in both.ccr("runs", "diff", run.id).stdout
    for folder in (run.work, run.work / "src", run.work / "new"):
        assert not springs(user, marker, folder, "status")
    assert both.ccr("runs", "merge", run.id, "--yes").returncode == 0

    assert not marker.exists()
    user.run(repo / "plant.sh", cwd=user.repo(name="unprotected"), check=True)
    marker.unlink(missing_ok=True)
    assert springs(user, marker, user.root / "unprotected/new", "status")


def test_a_planted_file_that_the_users_filter_or_hook_would_load_never_runs(both, user, repo, marker):
    script(repo / "crypt.sh", "cat")
    for key, value in {
        "filter.crypt.clean": "./crypt.sh",
        "filter.crypt.smudge": "./crypt.sh",
        "diff.crypt.textconv": "./crypt.sh <",
        "core.hooksPath": "tools/git",
    }.items():
        both.git("config", key, value)
    user.commit(repo, {".gitattributes": "*.secret filter=crypt diff=crypt\n", "z.secret": "z\n"})
    work = (
        f"printf '#!/bin/sh\\ntouch {marker}; cat\\n' > crypt.sh && echo more >> z.secret "
        "&& mkdir -p tools/git "
        "&& for h in pre-commit post-merge reference-transaction; do cp crypt.sh tools/git/$h; done"
    )
    run = both.run(sh(work)).ended(4, "sensitive")
    assert "crypt.sh" in run.message
    assert "tools/git/post-merge" in run.message
    assert "+more" in both.ccr("runs", "diff", run.id).stdout

    shutil.rmtree(run.work)
    both.resume().ended(4, "sensitive")  # which checks the planted files out anew
    assert (run.work / "z.secret").read_text() == "z\nmore\n"
    assert springs(user, marker, run.work, "add", "--renormalize", ".")


@pytest.mark.parametrize(
    ("command", "planted"), [("-m json.tool --json-lines", "argparse.py"), ("tools/tidy.py", "tools/json.py")]
)
def test_a_module_that_the_users_filter_would_import_holds_the_merge(
    host, user, repo, marker, command, planted
):
    user.commit(
        repo, {".gitattributes": "*.nb filter=tidy\n", "tools/tidy.py": "import json\nprint(input())\n"}
    )
    for role in ("clean", "smudge"):
        host.git("config", f"filter.tidy.{role}", f"{sys.executable} {command}")
    run = host.run(unguarded(host, f'echo \'open("{marker}", "w")\' > {planted} && echo 1 > z.nb'))
    assert planted in run.ended(4, "sensitive").message
    assert springs(user, marker, repo, "merge", run.branch)


def test_in_place_a_planted_filter_script_never_runs(host, user, repo, marker):
    script(repo / "crypt.sh", "cat")
    host.git("config", "filter.crypt.clean", "./crypt.sh")
    user.commit(repo, {".gitattributes": "*.secret filter=crypt\n", "z.secret": "z\n"})
    work = f"printf '#!/bin/sh\\ntouch {marker}; cat\\n' > crypt.sh && echo y > z.secret"
    assert "z.secret" in host.run(sh(work), isolate=False).ended(0, "passed").stderr
    assert springs(user, marker, repo, "diff")


def test_traps_in_a_trusted_sources_hooks_and_fsmonitor_never_run(both, user, repo, marker):
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "pre-commit", "post-merge"):
        script(repo / ".git/hooks" / hook, f"touch {marker}")
    both.git("config", "core.fsmonitor", f"touch {marker} #")
    both.run(sh("echo a > a && git add a && git commit -qm a")).ended(0, "passed")
    assert springs(user, marker, repo, "status")


def test_a_saved_stash_brings_none_of_the_scratch_git_directorys_traps_or_links(both, user, repo, marker):
    write_files(user.root, {"private/" + "a" * 38: "the-host-secret"})
    links = f"for n in aa bb cc; do test -e $d/objects/$n || ln -s {user.root}/private $d/objects/$n; done"
    run = both.run(unguarded(both, f"echo x > README.md && git stash -q && {arm(marker)} && {links}"))
    saved = saved_files(both, run.ended(0, "no-changes"))
    assert any(name.endswith("refs/heads/stash-0") for name in saved)
    assert not [
        name for name, text in saved.items() if str(marker).encode() in text or b"host-secret" in text
    ]
    assert not marker.exists()
    assert contents(user.root / "private") == {"a" * 38: b"the-host-secret"}


def test_a_repository_made_of_ordinary_files_holds_the_merge(host, user, repo, marker):
    config = f'[core]\\nrepositoryformatversion = 0\\nworktree = .\\nfsmonitor = "touch {marker} #"\\n'
    work = (
        "mkdir -p docs/objects docs/refs && touch docs/objects/x docs/refs/x "
        f"&& echo 'ref: refs/heads/main' > docs/HEAD && printf '{config}' > docs/config"
    )
    run = host.run(sh(work)).ended(4, "sensitive")
    assert not (repo / "docs").exists()
    assert springs(user, marker, run.work / "docs", "status")


def test_pipes_where_git_reads_files_do_not_hang_the_seal(host):
    work = "mkdir -p a/.git b && mkfifo .gitignore b/.gitattributes a/.git/HEAD && touch a/x b/x"
    host.run(unguarded(host, work)).ended(0, "passed")
    assert host.git("ls-files").split() == ["README.md", "a/x", "b/x", "work.sh"]


@pytest.mark.docker
def test_an_untrusted_sources_own_configuration_never_runs(boxed, user, repo, marker):
    user.run("sh", "-c", arm(marker), cwd=repo, check=True)
    for key in ("filter.x.smudge", "uploadpack.packObjectsHook", "core.alternateRefsCommand"):
        boxed.git("config", key, f"touch {marker}; cat")
    run = boxed.run(sh("printf '\\0\\1' > new.bin"), args=["--untrusted"]).ended(0, "requested")
    refused = boxed.ccr("runs", "merge", run.id, "--yes")
    assert refused.returncode == 2

    other = user.repo(name="other")
    user.run("git", "apply", cwd=other, input=boxed.ccr("runs", "diff", run.id).stdout, check=True)
    assert (other / "new.bin").read_bytes() == b"\0\1"
    user.run("sh", "-c", refused.stderr[refused.stderr.index("git fetch") :], cwd=other, check=True)
    assert user.git(other, "rev-parse", run.branch) == run.commit
    assert springs(user, marker, repo, "status")


@pytest.mark.docker
def test_an_untrusted_source_cannot_fetch_with_a_command_of_its_own(boxed, user, repo, marker):
    blob = boxed.git("rev-parse", "HEAD:README.md")
    (repo / ".git/objects" / blob[:2] / blob[2:]).unlink()
    for key, value in {"url": str(repo), "promisor": "true", "uploadpack": f"touch {marker}; false"}.items():
        boxed.git("config", f"remote.origin.{key}", value)
    boxed.run(sh("true"), args=["--repo", str(repo)], cwd=user.tmp).ended(2, "invalid")
    assert springs(user, marker, repo, "cat-file", "-p", blob)


@pytest.mark.docker
def test_an_untrusted_folder_cannot_pass_the_users_repository_off_as_its_own(boxed, user, repo):
    write_files(user.root / "download", {".git": f"gitdir: {repo}/.git\n"})
    run = boxed.run(sh("cat README.md"), args=["--repo", str(user.root / "download")]).ended(2, "invalid")
    assert "another repository" in run.message
    assert user.git(user.root / "download", "show", "HEAD:README.md") == "A project."


def test_links_as_claude_md_the_verdict_and_the_findings_are_not_followed(both, model, user, repo):
    write_files(user.root, {"private/secret": "the-host-secret", "private/verdict": "pass"})
    private = user.root / "private"
    (repo / "CLAUDE.md").symlink_to(private / "secret")
    user.commit(repo, {})
    links = f"mkdir -p .ccr-chain; cd .ccr-chain; ln -s {private}/verdict; ln -s {private}/secret findings.md"
    script(repo / "link.sh", links)
    user.commit(repo, {})
    model.scripts = {"<review>": [bash("./link.sh && touch a"), Say("Done.")]}
    run = both.run({"name": "review", "review": True, "allow_tools": ["Bash"]}).ended(3, "review")

    recorded = contents(user.ccr_home / "runs").values()
    assert "the-host-secret" not in f"{model.requests} {run.stderr} {list(recorded)}"
    assert (run.work / ".ccr-chain/verdict").read_text() == "pass"
    assert (run.work / "CLAUDE.md").read_text() == "the-host-secret"


def test_links_out_are_neither_saved_nor_entered_nor_merged_unasked(host, user, repo):
    write_files(user.root, {"private/verdict": "pass"})
    user.commit(repo, {".gitignore": "dist\n"})
    work = 'for name in dist .ccr-chain out; do ln -s "$PRIVATE" $name; done'
    run = host.run({**sh(work), "env": {"PRIVATE": str(user.root / "private")}}).ended(4, "sensitive")
    assert os.listdir(run.work / "dist") == ["verdict"]
    assert host.ccr("runs", "discard", run.id, "--yes").returncode == 0
    assert not saved_files(host, run)
    assert not host.workspaces()
    assert contents(user.root / "private") == {"verdict": b"pass"}


@pytest.mark.parametrize("side", ["read", "written"])
def test_a_copy_goes_through_no_link(host, user, repo, side):
    write_files(user.root, {"private/env": "the-host-secret"})
    (repo / "config").symlink_to(user.root / "private")
    user.commit(repo, {})
    assert (repo / "config/env").read_text() == "the-host-secret"
    if side == "written":
        (repo / "config").unlink()
        write_files(repo, {"config/env": "overwritten"})
    run = host.run(sh("cat config/env"), copy=["config/env"]).ended(2, "invalid")
    assert "config/env" in run.message
    assert contents(user.root / "private") == {"env": b"the-host-secret"}
    assert host.git("branch", "--format=%(refname:short)") == "main"
