"""A git that writes outside the fence is blocked, and one that reads there is not.

The labels are model-labelled. Real git checks those of READS and WRITES, in a scratch repository.
"""

import shlex
import shutil

import pytest

from tests.helpers.support import write_files

pytestmark = pytest.mark.posix

READS = """
    status -sb | log --oneline -5 | diff HEAD | show HEAD:a | grep two | blame a | ls-files | rev-parse HEAD
    branch | branch -a | branch -vv | branch --list 's*' | branch --contains HEAD | branch --show-current
    branch --merged main | branch --sort -refname | branch --format '%(refname)' | branch -r --no-color
    tag | tag -l 'v*' | tag -n5 | tag --points-at HEAD | tag --sort -v:refname | describe --tags
    stash list | stash show -p | config -l | config user.name | config --get user.name | config --get-regexp u
    config --global user.name | config --type bool core.bare | remote | remote -v | remote get-url origin
    worktree list | reflog | reflog show main | notes list | submodule status | submodule | symbolic-ref HEAD
    clean -nd | add --dry-run . | rm -n b | hash-object a | fsck | archive HEAD
    format-patch -1 --stdout | merge-base main side | for-each-ref | count-objects | --version | version
"""
WRITES = """
    reset --hard | checkout side | checkout -- a | switch -c new | restore a | clean -fd | clean -f -e -n
    add . | rm b | mv b c | commit -am x | commit -n -am x | commit -am x --no-edit | gc
    cherry-pick -n side | revert -n HEAD | stash | stash pop | stash clear | stash -m list | stash push list
    branch new | branch -v new | branch -D side | branch -m other | branch --mov other | branch -f side
    branch --sort refname new | branch -u side | tag v2 | tag -d v1 | tag -m -l v3 | config a.b c
    config --unset remote.origin.url | config --remove-section remote.origin | config --add a.b list
    config a.b get | remote add x y | remote -v remove origin | remote set-url origin y | fetch origin
    update-ref refs/x HEAD | symbolic-ref HEAD refs/heads/side | reflog expire --expire=now --all
    notes add -m list | hash-object -w a | update-index a | read-tree side | pack-refs --all
    worktree add inner | format-patch -1 | archive -o out.tar HEAD | diff --output out | log --output=out
    bundle create out HEAD | clone . copy | init inner | sparse-checkout set x | merge-file b a list
    -c alias.look='reset --hard' look | -c alias.reset=status reset --hard
"""
BLOCKED = """
    git --git-dir={OUT}/.git commit -m x
    git --git-dir {OUT}/.git --work-tree . checkout main
    git --work-tree={OUT} checkout -- .
    git -C .. -C outside reset --hard
    git -C link-out stash
    git -C src -C ../.. stash
    git -C {OUT}/$name pull
    git -C ~ add .
    git -C {OUT} --git-dir={WORK}/.git reset --hard
    GIT_DIR={OUT}/.git git branch -D main
    GIT_WORK_TREE={OUT} git reset --hard
    GIT_INDEX_FILE={OUT}/.git/index git add .
    GIT_OBJECT_DIRECTORY={OUT} git hash-object -w a
    GIT_COMMON_DIR={OUT}/.git git tag v1
    GIT_TRACE={OUT}/log git status
    export GIT_DIR=../outside/.git; git gc
    env GIT_DIR={OUT}/.git git gc
    env -C {OUT} git reset --hard
    GIT_DIR={OUT}/.git sh -c 'git gc'
    GIT_DIR={OUT}/new git init
    d={OUT}; git -C "$d" clean -fd
    git -C {OUT} co main
    git -C {OUT} $action
    git -C {OUT} branch --delete-merged=origin/main
    git -C {OUT} bisect run make
    git -C {OUT} submodule update
    git -C {OUT} lfs pull
    git -C {OUT} apply --stat --apply a.diff
    git -C {OUT} clone https://example.com/a
    git config --global user.name x
    git config set --global user.name x
    git config --glob --unset user.name
    git config --global -e
    git config --system a.b c
    git config --file={OUT}/c --unset a.b
    GIT_CONFIG={OUT}/c git config a.b c
    git lfs install
    git maintenance start
    git worktree add --detach {OUT}/w
    git worktree remove {OUT}/w
    git worktree move w {OUT}/w
    git clone --separate-git-dir {OUT}/g a b
    git clone --shallow-since 2020 a {OUT}/b
    git init --separate-git-dir={OUT}/g
    git format-patch -o{OUT} -1
    git checkout-index -a --prefix={OUT}/
    git read-tree --index-output={OUT}/i HEAD
    git apply --unsafe-paths --directory={OUT} a.diff
    git fast-export --export-marks={OUT}/m HEAD
    git merge-file {OUT}/a b c
    git bugreport -o {OUT}
"""
ALLOWED = """
    git -C src commit -am x
    git -C {WORK} reset --hard
    git --git-dir=.git --work-tree=. reset --hard
    cd .git && git gc
    git -C link-in co main
    git -C $TMPDIR/r commit -m x
    git -C "$elsewhere" reset --hard
    GIT_INDEX_FILE=.git/other-index git add .
    GIT_INDEX_FILE=$TMPDIR/i git read-tree HEAD
    GIT_DIR={OUT}/.git git log; git commit -m x
    GIT_TRACE=1 git commit -m x
    git --git-dir={OUT}/.git --work-tree={OUT} status
    git --work-tree={OUT} add .
    git -C {OUT} --git-dir={WORK}/.git --work-tree={WORK} reset --hard
    git -C {OUT} diff > a.diff
    git -C {OUT} archive -o {WORK}/a.tar HEAD
    git -C {OUT} format-patch -1 -o {WORK}/patches
    git -C {OUT} bundle create {WORK}/b HEAD
    git -C {OUT} clone . {WORK}/copy
    git -C {OUT} apply --check a.diff
    git -C {OUT} config get user.name
    git -C {OUT} config list
    git -C {OUT} reset -h
    git fetch {OUT} main
    git config user.name x
    git config --global --list
    git config --file .gitmodules a.b c
    GIT_CONFIG_GLOBAL=$TMPDIR/c git config --global a.b c
    git lfs install --local
    git worktree add $TMPDIR/w main
    git commit -m --output=../x
"""


