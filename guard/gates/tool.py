"""The tool list: which tools may be called, and the rules such as `Edit(src/**)` that narrow one."""

from guard.policy import Policy, Refusal, quote
from guard.tools import (
    KNOWN_TOOLS,
    MCP,
    RETIRED_TOOLS,
    SESSION_TOOLS,
    SHELL_TOOLS,
    covers_mcp_tool,
    split_rule,
)

_ALSO_LISTED_AS = {"PowerShell": "Bash", "Agent": "Task", "Task": "Agent"}


def rules_for(policy: Policy, tool: str) -> list[str] | None:
    """Return the patterns in `allow_tools` that limit `tool`.

    None means that the tool has no limit, and an empty list that it is not allowed. Raises Refusal for a tool
    that the guard does not know, or a rule that it cannot enforce.
    """
    if tool.startswith(MCP) and any(covers_mcp_tool(entry, tool) for entry in policy.allow_tools or ()):
        return None
    if tool not in (*KNOWN_TOOLS, *RETIRED_TOOLS, *SESSION_TOOLS):
        raise Refusal("tool", f"The guard does not know the tool {quote(tool)}. Use the file or shell tools.")
    if policy.allow_tools is None:
        return None
    try:
        listed = [split_rule(entry) for entry in policy.allow_tools]
    except ValueError as error:
        raise Refusal("error", str(error)) from None
    patterns = [pattern for name, pattern in listed if name in (tool, _ALSO_LISTED_AS.get(tool))]
    if patterns == [None] and tool == "Monitor":  # Monitor must not bypass the shell's rules.
        patterns = [pattern for name, pattern in listed if name in SHELL_TOOLS and name != tool] or patterns
    return None if None in patterns else [pattern for pattern in patterns if pattern]


def unlisted_refusal(policy: Policy, tool: str) -> Refusal:
    listed = ", ".join(policy.allow_tools or ()) or "no tool"
    files = ""
    if policy.always_write and (rules := rules_for(policy, "Write")) is not None:
        files = f" Write may {'also write' if rules else 'write only'} {' and '.join(policy.always_write)}."
    return Refusal(
        "tool", f"This use of {tool} is not in allow_tools. This segment may use: {listed}.{files}"
    )


def check_skill(policy: Policy, name: str, arguments: str) -> None:
    if policy.skills is None:
        return
    if name.strip().removeprefix("/") not in policy.skills:
        raise Refusal("tool", f"There is no skill {quote(name)} here. Use one of those that were listed.")
    if "@" in arguments:  # Claude Code would read the file that `@path` names, with no hook.
        raise Refusal(
            "tool", "A skill's arguments may not hold an @. Leave it out, and Read any file yourself."
        )


def path_matches(pattern: str, relative: str) -> bool:
    """Whether a rule's pattern matches a path that is relative to the workdir.

    As in .gitignore, a pattern with no slash matches at any depth, and a folder covers what it holds.
    """
    from fnmatch import fnmatchcase

    globs = [glob for glob in pattern.split("/") if glob not in ("", ".")]
    if "/" not in pattern.rstrip("/"):
        globs.insert(0, "**")
    names = relative.split("/")
    reached = {0}
    for glob in globs:
        if glob == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], glob)}
    return bool(reached)


def url_matches(pattern: str, url: str) -> bool:
    from urllib.parse import urlsplit

    # A browser's parser, which WebFetch uses, reads a backslash as a slash.
    host = (urlsplit(url.replace("\\", "/")).hostname or "").rstrip(".")
    domain = pattern.removeprefix("domain:").lower()
    return host.endswith(domain[1:]) if domain.startswith("*.") else host == domain
