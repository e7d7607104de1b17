"""The manual's links, chains and workflow. tests/test_walkthrough.py runs its commands."""

import re

import pytest

from tests.helpers.support import PROJECT, write_files

PAGES = [*PROJECT.glob("*.md"), *(PROJECT / "docs").glob("*.md")]
PAGES += (
    page for top in ("executor", "guard", "profiles", "tests") for page in (PROJECT / top).rglob("[RW]*.md")
)
EXAMPLES = [
    pytest.param(text, id=f"{page.stem}-{number}")
    for page in sorted(PAGES)
    for number, text in enumerate(re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text("utf-8")))
]
CHAINS = [each for each in EXAMPLES if "\nsegments:" in each.values[0]]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert len(links) > 50
    assert broken == []


@pytest.mark.parametrize("text", CHAINS)
def test_every_chain_passes_a_dry_run_with_no_warning(user, text):
    repo = user.repo(
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            ".mcp.json": '{"mcpServers": {"docs": {"command": "docs-server"}}}',
            ".claude/skills/style/SKILL.md": "---\nname: style\ndescription: Our style\n---\nBe brief.\n",
        }
    )
    agent = "---\nname: tester\ndescription: Tests things\n---\nTest it.\n"
    write_files(user.home, {".claude/CLAUDE.md": "Be brief.\n", ".claude/agents/tester.md": agent})
    write_files(user.root, {"example.yaml": text})
    for name in ("cheap", "strong"):
        user.profile(name, "http://127.0.0.1:9")
    user.ccr("default", "strong", check=True)
    options = ["--dry-run", "--backend=container", *(["--input=A task"] if "{{input}}" in text else [])]
    done = user.ccr(
        "chain", user.root / "example.yaml", *options, cwd=repo, env={"NPM_TOKEN": "npm_0123456789"}
    )
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr.lower()


@pytest.mark.needs("actionlint")
def test_the_example_workflow_passes_actionlint(user):
    (workflow,) = [each.values[0] for each in EXAMPLES if "workflow_dispatch" in each.values[0]]
    assert user.run("actionlint", "-", input=workflow, check=True).stdout == ""
    assert user.run("actionlint", "-", input=workflow.replace("inputs.task", "inputs.other")).returncode == 1