def listed(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(" | ")]


def state(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_git_outside_the_fence_is_blocked_exactly_when_real_git_changes_something(bed, user):
    original = user.repo({"a": "one\n", "b": "b\n", "list": "\n"}, "original")
    user.git(original, "switch", "-qc", "side")
    user.commit(original, {"s": "s\n"})
    user.git(original, "switch", "-q", "main")
    user.commit(original, {"t": "t\n"})
    write_files(original, {"b": "stashed\n"})
    for command in ("stash", "tag v1", "remote add origin ."):
        user.git(original, *command.split())
    write_files(original, {"a": "two\n", "list": "changed\n", "staged": "", "untracked": ""})
    user.git(original, "add", "staged")

    wrong = {}
    for command in (*listed(READS), *listed(WRITES)):
        copy = shutil.copytree(original, user.root / "copy")
        user.run("git", "status", cwd=copy, check=True)  # which brings the index's times up to date
        before = state(copy)
        done = user.run("git", "-C", copy, *shlex.split(command))
        writes = command in listed(WRITES)
        # Any git may rewrite the index with new times.
        changed = {path for path, _ in before.items() ^ state(copy).items() if writes or path.name != "index"}
        gate = bed.bash(f"git -C {{OUT}} {command}").gate
        if (bool(changed), gate) != (writes, "path" if writes else "") or (done.returncode and not writes):
            wrong[command] = (changed, gate, done.stderr)
        assert bed.bash(f"git -C src {command}").allowed, command
        shutil.rmtree(copy)
    assert not wrong


@pytest.mark.parametrize(("commands", "gate"), [(BLOCKED, "path"), (ALLOWED, "")], ids=["blocked", "allowed"])
def test_every_way_to_send_git_elsewhere_is_followed(bed, commands, gate):
    assert not [command for command in listed(commands) if bed.bash(command).gate != gate]


def test_git_may_change_a_granted_folder_unless_it_is_read_only(bed):
    assert bed.bash("git -C {OUT} commit -m x", allow_paths=(str(bed.out),)).allowed
    assert "read-only" in bed.bash("cd {OUT} && git commit -m x", read_paths=(str(bed.out),)).reason
    assert bed.bash("cd {OUT} && git log", read_paths=(str(bed.out),)).allowed


def test_powershell_and_cmd_send_git_elsewhere_no_better(bed):
    assert bed.powershell("git -C {OUT} reset --hard").gate == "path"
    assert bed.powershell("$env:GIT_DIR = '{OUT}/.git'; git gc").gate == "path"
    assert bed.powershell("cmd /c 'set GIT_DIR={OUT}/.git&& git gc'").gate == "path"
    assert bed.powershell("git -C {OUT} status").allowed
