"""The rules for segments that the type of one value cannot express."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence

from executor.chain import placeholders
from executor.chain.document import Node
from executor.chain.problems import Problem, closest, quoted
from executor.chain.schema import Segment
from executor.chain.values import HostEntry
from executor.chain.variables import unexpanded_in
from guard.tools import KNOWN_TOOLS, MCP, RETIRED_TOOLS, split_rule

MAX_PLACEHOLDERS = 100

_MODEL_KEYS = (
    "profile",
    "fallback",
    "conversation",
    "model",
    "effort",
    "allow_tools",
    "max_turns",
    "max_cost_usd",
    "max_requests",
)
# In any case: Windows ignores it, and most programs read a proxy in lower case too.
_RESERVED = re.compile(
    r"(ANTHROPIC|CLAUDE|CCR)_.*|HOME|USERPROFILE|GIT_CEILING_DIRECTORIES|(HTTPS?|FTP|ALL|NO)_PROXY",
    re.IGNORECASE,
)
# A segment's key with a value of its kind, on a line of its own or folded onto the end of the text.
_SWALLOWED = re.compile(
    r"""(?: ^\ *(profile):\ \S+
          | ^\ *(allow_tools|allow_paths|allow_hosts|deny_commands|retry):(?:\ [\[{].*)?
          | ^\ *(max_turns|max_cost_usd|max_requests):\ [\d.]+
          | (?<!\S)(review)[:：]\ ?[Tt]rue
          | ^\ *(recheck|clean):\ [Ff]alse
        )(?:\ +\#.*)?$""",
    re.MULTILINE | re.VERBOSE,
)
# What an input method or a web page puts in place of plain punctuation.
_ODD_PUNCTUATION = re.compile("[，、；“”‘’\xa0\u3000\u200b\ufeff]")


def check_segment(segments: Sequence[Segment], index: int) -> Iterator[Problem]:
    """Yield what is wrong with one segment. Each problem's keys are relative to that segment."""
    segment = segments[index]
    yield from _command(segment)
    yield from _tools(segment)
    yield from _denied(segment)
    yield from check_hosts(segment.allow_hosts)
    yield from check_env(segment.env)
    yield from _retry(segments, index)
    yield from _prompt(segments, index)
    for key in ("recheck", "clean"):
        if key in segment.model_fields_set and not segment.is_check:
            yield Problem([key], f"`{key}` does nothing except in a review with `run`.", warning=True)


def check_writing(segment: Node) -> Iterator[Problem]:
    """Yield warnings for valid YAML that means something other than it seems to."""
    given = {key: node for key, node in segment.entries().items() if not node.null}
    if isinstance(segment.content, dict) and not given.keys() & {"prompt", "run"}:
        yield Problem(["prompt"], "A segment needs a `prompt` or a `run`.")
    for key, node in given.items():
        if isinstance(node.content, list):
            yield from _joined_items(key, node.content)
            continue
        if isinstance(node.content, str) and (inner := _swallowed_key(node.content, given)):
            advice = f"If it is a key of the segment, line it up with {quoted(key)}."
            yield Problem([key], f"A line `{inner}:` is part of this text. {advice}", warning=True)
        if key == "prompt" and node.cut_short:
            message = "YAML takes the # and what follows as a comment. Quote the prompt to keep it."
            yield Problem([key], message, warning=True)
        if key == "run" and node.joined:
            message = "YAML joins these lines into one command. To keep them apart, write `run: |`."
            yield Problem([key], message, warning=True)


def _swallowed_key(text: str, given: Container[str]) -> str | None:
    found = (key for groups in _SWALLOWED.findall(text) for key in groups)
    return next((key for key in found if key and key not in given), None)


def _joined_items(key: str, items: Sequence[Node]) -> Iterator[Problem]:
    message = "YAML joins this line and the next into one item. For two, line up a dash before each."
    return (Problem([key, at], message, warning=True) for at, item in enumerate(items) if item.joined)


def _command(segment: Segment) -> Iterator[Problem]:
    if segment.uses_model:
        return
    if segment.prompt is not None:
        yield Problem(["run"], "A segment has `prompt` or `run`, not both. Split it in two.")
    if name := first_placeholder(segment.command):
        cause = "is never filled in inside `run`, where it could become a command"
        yield Problem(["run"], f"{_braced(name)} {cause}. Have an earlier segment write it to a file.")
    for key in _MODEL_KEYS:
        if key in segment.model_fields_set:
            yield Problem(
                [key], f"`{key}` does nothing in a `run` segment, which has no model.", warning=True
            )


def _tools(segment: Segment) -> Iterator[Problem]:
    for position, entry in enumerate(segment.allow_tools or ()):
        keys = ("allow_tools", position)
        try:
            tool, _ = split_rule(entry)
        except ValueError as error:
            yield Problem(keys, f"`allow_tools`: {error}")
            continue
        if tool in RETIRED_TOOLS:
            yield Problem(keys, f"Claude Code no longer has the tool `{tool}`. Remove it.", warning=True)
        elif tool not in KNOWN_TOOLS and not tool.startswith(MCP):
            yield Problem(keys, f"Unknown tool {quoted(tool)}. {_tool_advice(tool)}")


def _tool_advice(tool: str) -> str:
    if re.search("[,，、]", tool):
        return "Give each tool an item of its own, as in [Read, Write], with plain commas."
    if near := closest(tool, KNOWN_TOOLS):
        return f"Did you mean `{near}`?"
    return f"The tools are {', '.join(sorted(KNOWN_TOOLS))}."


def _denied(segment: Segment) -> Iterator[Problem]:
    for position, entry in enumerate(segment.deny_commands):
        keys = ("deny_commands", position)
        if odd := _ODD_PUNCTUATION.search(entry):
            advice = "Type a plain comma, quote or space."
            yield Problem(keys, f"With U+{ord(odd[0]):04X} in it, this entry would deny nothing. {advice}")
        elif ", " in entry:
            message = "This is one command, comma and all. Give each command an item of its own."
            yield Problem(keys, message, warning=True)


def check_hosts(entries: Sequence[HostEntry]) -> Iterator[Problem]:
    for position, entry in enumerate(entries):
        try:
            _ = entry.rule
        except ValueError as error:
            yield Problem(("allow_hosts", position), f"`allow_hosts`: {error}")


def check_env(env: Mapping[str, str]) -> Iterator[Problem]:
    for name, value in env.items():
        keys = ("env", name)
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII):
            yield Problem(keys, "This is not a variable's name. Write each one as `NAME: value`.")
        elif _RESERVED.fullmatch(name):
            advice = "Provider settings go in a profile, and network access in `allow_hosts`."
            yield Problem(keys, f"`env` may not set {quoted(name)}, which ccr controls. {advice}")
        elif placeholder := first_placeholder(value):
            yield Problem(keys, f"{_braced(placeholder)} is filled in only in `prompt`, not in `env`.")
        elif other := unexpanded_in(name, value):
            message = f"{quoted(name)} gets the text ${other[:60]} as it stands. Write the value out."
            yield Problem(keys, message, warning=True)


def _retry(segments: Sequence[Segment], index: int) -> Iterator[Problem]:
    segment = segments[index]
    if segment.retry is None:
        return
    if not segment.review:
        yield Problem(["retry"], "`retry` acts on a verdict, so this segment needs `review: true`.")
    start = segment.retry.start
    if fault := _naming_fault(segments, start):
        yield Problem(["retry", "from"], f"`retry`: {fault}")
    elif _position(segments, start) >= index:
        yield Problem(["retry", "from"], f"`retry` must go back to an earlier segment, and `{start}` is not.")


def _prompt(segments: Sequence[Segment], index: int) -> Iterator[Problem]:
    names = list(placeholders.names_in(segments[index].prompt or ""))
    if sum(map(placeholders.is_placeholder, names)) > MAX_PLACEHOLDERS:
        yield Problem(["prompt"], f"A prompt may hold at most {MAX_PLACEHOLDERS} placeholders.")
        return
    if name := placeholders.misbraced(segments[index].prompt or ""):
        message = f"Without two plain braces on each side, {_braced(name)} is not filled in."
        yield Problem(["prompt"], message, warning=True)
    foreign = []
    for name in dict.fromkeys(names):
        if name == placeholders.PREVIOUS and index == 0:
            yield Problem(["prompt"], f"{_braced(name)} is empty in the first segment.", warning=True)
        elif source := placeholders.segment_in(name):
            if fault := _naming_fault(segments, source) or _order_fault(segments, index, source):
                yield Problem(["prompt"], f"{_braced(name)}: {fault}")
        elif placeholders.is_placeholder(name):
            continue
        elif meant := placeholders.probably_meant(name):
            advice = f"Did you mean {_braced(meant)}? To keep it as text, open it with {placeholders.ESCAPE}."
            yield Problem(["prompt"], f"Unknown placeholder {_braced(name)}. {advice}")
        elif re.fullmatch(r"[\w.-]{1,40}", name):
            foreign.append(_braced(name))
    if foreign:
        shown = ", ".join(foreign[:3])
        yield Problem(["prompt"], f"Not a placeholder of ccr's, so sent as it stands: {shown}.", warning=True)


def _naming_fault(segments: Sequence[Segment], name: str) -> str | None:
    names = [segment.name for segment in segments]
    if names.count(name) > 1:
        return f"more than one segment is named {quoted(name)}. Rename one."
    if name in names:
        return None
    near = closest(name, names)
    return f"no segment is named {quoted(name)}." + (f" Did you mean `{near}`?" if near else "")


def _order_fault(segments: Sequence[Segment], index: int, source: str) -> str | None:
    """Return a message if the segment at `index` uses the output of one that cannot have run by then."""
    position = _position(segments, source)
    so_far = {segment.name for segment in segments[: index + 1]}
    if position < index or any(later.retry and later.retry.start in so_far for later in segments[position:]):
        return None
    return f"`{source}` has not run by then. Name an earlier segment."


def _position(segments: Sequence[Segment], name: str) -> int:
    return [segment.name for segment in segments].index(name)


def first_placeholder(text: str) -> str | None:
    return next(filter(placeholders.is_placeholder, placeholders.names_in(text)), None)


def _braced(name: str) -> str:
    return "{{" + name[:100] + "}}"
