"""A profile: the provider, key and model that Claude Code is started with."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from profiles.errors import ProfileError

Source = Literal["cc-switch", "custom"]

URL = "ANTHROPIC_BASE_URL"
MODEL = "ANTHROPIC_MODEL"
HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
CREDENTIALS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
"""The variables that can hold a key, in the order in which Claude Code prefers them."""
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Google Cloud",
}
REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
ENDS_IN_V1 = "Claude Code adds /v1/messages to the URL, which most providers want with no /v1 of its own."

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LIKE_URL = re.compile(r"\W*ANTHROPIC.?(API.?)?(BASE.?)?URL\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """A profile's name and source. Together they make its qualified name, such as `custom:work`."""

    name: str
    source: Source

    @property
    def qualified(self) -> str:
        return f"{self.source}:{self.name}"


@dataclass(frozen=True)
class Broken(Named):
    """A profile that exists but cannot be read. It is listed so that its name never resolves to another."""

    problem: str


def ends_in_v1(url: str) -> bool:
    return url.strip().rstrip("/").endswith(("/v1", "/v1/messages"))


@dataclass(frozen=True)
class Profile(Named):
    """A profile that could be read. Values stay as written: `${VARIABLE}` is filled in when one is used."""

    model: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    current: bool = False
    """Whether cc-switch has switched to it."""
    prices: object = field(default=None, hash=False)
    """As written. Only a chain reads it, so a mistake there does not stop the launcher."""
    api_format: str = "anthropic"
    """The API that cc-switch says the provider speaks."""

    @property
    def chosen_model(self) -> str:
        return self.env.get(MODEL) or self.model

    @property
    def has_key(self) -> bool:
        return any(self.env.get(name, "").strip() for name in CREDENTIALS)

    @property
    def cloud(self) -> str | None:
        """The name of the cloud that the profile switches on, such as Amazon Bedrock, or None."""
        return next((cloud for flag, cloud in CLOUDS.items() if is_on(self.value(flag))), None)

    @property
    def warnings(self) -> list[str]:
        """Signs that its address will not answer as Claude Code expects."""
        found = []
        if not self.api_format.startswith("anthropic"):
            found.append(
                f"Profile {self.name!r} has the apiFormat {self.api_format[:40]!r}, which only cc-switch's "
                "own proxy translates. ccr goes straight to its address, so choose one with Anthropic's API."
            )
        url = REFERENCE.sub(lambda name: os.environ.get(name[1], ""), self.env.get(URL, ""))
        if ends_in_v1(url):
            found.append(f"Profile {self.name!r}: {ENDS_IN_V1}")
        return found

    def value(self, name: str) -> str:
        """One variable of `env`, filled in and trimmed; empty if it is not set."""
        return self.expand(self.env.get(name, "")).strip()

    def expand(self, text: str) -> str:
        """Fill in each `${VARIABLE}` from the environment. Raises ProfileError if one is unset or empty."""

        def fill(match: re.Match[str]) -> str:
            if value := os.environ.get(match[1], "").strip():
                return value
            raise ProfileError(
                f"Profile {self.name!r} needs the variable {match[1]}, which is not set or is empty. Set it."
            )

        return REFERENCE.sub(fill, text)


def is_on(switch: str) -> bool:
    return switch.lower() in ("1", "true", "yes", "on")


def parse_profile(named: Named, content: dict[str, Any], origin: str, *, current: bool = False) -> Profile:
    """Build a profile from `content`, a JSON object whose numbers were kept as text.

    Raises ProfileError if the content is not valid. `origin` names its source in the message.
    """
    # Go, and so CC Run, matches these keys in any case.
    given: dict[str, Any] = {}
    for written, value in content.items():
        key = written.lower()
        if key in ("model", "args", "env") and value is not None and given.setdefault(key, value) != value:
            raise ProfileError(f"{origin} gives {key!r} twice, with different values. Remove one.")
    args, env = given.get("args", []), given.get("env", {})
    if not isinstance(args, list):
        raise ProfileError(f'{origin}: args must be a list, such as ["--verbose"]. Correct it.')
    if not isinstance(env, dict):
        raise ProfileError(f"{origin}: env must be an object of names and values. Correct it.")
    variables = _variables(env, origin)
    if not variables.get(URL) and (stray := _stray_url(variables | content)):
        # Were it ignored, the key and the code would go to Anthropic.
        raise ProfileError(f"{origin}: {stray!r} sets no URL. Write it as {URL}, inside env.")
    return Profile(
        named.name,
        named.source,
        model=_text(given.get("model", ""), "model", origin).strip(),
        args=tuple(_text(arg, "each of args", origin) for arg in args),
        env=variables,
        current=current,
        prices=content.get("prices"),
    )


def _stray_url(given: Mapping[str, Any]) -> str | None:
    """Return a key that looks like a misspelled or misplaced ANTHROPIC_BASE_URL, if there is one."""
    return next((name for name, value in given.items() if value and _LIKE_URL.fullmatch(name)), None)


def _variables(env: Mapping[str, Any], origin: str) -> dict[str, str]:
    variables = {}
    for written, value in env.items():
        name = written.strip()
        if not name or "=" in name or _NOT_TEXT.search(name):
            # The name is not shown: it may be a whole pasted NAME=key.
            raise ProfileError(f'{origin}: a name in env is empty or holds "=". Write "NAME": "value".')
        if value is not None:
            variables[name] = _text(value, f"env.{name}", origin)
    return variables


def _text(value: object, what: str, origin: str) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, str):
        raise ProfileError(f"{origin}: {what} must be text, a number, true or false. Correct it.")
    if _NOT_TEXT.search(value):
        raise ProfileError(f"{origin}: {what} holds a \\u escape that is no character. Remove it.")
    return value
