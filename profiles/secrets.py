"""Tells a profile's secrets from its ordinary words, and finds them in a text however they are escaped."""

import base64
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from profiles.profile import CREDENTIALS, HEADERS, REFERENCE, Profile

SECRET_NAME = re.compile(
    r"TOKEN(?!S(\b|_))|(?<!PORT)KEY|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|SIGNATURE|(\b|_)(PAT|PWD|DSN|SIG)\b",
    re.IGNORECASE,
)
"""The names of variables, headers and parameters that hold a secret. Portkey is only a gateway's name."""
JSON_PAIR = re.compile(r'"([\w-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"')

_PLACEHOLDER = re.compile(r".{0,7}|[A-Za-z_-]{0,11}")
"""A dummy key for a local provider, such as `lmstudio`. Hiding it would blank out ordinary words."""
_PUBLIC_HEADER = re.compile(r"anthropic-(beta|version)|accept(-.*)?|content-type|user-agent", re.IGNORECASE)
_SCHEME = re.compile(r"\b(bearer|basic|token|api-?key) +(\S+)", re.IGNORECASE)
_URL = re.compile(r"(?:\w+://)(?:(?P<login>\S*)@)?[^\s/?#]*(?P<path>[^\s?#]*)(?P<query>\S*)")
_PARTS = re.compile(r"""[^\s,;&=:"'{}\[\]]+=*(?![^\s,;&"'])|[^\s,;&=:"'{}\[\]]+""")
_WORD = re.compile(r"(?!.*[b-df-hj-np-tv-xz]{6})([a-z]{1,14}|([A-Z][a-z]{2,13}){1,3}[A-Z]{0,3}|[A-Z]{1,10})")
_NUMBERED = re.compile(r"[A-Za-z]{0,12}\d{1,2}|v\d(alpha|beta)\d?")
_NUMBER = re.compile(r"[\d.]{1,10}|\d{4}-\d\d-\d\d|(\d{1,3}\.){3}\d{1,3}")
_SECRET_WORD = re.compile(r"sk|tok(en)?|key|secret|pass(word|phrase)?", re.IGNORECASE)
_MODEL = re.compile(
    r"([a-z-]+[/.])*(claude|gpt|gemini|gemma|glm|kimi|deepseek|qwen|minimax|llama|mistral|grok|doubao)\d?"
    r"([-_.:@]([a-z]{1,10}|[a-z]?\d{1,4}[a-z]?|20\d{6}))+(\[1m\])?",
    re.IGNORECASE,
)


def looks_like_a_token(text: str) -> bool:
    """Whether a value that nothing marks as secret may be one: it is no phrase, number or model name."""
    if len(text) < 8 or _NUMBER.fullmatch(text) or _MODEL.fullmatch(text):
        return False
    pieces = re.findall(r"[^-_./ ]+", text)
    others = [piece for piece in pieces if not _WORD.fullmatch(piece)]
    if len(others) > 1 or not all(map(_NUMBERED.fullmatch, others)):
        return True
    # Many words in a row make a passphrase.
    return len(pieces) > 3 or (len(pieces) > 1 and any(map(_SECRET_WORD.fullmatch, pieces)))


def secrets_of(profile: Profile) -> set[str]:
    """Return a profile's keys and the secrets in its headers, URLs and other variables.

    Each `${VARIABLE}` is filled in first.
    """
    found: set[str] = set()
    inline = [pair for argument in profile.args for pair in JSON_PAIR.findall(argument)]
    for name, written in (*profile.env.items(), *inline):
        # A variable that is not set must not keep the rest of the value from being hidden.
        value = REFERENCE.sub(lambda reference: _environment(reference[1]), written).strip()
        own = set(_in_headers(value) if name == HEADERS else secrets_in_variable(name, value))
        for variable in REFERENCE.findall(written):
            filled = _environment(variable)
            if SECRET_NAME.search(variable) or any(filled in secret for secret in own):
                own.update(_named_secret(filled))
        found |= own
    return found - {profile.chosen_model}


