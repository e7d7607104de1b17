"""A folder that is no repository."""

import stat

import pytest

from executor.agent.scripted import Fail
from tests.helpers.steps import contents, run_while, saved_folder, sh
from tests.helpers.support import write, write_files

pytestmark = pytest.mark.posix


@pytest.fixture
def repo(user):
    folder = user.root / "plain"
    write_files(folder, {"a.txt": "a\n", "b.txt": "b\n", "old/c.txt": "c\n", "run.sh": "true\n"})
    return folder


def test_additions_deletions_renames_modes_and_links_are_merged(both, repo):
    (repo / "a.txt").chmod(0o600)
    work = (
        "echo more >> a.txt && mv old new && echo file > old && rm b.txt && mkdir b.txt && echo d > b.txt/d "
        "&& chmod +x run.sh && ln -s a.txt link && git add -A && git commit -qm Work"
    )
    assert both.run(sh(work)).ended(0, "passed").status == "merged"
    assert contents(repo) == {
        "a.txt": b"a\nmore\n",
        "b.txt/d": b"d\n",
        "new/c.txt": b"c\n",
        "old": b"file\n",
        "run.sh": b"true\n",
        "link": "a.txt",
    }
    assert stat.S_IMODE((repo / "a.txt").stat().st_mode) == 0o600
    assert (repo / "run.sh").stat().st_mode & stat.S_IXUSR
    assert not list(repo.glob(".*")) + both.workspaces()


def test_gits_rules_and_nested_repositories_change_no_byte(host, user, repo):
    write_files(user.home, {".gitconfig": "[core]\nautocrlf = input\n"})
    write_files(repo, {".gitignore": "*.log\n", ".gitattributes": "* text eol=lf\n", "x.log": b"1\r\n"})
    nested = user.root / "plain/nested"
    user.git(repo, "init", "-q", "nested")
    work = "printf '2\\r\\n' >> x.log && echo n > nested/n && mkdir __pycache__ && touch __pycache__/x"
    host.run(sh(f"{work} && rm -r old")).ended(0, "passed")
    assert (repo / "x.log").read_bytes() == b"1\r\n2\r\n"
    assert user.git(nested, "status", "--porcelain") == "?? n"
    assert not (repo / "__pycache__").exists()
    assert not (repo / "old").exists()


def test_the_users_changes_to_other_files_stay(host, repo):
    def user_acts():
        write_files(repo, {"b.txt": "mine\n", "old/mine.txt": "mine\n", "same.txt": "same\n"})
        (repo / "run.sh").unlink()

    run_while(host, "echo agent > a.txt && echo same > same.txt && rm -r old", user_acts).ended(0, "passed")
    assert contents(repo) == {
        "a.txt": b"agent\n",
        "b.txt": b"mine\n",
        "old/mine.txt": b"mine\n",
        "same.txt": b"same\n",
    }


@pytest.mark.parametrize(
    ("work", "name"), [("echo agent > a.txt", "a.txt"), ("rm a.txt", "a.txt"), ("echo agent > new", "new")]
)
def test_a_file_that_both_sides_changed_stops_the_whole_merge(host, repo, work, name):
    expected = contents(repo) | {name: b"mine\n"}
    run = run_while(host, f"{work} && rm b.txt", lambda: write_files(repo, {name: "mine\n"}))
    assert name in run.ended(4, "conflict").message
    assert contents(repo) == expected
    assert not (run.work / "b.txt").exists()


def test_nothing_is_merged_through_a_link(host, user, repo):
    def user_acts():
        (repo / "old").rename(user.root / "elsewhere")
        (repo / "old").symlink_to(user.root / "elsewhere")

    run_while(host, "echo agent > old/new.txt", user_acts).ended(4, "conflict")
    assert contents(user.root / "elsewhere") == {"c.txt": b"c\n"}


def test_a_stash_can_be_read_after_the_snapshot_is_gone(host, user):
    run = host.run(sh("echo stashed >> a.txt && git stash -q")).ended(0, "no-changes")
    (saved,) = (saved_folder(host, run) / "left-in-git").iterdir()
    assert "+stashed" in user.git(user.root, "--git-dir", saved, "diff", "stash-0~", "stash-0")


def test_a_run_that_never_began_is_copied_anew_when_resumed(host, model, repo):
    model.scripts = {"<edit>": [Fail(401, "Wrong key.")]}
    host.run({"name": "edit"}).ended(1, "error")
    write_files(repo, {"later.txt": "x"})
    model.scripts = {"<edit>": [write("new.txt")]}
    host.resume(answers="r\nagain\ny\n").ended(0, "passed")
    assert {"later.txt", "new.txt"} <= set(contents(repo))
