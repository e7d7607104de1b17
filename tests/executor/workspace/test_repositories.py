"""Repositories as people really have them."""

import os

import pytest

from tests.helpers.steps import contents, run_while, saved_files, script, sh
from tests.helpers.support import write_files

pytestmark = pytest.mark.posix

ADD = sh("echo new > new.txt")
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


def test_a_segment_starts_in_the_sub_folder_that_ccr_was_started_in(both, user, repo):
    user.commit(repo, {"pkg/a.txt": "a\n"})
    both.run(ADD, cwd=repo / "pkg").ended(0, "passed")
    assert both.git("ls-files").split() == ["README.md", "pkg/a.txt", "pkg/new.txt"]


def test_work_started_in_a_linked_worktree_is_merged_there(both, user, repo):
    linked = user.root / "linked"
    both.git("worktree", "add", "-qb", "feature", linked)
    as_through_a_vm = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": str(int(both.backend == "container"))}
    both.run({**sh("git log --format=%s > log.txt"), "env": as_through_a_vm}, cwd=linked).ended(0, "passed")
    assert (linked / "log.txt").read_text() == "First commit\n"
    assert both.git("log", "--format=%s", "main") == "First commit"


def test_a_repository_with_no_commit_gets_its_first(host, user):
    host.repo = user.root / "empty"
    user.git(user.root, "init", "-qb", "trunk", "empty")
    write_files(host.repo, {"draft.txt": "mine\n"})
    host.run(sh("echo new > new.txt && git add -A && git commit -qm Add")).ended(0, "passed")
    assert host.git("ls-tree", "--name-only", "trunk") == "new.txt"
    assert host.git("status", "--porcelain") == "?? draft.txt"


def test_a_first_commit_made_during_the_run_is_merged_with(host, user):
    host.repo = user.root / "empty"
    user.git(user.root, "init", "-qb", "trunk", "empty")
    run_while(host, ADD["run"], lambda: user.commit(host.repo, {"mine.txt": "x"})).ended(0, "passed")
    assert host.git("ls-files").split() == ["mine.txt", "new.txt"]


def test_a_detached_head_moves_and_no_branch_does(host):
    first = host.git("rev-parse", "HEAD")
    host.git("switch", "-q", "--detach")
    run = host.run(ADD).ended(0, "passed")
    assert host.git("rev-parse", "HEAD", "HEAD~", "main").split() == [run.commit, first, first]
    assert host.git("branch", "--show-current") == ""


@pytest.mark.parametrize(
    "options", [["--depth=1"], ["--filter=blob:none", "--sparse"], ["--shared"]], ids=lambda each: each[0]
)
def test_a_clone_that_lacks_objects_works(both, user, repo, options):
    user.commit(repo, {"README.md": "Second.\n", "deep/a.txt": "a\n"})
    both.git("config", "uploadpack.allowFilter", "true")
    user.git(user.root, "clone", "-q", *options, repo if "--shared" in options else repo.as_uri(), "clone")
    both.repo = user.root / "clone"
    work = "git log --oneline > log.txt && echo b >> deep/a.txt && git commit -qam More"
    both.run(sh(work)).ended(0, "passed")
    assert both.git("show", "HEAD:deep/a.txt") == "a\nb"
    assert both.git("status", "--porcelain") == ""


def test_a_sha256_repository_works(host, user):
    host.repo = user.root / "modern"
    user.git(user.root, "init", "-q", "--object-format=sha256", "modern")
    user.commit(host.repo, {"a.txt": "a\n"})
    assert len(host.run(sh("echo b >> a.txt && git commit -qam More")).ended(0, "passed").commit) == 64


