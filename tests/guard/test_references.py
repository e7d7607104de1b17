"""Our parsers against shfmt's and PowerShell's own. The references only parse; nothing is run."""

import json
import re
import subprocess
from collections import Counter
from random import Random

import pytest

from guard.shells.check import trace_command
from tests.helpers.guard_scripts import buried, commands

pytestmark = pytest.mark.posix

LIST_COMMANDS = """
param($File)
$found = foreach ($text in Get-Content -Raw -Encoding utf8 $File | ConvertFrom-Json) {
    $errors = $null
    $tree = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    $nodes = $tree.FindAll({ $true }, $true)
    $calls = $nodes.Where{ $_ -is [Management.Automation.Language.CommandAst] }
    $functions = $nodes.Where{ $_ -is [Management.Automation.Language.FunctionDefinitionAst] }
    @{
        valid = -not $errors
        names = @($calls.ForEach{ $_.GetCommandName() }.Where{ $_ -and $_ -notin $functions.Name })
    }
}
ConvertTo-Json -Compress -EscapeHandling EscapeNonAscii @($found)
"""


def corpus(tool, extra):
    random, texts = Random(5), commands(tool)
    return texts + [buried(random, tool, random.choice(texts)) for _ in range(extra)]


def follow(bed, language, text):
    """The text of each command that the guard finds, and whether it doubts the text itself."""
    trace = trace_command(bed.policy, language, text, bed.policy.workdir)
    return [command.text for command in trace.commands], text in trace.malformed_scripts


def lost(names, found):
    """The names that start fewer of our commands than of the reference's."""
    return [
        name
        for name, count in Counter(names).items()
        if sum(f"{text} ".startswith(f"{name} ") for text in found) < count
    ]


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


def shfmt_trees(texts):
    """Each text that shfmt accepts, with its tree. They go in batches, one subshell each, to save starts."""
    script = "".join(f"(\n{text}\n)\n" for text in texts)
    done = subprocess.run(["shfmt", "-ln=bash", "--to-json"], input=script.encode(), capture_output=True)
    if done.returncode == 0 and len(trees := json.loads(done.stdout)["Stmts"]) == len(texts):
        return dict(zip(texts, trees, strict=True))
    half = len(texts) // 2
    return shfmt_trees(texts[:half]) | shfmt_trees(texts[half:]) if half else {}


def shfmt_names(tree):
    """The commands whose name is a plain word, other than the script's own functions."""
    functions = {node["Name"]["Value"] for node in nodes(tree) if node.get("Type") == "FuncDecl"}
    heads = [n["Args"][0]["Parts"] for n in nodes(tree) if n.get("Type") == "CallExpr" and n.get("Args")]
    names = [parts[0]["Value"] for parts in heads if [part["Type"] for part in parts] == ["Lit"]]
    return [name for name in names if name not in functions and not set(name) & set("\\{~")]


def compare_with_shfmt(bed, texts):
    """How many commands shfmt finds, and the texts in which we lose one or doubt what it accepts."""
    total, wrong = 0, {}
    for start in range(0, len(texts), 50):
        for text, tree in shfmt_trees(texts[start : start + 50]).items():
            names, (found, doubted) = shfmt_names(tree), follow(bed, "bash", text)
            total += len(names)
            if doubted or lost(names, found):
                wrong[text] = "doubted" if doubted else lost(names, found)
    return total, wrong


@pytest.mark.needs("shfmt")
def test_we_lose_no_command_that_shfmt_finds(bed):
    # shfmt expands a heredoc whose delimiter is quoted only in part, which bash does not. And where it
    # takes `time -v` for a command named `-v`, we read the program `time`, as sh would.
    texts = [text for text in corpus("Bash", 300) if not re.search(r"<<\w+['\"]\w|time -[vo]", text)]
    total, wrong = compare_with_shfmt(bed, texts)
    assert total > 2000 and wrong == {}


@pytest.mark.needs("pwsh")
def test_we_lose_no_command_that_powershell_finds_and_doubt_nothing_that_it_accepts(bed, user):
    texts = [bed.fill(text) for text in corpus("PowerShell", 300)]
    (user.root / "texts.json").write_text(json.dumps(texts))
    (user.root / "list.ps1").write_text(LIST_COMMANDS)
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    done = user.run("pwsh", "-NoProfile", "-File", "list.ps1", "texts.json", env=quiet, check=True)
    total, wrong = 0, {}
    for text, reference in zip(texts, json.loads(done.stdout), strict=True):
        if reference["valid"]:
            names = [name.replace("\\", "/") for name in reference["names"]]
            found, doubted = follow(bed, "powershell", text)
            total += len(names)
            missing = lost(names, [command.replace("\\", "/") for command in found])
            if doubted or missing:
                wrong[text] = missing or "doubted"
    assert total > 1000 and wrong == {}
