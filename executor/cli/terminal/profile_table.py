"""Lays profiles out in aligned columns, for `ccr ls` and the picker."""

import unicodedata
from collections.abc import Sequence

from executor.escaping import one_line
from profiles.masking import masked
from profiles.profile import URL, Profile


def table(profiles: Sequence[Profile]) -> list[str]:
    """One aligned line for each profile, with no secret in it."""
    rows = [[one_line(cell) for cell in _cells(masked(profile))] for profile in profiles]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in rows]


def _cells(profile: Profile) -> tuple[str, ...]:
    name = f"{'*' if profile.current else ' '} {profile.name}"
    return name, f"[{profile.source}]", profile.chosen_model, profile.env.get(URL, "")


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
