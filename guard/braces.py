"""Brace expansion, for bash words and for Glob patterns."""

import re

from guard.limits import STEP, Meter


def expand_braces(text: str, meter: Meter) -> list[str]:
    """Expand `a{b,c}` to `ab` and `ac`. A range such as `{1..9}` expands only to its two ends."""
    done, pending = [], [text]
    while pending:
        word = pending.pop()
        if group := _first_group(word):
            start, end, choices = group
            meter.spend(len(word) + (len(word) - end + start + STEP) * len(choices))
            pending += [word[:start] + choice + word[end:] for choice in reversed(choices)]
        else:
            done.append(word)
    return done


def _first_group(word: str) -> tuple[int, int, list[str]] | None:
    """Return the start, end and choices of the first brace group to close, or None if there is none."""
    if "{" not in word:
        return None
    opened: list[list[int]] = []
    for match in re.finditer("[{,}]", word):
        if match[0] == "{":
            opened.append([match.start()])
        elif opened and match[0] == ",":
            opened[-1].append(match.start())
        elif opened:
            marks = [*opened.pop(), match.start()]
            if len(marks) > 2:
                choices = [word[marks[at] + 1 : marks[at + 1]] for at in range(len(marks) - 1)]
                return marks[0], match.end(), choices
            if ends := re.compile(r"(-?\w+)\.\.(-?\w+)(?:\.\.\d+)?").fullmatch(word, marks[0] + 1, marks[1]):
                return marks[0], match.end(), list(dict.fromkeys(ends.groups()))
    return None