@pytest.mark.needs("git-lfs")
def test_lfs_files_are_whole_in_the_workspace_and_pointers_in_the_seal(both, user, repo):
    both.git("lfs", "install")
    both.git("lfs", "track", "*.bin")
    user.commit(repo, {"small.bin": "tiny", "same.bin": "same"})
    work = 'test -z "$(git status --porcelain)" && cp same.bin new.bin && seq 20000 >> small.bin'
    both.run(sh(work)).ended(0, "passed")
    assert both.git("diff", "--name-only", "HEAD~").split() == ["new.bin", "small.bin"]
    assert all("oid sha256:" in both.git("show", f"HEAD:{name}") for name in ("new.bin", "small.bin"))
    assert (repo / "new.bin").read_text() == "same"
    assert (repo / "small.bin").read_text() == "tiny" + "".join(f"{n}\n" for n in range(1, 20001))


def encrypt(host, command=ROT13):
    for role in ("clean", "smudge"):
        host.git("config", f"filter.crypt.{role}", command)
    host.user.commit(host.repo, {".gitattributes": "*.secret filter=crypt\n", "a.secret": "password\n"})


def test_a_filtered_file_never_reaches_the_repository_as_plain_text(host, repo):
    script(repo / "crypt.sh", ROT13)
    write_files(repo, {".git/info/exclude": "crypt.sh\n"})
    encrypt(host, "./crypt.sh")
    work = "cp a.secret b.secret && echo more >> a.secret && echo > .gitattributes && git commit -qam Leak"
    run = host.run(sh(work), args=["--keep"]).ended(0, "requested")
    assert (run.work / "b.secret").read_text() == "password\n"
    assert host.git("show", f"{run.branch}:a.secret", f"{run.branch}:b.secret").split() == [
        "cnffjbeq",
        "zber",
        "cnffjbeq",
    ]
    assert "password" not in host.git("cat-file", "--batch-all-objects", "--batch")


def test_a_filter_that_fails_keeps_the_file_out_of_the_seal_until_it_works(host, user, repo):
    program = script(user.root / "crypt", ROT13)
    encrypt(host, str(program))
    break_it = {**sh('echo more >> a.secret && echo "exit 1" > "$FILTER"'), "env": {"FILTER": str(program)}}
    run = host.run(break_it).ended(1, "error")
    assert "'crypt' failed on a.secret" in run.message
    script(program, ROT13)
    host.resume().ended(0, "passed")
    assert host.git("show", "HEAD:a.secret") == "cnffjbeq\nzber"


def test_a_missing_filter_is_named_before_anything_runs(host):
    encrypt(host)
    host.git("config", "filter.crypt.smudge", "no-such-crypt smudge")
    assert "no-such-crypt" in host.run(ADD).ended(2, "invalid").message
    assert not host.workspaces()


def test_a_filter_that_was_never_set_up_is_named(host, user, repo):
    user.commit(repo, {"art/.gitattributes": "# *.a filter=old\n*.psd filter=lfs -text\n"})
    said = host.run(ADD).ended(0, "passed").stderr
    assert "filter 'lfs' is not set up" in said
    assert "'old'" not in said


def test_with_autocrlf_one_changed_line_is_one_changed_line(both, user, repo):
    user.commit(repo, {"lf.txt": "a\nb\n", "crlf.txt": "a\r\nb\r\n"})
    both.git("config", "core.autocrlf", "true")
    both.run(sh("printf 'c\\r\\n' | tee -a lf.txt >> crlf.txt")).ended(0, "passed")
    assert both.git("diff", "--numstat", "HEAD~").splitlines() == ["1\t0\tcrlf.txt", "1\t0\tlf.txt"]
    assert (repo / "lf.txt").read_bytes() == (repo / "crlf.txt").read_bytes() == b"a\r\nb\r\nc\r\n"


def test_odd_file_names_and_a_chain_name_that_is_no_ref_work(host, repo):
    host.git("branch", "ccr-chain")
    host.git("config", "core.ignoreCase", "true")  # as on a Windows drive under WSL, where CCR_HOME is not
    work = (
        """for name in 'a b' '中文.txt' ':(x)*' '-n' "$(printf 'two\\nlines')"; do echo x > "./$name"; done"""
    )
    work += "; mv README.md Readme.md"
    host.run(sh(work, name="第一步"), name="修复 bug: ..~^[x].lock").ended(0, "passed")
    assert set(contents(repo)) == {"Readme.md", "a b", "中文.txt", ":(x)*", "-n", "two\nlines"}
    assert host.git("log", "-1", "--format=%s") == "[ccr chain] 第一步"


