"""Hides the secrets that a provider's error may echo back into the sandbox."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import SplitResult, quote, unquote_to_bytes

from containers.gateway.responses import parse_event

_CREDENTIALS = (b"authorization", b"x-api-key")
_SECRET_HEADER = re.compile(rb"auth|key$|token|secret|pass|cookie")
_WORDS = re.compile(rb"[A-Za-z][a-z]{0,11}([-_/ ][a-z]{1,12})?")
_MODEL_NAME = re.compile(
    rb"(?i)([a-z-]+[/.])*(claude|gpt|gemini|glm|kimi|deepseek|qwen|minimax|llama|mistral|grok)\d?"
    rb"([-.:]([a-z]{1,10}|[a-z]?\d{1,4}[a-z]?|20\d{6}))+"
)


class SecretMask:
    """Hides what a provider's error may echo of a request: its headers, and the secrets in its URLs."""

    def __init__(self, headers: Mapping[bytes, bytes], urls: Iterable[SplitResult] = ()) -> None:
        spellings: set[bytes] = set()
        for url in urls:
            for part in filter(_may_be_token, f"{url.password or ''}/{url.path}".encode().split(b"/")):
                spellings |= _spellings(part) | _spellings(unquote_to_bytes(part))
        for name, value in headers.items():
            secret = re.sub(rb"(?i)^(bearer|basic) +", b"", value)
            # Masking a custom header's `1` or `true` would only garble the provider's words.
            shortest = 4 if name in _CREDENTIALS else 8
            if _may_be_token(secret) or (_SECRET_HEADER.search(name) and len(secret) >= shortest):
                spellings |= _spellings(secret)
            for part in filter(_may_be_token, re.split(rb"""[\s,;=:"]""", value)):
                spellings |= _spellings(part)
        self._spellings = sorted(spellings, key=len, reverse=True)

    def everywhere(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling, b"[hidden]")
        return data

    def outside_model_text(self, data: bytes) -> bytes:
        """Mask `data` unless it is the model's own text.

        A local provider's key can be a word such as `ollama`.
        """
        masked = self.everywhere(data)
        if masked != data and str(parse_event(data).get("type")).startswith(("message", "content_block")):
            return data
        return masked


def _may_be_token(part: bytes) -> bool:
    """Whether it is more than a model's name or a word or two, such as `compatible-mode`."""
    return len(part) >= 8 and not (_WORDS.fullmatch(part) or _MODEL_NAME.fullmatch(part))


def _spellings(secret: bytes) -> set[bytes]:
    in_json = json.dumps(secret.decode(errors="replace"))[1:-1].encode()
    in_urls = [quote(secret, safe=safe).encode() for safe in ("", "/")]
    in_urls += [re.sub(rb"%..", lambda code: code[0].lower(), spelling) for spelling in in_urls]
    return {secret, in_json, in_json.replace(b"/", b"\\/"), *in_urls}
