"""Signals on bars that their maker never saw: a held-out tail, or a stitched walk-forward."""

from dataclasses import dataclass, replace
from functools import cached_property

from evopine.arrays import Bytes
from evopine.backtest.account import open_account
from evopine.backtest.benchmarks import Benchmarks, run_benchmarks
from evopine.backtest.broker import BrokerInputs
from evopine.backtest.run import Backtest, run_backtest
from evopine.backtest.terms import Costs
from evopine.market.bars import Bars
from evopine.market.span import Span
from evopine.market.timeframe import to_seconds
from evopine.strategy.strategy import Strategy

# An order fills on the bar after its signal.
FEWEST_BARS_TO_TRADE = 2


@dataclass(frozen=True, eq=False)
class Simulation:
    """``window`` is the out-of-sample part of ``bars``. Earlier bars only warm the trend rule up."""

    bars: Bars
    tape: BrokerInputs
    signals: Bytes
    window: range
    costs: Costs
    min_trades: int

    @classmethod
    def held_out(cls, scored: Strategy) -> "Simulation | None":
        """A fixed model on the bars after its training, if there are any."""
        model, inputs = scored.model, scored.inputs
        if len(inputs.unseen) < FEWEST_BARS_TO_TRADE:
            return None
        orders = (scored.tape, scored.signals, inputs.unseen)
        return cls(inputs.bars, *orders, model.costs, model.recipe.min_trades)

    @property
    def span(self) -> Span:
        return Span.of(self.bars, self.window)

    @cached_property
    def backtest(self) -> Backtest:
        account = open_account(self.costs, self.bars)
        orders = (self.tape, self.signals, self.window)
        return run_backtest(self.bars, *orders, account, min_trades=self.min_trades)

    @cached_property
    def benchmarks(self) -> Benchmarks:
        return run_benchmarks(self.bars, self.window, open_account(self.costs, self.bars))

    def at_costs(self, costs: Costs) -> "Simulation":
        """The same signals, paying ``costs``."""
        return self if costs == self.costs else replace(self, costs=costs)

    def within(self, span: Span) -> "Simulation | None":
        """The part that lies in ``span``, traded from flat; None if that is next to nothing."""
        start = max(self.window.start, self.bars.index_at(to_seconds(span.start)))
        stop = min(self.window.stop, self.bars.index_at(to_seconds(span.end)))
        if stop - start < FEWEST_BARS_TO_TRADE:
            return None
        return (
            self if range(start, stop) == self.window else replace(self, window=range(start, stop))
        )
