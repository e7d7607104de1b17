"""A seal holds the work as the user's git would store it, and nothing that a tool installed."""

import shutil

import pytest

from tests.helpers.steps import contents, saved_files, sh, unguarded
from tests.helpers.support import verdict

pytestmark = pytest.mark.posix

INSTALL = """\
mkdir -p node_modules/left web/node_modules/pad && touch node_modules/.package-lock.json web/node_modules/.bin
for n in $(seq 300); do echo $n > node_modules/left/$n.js; done; echo 1 > web/node_modules/pad/index.js
python3 -m venv --without-pip env && rm -f env/.gitignore
echo work > z-real.txt"""


@pytest.mark.parametrize("kind", ["repository", "folder"])
def test_new_dependency_folders_are_left_out_and_named(both, model, kind):
    if kind == "folder":
        shutil.rmtree(both.repo / ".git")
    model.scripts = {"<review>": [verdict("pass")]}
    later = sh("test -e node_modules/left/1.js -a -e env/pyvenv.cfg", "later")
    run = both.run(sh(INSTALL), later, {"name": "review", "review": True}).ended(0, "passed")
    assert set(contents(both.repo)) == {"README.md", "z-real.txt"} and not run.saved
    assert "so far:\n- z-real.txt\n\n" in model.requests[0].prompt
    assert "left out of the work: env" in run.stderr
    assert kind == "folder" or "node_modules, web/node_modules" in run.stderr


def test_a_dependency_folder_that_the_repository_tracks_stays(both, user):
    user.commit(both.repo, {"node_modules/old/index.js": "old\n"})
    work = sh("mkdir node_modules/new; echo new | tee node_modules/new/index.js node_modules/old/index.js")
    assert "left out" not in both.run(work).ended(0, "passed").stderr
    assert list(contents(both.repo / "node_modules").values()) == [b"new\n"] * 2


def test_a_folder_with_a_dependencys_name_that_was_written_by_hand_is_saved(host):
    run = host.run(sh("mkdir -p fixtures/node_modules; echo mine > fixtures/node_modules/a.js"))
    assert saved_files(host, run) == {"fixtures/node_modules/a.js": b"mine\n"}


@pytest.mark.parametrize(
    "commands", ["chmod +x new.sh; git add new.sh", "git add --chmod=+x new.sh"], ids=["chmod", "index"]
)
def test_with_file_mode_off_a_script_keeps_the_bit_that_the_agent_gave_it(both, commands):
    both.git("config", "core.fileMode", "false")
    both.run(sh(f"echo true > new.sh; echo a > plain.txt; {commands}; git commit -qm Script")).ended(
        0, "passed"
    )
    modes = {line.split()[3]: line.split()[0] for line in both.git("ls-tree", "HEAD").splitlines()}
    assert modes == {"README.md": "100644", "new.sh": "100755", "plain.txt": "100644"}


@pytest.fixture
def encrypted(both, user):
    user.run("git-crypt", "init", cwd=both.repo, check=True)
    user.commit(both.repo, {".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "a.key": "first\n"})
    return both


@pytest.mark.needs("git-crypt")
@pytest.mark.parametrize(
    ("command", "name"),
    [("git revert --no-edit HEAD", "a.key"), ("git show HEAD~:a.key > b.key", "b.key")],
    ids=["revert", "copy"],
)
def test_an_encrypted_file_that_git_restored_is_not_encrypted_twice(encrypted, user, command, name):
    user.commit(encrypted.repo, {"a.key": "second\n"})
    shows_ciphertext = f"{command} && grep -q GITCRYPT {name}"
    encrypted.run(sh(shows_ciphertext), sh(f"grep -x first {name}", "later")).ended(0, "passed")
    assert (encrypted.repo / name).read_bytes() == b"first\n"
    assert encrypted.git("rev-parse", f"HEAD:{name}") == encrypted.git("rev-parse", "HEAD~2:a.key")


@pytest.mark.needs("git-crypt")
def test_ciphertext_that_was_edited_stops_the_run_until_it_is_put_right(encrypted):
    run = encrypted.run(unguarded(encrypted, "git show HEAD:a.key > a.key; echo more >> a.key"))
    assert "encrypt it twice" in run.ended(1, "error").message
    (run.work / "a.key").write_text("first\nmore\n")
    encrypted.resume().ended(0, "passed")
    assert (encrypted.repo / "a.key").read_bytes() == b"first\nmore\n"
