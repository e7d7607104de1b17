"""Bounds on the work that one call may cost."""

from guard.policy import Refusal

MAX_COMMAND_BYTES = 1_000_000
MAX_DEPTH = 32
STEP = 16
"""What one command or word costs, counted in characters."""


class Meter:
    """A work budget that keeps the cost of judging a call linear in the call's length.

    That holds however its loops and variables multiply. Entering the meter as a context manager counts one
    level of nesting. It raises Refusal when the budget runs out or the nesting passes MAX_DEPTH.
    """

    def __init__(self, length: int) -> None:
        self._left = self._granted = 500_000 + 24 * length
        self._depth = 0

    @property
    def has_plenty(self) -> bool:
        """Whether over three quarters of the budget is left. Loops are cut short once it is not."""
        return self._left > self._granted * 0.75

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise Refusal("error", "It expands to too much to follow. Split it into smaller calls.")

    def spend_on_path(self, path: str) -> None:
        """Charge for resolving `path`.

        Each name in it is looked up, so very deep paths, which a run of `cd`s can build, cost extra.
        """
        names = path.count("/") + path.count("\\")
        self.spend(len(path) // 8 + max(0, names - 32) * 4)

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Refusal("error", f"It is nested more than {MAX_DEPTH} deep. Split it into simpler calls.")

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
