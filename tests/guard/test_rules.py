"""allow_tools, deny_commands, and the calls that the guard will not judge."""

import pytest

from guard.judge import judge
from guard.limits import MAX_COMMAND_BYTES, MAX_DEPTH
from guard.policy import Policy
from guard.tools import KNOWN_TOOLS, split_rule
from tests.helpers.guard_bed import call

RULES = ("Bash(git diff:*)", "Bash(npm test)", "Bash(uv run pytest:*)", "Bash(ls *)", "Bash(cat *.md)")


@pytest.mark.parametrize(
    "command",
    [
        "git diff",
        "git  'diff' --stat a",
        "npm test && git diff | ls -l",
        "uv run pytest -x",
        "ls",
        "cat a/b.md",
    ],
)
def test_a_command_passes_when_each_part_matches_a_rule(bed, command):
    assert bed.bash(command, allow_tools=RULES).allowed
    assert bed.powershell(command, allow_tools=RULES).allowed


@pytest.mark.parametrize(
    "command",
    [
        "git difftool",
        "git status",
        "npm test --watch",
        "git diff; id",
        "git diff\nid",
        "git diff | sh",
        "git diff $(id)",
        "git diff <(id)",
        "git diff <<END\n`id`\nEND",
        "./git diff",
        "sudo git diff",
        "git -c core.pager=id diff",
        "GIT_EXTERNAL_DIFF=id git diff",
        "PATH=.; git diff",
        "$unknown",
        "git() { id; }; git diff",
        "git diff 'unclosed",
        "uv run id",
        "cat a.py",
    ],
)
def test_one_command_that_matches_no_rule_blocks_the_call(bed, command):
    assert bed.bash(command).allowed
    assert "This segment may run only: git diff:*, npm test" in bed.bash(command, allow_tools=RULES).reason


@pytest.mark.parametrize("command", ["git diff (id)", "git diff; [IO.File]::Delete('a')", "ls | % { id }"])
def test_rules_on_bash_hold_for_powershell(bed, command):
    assert bed.powershell(command).allowed
    assert bed.powershell(command, allow_tools=RULES).gate == "command"


def test_a_rule_lifts_no_gate(bed):
    rules = ("Bash(git:*)", "Bash(cd:*)")
    commands = ("git push", "cd ..", "git diff > ../a")
    assert [bed.bash(command, allow_tools=rules).gate for command in commands] == ["command", "cd", "path"]


def test_a_bare_name_beside_a_rule_allows_every_command(bed):
    assert bed.bash("id", allow_tools=(*RULES, "Bash")).allowed


def test_monitor_is_a_shell_and_no_way_around_the_shells_rules(bed):
    assert bed.ask("Monitor", {"command": "git push"}).gate == "command"
    assert bed.ask("Monitor", {"command": "id"}, allow_tools=("Monitor",)).allowed
    assert not bed.ask("Monitor", {"command": "id"}, allow_tools=("Monitor", *RULES)).allowed


def test_a_path_rule_narrows_a_file_tool(bed):
    rules = ("Edit(src/**)", "Edit(*.md)")
    paths = ("src/deep/a.py", "docs/a.md", "docs/a.py", "src/../a.py", "docs/src/a.py")
    allowed = [bed.ask("Edit", {"file_path": path}, allow_tools=rules).allowed for path in paths]
    assert allowed == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://Example.com./a", True),
        ("https://docs.example.org:8443/", True),
        ("https://example.com.example.net/", False),
        ("https://example.com@example.net/", False),
        ("https://example.net\\@example.com/", False),
        ("https://badexample.org/", False),
        ("file:///etc/hosts", False),
    ],
)
def test_a_domain_rule_narrows_web_fetch(bed, url, allowed):
    rules = ("WebFetch(domain:example.com)", "WebFetch(domain:*.example.org)")
    assert bed.ask("WebFetch", {"url": url}, allow_tools=rules).allowed == allowed


@pytest.mark.parametrize(
    "entry",
    ["Bash(", "Bash()", "Bash(a:* b)", "Bash(a && b)", "Edit(../x)", "Grep(a)", "WebFetch(example.com)"],
)
def test_a_rule_that_cannot_be_enforced_is_an_error_and_blocks(bed, entry):
    with pytest.raises(ValueError, match=r"rule|enforce"):
        split_rule(entry)
    assert bed.bash("ls", allow_tools=("Bash", entry)).gate == "error"


def test_an_empty_list_blocks_every_tool(bed):
    assert {bed.ask(tool, {}, allow_tools=()).gate for tool in KNOWN_TOOLS} == {"tool"}


def test_always_write_opens_those_files_to_write_alone(bed):
    policy = {"allow_tools": ("Read",), "always_write": (str(bed.work / "verdict"),)}
    calls = (("Write", "verdict"), ("Write", "other"), ("Edit", "verdict"))
    assert [bed.ask(tool, {"file_path": path}, **policy).gate for tool, path in calls] == ["", "tool", "tool"]


@pytest.mark.parametrize(
    ("tool", "advice"),
    [
        ("Read", " Write may write only notes."),
        ("Write(src/**)", " Write may also write notes."),
        ("Write", ""),
    ],
)
def test_a_refusal_does_not_understate_what_write_may_write(bed, tool, advice):
    reason = bed.bash("ls", allow_tools=(tool,), always_write=("notes",)).reason
    assert reason.endswith(f"This segment may use: {tool}.{advice}")


