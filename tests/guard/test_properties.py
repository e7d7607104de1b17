"""Seeded properties: no disguise unblocks a command, no quoted mention blocks, and no input crashes."""

import shlex
from random import Random

import pytest

from guard.judge import judge
from tests.helpers.guard_bed import call
from tests.helpers.guard_scripts import buried, commands, requoted

TOOLS = ("Bash", "PowerShell")
PREFIXES = (
    "sudo -E",
    "env -u A B=c",
    "nice -n 5",
    "timeout -k 1 5",
    "nohup",
    "xargs -r",
    "ssh -p 22 host",
    "docker exec -it web",
    "stdbuf -oL",
)
PIECES = (
    *"'\"`$\\(){}[]<>|&;#*~=%@,.-/: \n\t\r\1é\ud800",
    *("$(", "${", "((", "<<E\n", "\nE\n", "@'\n", "\n'@", "$'\\", "..", "::", " -c ", "=(", "²"),
)


@pytest.mark.posix
@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("gate", ["command", "cd", "path"])
def test_wrapping_quoting_or_chaining_a_blocked_command_never_unblocks_it(bed, tool, gate):
    random = Random(1)
    scripts = [buried(random, tool, text) for text in commands(tool, gate) for _ in range(2)]
    gates = {script: bed.ask(tool, {"command": script}).gate for script in scripts}
    assert {script: got for script, got in gates.items() if got != gate} == {}


@pytest.mark.parametrize("tool", TOOLS)
def test_the_same_layers_leave_a_mention_allowed(bed, tool):
    random = Random(2)
    scripts = [buried(random, tool, "echo 'git push; rm -rf a; cd /'") for _ in range(300)]
    assert [script for script in scripts if not bed.ask(tool, {"command": script}).allowed] == []


@pytest.mark.parametrize("words", ["rm -fr a", "git -C a push", "reboot", "mkfs.ext4 a", "dd if=a"])
def test_no_stack_of_wrappers_or_mix_of_quotes_hides_a_redline(bed, words):
    random = Random(3)
    for _ in range(100):
        command = requoted(random, " ".join([*random.choices(PREFIXES, k=random.randrange(4)), words]))
        assert "which is a redline" in bed.bash(command).reason, command


def test_any_command_is_allowed_as_quoted_text(bed):
    mentions = [f"git commit -m {shlex.quote(text)}" for text in commands("Bash")]
    assert [text for text in mentions if not bed.bash(text).allowed] == []


def mutated(random, texts):
    text = random.choice(texts)
    for _ in range(random.randint(1, 4)):
        at = random.randint(0, len(text))
        piece = random.choice([random.choice(PIECES), random.choice(texts), ""])
        text = text[:at] + piece + text[at + random.choice([0, 0, 1, 5, 500]) :]
    return text


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(
    ("tool", "field"),
    [("Bash", "command"), ("PowerShell", "command"), ("Write", "file_path"), ("Glob", "pattern")],
)
def test_no_input_raises(bed, tool, field, windows):
    """`judge` turns a crash into a block, so it is the reason that shows one."""
    random, texts = Random(4), commands(tool if tool in TOOLS else "Bash")
    policy = bed.policy._replace(workdir="C:\\w" if windows else "/w", windows=windows)
    for _ in range(1000 if tool in TOOLS else 300):
        text = mutated(random, texts)
        assert "The guard failed" not in judge(policy, call(tool, **{field: text})).reason, text


def test_a_list_of_empty_strings_is_no_command(bed):
    assert judge(bed.policy, call("Bash", command="""python -c 'subprocess.run(["", ""])'""")).allowed
