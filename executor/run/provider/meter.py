"""What one attempt may still use of its segment's limits, and what it has spent."""

from dataclasses import asdict, replace

from containers.gateway import GatewayConfig, TokensCounted
from executor.run import segment_order
from executor.run.context import RunContext
from executor.run.cost import binding_cap, budget_for
from executor.run.provider.outages import patience_for
from executor.run.provider.prices import Prices
from executor.run.provider.route import provider_for
from executor.run.record import events
from executor.run.record.state import Attempt, Tokens
from executor.run.steps import AgentStep


class Meter:
    def __init__(self, context: RunContext, step: AgentStep, attempt: Attempt) -> None:
        self._context, self._step, self._attempt = context, step, attempt
        self._prices, self._budget = Prices(step.connection), budget_for(context.state, attempt)
        earlier = segment_order.gave_way_to(context.state, attempt)
        self.seconds_used = sum(max(each.seconds - each.waited, 0) for each in earlier)
        self._requests_used = sum(each.requests for each in earlier)

    def configure(self, config: GatewayConfig) -> GatewayConfig:
        return replace(
            config,
            provider=provider_for(self._step.connection),
            max_requests=self._step.segment.max_requests - self._requests_used,
            price=self._prices.of_answer,
            max_cost_usd=self._budget,
            patience=patience_for(self._context, self._step),
        )

    def load_prices(self) -> None:
        self._prices.load()

    def spent(self, counted: TokensCounted) -> events.TokensUsed:
        self._attempt.cost_source = self._prices.source
        return events.TokensUsed(Tokens(**asdict(counted.usage)), counted.cost_usd)

    def limit_reached(self) -> str:
        if self._budget is not None and (self._attempt.cost_usd or 0) >= self._budget:
            return binding_cap(self._context.state, self._step.segment)
        return f"its max_requests ({self._step.segment.max_requests})"
