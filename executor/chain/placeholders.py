"""`{{input}}`, `{{prev.output}}` and `{{segments.NAME.output}}`, among other tools' double braces."""

import difflib
import re
from collections.abc import Iterator, Mapping

INPUT, PREVIOUS = "input", "prev.output"
ESCAPE = '{{"{{"}}'
"""Stands for two opening braces, so that a prompt can speak of a placeholder."""

_BRACES = re.compile(re.escape(ESCAPE) + r"|\{\{([^{}]*)\}\}")
_OUTPUT = re.compile(r"segments\.(.+)\.output")
_ANY_BRACE = re.compile(r"(?<!\$)[{｛] *(input|prev\.output|segments\.[^{}\n]{1,100}\.output) *[}｝]")


def output_of(segment: str) -> str:
    return f"segments.{segment}.output"


def segment_in(name: str) -> str | None:
    """The segment whose output the placeholder `name` stands for."""
    return match[1] if (match := _OUTPUT.fullmatch(name)) else None


def is_placeholder(name: str) -> bool:
    return name in (INPUT, PREVIOUS) or segment_in(name) is not None


def names_in(text: str) -> Iterator[str]:
    """What stands in each pair of double braces, but for GitHub Actions' `${{ … }}`."""
    for match in _BRACES.finditer(text):
        name = (match[1] or "").strip()
        if name and (is_placeholder(name) or not text.endswith("$", 0, match.start())):
            yield name


def misbraced(text: str) -> str | None:
    """A placeholder's name between too few braces, or full-width ones."""
    return match[1] if (match := _ANY_BRACE.search(_BRACES.sub("\n", text))) else None


def probably_meant(name: str) -> str | None:
    """The placeholder of which `name` looks like a misspelling."""
    if not re.fullmatch(r"[\w. -]{1,100}", name):
        return None
    word = name.lower()
    if near := difflib.get_close_matches(word, (INPUT, PREVIOUS), n=1, cutoff=0.75):
        return near[0]
    first = word.partition(".")[0]
    if first in ("prev", "previous"):
        return PREVIOUS
    if word.endswith(".output") or (
        "." in word and difflib.get_close_matches(first, ["segments"], cutoff=0.8)
    ):
        return output_of("NAME")
    return None


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders in one pass, so that braces in a value stay text. A missing value is empty."""

    def value(match: re.Match[str]) -> str:
        if match[0] == ESCAPE:
            return "{{"
        name = match[1].strip()
        return values.get(name, "") if is_placeholder(name) else match[0]

    return _BRACES.sub(value, text)
