"""A scripted stand-in for a model provider, on loopback. The demo and the tests run against it."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from executor.agent.prompts import CONTINUES

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
"""What every answer claims to have used."""


@dataclass(frozen=True)
class Call:
    tool: str
    input: Mapping[str, object]


@dataclass(frozen=True)
class Say:
    text: str
    stop: str = "end_turn"


@dataclass(frozen=True)
class Fail:
    status: int
    message: str
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class BreakOff:
    """The first events of an answer, and then `silence` seconds before the connection is cut."""

    answer: Call | Say
    events: int = 3
    silence: float = 0


@dataclass(frozen=True)
class Request:
    path: str
    headers: Mapping[str, str] = field(repr=False)
    body: Mapping[str, Any] = field(repr=False)

    @property
    def prompt(self) -> str:
        """What ccr has asked in this conversation, less the reminders that Claude Code puts beside it."""
        texts = (text for at in self._prompts_at for text in _texts(self.body["messages"][at]))
        return "\n".join(text for text in texts if not text.startswith("<system-reminder>"))

    @property
    def _prompts_at(self) -> list[int]:
        messages = enumerate(self.body["messages"])
        return [
            at for at, each in messages if at == 0 or any(text.startswith(CONTINUES) for text in _texts(each))
        ]

    @property
    def step(self) -> int:
        """How many answers there have been since ccr last asked."""
        return sum(
            message["role"] == "assistant" for message in self.body["messages"][self._prompts_at[-1] :]
        )

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def results(self) -> list[str]:
        """What each tool call so far returned."""
        contents = (message["content"] for message in self.body["messages"])
        blocks = (block for content in contents if isinstance(content, list) for block in content)
        return [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]


Answer = Call | Say | Fail | BreakOff
Step = Answer | Callable[[Request], Answer]


def _texts(message: Mapping[str, Any]) -> list[str]:
    content = message["content"]
    return [content] if isinstance(content, str) else [block["text"] for block in content if "text" in block]


def _text(content: str | list[dict[str, str]]) -> str:
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


class ScriptedModel:
    """Plays the script whose key comes first in the prompt: one step a turn, and then "Done."."""

    def __init__(
        self, scripts: Mapping[str, Sequence[Step]] | None = None, key: str = "scripted-key"
    ) -> None:
        self.scripts = dict(scripts or {})
        self.key = key
        self.requests: list[Request] = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request: Request) -> Answer:
        self.requests.append(request)
        sent = (request.headers.get("x-api-key"), request.headers.get("authorization"))
        if self.key not in sent and f"Bearer {self.key}" not in sent:
            return Fail(401, "The scripted model does not know this key.")
        prompt = request.prompt
        key = min((key for key in self.scripts if key in prompt), key=prompt.index, default=None)
        steps = () if key is None else self.scripts[key]
        step = steps[request.step] if request.step < len(steps) else Say("Done.")
        return step(request) if callable(step) else step


def _events(answer: Call | Say, model: str) -> Iterator[dict[str, object]]:
    block: dict[str, object]
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": answer.tool, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(answer.input)}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": answer.text}, answer.stop
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


class _Server(ThreadingHTTPServer):
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # a segment may be stopped at any moment
            super().handle()

    def do_GET(self) -> None:
        self._send(404, "text/plain", "Only the model's routes are here.")

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        if len(raw := self.rfile.read(size)) < size:
            return
        if "/count_tokens" in self.path:
            self._send(200, "application/json", json.dumps({"input_tokens": INPUT_TOKENS}))
            return
        request = Request(
            self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(raw)
        )
        answer = self.server.model.answer(request)
        if isinstance(answer, Fail):
            error = {"type": "error", "error": {"type": "api_error", "message": answer.message}}
            self._send(answer.status, "application/json", json.dumps(error), answer.headers)
            return
        whole = answer.answer if isinstance(answer, BreakOff) else answer
        events = _events(whole, request.body.get("model", "scripted"))
        stream = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
        if isinstance(answer, BreakOff):
            promised = {"content-length": str(len("".join(stream)))}
            self._send(200, "text/event-stream", "".join(stream[: answer.events]), promised)
            time.sleep(answer.silence)
            self.close_connection = True
        else:
            self._send(200, "text/event-stream", "".join(stream))

    def _send(
        self, status: int, content_type: str, text: str, headers: Mapping[str, str] | None = None
    ) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in {
            "content-type": content_type,
            "content-length": str(len(body)),
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet: stderr belongs to the run."""
