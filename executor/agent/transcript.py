"""Finds in a recorded transcript what each of the agent's commands printed."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard.tools import SHELL_TOOLS

_LONGEST = 4000


class CommandOutputs:
    def __init__(self, transcript: Path) -> None:
        self._outputs: dict[str, deque[str]] = defaultdict(deque)
        commands: dict[str, str] = {}
        for block in _blocks(transcript):
            match block:
                case {
                    "type": "tool_use",
                    "id": str(call),
                    "name": str(tool),
                    "input": {"command": str(command)},
                } if tool in SHELL_TOOLS:
                    commands[call] = command
                case {"type": "tool_result", "tool_use_id": str(call), "content": str(text)} if (
                    call in commands
                ):
                    self._outputs[commands.pop(call)].append(
                        text if len(text) <= _LONGEST else f"…{text[-_LONGEST:]}"
                    )

    def take(self, command: str) -> str:
        """Return the end of what `command` printed. One that ran several times gives each in turn."""
        return outputs.popleft() if (outputs := self._outputs.get(command)) else ""


def _blocks(transcript: Path) -> Iterator[Any]:
    with suppress(OSError), transcript.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, RecursionError, KeyError, TypeError):
                yield from json.loads(line)["message"]["content"] if b'"tool_use' in line else ()
