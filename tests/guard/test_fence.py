"""What each field of a policy opens or closes, and what a refusal says."""

import pytest

from guard.judge import judge
from guard.policy import Policy
from tests.helpers.guard_bed import Bed, call

CONTAINER = Policy(
    workdir="/tmp/one/home/.ccr/work/run",
    origin="/tmp/two/repo",
    tmpdir="/tmp",
    unseen=("/tmp",),
    private_paths=("/tmp/one/home/.ccr",),
    windows=False,
)


def access(policy, path):
    """What Read and Write may do there."""
    tools = ("Read", "Write")
    return "".join(tool[0] for tool in tools if judge(policy, call(tool, file_path=str(path))).allowed)


@pytest.mark.parametrize(
    ("path", "granted"),
    [
        ("/tmp/scratch.txt", "RW"),
        ("/tmp/one-more/a", "RW"),
        ("/tmp/one/home/.ccr/work/run/a", "RW"),
        ("/tmp/one/home/.ccr/work/other/a", ""),
        ("/tmp/one/beside/a", ""),
        ("/tmp/two/repo/a", ""),
        ("/tmp/two/beside/a", ""),
    ],
)
def test_a_tmpdir_does_not_open_the_folders_that_hold_the_workdir_and_the_checkout(path, granted):
    assert access(CONTAINER, path) == granted


def test_allow_paths_still_open_what_lies_beside_the_checkout():
    assert access(CONTAINER._replace(allow_paths=("/tmp/two/out",)), "/tmp/two/out/a") == "RW"
    assert access(CONTAINER._replace(read_paths=("/tmp/two",)), "/tmp/two/a") == "R"
    assert access(CONTAINER._replace(allow_paths=("/tmp",)), "/tmp/two/a") == "RW"


def test_read_paths_and_protected_paths_are_never_written(bed):
    policy = bed.policy._replace(read_paths=(str(bed.out),), protected_paths=(str(bed.work / "docs"),))
    assert [access(policy, folder / "a") for folder in (bed.out, bed.work / "docs", bed.work)] == [
        "R",
        "R",
        "RW",
    ]
    assert "read-only" in bed.bash("cd {OUT} && touch a", read_paths=(str(bed.out),)).reason


def test_of_the_config_folder_only_saved_tool_output_is_read(bed):
    config = bed.home / ".ccr/config"
    policy = bed.policy._replace(config_dir=str(config))
    assert access(policy, config / "projects/a/b/tool-results/c.txt") == "R"
    assert access(policy, config / "projects/a/b/tool-results/../../b.jsonl") == ""
    assert access(policy, config / "settings.json") == ""


def test_private_paths_stay_closed_inside_an_allowed_folder(bed):
    policy = bed.policy._replace(allow_paths=(str(bed.home),))
    names = ("notes", ".ccr/profiles/a.json", ".CCR/a", ".cc-switch/cc-switch.db-wal")
    assert [access(policy, bed.home / name) for name in names] == ["RW", "", "", ""]


def test_grep_may_not_search_an_allowed_folder_that_holds_private_paths(bed):
    def grep(path):
        return bed.ask("Grep", {"pattern": "key", "path": path}, allow_paths=(str(bed.home),))

    assert grep("~/notes").allowed
    assert "Name a narrower folder" in grep("~").reason


def test_git_is_read_but_not_written_except_in_the_temporary_folder(bed):
    paths = (".git", ".git/config", "sub/.Git/hooks/x", ".gitignore", bed.tmp / "r/.git/config")
    assert [access(bed.policy, path) for path in paths] == ["R", "R", "R", "RW", "RW"]


@pytest.mark.posix
def test_a_link_in_an_unseen_folder_is_the_hosts_and_is_not_followed(tmp_path):
    bed = Bed(tmp_path.resolve())
    (bed.tmp / "link").symlink_to(bed.out)
    assert access(bed.policy, bed.tmp / "link/a") == ""
    contained = bed.policy._replace(unseen=(str(bed.root),))
    assert access(contained, bed.tmp / "link/a") == "RW"
    assert access(contained, bed.work / "link-out/a") == ""


@pytest.mark.posix
def test_a_link_planted_later_does_not_move_the_fence(tmp_path):
    bed = Bed(tmp_path.resolve())
    policy = bed.policy._replace(allow_paths=(str(bed.work / "later"),))
    assert access(policy, "later/a") == "RW"
    (bed.work / "later").symlink_to(bed.out)
    assert access(policy, "later/a") == ""


@pytest.mark.posix
def test_a_loop_of_links_blocks(tmp_path):
    bed = Bed(tmp_path.resolve())
    (bed.work / "loop").symlink_to("loop")
    assert "loop of links" in bed.ask("Read", {"file_path": "loop/a"}).reason


@pytest.mark.posix
def test_dots_after_a_link_are_judged_both_as_text_and_as_the_system_reads_them(bed):
    assert access(bed.policy, "link-out/../a") == ""
    assert access(bed.policy, " ../a") == ""


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        ("{src,docs}/**/*.py", True),
        ("{src,..}/*", False),
        ("**/../*", False),
        ("~/*", False),
        ("a/../*", True),
    ],
)
def test_a_glob_pattern_is_a_path_and_a_grep_pattern_is_not(bed, pattern, allowed):
    assert bed.ask("Glob", {"pattern": pattern}).allowed == allowed
    assert bed.ask("Grep", {"pattern": pattern}).allowed


def test_a_search_with_no_path_is_judged_where_the_shell_stands(bed):
    assert not bed.ask("Grep", {"pattern": "a"}, cwd="{OUT}").allowed


def test_a_refusal_names_the_gate_the_cause_and_what_to_do_instead(bed):
    assert bed.bash("make && rm -fr build").reason == (
        "Blocked by the ccr guard (command gate): `rm -fr build` deletes recursively with force, which is a "
        "redline. Leave out the force: `[ ! -e PATH ] || rm -r PATH` also works if the path is missing. "
        "In PowerShell: `if (Test-Path PATH) { Remove-Item -Recurse PATH }`."
    )
    assert bed.bash("cd ..").reason == (
        f"Blocked by the ccr guard (cd gate): Going to `..`, which is `{bed.root}`, would leave the workdir. "
        f"Stay in {bed.work}, and put temporary files in $TMPDIR ({bed.tmp})."
    )
    in_checkout = bed.ask("Edit", {"file_path": "{OUT}/src/a.py"}, origin=str(bed.out)).reason
    assert in_checkout.startswith("Blocked by the ccr guard (path gate)")
    assert in_checkout.endswith(f"Use the matching path in your worktree: {bed.work / 'src' / 'a.py'}")


def test_a_refusal_quotes_the_agent_briefly_and_without_control_characters(bed):
    reason = bed.bash("git push '\x1b[2J\u202e\n" + "a" * 5000 + "'").reason
    assert reason.isprintable() and r"\x1b[2J" in reason and len(reason) < 400
