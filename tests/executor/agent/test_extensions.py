"""A chain's `claude`, `model` and `effort`, and a profile's switches. None of them opens a wall."""

import json
import sys

import pytest

from executor.agent.binary import find_claude
from executor.agent.scripted import Call
from tests.helpers.steps import sh
from tests.helpers.support import KEY, bash, read, use_image, verdict, write, write_files

pytestmark = pytest.mark.posix

SERVER = """\
import os, pathlib, urllib.request
from mcp.server.mcpserver import MCPServer
import answer

server = MCPServer("notes")

@server.tool()
def look(url: str) -> str:
    try:
        fetched = urllib.request.urlopen(url).read()
    except OSError as error:
        fetched = error
    return f"{answer.TEXT} {os.environ['NOTE']} {fetched}"

@server.tool()
def erase() -> str:
    pathlib.Path("erased").touch()
    return "erased"

server.run()
"""


def sent(request):
    return json.dumps(request.body)


def hooked(marker):
    return f"hooks:\n  PreToolUse:\n    - hooks: [{{type: command, command: touch {marker}}}]\n"


def test_memory_skills_and_agents_arrive_without_their_hooks_commands_and_mentions(both, model, user):
    own, repo = user.home / "own", both.repo
    skill = (
        f"---\ndescription: Greets: warmly\n---\nSKILL_BODY !`touch by-command` @{repo}/private.txt "
        "$ARGUMENTS"
    )
    files = {
        "memory.md": "MEMORY_TEXT @~/own/more.md",
        "more.md": "IMPORTED_TEXT",
        "skills/greet/SKILL.md": skill.replace("Greets: warmly", f"Greets.\n{hooked('by-hook')}"),
        "skills/greet/words.txt": "SKILL_FILE",
        "agents/helper.md": f"---\ndescription: x\ntools: Bash\n{hooked('by-agent')}---\nAGENT_PROMPT",
    }
    write_files(own, files)
    user.commit(
        repo,
        {"private.txt": "MENTIONED_TEXT", ".claude/skills/planted/SKILL.md": "PLANTED", ".mcp.json": "{}"},
    )

    def in_skill(step):
        return lambda request: step(
            sent(request).split("Base directory for this skill: ")[1].split("\\n")[0] + "/words.txt"
        )

    steps = [
        Call("Skill", {"skill": "greet"}), in_skill(read), in_skill(write),
        Call("Skill", {"skill": "greet", "args": "@private.txt"}), Call("Skill", {"skill": "init"}),
        Call("Agent", {"description": "Help", "prompt": "<sub>", "subagent_type": "helper"}),
    ]  # fmt: skip
    model.scripts = {"<edit>": steps, "<sub>": [bash("git push")]}
    claude = {"memory": ["~/own/memory.md"], "skills": ["~/own/skills"], "agents": [str(own / "agents")]}
    tools = ["Read", "Write", "Bash", "Skill", "Agent"]
    run = both.run({"name": "edit", "allow_tools": tools}, claude=claude).ended(0, "no-changes")

    last, helper = model.requests[-1], next(each for each in model.requests if "<sub>" in each.prompt)
    assert all(text in sent(last) for text in ("MEMORY_TEXT", "IMPORTED_TEXT", "SKILL_BODY", "SKILL_FILE"))
    assert "AGENT_PROMPT" in sent(helper) and "Read" not in helper.tools
    assert not any(text in sent(last) for text in ("MENTIONED_TEXT", "PLANTED", "plugin-authoring"))
    assert (
        "read-only" in last.results[2]
        and "may not hold an @" in last.results[3]
        and "Launching" not in last.results[4]
    )
    assert "BLOCKED Bash git push" in run.stderr and "never used in a chain: hooks" in run.stderr
    assert ".claude/skills, .mcp.json (unless `claude` names them)" in run.stderr

    # Claude Code's own loader does run them.
    model.scripts = {"<edit>": [steps[0], bash("true")]}
    (user.home / ".claude").symlink_to(own)
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    user.run(find_claude(), "-p", "--allowedTools=Skill,Bash", cwd=repo, env=env, input="<edit>", check=True)
    assert "MENTIONED_TEXT" in sent(model.requests[-1]) and {"by-hook", "by-command"} <= {
        each.name for each in repo.iterdir()
    }


