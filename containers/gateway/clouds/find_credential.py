"""A program that asks a vendor's library for a credential, and prints it as JSON.

Of an error it prints only the type, since the text can quote a secret and goes on to the sandbox.
"""

import json
import sys
from datetime import UTC

_PASSING = {"ConnectionError", "HTTPClientError", "TransportError"}


def _aws() -> dict[str, object]:
    from botocore.exceptions import NoCredentialsError
    from botocore.session import Session

    if (found := Session().get_credentials()) is None:
        raise NoCredentialsError
    keys, expiry = found.get_frozen_credentials(), getattr(found, "_expiry_time", None)
    return {"keys": [keys.access_key, keys.secret_key, keys.token], "expires": expiry and expiry.timestamp()}


def _google() -> dict[str, object]:
    import google.auth
    from google.auth.transport.requests import Request

    found, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
    headers: dict[str, str] = {}
    found.before_request(Request(), "POST", "", headers)
    return {"headers": headers, "expires": found.expiry and found.expiry.replace(tzinfo=UTC).timestamp()}


if __name__ == "__main__":
    try:
        answer = _aws() if sys.argv[1] == "AWS" else _google()
    except Exception as error:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        answer = {
            "error": type(error).__name__,
            "is_passing": bool(kinds & _PASSING or getattr(error, "retryable", False)),
        }
    json.dump(answer, sys.stdout)
