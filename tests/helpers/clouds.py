"""Loopback mocks of Bedrock, Vertex and Foundry, which check the credential and then play a script."""

import base64
import hashlib
import hmac
import json
import sys
import time
from urllib.parse import parse_qs, quote

from containers.gateway.clouds.event_stream import frame
from executor.agent.scripted import Request, ScriptedModel, _events
from tests.helpers.servers import Server
from tests.helpers.support import write_files

SECRET = "cloud-secret-5d1c08e7"
"""Every credential of these mocks starts with it."""

# A `credential_process`, which gives out a new session each time.
_SESSIONS = f"""
import json, time
expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
keys = dict(AccessKeyId="AKIDTEST", SecretAccessKey="{SECRET}-key", SessionToken=f"{SECRET}-{{time.time()}}")
print(json.dumps(dict(keys, Version=1, Expiration=expires)))
"""


class Cloud(Server):
    """`env` is a profile's. A test expires every credential so far by calling `expire`."""

    def __init__(self, root, scripts):
        super().__init__(self._answer)
        self.root, self.model = root, ScriptedModel(scripts, "checked")
        self.model._server.server_close()
        self.valid_since, self.refused, self.accepted = 0, 0, set()

    def expire(self):
        self.valid_since = time.time()

    def is_fresh(self, token):
        self.accepted.add(token)
        return token.startswith(SECRET) and float(token.rpartition("-")[2]) > self.valid_since

    def _answer(self, handler):
        seen = self.requests[-1]
        if not self.accepts(seen):
            self.refused += 1
            return handler.reply(403, b'{"message": "The credential is wrong or has expired."}')
        request = Request(seen.target, {"x-api-key": "checked"}, json.loads(seen.body))
        return self.stream(handler, _events(self.model.answer(request), "claude-sonnet-4-5"))

    def stream(self, handler, events):
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        handler.reply(200, text.encode(), {"content-type": "text/event-stream"})


class Foundry(Cloud):
    route = "/anthropic/v1/messages"

    @property
    def env(self):
        return {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{self.url}/anthropic",
            "ANTHROPIC_FOUNDRY_API_KEY": SECRET,
            "ANTHROPIC_MODEL": "claude-sonnet-4-5",
        }

    def accepts(self, seen):
        return seen.headers["x-api-key"] == SECRET


class Vertex(Cloud):
    route = "/v1/projects/shop/locations/europe-west1/publishers/anthropic/models/claude-sonnet-4-5@20250929:"

    @property
    def env(self):
        from cryptography.hazmat.primitives import serialization as formats
        from cryptography.hazmat.primitives.asymmetric import rsa

        key = rsa.generate_private_key(65537, 2048)
        pem = key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption())
        account = {"type": "service_account", "client_email": "ci@shop.test", "project_id": "shop"}
        account |= {"private_key": pem.decode(), "token_uri": f"{self.url}/token"}
        write_files(self.root, {"account.json": json.dumps(account)})
        return {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
            "CLOUD_ML_REGION": "europe-west1",
            "GOOGLE_APPLICATION_CREDENTIALS": str(self.root / "account.json"),
            "NO_GCE_CHECK": "true",
            "ANTHROPIC_MODEL": "claude-sonnet-4-5@20250929",
        }

    def _answer(self, handler):
        if handler.path != "/token":
            return super()._answer(handler)
        assert "assertion" in parse_qs(self.requests.pop().body.decode())
        token = {"access_token": f"{SECRET}-{time.time()}", "expires_in": 3600}
        return handler.reply(200, json.dumps(token).encode())

    def accepts(self, seen):
        return self.is_fresh(seen.headers["authorization"].removeprefix("Bearer "))


class BedrockByKey(Cloud):
    route = "/model/eu.anthropic.claude-sonnet-4-5-20250929-v1:0/invoke-with-response-stream"

    @property
    def env(self):
        return {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "AWS_REGION": "eu-west-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "ANTHROPIC_MODEL": "eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
            **self.credential(),
        }

    def credential(self):
        return {"AWS_BEARER_TOKEN_BEDROCK": SECRET}

    def accepts(self, seen):
        return seen.headers["authorization"] == f"Bearer {SECRET}"

    def stream(self, handler, events):
        body = b"".join(map(bedrock_frame, events))
        handler.reply(200, body, {"content-type": "application/vnd.amazon.eventstream"})


class BedrockBySignature(BedrockByKey):
    def credential(self):
        config = f"[profile work]\ncredential_process = {sys.executable} {self.root / 'sessions.py'}\n"
        write_files(self.root, {"sessions.py": _SESSIONS, "aws-config": config})
        return {"AWS_CONFIG_FILE": str(self.root / "aws-config"), "AWS_PROFILE": "work"}

    def accepts(self, seen):
        """Recomputes the signature as AWS documents it, without AWS's library."""
        fields = dict(part.split("=") for part in seen.headers["authorization"].split(" ", 1)[1].split(", "))
        names, date = fields["SignedHeaders"].split(";"), seen.headers["x-amz-date"]
        assert {"host", "x-amz-date", "x-amz-security-token"} <= set(names)
        path, _, query = seen.target.partition("?")
        headers = [f"{name}:{seen.headers[name]}" for name in names]
        canonical = ["POST", quote(path), query, *headers, "", ";".join(names), _hex(seen.body)]
        scope = [date[:8], "eu-west-1", "bedrock", "aws4_request"]
        text = "\n".join(["AWS4-HMAC-SHA256", date, "/".join(scope), _hex("\n".join(canonical).encode())])
        signature = f"AWS4{SECRET}-key".encode()
        for part in (*scope, text):
            signature = hmac.digest(signature, part.encode(), "sha256")
        return signature.hex() == fields["Signature"] and self.is_fresh(seen.headers["x-amz-security-token"])


def bedrock_frame(event):
    named = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
    headers = b"".join(
        b"%c%s\7%s%s" % (len(name), name, len(to).to_bytes(2), to) for name, to in named.items()
    )
    return frame(
        headers, json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    )


def _hex(data):
    return hashlib.sha256(data).hexdigest()