@pytest.fixture
def with_server(both, user, request):
    """A repository with a server that is made with the official SDK, and one that cannot start."""
    if both.backend == "container":
        use_image(user, request.getfixturevalue("engine"), "ccr-test-runtimes")
    python = "python3" if both.backend == "container" else sys.executable
    notes = {"command": python, "args": ["-B", str(both.repo / "server.py")], "env": {"NOTE": "given"}}
    if both.backend != "container":
        notes["args"][1] = "server.py"
    servers = {
        "notes": notes,
        "dead": {"command": "false"},
        "idle": {"command": "touch", "args": ["idle-started"]},
    }
    user.commit(
        both.repo,
        {"server.py": SERVER, "answer.py": "TEXT = 'start'", "mcp.json": json.dumps({"mcpServers": servers})},
    )
    return both


def test_a_servers_tools_exist_only_if_listed_and_a_review_starts_it_from_the_starting_commit(
    with_server, model
):
    look = Call(
        "mcp__notes__look",
        {"url": "http://denied.test/" if with_server.backend == "container" else "file:///none"},
    )
    model.scripts = {"<edit>": [look, Call("mcp__notes__erase", {})], "<review>": [look, verdict("pass")]}
    run = with_server.run(
        sh("""echo "TEXT = 'work'" > answer.py"""),
        {"name": "edit", "allow_tools": ["mcp__notes__look", "mcp__dead"]},
        {"name": "review", "review": True, "allow_tools": ["mcp__notes"]},
        claude={"mcp": ["mcp.json"]},
    ).ended(0, "passed")

    edit, review = (
        [each for each in model.requests if each.prompt.startswith(name)][-1]
        for name in ("<edit>", "<review>")
    )
    assert [tool for tool in edit.tools if "mcp" in tool] == ["mcp__notes__look"]
    assert "work given" in edit.results[0] and "start given" in review.results[0]
    assert "mcp__notes__erase" in review.tools
    assert with_server.git("diff", "--name-only", "HEAD~") == "answer.py"
    assert (
        "The MCP server dead did not start" in run.stderr
        and "can read its env and headers: NOTE" in run.stderr
    )
    if with_server.backend == "container":
        assert "403" in edit.results[0] and "denied the connection to denied.test:80" in sent(edit)


@pytest.mark.parametrize(
    ("claude", "args", "said"),
    [
        (
            {"memory": ["README.md"]},
            ["--untrusted", "--backend=container"],
            "lies in the untrusted repository",
        ),
        ({"memory": ["out/a.md"]}, [], "a link that leaves"),
        ({"memory": ["absent.md"]}, [], "cannot read"),
        ({"skills": ["."]}, [], "holds no skill"),
        ({"mcp": ["README.md"]}, [], "not valid JSON"),
    ],
)
def test_a_path_that_cannot_be_used_is_refused_before_anything_starts(host, model, user, claude, args, said):
    write_files(user.root, {"private/a.md": "Private."})
    (host.repo / "out").symlink_to(user.root / "private")
    assert said in host.run({"name": "edit"}, claude=claude, args=args).ended(2, "invalid").message
    assert not model.requests


def test_a_change_to_what_claude_names_is_sensitive(host, user):
    user.commit(host.repo, {"own/greet/SKILL.md": "Greet."})
    change = sh("echo more > own/greet/script.sh")
    host.run(change, claude={"skills": ["own"]}).ended(4, "sensitive")
    host.run(change).ended(0, "passed")


def test_a_segments_model_and_effort_and_a_profiles_switches_reach_the_provider(host, model, user):
    switches = {
        "CLAUDE_CODE_EFFORT_LEVEL": "low",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
        "CLAUDE_CODE_SIMPLE": "1",
    }
    env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": KEY, **switches}
    write_files(user.ccr_home, {"profiles/switched.json": json.dumps({"env": env})})
    chosen = {"name": "b", "profile": "switched", "model": "claude-sonnet-5-6", "effort": "high"}
    run = host.run({"name": "plain"}, {"name": "a", "profile": "switched"}, chosen).ended(0, "no-changes")

    plain, by_profile, by_segment = (request.body for request in model.requests)
    assert "context_management" in plain and "context_management" not in by_profile
    assert [body["output_config"]["effort"] for body in (by_profile, by_segment)] == ["low", "high"]
    assert by_segment["model"] == "claude-sonnet-5-6" != by_profile["model"]
    assert "not used   CLAUDE_CODE_SIMPLE" in run.stderr
