"""What an answer costs: by the profile's `prices`, else by the table of genai-prices, else as Opus would."""

from contextlib import suppress
from dataclasses import asdict

from containers.gateway import Usage
from executor.run.record.state import CostSource
from profiles.connection import Connection

_SELLERS = {"bedrock": "aws", "vertex": "google", "foundry": "azure"}
_FOR_UNKNOWN_MODELS = "claude-opus-5-6"
"""Claude Code's own estimate does the same."""


class Prices:
    def __init__(self, connection: Connection) -> None:
        self._own, self._url = connection.prices, connection.url
        self._seller = _SELLERS[connection.cloud.name] if connection.cloud else None
        self.source: CostSource = "profile" if self._own else "table"

    def load(self) -> None:
        """Read the table, so that the first answer does not wait for it."""
        self.of_answer(_FOR_UNKNOWN_MODELS, Usage(), 0)

    def of_answer(self, model: str, usage: Usage, cached_for_an_hour: int) -> float:
        if self._own:
            return sum(self._own[kind] * count for kind, count in asdict(usage).items()) / 1e6
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input + usage.cache_read + usage.cache_write,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=cached_for_an_hour,
        )
        model = model.rpartition("/")[2] if self._seller else model
        with suppress(LookupError):
            if self._seller:
                return float(genai_prices.calc_price(tokens, model, provider_id=self._seller).total_price)
            return float(genai_prices.calc_price(tokens, model, provider_api_url=self._url).total_price)
        with suppress(LookupError):
            plain = model.rpartition("anthropic.")[2].replace("@", "-")
            return float(genai_prices.calc_price(tokens, plain, provider_id="anthropic").total_price)
        self.source = "estimate"
        return float(
            genai_prices.calc_price(tokens, _FOR_UNKNOWN_MODELS, provider_id="anthropic").total_price
        )
