"""Answers Claude Code's hooks with the guard's decisions and with news, and remembers the calls it saw."""

from collections.abc import Callable
from typing import Any, Protocol

from guard.judge import judge
from guard.policy import Decision, Policy
from guard.tools import SHELL_TOOLS

MAX_CALLS = 100_000
_SUBJECT_KEYS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "path",
    "url",
    "query",
    "skill",
    "description",
)
_MAX_WORDS = 100


class News(Protocol):
    """What the agent is told beside a call's result. `agent` is a sub-agent's id, or else empty."""

    def for_new_agent(self, agent: str) -> str: ...

    def on_touching(self, agent: str, paths: list[str], cwd: str) -> str: ...

    def after_call(self) -> str: ...


class Hooks:
    def __init__(self, judged: Callable[[str, str, Decision], None], news: News) -> None:
        self.policy: Policy | None = None
        self.connected = False
        """Claude Code reported the prompt, so it did load its settings."""
        self.blocks_prompt = False
        """Claude Code then lists its tools and ends, with no request to the model."""
        self._judged, self._news = judged, news
        self._seen: set[int] = set()

    def saw(self, tool_use_id: object) -> bool:
        return hash(str(tool_use_id)) in self._seen

    def answer(self, call: object) -> object:
        """Return the answer to one hook's call, or None if there is nothing to say.

        Claude Code would add even a `{}` to its conversation, and carry it through every later turn.
        An exception becomes an HTTP error, on which the call is blocked.
        """
        if not isinstance(call, dict) or self.policy is None or len(self._seen) >= MAX_CALLS:
            raise ValueError("the guard cannot judge this call")
        event = call.get("hook_event_name")
        if event == "UserPromptSubmit":
            self.connected = not self.blocks_prompt
            return None if self.connected else {"decision": "block", "reason": "ccr only lists the tools."}
        if event == "SubagentStart":
            answer = _context(self._news.for_new_agent(str(call.get("agent_id"))))
        elif event in ("PostToolUse", "PostToolUseFailure"):
            answer = _context(self._news.after_call())
        elif event == "PreToolUse":
            answer = self._before_call(call, judge(self.policy, call))
        else:
            answer = self._permission(call, judge(self.policy, call))
        return {"hookSpecificOutput": {"hookEventName": event, **answer}} if answer else None

    def _before_call(self, call: dict[str, Any], decision: Decision) -> dict[str, object]:
        self._report(call, decision)
        self._seen.add(hash(str(call.get("tool_use_id"))))
        if not decision.allowed:
            return {"permissionDecision": "deny", "permissionDecisionReason": decision.reason}
        # The allow that counts is PermissionRequest's. One here too would only make Claude Code go through
        # its own permission rules twice, which takes longer than the guard does.
        if call["tool_name"] in ("Agent", "Task"):
            # A sub-agent in the background would be cut off by its caller's answer.
            return {"updatedInput": {**call["tool_input"], "run_in_background": False}}
        return _context(
            self._news.on_touching(str(call.get("agent_id") or ""), _paths_in(call), str(call.get("cwd")))
        )

    def _permission(self, call: dict[str, Any], decision: Decision) -> dict[str, object]:
        if not decision.allowed:  # An allowed call raises both events, and is reported once.
            self._report(call, decision)
        return {"decision": {"behavior": "allow" if decision.allowed else "deny"}}

    def _report(self, call: dict[str, Any], decision: Decision) -> None:
        self._judged(str(call.get("tool_name")), _subject(call.get("tool_input")), decision)


def _context(text: str) -> dict[str, object]:
    return {"additionalContext": text} if text else {}


def _paths_in(call: dict[str, Any]) -> list[str]:
    """Return the file that an allowed call names or, for a command, the words that may be files."""
    fields = call["tool_input"]
    if call["tool_name"] in SHELL_TOOLS:
        words = (word.strip("'\";()") for word in fields["command"][:10_000].split()[:_MAX_WORDS])
        return [word for word in words if "/" in word or "." in word]
    return [fields[key] for key in ("file_path", "notebook_path") if isinstance(fields.get(key), str)]


def _subject(tool_input: object) -> str:
    values = map(tool_input.get, _SUBJECT_KEYS) if isinstance(tool_input, dict) else ()
    return next((value for value in values if isinstance(value, str)), "")
