"""Bounds on the work that one call may cost."""

from guard.policy import Refusal

MAX_COMMAND_BYTES = 1_000_000
MAX_DEPTH = 32
STEP = 16
"""What one command or word costs, counted in characters."""
WORD, PATH, PARSED, FOLLOWED = 1, 2, 3, 5
"""Weights for `Meter.count`: to read a word, resolve a path, parse a command and follow a command."""


class Meter:
    """A work budget that keeps the cost of judging a call linear in the call's length.

    That holds however its loops and variables multiply. Entering the meter as a context manager counts one
    level of nesting. It raises Refusal when the budget runs out or the nesting passes MAX_DEPTH.
    """

    def __init__(self, length: int) -> None:
        self._spent, self._granted = 0, max(500_000, 250_000 + 7 * length)
        self._plenty = 125_000 + 6 * length
        self._pieces, self._most_pieces = 0, max(170_000, length * 4 // 3)
        self._depth = 0

    @property
    def has_plenty(self) -> bool:
        """Whether enough of the budget is left to go on with a loop. Loops are cut short once it is not."""
        return self._spent < self._plenty and self._pieces < self._most_pieces // 2

    def spend(self, characters: int) -> None:
        """Charge for text that is read or built."""
        self._spent += characters
        if self._spent > self._granted:
            raise _too_much()

    def count(self, weight: int) -> None:
        """Charge for a word, path or command. Even a short one takes time, so these have their own limit."""
        self._pieces += weight
        if self._pieces > self._most_pieces:
            raise _too_much()

    def spend_on_path(self, path: str) -> None:
        """Charge for resolving `path`.

        Each name in it is looked up, so very deep paths, which a run of `cd`s can build, cost extra.
        """
        self.count(PATH)
        names = path.count("/") + path.count("\\")
        self.spend(len(path) // 8 + max(0, names - 32) * 4)

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Refusal("error", f"It is nested more than {MAX_DEPTH} deep. Split it into simpler calls.")

    def __exit__(self, *_: object) -> None:
        self._depth -= 1


def _too_much() -> Refusal:
    return Refusal("error", "It expands to too much to follow. Split it into smaller calls.")