def _environment(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def secrets_in_variable(name: str, value: str) -> Iterator[str]:
    """Yield the secrets in one environment variable, judging by both its name and its value."""
    if name.lower().endswith("_proxy") and "://" not in value:
        value = f"http://{value}"
    if name in CREDENTIALS:
        yield from _unless_placeholder(value)
    if SECRET_NAME.search(name) and not (os.path.isabs(value) and os.path.exists(value)):
        yield from _named_secret(value)
    else:
        yield from _embedded(value)


def _in_headers(lines: str) -> Iterator[str]:
    for line in lines.split("\n"):
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon:
            name, value = "", name
        if SECRET_NAME.search(name):
            yield from _named_secret(value)
        elif not _PUBLIC_HEADER.fullmatch(name):
            yield from _embedded(value)
            rest = _URL.sub(" ", value)
            yield from _tokens(rest)
            yield from filter(looks_like_a_token, rest.split())


def _named_secret(value: str) -> Iterator[str]:
    """The secrets in a value whose name says that it is one."""
    yield from _embedded(value)
    if not (_SCHEME.fullmatch(value) or _URL.fullmatch(value) or _MODEL.fullmatch(value)):
        yield from _unless_placeholder(value)
        yield from _tokens(value)


def _unless_placeholder(*values: str) -> Iterator[str]:
    return (value for value in values if not _PLACEHOLDER.fullmatch(value))


def _tokens(value: str) -> Iterator[str]:
    """The parts of a value such as `user=a; session=b` that look like tokens."""
    return filter(looks_like_a_token, _PARTS.findall(value))


def _embedded(value: str) -> Iterator[str]:
    """Yield the secrets that are known by their position: after `Bearer`, under a JSON key, or in a URL."""
    for scheme, token in _SCHEME.findall(value):
        yield from _unless_placeholder(token)
        if scheme.lower() == "basic":
            with suppress(ValueError):
                yield from _in_login(base64.b64decode(token, validate=True).decode())
    for name, inner in JSON_PAIR.findall(value):
        if SECRET_NAME.search(name):
            yield from _unless_placeholder(inner)
    for url in _URL.finditer(value):
        yield from _in_login(url["login"] or "")
        for name in map(unquote, url["path"].split("/")):
            if looks_like_a_token(name):
                yield from (name, *_tokens(name))
        for pair in re.split("[?&#]", url["query"]):
            name, _, given = (unquote(part) for part in pair.partition("="))
            if SECRET_NAME.search(name) or looks_like_a_token(given or name):
                yield from _unless_placeholder(given or name)


def _in_login(login: str) -> Iterator[str]:
    user, _, password = (unquote(part) for part in login.partition(":"))
    yield from filter(looks_like_a_token, [user]) if password else _unless_placeholder(user)
    if password:
        # A short password is hidden only beside its user's name, where it cannot be an ordinary word.
        pair = f"{user}:{password}"
        yield from _unless_placeholder(
            password, pair, base64.b64encode(pair.encode(errors="replace")).decode()
        )


class Hider:
    """Replaces secrets with `marker`, also where they are percent-encoded or escaped as in JSON."""

    def __init__(self, secrets: Iterable[str], marker: str) -> None:
        self._marker = marker
        # Escaping never changes letters or digits, so a secret's longest run of them serves as a quick test
        # of whether a text can hold it.
        self._searches = [
            (max(re.split("[^A-Za-z0-9]", secret), key=len), "".join(map(_spellings, secret)))
            for secret in sorted(set(secrets), key=lambda secret: (-len(secret), secret))
        ]

    def __call__(self, text: str) -> str:
        for run, pattern in self._searches:
            if run in text:
                text = re.sub(pattern, self._marker, text)
        return text


def _spellings(character: str) -> str:
    """Return a pattern that matches `character` as it is, percent-encoded or escaped as in JSON.

    It allows runs of backslashes, since they double each time that a text is put into JSON.
    """
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    plain = {"\\": r"\\{8}|\\{4}|\\{2}|\\", " ": "[ +]", "\n": r"\n|\\{1,4}n", "\t": r"\t|\\{1,4}t"}.get(
        character, rf"\\{{0,7}}{re.escape(character)}"
    )
    return rf"(?i:{percent}|\\{{1,4}}u{ord(character):04x}|{plain})"
