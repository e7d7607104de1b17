"""Answers Claude Code's hooks with the guard's decisions, and remembers which calls it saw."""

from collections.abc import Callable

from guard.judge import judge
from guard.policy import Decision, Policy

MAX_CALLS = 100_000
_SUBJECT_KEYS = ("command", "file_path", "notebook_path", "pattern", "path", "url", "query", "description")


class Hooks:
    def __init__(self, judged: Callable[[str, str, Decision], None]) -> None:
        self.policy: Policy | None = None
        self.connected = False
        """Claude Code reported the prompt, so it did load its settings."""
        self._judged = judged
        self._seen: set[int] = set()

    def saw(self, tool_use_id: object) -> bool:
        return hash(str(tool_use_id)) in self._seen

    def answer(self, call: object) -> object:
        """Return the answer to one hook's call.

        An exception becomes an HTTP error, on which the call is blocked.
        """
        if not isinstance(call, dict) or self.policy is None or len(self._seen) >= MAX_CALLS:
            raise ValueError("the guard cannot judge this call")
        event = call.get("hook_event_name")
        if event == "UserPromptSubmit":
            self.connected = True
            return {}
        decision = judge(self.policy, call)
        # An allowed call raises both events, and is reported once.
        if event == "PreToolUse" or not decision.allowed:
            self._judged(str(call.get("tool_name")), _subject(call.get("tool_input")), decision)
        answer: dict[str, object]
        if event == "PreToolUse":
            self._seen.add(hash(str(call.get("tool_use_id"))))
            if decision.allowed:
                # The allow that counts is PermissionRequest's. One here too would only make Claude Code
                # go through its own permission rules twice, which takes longer than the guard does.
                return {}
            answer = {"permissionDecision": "deny", "permissionDecisionReason": decision.reason}
        else:
            answer = {"decision": {"behavior": "allow" if decision.allowed else "deny"}}
        return {"hookSpecificOutput": {"hookEventName": event, **answer}}


def _subject(tool_input: object) -> str:
    values = map(tool_input.get, _SUBJECT_KEYS) if isinstance(tool_input, dict) else ()
    return next((value for value in values if isinstance(value, str)), "")