def test_a_seal_needs_no_identity_hook_or_signature(both, user, repo):
    marker = user.root / "ran"
    waits = script(user.root / "gpg", f"touch {marker}; read answer; exit 1")
    for hook in ("pre-commit", "commit-msg", "post-checkout", "post-merge", "reference-transaction"):
        script(repo / ".git/hooks" / hook, f"touch {marker}; exit 1")
    config = f"[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = {waits}\n"
    config += '[merge]\nverifySignatures = true\nff = false\n[branch "main"]\nmergeOptions = --squash\n'
    write_files(user.home, {".gitconfig": config})
    work = sh("echo new > new.txt && git add -A && git commit -qm New")
    run = both.run(work, env={"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere"}).ended(0, "passed")
    assert both.git("log", "-1", "--format=%H %an") == f"{run.commit} ccr"
    assert not marker.exists()
    user.run("git", "branch", "other", cwd=repo)
    assert marker.exists()


def test_submodules_are_filled_and_edits_in_them_are_saved(both, user, repo):
    inner, library = user.repo({"inner.txt": "inner\n"}, "inner"), user.repo({"a": "a\n", "b": "b\n"}, "lib")
    local = ("-c", "protocol.file.allow=always", "submodule")
    user.git(library, *local, "add", inner, "inner")
    user.commit(library, {})
    both.git(*local, "add", library, "vendor/lib")
    both.git(*local, "update", "--init", "--recursive")
    user.commit(repo, {})
    library.rename(user.root / "unreachable")
    work = "cp vendor/lib/inner/inner.txt seen.txt && echo edit >> vendor/lib/a && rm vendor/lib/b"
    run = both.run(sh(work)).ended(0, "passed")
    assert both.git("diff", "--name-only", "HEAD~") == "seen.txt"
    assert saved_files(both, run) == {"vendor/lib/a": b"a\nedit\n", "deleted-files.txt": b"vendor/lib/b\n"}
    assert "vendor/lib/a" in run.stderr
    assert both.git("status", "--porcelain") == ""


def test_ignored_output_is_saved_but_not_dependencies_or_copies(host, user, repo):
    user.commit(repo, {".gitignore": "dist/\nnode_modules/\n.env\n", "tmp/.keep": ""})
    os.mkfifo(repo / "tmp/server.pipe")
    write_files(user.home, {".config/git/ignore": "*.log\n"})
    write_files(repo, {".env": "TOKEN=1\n"})
    build = "mkdir dist node_modules && wc -l < .env > dist/app.js && touch node_modules/x build.log"
    run = host.run(sh(f"{build} && printf 'dist/\\nnode_modules/\\n' > .gitignore"), copy=[".env", "tmp"])
    run.ended(0, "passed")
    assert host.git("diff", "--name-only", "HEAD~") == ".gitignore"
    assert sorted(saved_files(host, run)) == ["build.log", "dist/app.js"]
    assert "dist/app.js" in run.stderr


def test_eight_runs_started_together_all_merge(host):
    chain = sh('echo x > "$(git branch --show-current | tr / -).txt"')
    arguments = host.arguments([chain], (), None, {})
    host.arguments = lambda *_: arguments  # the chain file is written once, not while others read it
    for run in [host.finish(process) for process in [host.start() for _ in range(8)]]:
        run.ended(0, "passed")
    assert len(host.git("ls-files").split()) == 9
    assert host.git("status", "--porcelain") == ""
    assert host.git("branch", "--format=%(refname:short)") == "main"
    assert len(host.git("worktree", "list").splitlines()) == 1
