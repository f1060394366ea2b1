"""TradingView's limits, and the log of a script's findings and its use of those limits."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]

MAX_SCRIPT_BYTES = 5_000_000
MAX_HISTORY_BARS = 5_000
MAX_TUPLE_ELEMENTS = 127

# Each budget's limit, what it counts, and how to spend less.
_BUDGETS = {
    "plots": (64, "plot counts", "remove plots, or give them constant colours"),
    "requests": (40, "unique requests", "ask for several values of a symbol in one tuple"),
    "tuple_elements": (MAX_TUPLE_ELEMENTS, "requested tuple elements", "request an object instead"),
    "variables": (1_000, "variables in one scope", "use arrays, or move some into a function"),
    "array_from_numbers": (4_000, "arguments of array.from", "join parts with array.concat"),
    "array_from_others": (999, "arguments of array.from", "join parts with array.concat"),
    "collection_elements": (100_000, "elements in one collection", "split it"),
    "string_characters": (40_960, "characters in one string", "split it"),
    "history_bars": (MAX_HISTORY_BARS, "bars of history", "shorten it, or keep values in an array"),
    "price_history_bars": (10_000, "bars of price history", "shorten it"),
    "estimated_tokens": (100_000, "compiled tokens, by a cautious estimate", "shorten the script"),
}


@dataclass(frozen=True)
class Budget:
    """One of TradingView's limits. Using all of it is allowed."""

    name: str
    used: int
    limit: int


@dataclass(frozen=True, order=True)
class Finding:
    """A problem on a line, counted from 1. Only an error fails the check."""

    line: int
    severity: Severity
    rule: str
    message: str


class Log:
    """Collects findings and spending while a script is read."""

    def __init__(self) -> None:
        self._found: set[Finding] = set()
        self._used = dict.fromkeys(_BUDGETS, 0)
        self._overrun_lines: dict[str, int] = {}

    def error(self, line: int, rule: str, message: str) -> None:
        self._found.add(Finding(line, "error", rule, message))

    def warn(self, line: int, rule: str, message: str) -> None:
        self._found.add(Finding(line, "warning", rule, message))

    def spend(self, budget: str, amount: int, line: int) -> None:
        """Add to a budget that the whole script shares."""
        self.reach(budget, self._used[budget] + amount, line)

    def reach(self, budget: str, amount: float, line: int) -> None:
        """Note one size, for a budget that limits the largest."""
        if amount > self._used[budget]:
            self._used[budget] = int(amount)
            if self._used[budget] > _BUDGETS[budget][0]:
                self._overrun_lines.setdefault(budget, line)

    def budgets(self) -> tuple[Budget, ...]:
        return tuple(Budget(name, used, _BUDGETS[name][0]) for name, used in self._used.items())

    def findings(self) -> tuple[Finding, ...]:
        """All findings by line. An overrun stands on the line that first crosses the limit."""
        found = list(self._found)
        for name, line in self._overrun_lines.items():
            limit, what, remedy = _BUDGETS[name]
            message = f"{self._used[name]:,} {what}, and TradingView allows {limit:,}: {remedy}."
            found.append(Finding(line, "error", name, message))
        return tuple(sorted(found))
