"""Reads how a profile reaches Claude on Bedrock, Vertex or Foundry, from what the launcher would pass on."""

import configparser
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Literal

from profiles.errors import ProfileError
from profiles.launch import launch_environment
from profiles.profile import Profile, is_on

CloudName = Literal["bedrock", "vertex", "foundry"]

SECRETS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
)
"""The clouds' credential variables, which a cloud's profile may take from the shell without naming them."""
READ_ON_THE_HOST = re.compile(
    r"(AWS|GOOGLE|CLOUDSDK)_\w+|GCLOUD_PROJECT|CLOUD_ML_REGION|ANTHROPIC_(FOUNDRY_\w+|VERTEX_PROJECT_ID)"
    r"|ANTHROPIC_(BEDROCK|VERTEX)_BASE_URL|CLAUDE_CODE_SKIP_(BEDROCK|VERTEX|FOUNDRY)_AUTH"
)
"""The variables of a cloud's profile that ccr or the vendor's library reads, so none counts as unused."""
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.:_-]*")
_LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*")


@dataclass(frozen=True)
class Cloud:
    name: CloudName
    url: str = field(repr=False)
    region: str = ""
    project: str = ""
    key_variable: str = ""
    """The variable that holds a key, if one does."""
    key: str = field(default="", repr=False)
    sign_in_env: Mapping[str, str] | None = field(default=None, repr=False)
    """The environment in which the vendor's library finds a credential, if it has to."""

    @property
    def url_variable(self) -> str:
        return f"ANTHROPIC_{self.name.upper()}_BASE_URL"

    def agent_env(self, gateway_url: str, placeholder: str) -> dict[str, str]:
        """Return what makes Claude Code speak this cloud's API to the gateway, with no sign-in of its own."""
        name = self.name.upper()
        env = {f"CLAUDE_CODE_USE_{name}": "1", self.url_variable: gateway_url}
        if self.name == "foundry":
            return env | {"ANTHROPIC_FOUNDRY_API_KEY": placeholder}
        env |= {f"CLAUDE_CODE_SKIP_{name}_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": placeholder}
        if self.name == "bedrock":
            return env | {"AWS_REGION": self.region}
        return env | {"CLOUD_ML_REGION": self.region, "ANTHROPIC_VERTEX_PROJECT_ID": self.project}


def cloud_of(profile: Profile) -> Cloud | None:
    if not profile.cloud:
        return None
    settings = _Settings(profile.name, launch_environment(profile, os.environ))
    for name, read in (("BEDROCK", _bedrock), ("FOUNDRY", _foundry), ("VERTEX", _vertex)):
        if is_on(profile.value(f"CLAUDE_CODE_USE_{name}")):
            return read(settings)
    raise settings.error(
        f"uses an API of {profile.cloud} that a chain does not speak. It works with `ccr {profile.name}`; "
        "for a chain, choose a profile with a key, or one for Bedrock, Vertex or Foundry."
    )


@dataclass(frozen=True)
class _Settings:
    profile: str
    env: Mapping[str, str]

    def get(self, *names: str) -> str:
        return next((value for name in names if (value := self.env.get(name, "").strip())), "")

    def require(self, name: str, shape: re.Pattern[str], otherwise: str = "") -> str:
        if not shape.fullmatch(value := self.get(name) or otherwise):
            raise self.error(f"needs {name}, as a plain name. Set it in its env.")
        return value

    def credential(self, cloud: str, *keys: str) -> tuple[str, str] | None:
        """Return the first of the variables `keys` that is set, with its key, or None if a sign-in is needed.

        With CLAUDE_CODE_SKIP_…_AUTH a proxy signs in, so ANTHROPIC_AUTH_TOKEN or no key at all will do.
        """
        skips = is_on(self.get(f"CLAUDE_CODE_SKIP_{cloud}_AUTH"))
        names = (*keys, *(["ANTHROPIC_AUTH_TOKEN"] if skips else []))
        return next(((name, self.get(name)) for name in names if self.get(name)), ("", "") if skips else None)

    def sign_in_env(self, module: str, extra: str) -> Mapping[str, str]:
        """Return the environment for the vendor's library. Raises ProfileError if that is not installed."""
        with suppress(ImportError):
            if find_spec(module):
                return self.env
        raise self.error(
            f"signs in with {module}, which is not installed. Install ccr again with the extra `{extra}`, "
            f"as in `pipx install --force '.[{extra}]'`."
        )

    def error(self, text: str) -> ProfileError:
        return ProfileError(f"Profile {self.profile!r} {text}")


def _bedrock(settings: _Settings) -> Cloud:
    region = settings.require(
        "AWS_REGION", _LABEL, settings.get("AWS_DEFAULT_REGION") or _saved_region(settings)
    )
    service = "bedrock-runtime-fips" if is_on(settings.get("AWS_USE_FIPS_ENDPOINT")) else "bedrock-runtime"
    url = settings.get("ANTHROPIC_BEDROCK_BASE_URL") or f"https://{service}.{region}.amazonaws.com"
    if key := settings.credential("BEDROCK", "AWS_BEARER_TOKEN_BEDROCK"):
        return Cloud("bedrock", url, region, "", *key)
    return Cloud("bedrock", url, region, sign_in_env=settings.sign_in_env("botocore", "aws"))


def _saved_region(settings: _Settings) -> str:
    config, name = configparser.RawConfigParser(), settings.get("AWS_PROFILE") or "default"
    with suppress(configparser.Error, ValueError):
        config.read(os.path.expanduser(settings.get("AWS_CONFIG_FILE") or "~/.aws/config"), "utf-8-sig")
    return config.get(name if name == "default" else f"profile {name}", "region", fallback="")


def _vertex(settings: _Settings) -> Cloud:
    region = settings.require("CLOUD_ML_REGION", _LABEL, "us-east5")
    project = settings.require(
        "ANTHROPIC_VERTEX_PROJECT_ID", _NAME, settings.get("GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT")
    )
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    usual = f"https://{hosts.get(region, f'{region}-aiplatform')}.googleapis.com/v1"
    url = settings.get("ANTHROPIC_VERTEX_BASE_URL") or usual
    if key := settings.credential("VERTEX"):
        return Cloud("vertex", url, region, project, *key)
    return Cloud("vertex", url, region, project, sign_in_env=settings.sign_in_env("google.auth", "gcp"))


def _foundry(settings: _Settings) -> Cloud:
    if not (url := settings.get("ANTHROPIC_FOUNDRY_BASE_URL")):
        resource = settings.require("ANTHROPIC_FOUNDRY_RESOURCE", _LABEL)
        url = f"https://{resource}.services.ai.azure.com/anthropic"
    if key := settings.credential("FOUNDRY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"):
        return Cloud("foundry", url, "", "", *key)
    raise settings.error(
        "has no key for Foundry, and a chain does not sign in to Entra ID. Set ANTHROPIC_FOUNDRY_API_KEY."
    )
