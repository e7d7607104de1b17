"""The arguments and the environment with which the launcher starts Claude Code."""

from collections.abc import Mapping, Sequence

from profiles.profile import CLOUDS, CREDENTIALS, HEADERS, MODEL, URL, Profile

# The variables that decide where requests go, or which account they are sent as.
_ROUTING = {
    URL,
    HEADERS,
    *CREDENTIALS,
    *CLOUDS,
    "ANTHROPIC_UNIX_SOCKET",
    "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
    "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR",
    "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
}
# Without this, the `env` of a settings file wins over the profile, and cc-switch writes its current provider
# into the user's settings file.
_IGNORE_SETTINGS = {"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1"}


def launch_arguments(profile: Profile, extra: Sequence[str]) -> list[str]:
    model = ["--model", profile.expand(profile.model)] if profile.model and not profile.value(MODEL) else []
    return [*model, *profile.args, *extra]


def launch_environment(profile: Profile, shell: Mapping[str, str]) -> dict[str, str]:
    """Return Claude Code's environment: the shell's variables, overridden by the profile's.

    A profile that names a provider or a key inherits neither from the shell.
    """
    own = {name: profile.value(name) for name in profile.env}
    # An empty URL, as in `ccr edit`'s template, would send the key for the shell's URL to Anthropic.
    redirects = own.get(URL) or (URL in own and shell.get(URL))
    if profile.has_key or profile.cloud or redirects:
        shell = {name: value for name, value in shell.items() if name not in _ROUTING}
    ignore_settings = _IGNORE_SETTINGS if profile.has_key and not profile.cloud else {}
    return {**shell, **ignore_settings, **own}
