"""Reads Claude Code's `stream-json` events, and checks them against what the guard saw."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from executor.agent.command import SHELLS
from executor.agent.errors import AgentError
from executor.agent.hooks import Hooks
from guard.tools import MCP, covers_mcp_tool

EXIT_SECONDS = 5
"""How long Claude Code may go on running after it has sent its result."""

_MAX_ANSWER = 4 << 20
_GUARD_ADVICE = (
    "Claude Code drops its hooks when a company's managed settings forbid them, "
    "and when it rejects a setting, as a version named by CCR_CLAUDE may. Check those two."
)


@dataclass(frozen=True)
class AgentResult:
    succeeded: bool
    text: str
    """The final answer, or the error in the provider's words."""
    out_of_turns: bool
    api_status: object
    """The HTTP status of the error that ended it, if one did."""


@dataclass
class StreamReader:
    """Reads events line by line and calls back. Raises AgentError if the guard was bypassed."""

    hooks: Hooks
    tools: Sequence[str]
    mcp_tools: Sequence[str]
    """The entries of `allow_tools` that name an MCP server's tools."""
    said: Callable[[str], None]
    retried: Callable[[str], None]
    warned: Callable[[str], None]
    result: AgentResult | None = None
    has_background_work: bool = False
    """If so, Claude Code does not end at its result, and may begin another turn."""
    _earlier_parts: str = ""
    """The start of an answer that was cut short, and that the model was told to take up again."""
    _last_part: str = ""

    def read(self, line: str) -> None:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return  # not every line is an event: a wrapper or the runtime may print too
        try:
            self._dispatch(event)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise AgentError(
                "Claude Code sent an event that ccr cannot read. Unset CCR_CLAUDE if it is set."
            ) from None

    def _dispatch(self, event: Any) -> None:
        match event:
            case {"type": "system", "subtype": "init"} if self.result:
                self.has_background_work = True
            case {"type": "system", "subtype": "init"}:
                self._check_start([tool for tool in event["tools"] if not tool.startswith(MCP)])
                self._check_servers(
                    event.get("mcp_servers", ()), [tool for tool in event["tools"] if tool.startswith(MCP)]
                )
            case {"type": "system", "subtype": "background_tasks_changed"} if not self.result:
                self.has_background_work = bool(event["tasks"])
            case {"type": "system", "subtype": "api_retry"}:
                self._last_part = ""
                cause = f"{event.get('error_status') or 'no answer'} ({event.get('error')})"
                self.retried(f"{cause}, retry {event.get('attempt')} of {event.get('max_retries')}")
            case {"type": "system", "subtype": "model_fallback" | "model_refusal_fallback"}:
                models = f"{event.get('original_model')} to {event.get('fallback_model')}"
                self.warned(f"Claude Code changed the model by itself, from {models[:200]}.")
            case {"type": "assistant"} if not event.get("is_api_error_message"):
                for block in _blocks(event, "text"):
                    self.said(text := str(block["text"]))
                    if not event.get("parent_tool_use_id"):
                        self._last_part = (
                            f"{self._last_part}\n\n{text}"[-_MAX_ANSWER:] if self._last_part else text
                        )
            case {"type": "user"}:
                if not event.get("parent_tool_use_id"):
                    so_far = (self._earlier_parts + self._last_part)[-_MAX_ANSWER:]
                    self._earlier_parts, self._last_part = so_far if event.get("isSynthetic") else "", ""
                # A model's slip, such as an Edit before a Read, is answered with an error before any hook.
                for block in _blocks(event, "tool_result"):
                    if not block.get("is_error") and not self.hooks.saw(block["tool_use_id"]):
                        raise AgentError(f"A tool call ran that the guard never saw. {_GUARD_ADVICE}")
            case {"type": "result"}:
                self.result = _result(event, self._earlier_parts + self._last_part)
                self._earlier_parts = self._last_part = ""
                if not all(
                    self.hooks.saw(call["tool_use_id"]) for call in event.get("permission_denials", ())
                ):
                    raise AgentError(
                        f"Tool calls were refused because the guard did not answer. {_GUARD_ADVICE}"
                    )

    def _check_start(self, offered: list[str]) -> None:
        if not self.hooks.connected:
            raise AgentError(f"Claude Code started without the guard. {_GUARD_ADVICE}")
        has, asked = _canonical(offered), _canonical(self.tools)
        if extra := has - asked:
            raise AgentError(
                f"Claude Code offers tools that allow_tools does not list: {', '.join(sorted(extra))}."
            )
        if missing := asked - has - (SHELLS if has & SHELLS else set()):
            self.warned(f"Claude Code does not offer these tools here: {', '.join(sorted(missing))}.")

    def _check_servers(self, servers: Sequence[dict[str, str]], offered: list[str]) -> None:
        if failed := [
            server["name"] for server in servers if server["status"] not in ("connected", "pending")
        ]:
            self.warned(
                f"The MCP server {', '.join(failed)} did not start, so the segment goes on without its "
                "tools. Check that the image has its program, and that the segment may reach its hosts."
            )
        elif missing := [
            each for each in self.mcp_tools if not any(covers_mcp_tool(each, tool) for tool in offered)
        ]:
            self.warned(f"No MCP server offers {', '.join(missing)}. Check the names in allow_tools.")


def mcp_tools_in(line: str) -> list[str]:
    """Return the MCP servers' tools that a line lists, if it is the event of Claude Code's start."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"type": "system", "subtype": "init", "tools": list(tools)}:
                return [tool for tool in map(str, tools) if re.fullmatch(rf"{MCP}[\w-]+", tool)]
    return []


def _canonical(tools: Sequence[str]) -> set[str]:
    return {"Agent" if tool == "Task" else tool for tool in tools}


def _blocks(event: dict[str, Any], kind: str) -> Iterator[dict[str, Any]]:
    content = event["message"]["content"]
    return (block for block in (content if isinstance(content, list) else ()) if block["type"] == kind)


def _result(event: dict[str, Any], whole_answer: str) -> AgentResult:
    # An API error has subtype "success", and an interrupted Claude Code exits 0.
    ended = event.get("terminal_reason")
    succeeded = ended == "completed" and event.get("is_error") is False
    text = event.get("result") or (
        "" if succeeded else "; ".join(event.get("errors", ())) or f"it ended as {ended}"
    )
    if succeeded and whole_answer.rstrip().endswith(str(text).rstrip()):
        text = whole_answer  # The result has only its last part.
    return AgentResult(succeeded, str(text), ended == "max_turns", event.get("api_error_status"))
