"""`allow_paths` as mounts: what is granted, what is refused, and what is hidden."""

import os
import socket
import sys
from contextlib import ExitStack, chdir

import pytest

from tests.helpers.steps import contents, sh
from tests.helpers.support import CCR, write_files

pytestmark = pytest.mark.posix


@pytest.mark.docker
def test_a_path_is_mounted_as_granted_for_its_segment_alone_and_named_under_quiet(boxed, user):
    write_files(user.root, {"spec/a": "the spec\n", "one file": "old\n", "beside": "unseen\n"})
    use = (
        'cat $R/spec/a > $R/out/new/copy && echo new > "$R/one file" && ! touch $R/spec/b && ! cat $R/beside'
    )
    user.commit(boxed.repo, {"use.sh": use, "later.sh": "! cat $R/spec/a && ! cat $R/out/new/copy"})
    env = {"env": {"R": str(user.root)}}
    paths = ["../out/new", str(user.root / "one file"), {"path": "../spec", "read_only": True}]
    first = {**sh("bash use.sh"), **env, "allow_paths": paths}
    run = boxed.run(first, sh("bash later.sh") | env, args=["-q"]).ended(0, "no-changes")

    assert contents(user.root / "out") == {"new/copy": b"the spec\n"}
    assert (user.root / "out/new/copy").stat().st_uid == os.getuid()
    assert (user.root / "one file").read_text() == "new\n"
    assert os.listdir(user.root / "spec") == ["a"]
    assert f"{user.root}/out/new (read-write)" in run.stderr
    assert f"{user.root}/spec (read-only)" in run.stderr


def test_every_dangerous_path_is_refused_before_anything_starts(user, repo):
    root, linked = user.root, user.root / "linked"
    user.git(repo, "worktree", "add", "-q", str(linked))
    write_files(root, {"dotfiles/work.json": "{}", "switch/keys.db": "", "engine/engine.sock": ""})
    for link, target in {"kept/profiles/work.json": "dotfiles/work.json", "innocent": "home"}.items():
        (root / link).parent.mkdir(parents=True, exist_ok=True)
        (root / link).symlink_to(root / target)
    reasons = {
        "/": "is the root",
        "~": "is your home folder",
        root: "holds your home folder",
        root / "innocent": "is your home folder",
        "~/.ccr": "is CCR_HOME",
        "~/.ccr/runs": "lies inside CCR_HOME",
        root / "kept": "holds the folder of profiles",
        root / "dotfiles": "holds a profile",
        root / "switch": "holds cc-switch's database",
        linked: "holds your git directory",
        repo / ".git/hooks": "lies inside your git directory",
        f"{sys.prefix}/lib": "lies inside ccr's installation",
        CCR: "ccr's installation",
        root / "engine": "holds the engine's socket",
    }
    env = {
        "CCR_PROFILES_DIR": str(root / "kept/profiles"),
        "CCR_DB": str(root / "switch/keys.db"),
        "DOCKER_HOST": f"unix://{root}/engine/engine.sock",
    }
    segments = [{**sh("true"), "allow_paths": [{"path": str(path), "read_only": True}]} for path in reasons]
    chain = user.chain(*segments, {**sh("true"), "allow_paths": ["~/.ccr-out"]})
    for options in ([], ["--repo", str(user.repo(name="stranger"))]):
        done = user.ccr("chain", chain, "--dry-run", *options, cwd=linked, env=env)
        assert done.returncode == 2
        for line, reason in zip(done.stderr.splitlines(), reasons.values(), strict=True):
            assert reason in line


def test_the_temporary_folder_earns_a_warning(user, repo):
    for path, warned in ((user.tmp, True), (user.tmp / "out", False)):
        chain = user.chain({**sh("true"), "allow_paths": [str(path)]})
        done = user.ccr("chain", chain, "--dry-run", cwd=repo, check=True)
        assert ("where other programs keep files" in done.stderr) == warned


CALL = """
import os, socket
for folder in (".", os.environ["GRANTED"]):
    os.chdir(folder)
    print("refused" if socket.socket(socket.AF_UNIX).connect_ex("inner/socket") else "connected")
"""


@pytest.mark.needs("python3")
def test_a_socket_in_a_granted_folder_or_in_the_users_own_workdir_is_masked(both, user, repo):
    user.commit(repo, {"call.py": CALL})
    granted = user.root / "granted"
    with ExitStack() as stack:
        for folder in (granted / "inner", repo / "inner"):
            folder.mkdir(parents=True)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            with chdir(folder):
                listener.bind("socket")
            listener.listen()
        segment = {**sh("python3 call.py"), "allow_paths": [str(granted)], "env": {"GRANTED": str(granted)}}
        run = both.run(segment, isolate=False).ended(0, "passed")
    assert run.stderr.count("| refused" if both.backend == "container" else "| connected") == 2
    assert (repo / "inner/socket").is_socket()


@pytest.mark.docker
def test_a_path_that_an_earlier_segment_turned_into_a_link_fails_even_on_resume(boxed, user):
    write_files(user.root, {"private/secret": "the-host-secret"})
    out = user.root / "out"
    user.commit(boxed.repo, {"swap.sh": f"ln -s {user.root}/private {out}/inner"})
    swap = {**sh("bash swap.sh"), "allow_paths": [str(out)]}
    use = {**sh(f"cat {out}/inner/secret", "use"), "allow_paths": [str(out / "inner")]}
    for run in (boxed.run(swap, use), boxed.resume()):
        assert "changed" in run.ended(1, "error").message
        assert "the-host-secret" not in run.stderr

    chosen = boxed.run(use).ended(0, "no-changes")
    assert f"-> {user.root}/private" in chosen.stderr
    assert "the-host-secret" in chosen.stderr
