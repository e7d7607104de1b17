"""Failures that ccr reports as a message. Each message names the cause and the next step."""

from containers.errors import SandboxError
from profiles.errors import ProfileError


class CcrError(Exception):
    """Something failed while ccr was at work."""

    exit_code = 1


class UsageError(CcrError):
    """The command, chain or machine cannot be used as it is. No model was called."""

    exit_code = 2


EXPECTED_ERRORS = (CcrError, ProfileError, SandboxError, OSError)
"""Everything whose message can be shown as it is. Any other exception is a fault of ccr's own.

`containers` and `profiles` import nothing of ours, so each has an error of its own, and they meet here.
"""
REFUSALS = (UsageError, ProfileError, SandboxError)
"""Those of them that say that a chain, a profile or this machine cannot be used as it is."""


def explain(error: BaseException) -> tuple[str, int]:
    """Return the message and the exit status for one of `EXPECTED_ERRORS`."""
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    return str(error), error.exit_code if isinstance(error, CcrError) else 2
