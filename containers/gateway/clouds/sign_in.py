"""Keeps a cloud's short-lived credential fresh, and signs requests with it. Any thread may use it."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from containers.gateway.wire import HttpError

_PROGRAM = Path(__file__).with_name("find_credential.py")
_TIMEOUT = 60
_MARGIN = 300
_UNKNOWN_LIFETIME = 900


class SignIn:
    """The vendors' libraries read only their own process's environment, so another process asks them."""

    _vendor: str
    _advice: str

    def __init__(self, env: Mapping[str, str], region: str) -> None:
        self._env, self._region = env, region
        self._lock = threading.Lock()
        self._credential: dict[str, Any] = {}
        self._renew_at = 0.0

    def headers(self, url: str, body: IO[bytes]) -> dict[str, str]:
        """Raises OSError if the sign-in's own server cannot be reached, and HttpError if it refuses."""
        with self._lock:
            if time.time() >= self._renew_at:
                self._credential = self._find()
                left = (self._credential["expires"] or time.time() + _UNKNOWN_LIFETIME) - time.time()
                self._renew_at = time.time() + max(left - _MARGIN, left / 2)
            credential = self._credential
        return self._sign(credential, url, body)

    def forget(self) -> None:
        self._renew_at = 0

    def _sign(self, credential: Mapping[str, Any], url: str, body: IO[bytes]) -> dict[str, str]:
        raise NotImplementedError

    def _find(self) -> dict[str, Any]:
        try:
            # Not in the repository, where a `credential_process` might pick up a file of the agent's.
            done = subprocess.run(
                [sys.executable, "-P", _PROGRAM, self._vendor],
                env=self._env,
                cwd=os.path.abspath(os.sep),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT,
            )
            found: dict[str, Any] = json.loads(done.stdout)
        except subprocess.TimeoutExpired:
            raise ConnectionError("signing in takes too long") from None
        except ValueError:
            found = {"error": "its library does not start"}
        if found.get("is_passing"):
            raise ConnectionError(f"signing in failed with {found['error']}")
        if "error" in found:
            raise HttpError(401, f"Signing in to {self._vendor} failed: {found['error']}. {self._advice}")
        return found


class AwsSignIn(SignIn):
    _vendor, _advice = "AWS", "See what `aws sts get-caller-identity` says with the profile's variables."

    def _sign(self, credential: Mapping[str, Any], url: str, body: IO[bytes]) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        body.seek(0)
        digest = hashlib.file_digest(body, "sha256").hexdigest()  # type: ignore[call-overload]
        request = AWSRequest("POST", url, {"X-Amz-Content-SHA256": digest})
        SigV4Auth(Credentials(*credential["keys"]), "bedrock", self._region).add_auth(request)
        return dict(request.headers.items())


class GoogleSignIn(SignIn):
    _vendor = "Google"
    _advice = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."

    def _sign(self, credential: Mapping[str, Any], url: str, body: IO[bytes]) -> dict[str, str]:
        return dict(credential["headers"])
