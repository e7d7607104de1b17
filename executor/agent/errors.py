"""The failure that ends a segment because Claude Code cannot be trusted to go on."""


class AgentError(Exception):
    """Claude Code is not running as ccr configured it, or sent more than ccr reads."""

    def __init__(self, message: str, *, is_limit: bool = False) -> None:
        super().__init__(message)
        self.is_limit = is_limit