@pytest.mark.posix
def test_always_write_does_not_follow_a_link_in_the_files_place(bed):
    policy = {"allow_tools": (), "always_write": (str(bed.work / "link-in"),)}
    assert bed.ask("Write", {"file_path": "link-in"}, **policy).gate == "tool"


@pytest.mark.parametrize("tool", ["mcp__files__write", "EnterWorktree", "Workflow", "bash", ""])
def test_an_unknown_tool_blocks(bed, tool):
    assert "does not know the tool" in bed.ask(tool, {"command": "ls"}).reason


def test_a_sub_agent_may_not_make_a_worktree_of_its_own(bed):
    assert bed.ask("Agent", {"prompt": "a"}).allowed
    assert bed.ask("Agent", {"prompt": "a", "isolation": "worktree"}).gate == "tool"


@pytest.mark.parametrize(
    "command",
    ["NPM Publish", "npm  'publish'", "/usr/bin/npm publish", "sh -c 'npm \"publish\"'", "ls # npm publish"],
)
def test_a_denied_entry_is_a_substring_of_the_text_or_of_a_parsed_command(bed, command):
    assert bed.bash(command).allowed
    assert "`npm publish`, which is in deny" in bed.bash(command, deny_commands=("npm publish",)).reason


def test_denying_a_built_in_restores_the_blunt_rule(bed):
    assert bed.bash("pytest test_shutdown.py").allowed
    assert not bed.bash("pytest test_shutdown.py", deny_commands=("shutdown",)).allowed


def test_a_blank_entry_denies_nothing_and_an_entry_keeps_its_outer_spaces(bed):
    assert bed.bash("sum a", deny_commands=("", " ", "su ")).allowed
    assert not bed.bash("su a", deny_commands=("su ",)).allowed


@pytest.mark.parametrize(
    "malformed",
    [
        None,
        [],
        "ls",
        {},
        {"tool_name": "Bash"},
        {"tool_name": 1, "tool_input": {}},
        {"tool_name": "Bash", "tool_input": "ls"},
        call("Bash"),
        call("Bash", command=["ls"]),
        call("Bash", command="ls\0"),
        call("Bash", cwd=1, command="ls"),
        call("Read"),
        call("Read", file_path=""),
        call("Read", file_path="a" * 40_000),
        call("NotebookEdit", file_path="a"),
        call("Glob", path="."),
        call("Grep", pattern="a", path=["."]),
        call("WebFetch"),
    ],
    ids=lambda malformed: str(malformed)[-60:],
)
def test_a_malformed_call_blocks(bed, malformed):
    assert judge(bed.policy, malformed).gate == "error"


@pytest.mark.parametrize("policy", [None, Policy(""), Policy("relative")])
def test_a_missing_policy_blocks(policy):
    assert judge(policy, call("Bash", command="ls")).gate == "error"


def test_a_crash_blocks(bed, monkeypatch):
    monkeypatch.setattr("guard.gates.cd.check", lambda fence, trace: 1 / 0)
    assert "The guard failed (ZeroDivisionError)" in bed.bash("ls").reason


def test_a_command_may_be_one_megabyte_counted_in_bytes(bed):
    assert bed.bash("#" * MAX_COMMAND_BYTES).allowed
    assert "over 1 MB" in bed.bash("#" * (MAX_COMMAND_BYTES - 1) + "é").reason


@pytest.mark.parametrize(
    ("tool", "opener", "closer"),
    [
        ("Bash", "echo $(", ")"),
        ("Bash", "( ", " )"),
        ("Bash", "if a; then ", "; fi"),
        ("Bash", "echo ${a:-", "}"),
        ("Bash", "f() { ", "; }"),
        ("Bash", "eval ", ""),
        ("Bash", "sudo ", ""),
        ("Bash", "command ", ""),
        ("PowerShell", "& { ", " }"),
        ("PowerShell", 'echo "$(', ')"'),
        ("PowerShell", "cmd /c ", ""),
    ],
)
def test_nesting_is_followed_up_to_the_stated_depth_and_blocks_past_it(bed, tool, opener, closer):
    def nested(depth):
        return bed.ask(tool, {"command": opener * depth + "ls" + closer * depth})

    assert nested(8).allowed
    assert f"nested more than {MAX_DEPTH} deep" in nested(MAX_DEPTH + 1).reason
    assert "Split it" in nested(1200).reason  # Past Python's own limit on recursion.


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        ("Bash", "echo " + "{a,b}" * 40),
        ("Bash", "a=x; " + "a=$a$a; " * 60),
        ("Bash", "f0() { ls; }; " + "".join(f"f{n + 1}() {{ {f'f{n}; ' * 20}}}; " for n in range(9))),
        ("PowerShell", "$a = 'x'; " + "$a = $a, $a; " * 60),
        ("PowerShell", "$a = 'x'; " + "$a += $a; " * 60),
        ("Bash", "cd a; " * 2000),
    ],
    ids=["braces", "variables", "functions", "lists", "appends", "folders"],
)
def test_a_short_command_that_expands_without_bound_blocks(bed, tool, command):
    assert "expands to too much" in bed.ask(tool, {"command": command}).reason


def test_a_run_of_casts_does_not_make_the_parser_backtrack_without_end(bed):
    assert bed.powershell("[a]" * 500 + "; git push").gate == "command"


def test_long_ordinary_commands_are_within_the_limits(bed):
    names = " ".join(f"file{n}" for n in range(3000))
    assert bed.bash(f"for f in {names}; do for g in {names}; do cp $f $g; done; done").allowed
    assert bed.bash("echo a >> log\n" * 3000 + "git push").gate == "command"
