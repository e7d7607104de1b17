"""Hides the secrets in a profile, for showing it."""

import re
from dataclasses import replace

from profiles.profile import HEADERS, REFERENCE, Profile
from profiles.secrets import JSON_PAIR, SECRET_NAME, Hider, looks_like_a_token, secrets_of

_MAY_HOLD_SECRETS = re.compile("BODY|HEADER", re.IGNORECASE)
_KEY_LIKE = re.compile(r"\bsk-[\w-]{8,}")
_SIGN_IN = re.compile(r"(://|^(?=[^\s/:]+:[^\s/]))\S{0,999}@")
_PATH = re.compile(r"(://[^\s/]{0,999})(/[^\s?#]+)")
_QUERY = re.compile(r"(://[^\s?#]{0,999}[?#])\S+")


def masked(profile: Profile) -> Profile:
    hide = Hider(secrets_of(profile), "…")
    return replace(
        profile,
        model=hide(mask_text(profile.model)),
        args=tuple(hide(_mask_argument(argument)) for argument in profile.args),
        env={name: hide(_mask_variable(name, value)) for name, value in profile.env.items()},
    )


def _mask_variable(name: str, value: str) -> str:
    if name == HEADERS:
        return "\n".join(_mask_header(line) for line in value.splitlines())
    return _mask(value) if SECRET_NAME.search(name) or _MAY_HOLD_SECRETS.search(name) else mask_text(value)


def _mask_argument(argument: str) -> str:
    """Mask an argument, which can hold inline settings such as {"env": {"ANTHROPIC_API_KEY": "…"}}."""
    hidden = JSON_PAIR.sub(lambda pair: f'"{pair[1]}": "{_mask_variable(pair[1], pair[2])}"', argument)
    return mask_text(hidden)


def _mask_header(line: str) -> str:
    name, colon, value = line.partition(":")
    return f"{name}: {_mask(value.strip())}" if colon else _mask(line)


def mask_text(text: str) -> str:
    """Mask what looks like a key in `text`, and each URL's password, query and any token in its path."""
    text = _QUERY.sub(r"\1…", _SIGN_IN.sub(r"\1…@", text))
    text = _PATH.sub(lambda url: url[1] + "/".join(map(_mask_path_name, url[2].split("/"))), text)
    return _KEY_LIKE.sub(lambda match: _mask(match[0]), text)


def _mask_path_name(name: str) -> str:
    return "…" if looks_like_a_token(REFERENCE.sub("", name)) else name


def _mask(secret: str) -> str:
    """Cut a secret to enough of its start to tell one key from another, and never more than a quarter."""
    if not secret or REFERENCE.fullmatch(secret):
        return secret
    return secret[: min(7, len(secret) // 4)] + "…"
