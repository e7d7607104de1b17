"""Splits Claude Code's output into its events, one a line, in bounded memory."""

import re
from collections.abc import Callable, Iterable, Iterator

from executor.agent.errors import AgentError
from executor.backends.protocol import Stream

MAX_LINE = 32 * 2**20
_MAX_STRUCTURE = 2**20
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


def event_lines(output: Iterable[tuple[Stream, bytes]], on_stderr: Callable[[str], None]) -> Iterator[str]:
    """Yield the lines of stdout. Raises AgentError at one that is too large to parse safely."""
    held = bytearray()
    for stream, chunk in output:
        if stream == "stderr":
            on_stderr(chunk.decode(errors="replace"))
            continue
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            held += end + b"\n"
            line, held = held.decode(errors="replace"), bytearray()
            if len(line) > _MAX_STRUCTURE and _structure(line) > _MAX_STRUCTURE:
                raise AgentError("Claude Code sent an event with more parts than ccr reads.", is_limit=True)
            yield line
        held += rest
        if len(held) > MAX_LINE:
            # Skipping it could hide a tool call that the guard never saw.
            raise AgentError(
                f"Claude Code sent an event of over {MAX_LINE >> 20} MB, which ccr does not read.",
                is_limit=True,
            )


def _structure(line: str) -> int:
    """The length of JSON with each string counted as one. Parsed, that part takes thirty times its size."""
    return len(line) - sum(found.end() - found.start() - 1 for found in _STRING.finditer(line))
