"""How lists, counts, times, sizes and money read in messages."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime


def listed(paths: Iterable[str], most: int = 10) -> str:
    """Join the first `most` paths, and say how many more there are."""
    names = list(paths)
    shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def first_of(lines: Sequence[str], most: int) -> list[str]:
    """Return the first `most` lines, and then one that says how many more there are."""
    return [*lines[:most], *([f"and {len(lines) - most:,} more"] if len(lines) > most else [])]


COST_LABELS = {
    "profile": "at the profile's prices",
    "table": "at list prices",
    "estimate": "Claude Code's estimate; a profile's `prices` would correct it",
}


def clock_time(timestamp: float) -> str:
    """A local time, with its date unless that is today's."""
    when = datetime.fromtimestamp(timestamp)
    return f"{when:%H:%M:%S}" if when.date() == date.today() else f"{when:%Y-%m-%d %H:%M}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes = int(seconds // 60)
    if minutes < 60:
        return f"{minutes}m {int(seconds % 60):02}s"
    return f"{minutes // 60}h {minutes % 60:02}m" if minutes < 48 * 60 else f"{minutes // 1440}d"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"


def money(usd: float) -> str:
    return f"${usd:.2f}" if usd >= 0.1 else f"${usd:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
