"""Finds what in a model request would make the provider fetch something, and so get round `allow_hosts`."""

from collections.abc import Iterator

# The last two are how other providers with the same API turn on a web search.
_FETCHING_FIELDS = ("mcp_servers", "container", "plugins", "web_search_options")
# Anything else with a `type` is taken to run on the provider's side, so a new server tool is refused too.
_HARMLESS_TOOLS = ("custom", "bash_", "text_editor_", "computer_", "memory_", "tool_search_")
_PLAIN_FIELDS = frozenset(("type", "role", "text", "content", "id", "name", "tool_use_id"))
_INLINE_SOURCES = ("base64", "text", "content", "file")


def find_fetch(request: dict[str, object]) -> str | None:
    """Name the first such thing, in words of our own: none of the request's text is passed on."""
    for key, value in _fields(request):
        if key in _FETCHING_FIELDS and value not in (None, []):
            return f"`{key}`"
        if key == "model" and ":online" in str(value).lower():
            return "an `:online` model"
        if key == "tools" and value is not None and not _harmless_tools(value):
            return "a server-side tool"
        if key in ("messages", "system") and (found := _find_in_content(value)):
            return found
    return None


def _fields(value: object) -> Iterator[tuple[str, object]]:
    """An object's fields, with keys as a parser that ignores case would read them."""
    if isinstance(value, dict):
        yield from ((key.casefold(), inner) for key, inner in value.items())


def _harmless_tools(tools: object) -> bool:
    if not isinstance(tools, list):
        return False
    types = (value for tool in tools for key, value in _fields(tool) if key == "type")
    return all(kind is None or str(kind).startswith(_HARMLESS_TOOLS) for kind in types)


def _find_in_content(content: object) -> str | None:
    """It passes over the whole conversation at each request, so it looks at no more than it must."""
    pending = [content]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            for name, inner in value.items():
                if name in _PLAIN_FIELDS and isinstance(inner, str):
                    continue
                key = name.casefold()
                if key.endswith("_url") or (key == "source" and not _inline(inner, value)):
                    return "a URL source"
                if key in ("tool", "tools", "definition") and not _harmless_definitions(inner):
                    return "a server-side tool"
                if key not in ("input", "input_schema"):  # a tool's arguments are only data
                    pending.append(inner)
    return None


def _harmless_definitions(value: object) -> bool:
    """A message can add tools too, by definition or by a reference to one in `tools`."""
    tools = value if isinstance(value, list) else [value]
    wrappers = ("tool_reference", "tool_definition")
    return _harmless_tools([t for t in tools if not (isinstance(t, dict) and t.get("type") in wrappers)])


def _inline(source: object, block: object) -> bool:
    if not isinstance(source, dict):  # a search result's source is only a label
        return isinstance(block, dict) and block.get("type") == "search_result"
    fields = list(_fields(source))
    # Some providers fetch `data` that looks like a URL, whatever its type claims.
    disguised = source.get("type") == "base64" and any(k == "data" and ":" in str(v) for k, v in fields)
    remote = any(key == "url" or (key == "type" and value not in _INLINE_SOURCES) for key, value in fields)
    return not (disguised or remote)
