"""Keeps the profiles' secrets out of records: with no container, an agent's code can print any profile."""

import os
from collections.abc import Callable, Iterable

from profiles.catalog import load_catalog
from profiles.clouds import SECRETS as CLOUD_SECRETS
from profiles.masking import mask_text
from profiles.secrets import Hider, secrets_in_variable, secrets_of

MARK = "[secret]"


class Scrubber:
    """Puts `[secret]` in place of every profile's secrets, and of the password of this machine's proxy."""

    def __init__(self, others: Iterable[str] = ()) -> None:
        secrets = {
            *others,
            *(secret for profile in load_catalog().profiles for secret in secrets_of(profile)),
        }
        for name, value in os.environ.items():
            if name.lower() in ("http_proxy", "https_proxy", "all_proxy") or name in CLOUD_SECRETS:
                secrets.update(secrets_in_variable(name, value))
        self._hide = Hider(secrets, MARK)

    def __call__(self, text: str) -> str:
        return self._hide(text)

    def within(self, content: object) -> object:
        """`content` with every text in it scrubbed."""
        match content:
            case str():
                return self(content)
            case dict():
                return {name: self.within(value) for name, value in content.items()}
            case list() | tuple():
                return [self.within(value) for value in content]
        return content


def diagnostic_scrubber() -> Callable[[str], str]:
    """Return a stricter scrubber, for the crash log and the debug log, which people pass on to others.

    It also hides the secrets in ccr's own environment, and whatever looks like a key or a URL's password.
    """
    own = (secret for name, value in os.environ.items() for secret in secrets_in_variable(name, value))
    hide_profiles, hide_environment = Scrubber(), Hider(own, MARK)
    return lambda text: mask_text(hide_environment(hide_profiles(text)))
