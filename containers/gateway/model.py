"""The model routes: check the placeholder and the request, try it until it works, and count its cost."""

import asyncio
import hmac
import re
import time
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import unquote

import h11

from containers.gateway.bodies import SMALL, BodyReader, parse_json, without_attachments
from containers.gateway.config import ANTHROPIC_ROUTES, GatewayConfig
from containers.gateway.exchange import CredentialRefused, Exchange, TryAgain
from containers.gateway.fetching import find_fetch
from containers.gateway.network import Network
from containers.gateway.observations import Refused, TokensCounted, Trouble, Usage
from containers.gateway.token_count import TokenCounter
from containers.gateway.upstream import Upstream
from containers.gateway.waiter import Waiter
from containers.gateway.wire import HttpError, Peer, header

_ONLY_COUNTS = re.compile(rb"[^?]*/count(_tokens|-tokens:rawPredict)(\?.*)?")
_SECONDS_FOR_A_NEW_ADDRESS = 3
"""An address that has never answered is probably wrong, so it is tried only for this long."""


class ModelRoute:
    def __init__(self, config: GatewayConfig, placeholder: str, network: Network) -> None:
        self._config = config
        self._placeholder = placeholder.encode()
        self._network = network
        self._bodies = BodyReader()
        self._upstream: Upstream | None = None
        self._routes = re.compile(config.provider.routes if config.provider else ANTHROPIC_ROUTES, re.ASCII)
        self.waiter = Waiter(config.patience, config.observe) if config.patience else None
        self.usage, self.cost_usd = Usage(), 0.0
        self.requests = self.answers = 0

    def close(self) -> None:
        if self._upstream:
            self._upstream.close()

    def match(self, request: h11.Request) -> re.Match[str] | None:
        return self._routes.fullmatch(request.target.partition(b"?")[0].decode())

    async def serve(self, client: Peer, request: h11.Request) -> None:
        upstream = self._authorize(request)
        # The body may have to be sent again, and many may wait at once, so a large one waits on disk.
        with SpooledTemporaryFile(SMALL) as kept:
            async with self._bodies.read(client) as body:
                model, head = self._admit(body), upstream.head(request, len(body))
                kept.write(body)
            if (route := self.match(request)) and "model" in route.groupdict():
                model = unquote(route["model"])[:200]
            waiter = None if _ONLY_COUNTS.fullmatch(request.target) else self.waiter
            forwarding = asyncio.ensure_future(self._forward(upstream, client, head, kept, model, waiter))
            gone, began = asyncio.ensure_future(client.until_gone()), time.time()
            try:
                await asyncio.wait((forwarding, gone), return_when=asyncio.FIRST_COMPLETED)
            finally:
                forwarding.cancel()
                gone.cancel()
                await asyncio.wait((forwarding, gone))
            if not forwarding.cancelled():
                return forwarding.result()
            if waiter and time.time() - began >= waiter.patience.longest_silence * 0.9:
                waiter.failed(Trouble("does not answer in time"), time.time())
            raise ConnectionAbortedError("the agent gave the request up")

    async def _forward(
        self,
        upstream: Upstream,
        client: Peer,
        head: h11.Request,
        body: IO[bytes],
        model: str,
        waiter: Waiter | None,
    ) -> None:
        began, may_renew = time.monotonic(), True
        while True:
            if waiter:
                self.requests -= 1  # A request that only waits does not count.
                await waiter.take_turn()
                self._count_request()
            exchange = Exchange(upstream, client, waiter, lambda counter: self._count_answer(model, counter))
            try:
                return await exchange.run(head, body, may_renew=may_renew)
            except CredentialRefused:
                may_renew = False
            except TryAgain as again:
                if again.error and time.monotonic() - began > _SECONDS_FOR_A_NEW_ADDRESS:
                    raise HttpError(502, str(again.error)) from None
                await asyncio.sleep(0.5 if again.error else 0)
            finally:
                self.requests -= exchange.broke_off
                self.answers += exchange.is_whole

    def _authorize(self, request: h11.Request) -> Upstream:
        offered = (header(request, b"x-api-key"), header(request, b"authorization").rpartition(b" ")[2])
        if not self._config.provider:
            raise self._refusal(403, "This segment has no model.")
        if not any(hmac.compare_digest(credential, self._placeholder) for credential in offered):
            raise self._refusal(401, "The request does not carry this segment's placeholder key.")
        self._upstream = self._upstream or Upstream(self._config.provider, self._network)
        return self._upstream

    def _admit(self, body: bytearray) -> str:
        """Returns the model that the request names."""
        try:
            content = parse_json(without_attachments(body))
        except HttpError as error:
            raise self._refusal(error.status, str(error)) from None
        if not isinstance(content, dict):
            raise self._refusal(400, "The request is not a JSON object.")
        if not self._config.web_tools and (found := find_fetch(content)):
            advice = "To allow that, list WebSearch or WebFetch in allow_tools."
            raise self._refusal(403, f"The request has {found}, which makes the provider fetch. {advice}")
        self._count_request()
        return str(content.get("model"))[:200]

    def _count_request(self) -> None:
        config = self._config
        if config.max_requests is not None and self.requests >= config.max_requests:
            raise self._refusal(403, f"The segment reached max_requests ({self.requests}).", limit=True)
        if config.max_cost_usd is not None and self.cost_usd >= config.max_cost_usd:
            raise self._refusal(403, "The segment reached max_cost_usd.", limit=True)
        self.requests += 1

    def _count_answer(self, model: str, counter: TokenCounter) -> None:
        if counter.usage != Usage():
            self.usage += counter.usage
            if price := self._config.price:
                self.cost_usd += price(model, counter.usage, counter.cached_for_an_hour)
            self._config.observe(TokensCounted(self.usage, self.cost_usd))

    def _refusal(self, status: int, reason: str, *, limit: bool = False) -> HttpError:
        self._config.observe(Refused(reason, limit))
        return HttpError(status, reason)
