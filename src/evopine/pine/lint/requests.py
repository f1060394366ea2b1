"""The rules for ``request.*`` calls: how many there are, and whether they see the future."""

from collections.abc import Hashable

from evopine.pine.lint.budgets import Log
from evopine.pine.lint.expressions import Node
from evopine.pine.lint.scopes import Scope
from evopine.pine.lint.values import (
    KNOWN_AT_OPEN,
    NEEDS_CLOSE,
    SERIES,
    SIMPLE,
    Value,
    derive,
)

_CHART_TIMEFRAME = ("timeframe.period", "timeframe.main_period", "''")
_OFF, _ON = "barmerge.lookahead_off", "barmerge.lookahead_on"


class Requests:
    """Counts each distinct request once, as TradingView does."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._seen: set[Hashable] = set()

    def add(
        self, node: Node, arguments: list[Value], named: dict[str, Value], scope: Scope
    ) -> None:
        line, expression = scope.call_line or node.line, named.get("expression", Value())
        if node.text == "request.security":
            self._check_lookahead(expression, named, line)
        identity = (node.text, frozenset(each.key for each in arguments), expression.key)
        if identity in self._seen:
            return
        self._seen.add(identity)
        dynamic = any(each.qualifier == SERIES for each in arguments if each is not expression)
        if dynamic and scope.repeats in (None, 1):
            message = "This counts as one request here, but as one for each symbol and timeframe."
            self._log.warn(line, "dynamic_request", message)
        self._log.spend("requests", (dynamic and scope.repeats) or 1, line)
        self._log.spend("tuple_elements", len(expression.items), line)

    def _check_lookahead(self, expression: Value, named: dict[str, Value], line: int) -> None:
        lookahead = named["lookahead"].key if "lookahead" in named else _OFF
        same_bars = named.get("timeframe", Value()).key in _CHART_TIMEFRAME
        if lookahead == _OFF or same_bars or expression.timing == KNOWN_AT_OPEN:
            return
        sure = lookahead == _ON and expression.timing == NEEDS_CLOSE
        (self._log.error if sure else self._log.warn)(
            line,
            "lookahead",
            f"This request {'shows' if sure else 'may show'} a higher timeframe's bar before it "
            f"has closed: offset the expression, as in close[1], or use {_OFF}.",
        )


def request_result(expression: Value, arguments: list[Value]) -> Value:
    """The result of ``request.security``, which can stay simple if its expression is."""
    items = tuple(request_result(item, [item, *arguments]) for item in expression.items)
    return derive(expression.held_type, "request", arguments, SIMPLE, items=items)
