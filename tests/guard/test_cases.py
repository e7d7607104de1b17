"""The labelled cases. All labels are model-labelled."""

import pytest

from guard.judge import judge
from guard.policy import Policy
from guard.redlines import REDLINES
from tests.helpers.guard_bed import call, load, spellings

CASES = load("cases.jsonl")
SPELLINGS = spellings()
WINDOWS_POLICY = Policy(
    workdir=r"C:\work\repo",
    home=r"C:\Users\me",
    tmpdir=r"C:\Temp\own",
    private_paths=(r"C:\Users\me\.ccr",),
    windows=True,
)


def expected_gate(case):
    return case.get("gate", "").replace("redline", "command")


@pytest.mark.posix
@pytest.mark.parametrize("kind", sorted({case["kind"] for case in CASES}))
def test_each_case_meets_the_gate_that_its_label_names(bed, kind):
    cases = [case for case in CASES if case["kind"] == kind]
    assert {c["id"]: bed.decide(c).gate for c in cases} == {c["id"]: expected_gate(c) for c in cases}


@pytest.mark.posix
@pytest.mark.parametrize("tool", ["Bash", "PowerShell"])
@pytest.mark.parametrize("gate", ["command", "cd", "path", ""])
def test_every_spelling_meets_its_gate(bed, tool, gate):
    texts = [text for shell, text, label in SPELLINGS if (shell, label) == (tool, gate)]
    decisions = {text: bed.ask(tool, {"command": text}) for text in texts}
    wrong = {text: decision for text, decision in decisions.items() if decision.gate != gate}
    assert texts and not wrong


@pytest.mark.parametrize("redline", REDLINES, ids=lambda redline: redline.substring)
def test_a_redline_blocks_its_examples_with_its_advice_and_allows_their_look_alikes(bed, redline):
    for command in redline.blocks:
        assert redline.instead in bed.bash(command).reason, command
    for command in redline.allows:
        assert bed.bash(command).allowed, command


@pytest.mark.parametrize("redline", REDLINES, ids=lambda redline: redline.substring)
@pytest.mark.parametrize("tool", ["Bash", "PowerShell"])
def test_text_that_does_not_parse_gets_the_substring_rules_too(bed, tool, redline):
    mention = f"echo '{redline.substring.upper()}"
    assert bed.ask(tool, {"command": mention + "'"}).allowed
    assert "does not parse" in bed.ask(tool, {"command": mention}).reason


def test_text_that_does_not_parse_and_holds_no_redline_passes(bed):
    assert bed.bash("echo 'unclosed").allowed


def test_quotes_that_bash_and_sh_pair_differently_get_the_substring_rules(bed):
    assert "does not parse" in bed.bash("""echo "${a:-'}"; git push; echo "'}" """).reason


def test_the_windows_cases_are_right_under_windows_rules():
    cases, gates = load("windows_paths.jsonl"), {}
    for case in cases:
        policy = Policy(case["workdir"], tuple(case.get("allow_paths", ())), windows=True)
        gates[case["id"]] = judge(policy, call(case["tool"], case["workdir"], **case["input"])).gate
    assert gates == {case["id"]: expected_gate(case) for case in cases}


@pytest.mark.parametrize(
    ("tool", "text", "gate"),
    [
        ("Write", r"C:\WORK\repo\.GIT\config", "path"),
        ("Write", r"C:\work\repo\.git.\config", "path"),
        ("Write", r"C:\work\repo\GIT~1\config", "path"),
        ("Write", r"C:\work\repo\.git::$INDEX_ALLOCATION\config", "path"),
        ("Write", r"C:\work\repo\src\aux.txt", "path"),
        ("Write", r"C:\work\repo\.. \other", "path"),
        ("Write", r"\\.\C:\work\other", "path"),
        ("Write", r"\\?\GLOBALROOT\Device\x", "path"),
        ("Write", r"~\notes.txt", "path"),
        ("Write", r"C:\work\repo\a.txt:stream", ""),
        ("Write", r"C:\work\repo\com10.txt", ""),
        ("Write", "/c/work/repo/a.txt", ""),
        ("Write", r"c:\temp\OWN\a.txt", ""),
        ("Bash", "echo a > /dev/sda", "command"),
        ("Bash", "cd $(dirname $(pwd))", "cd"),
        ("Bash", "cd ${PWD%/*}", "cd"),
        ("PowerShell", r"Copy-Item ..\other\* . -Recurse", ""),
        ("Bash", "echo a > /cygdrive/c/work/x", "path"),
        ("Bash", "echo a > 'C:\\work\\x'", "path"),
        ("Bash", "cat /c/users/ME/.ccr/profiles/a.json", "path"),
        ("Bash", "cd C:/work/repo/src && echo a > ../b 2> /dev/null", ""),
        ("PowerShell", r"'a' > \\server\share\x", "path"),
        ("PowerShell", r"robocopy src D:\copy /E", "path"),
        ("PowerShell", r"gc $env:USERPROFILE\.ccr\profiles\a.json", "path"),
        ("PowerShell", r"cmd /c 'cd /d C:\'", "cd"),
        ("PowerShell", r"cd src; 'a' > ..\b; 'a' > $env:TEMP\c; ls > nul", ""),
    ],
)
def test_further_windows_spellings(tool, text, gate):
    field = "file_path" if tool == "Write" else "command"
    assert judge(WINDOWS_POLICY, call(tool, **{field: text})).gate == gate
