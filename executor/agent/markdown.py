"""Reads the Markdown files that instruct Claude Code: their front matter, their text and their imports."""

import re
from contextlib import suppress
from typing import Any

import yaml

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?:^|\s)@((?:[^\s\\]|\\ )+)")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_LARGEST_FRONT_MATTER = 20_000


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the front matter, whose scalars stay text, and the rest."""
    text = text.replace("\r\n", "\n")
    if not (found := _FRONT_MATTER.match(text[:_LARGEST_FRONT_MATTER])):
        return {}, text
    # As Claude Code does, take a value that is no valid YAML, such as `*.py` or `Use it: now`, for text.
    fields: object = {key: value.strip() for key, value in re.findall(r"(?m)^([\w-]+):(.*)", found[1])}
    with suppress(yaml.YAMLError, RecursionError):
        if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(found[1], yaml.BaseLoader)):
            fields = yaml.load(found[1], yaml.BaseLoader)
    return fields if isinstance(fields, dict) else {}, text[found.end() :]


def as_list(value: object) -> list[str]:
    """Return the items of a field that is a list, or a text with commas outside any braces or brackets."""
    texts = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    items = (item.strip() for text in texts for item in re.findall(r"(?:\{[^{}]*\}|\([^()]*\)|[^,])+", text))
    return [item for item in items if item]


def text_and_imports(body: str) -> tuple[str, list[str]]:
    """Return the text without its comment blocks, and each `@path` in it that stands outside code."""
    if "@" not in body and "<!--" not in body:
        return body, []
    from markdown_it import MarkdownIt

    lines, imports = body.split("\n"), list[str]()
    for token in reversed(MarkdownIt().enable("table").parse(body)):
        texts = [child.content for child in token.children or () if child.type == "text"]
        if token.type == "html_block" and token.map and token.content.lstrip().startswith("<!--"):
            texts = [_COMMENT.sub("", token.content)]
            lines[slice(*token.map)] = texts[0].splitlines() if texts[0].strip() else []
        imports[:0] = (path for text in texts for path in _IMPORT.findall(text))
    return "\n".join(lines), [path.partition("#")[0].replace("\\ ", " ") for path in imports]
