"""Claude Code's tools, and the rules that `allow_tools` may put on them."""

FILE_TOOLS = ("Read", "Glob", "Grep", "Write", "Edit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
WEB_TOOLS = ("WebFetch", "WebSearch")
_TASK_TOOLS = ("Agent", "Task", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop")

KNOWN_TOOLS = (*FILE_TOOLS, *SHELL_TOOLS, *WEB_TOOLS, *_TASK_TOOLS, "Skill")
"""The names that a chain may list, besides those of an MCP server's tools."""

MCP = "mcp__"
"""The prefix of MCP tools. `mcp__SERVER__TOOL` names one, and `mcp__SERVER` or `mcp__SERVER__*` all."""

RETIRED_TOOLS = (
    "NotebookRead",
    "MultiEdit",
    "LS",
    "TodoRead",
    "TodoWrite",
    "BashOutput",
    "KillBash",
    "KillShell",
    "TaskOutput",
)
"""Tools that older versions of Claude Code offered. The pinned version silently ignores these names."""

SESSION_TOOLS = (
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "ListAgents",
    "ReportFindings",
    "ToolSearch",
)
"""Tools that take no command or path. A chain has no use for them, but a session under the hook does."""

_PATH_RULE_TOOLS = ("Read", "Write", "Edit", "NotebookEdit")


def covers_mcp_tool(entry: str, tool: str) -> bool:
    is_whole_server = entry.endswith("__*") or entry.count("__") == 1
    return entry == tool or (is_whole_server and tool.startswith(f"{entry.removesuffix('__*')}__"))


def split_rule(entry: str) -> tuple[str, str | None]:
    """Split an entry such as `Bash(git diff:*)` into its tool and its pattern, or None for no limit.

    Raises ValueError if the entry is malformed or the guard cannot enforce it.
    """
    tool, bracket, rest = (part.strip() for part in entry.partition("("))
    if not bracket:
        return tool, None
    pattern = rest.removesuffix(")").strip()
    if not (tool and rest.endswith(")") and pattern):
        raise ValueError(f"{entry!r} is not a rule. Write a tool's name, or a rule like Bash(git diff:*).")
    if pattern == "*":
        return tool, None
    if problem := _problem(tool, pattern):
        raise ValueError(f"The guard cannot enforce {entry!r}: {problem}")
    return tool, pattern


def _problem(tool: str, pattern: str) -> str | None:
    """Return why the guard cannot enforce `pattern` on `tool`, or None if it can."""
    if tool in SHELL_TOOLS:
        if not pattern.removesuffix(":*") or ":*" in pattern[:-2]:
            return f"`:*` goes at the end, after a command, as in {tool}(git diff:*)."
        if {"&&", "||", "|", ";"} & set(pattern.split()):
            return "each command is matched alone. Write one rule for each."
    elif tool in _PATH_RULE_TOOLS:
        if pattern.startswith(("//", "~", "!")) or ".." in pattern.split("/") or set(pattern) & set("\\:{"):
            return (
                f"a path rule is a plain glob within the workdir, as in {tool}(src/**). "
                "Other folders go in allow_paths."
            )
    elif tool == "WebFetch":
        host = pattern.removeprefix("domain:").removeprefix("*.")
        if not (pattern.startswith("domain:") and host.replace(".", "").replace("-", "").isalnum()):
            return "write WebFetch(domain:example.com) or WebFetch(domain:*.example.com)."
    else:
        return f"{tool} takes no rule. List it by name alone, or leave it out."
    return None
