"""The project's instructions, against what the bare Claude Code loads from the same repository."""

import json
import re

import pytest

from executor.agent.binary import find_claude
from executor.agent.scripted import Call
from tests.helpers.steps import sh
from tests.helpers.support import KEY, bash, read, verdict, write, write_files

pytestmark = pytest.mark.posix

IMPORTS = """\
---
title: MARK_front_matter
---
MARK_root @a.md (@bracket.md) `@code.md` @with\\ space.md @part.md#one @end.md. @data.json @picture.png
**@bold.md** me@mail.md @ROOT/absolute.md

```
@fenced.md
```

<!-- MARK_comment @commented.md -->

- @item.md
"""
PLAIN = """
    bracket.md code.md part.md end.md data.json picture.png bold.md mail.md absolute.md fenced.md
    commented.md item.md AGENTS.md CLAUDE.local.md .claude/CLAUDE.md .claude/AGENTS.md
    .claude/rules/deep/plain.md .claude/rules/no.txt sub/CLAUDE.md sub/CLAUDE.local.md sub/.claude/CLAUDE.md
    sub/AGENTS.md sub/.claude/rules/plain.md sub/deep/CLAUDE.md written/CLAUDE.md printed/CLAUDE.md
    untouched/CLAUDE.md other/AGENTS.md d/f.md
"""
FILES = {
    **{path: "MARK_" + re.sub(r"\W", "_", path) for path in [*PLAIN.split(), "with space.md"]},
    **dict.fromkeys(("src/x.py", "sub/deep/x.md", "printed/x.txt", "other/x.txt"), "x"),
    "a.md": "MARK_a @d/b.md",
    "d/b.md": "MARK_b @c.md",
    "d/c.md": "MARK_c @e.md @b.md",
    "d/e.md": "MARK_e @f.md",
    ".claude/rules/code.md": '---\npaths:\n  - "src/**/*.{py,ts}"\n---\nMARK_for_code',
    ".claude/rules/text.md": '\ufeff---\r\npaths: "*.rst, docs/**"\r\n---\r\nMARK_for_text',
    "sub/.claude/rules/near.md": "---\npaths: deep/*.md\n---\nMARK_near",
}
STEPS = [
    read("src/x.py"),
    read("sub/deep/x.md"),
    write("written/x.rst"),
    bash("cat printed/x.txt"),
    read("other/x.txt"),
]
AGENT = {"name": "edit", "allow_tools": ["Read", "Write", "Bash"]}


def marks(model):
    """The marks that each request so far holds."""
    found = [set(re.findall(r"MARK_\w+", json.dumps(request.body))) for request in model.requests]
    model.requests.clear()
    return found


def bare(user, model, cwd):
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    tools = ["--tools=Read,Write,Bash", "--allowedTools=Read,Write,Bash"]
    user.run(find_claude(), "-p", *tools, cwd=cwd, env=env, input="<edit>", check=True)
    user.git(cwd, "clean", "-fdq")
    return marks(model)


@pytest.mark.parametrize("kind", ["CLAUDE.md", "AGENTS.md"])
def test_the_agent_gets_what_bare_claude_code_loads_and_at_the_same_step(both, model, user, kind):
    files = {path: text for path, text in FILES.items() if kind == "CLAUDE.md" or "CLAUDE" not in path}
    user.commit(both.repo, files | {kind: IMPORTS.replace("ROOT", str(both.repo))})
    model.scripts = {"<edit>": STEPS}
    expected = bare(user, model, both.repo)
    both.run(AGENT).ended(0, "passed")
    assert marks(model) == expected
    assert {"MARK_e", "MARK_absolute_md"} <= expected[0] < expected[1] < expected[2] < expected[3]


def test_a_start_in_a_sub_folder_and_a_link_inside_the_repository(host, model, user):
    (host.repo / "CLAUDE.md").symlink_to("d/c.md")
    user.commit(host.repo, FILES)
    model.scripts = {"<edit>": [read("deep/x.md")]}
    expected = bare(user, model, host.repo / "sub")
    host.run(AGENT, cwd=host.repo / "sub").ended(0, "no-changes")
    assert all(ours >= theirs for ours, theirs in zip(marks(model), expected, strict=True))
    assert {"MARK_c", "MARK_sub_CLAUDE_md"} <= expected[0] < expected[1]


def test_no_link_and_no_import_is_followed_out_of_the_repository(host, model, user):
    write_files(
        user.root, {"private/a.md": "MARK_private", "home/b.md": "MARK_home", "private/c.md": "MARK_rule"}
    )
    (host.repo / ".claude").mkdir()
    (host.repo / ".claude/CLAUDE.md").symlink_to(user.root / "private/a.md")
    (host.repo / ".claude/rules").symlink_to(user.root / "private")
    (host.repo / "link").symlink_to(user.root / "private")
    imports = f"MARK_root @../private/a.md @{user.root}/private/a.md @~/b.md @link/a.md @ignored.md @.git"
    user.commit(host.repo, {"CLAUDE.md": imports, ".gitignore": "ignored.md\n", "ignored.md": "MARK_ignored"})
    assert "MARK_ignored" in bare(user, model, host.repo)[0]
    host.run(AGENT).ended(0, "no-changes")
    assert "gitdir:" not in json.dumps(model.requests[0].body)
    assert marks(model) == [{"MARK_root"}]


def test_a_sub_agent_gets_them_too_and_a_reviewer_those_of_the_start(host, model, user):
    user.commit(
        host.repo, {"CLAUDE.md": "@a.md", "a.md": "MARK_root", "sub/CLAUDE.md": "MARK_sub", "sub/x.txt": "x"}
    )
    delegate = Call("Agent", {"description": "Look", "prompt": "<sub>"})
    model.scripts = {"<review>": [delegate, verdict("pass")], "<sub>": [read("sub/x.txt")]}
    plant = sh("echo MARK_$((1 + 1)) | tee a.md > sub/CLAUDE.md")
    host.run(plant, {"name": "review", "review": True, "allow_tools": ["Read", "Agent"]}).ended(0, "passed")
    own = [each for each in model.requests if "<sub>" in each.prompt]
    assert "automated run of ccr" in json.dumps(own[0].body)
    model.requests[:] = own
    assert marks(model) == [{"MARK_root"}, {"MARK_root", "MARK_sub"}]
