"""One backtest, with its equity curve and its list of trades."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from evopine.arrays import Bytes, Floats
from evopine.backtest.account import Account
from evopine.backtest.broker import (
    BY_SIGNAL,
    EXIT_REASONS,
    LEDGER_COLUMNS,
    BrokerInputs,
    execute,
)
from evopine.backtest.metrics import Metrics, bar_returns, measure, years_of
from evopine.market.bars import Bars
from evopine.market.timeframe import to_datetime
from evopine.results import BULKY


@dataclass(frozen=True)
class Trade:
    """Times are the opens of the bars that filled. ``profit`` is after fees.

    ``reason`` is ``signal``, ``stop``, ``target``, or ``open`` for a position that is still held,
    which is valued at the last close.
    """

    side: str
    entry_time: datetime
    exit_time: datetime
    entry_price: float
    exit_price: float
    units: float
    profit: float
    reason: str


@dataclass(frozen=True, eq=False)
class Backtest:
    """``bars`` are the bars that were traded, and ``equity`` is the value at each of their closes."""

    metrics: Metrics
    capital: float
    bars: Bars = field(metadata=BULKY, repr=False)
    equity: Floats = field(metadata=BULKY, repr=False)
    ledger: Floats = field(metadata=BULKY, repr=False)

    @property
    def years(self) -> float:
        return years_of(self.bars, range(len(self.bars)))

    @property
    def returns(self) -> Floats:
        return bar_returns(self.equity, self.capital)

    @property
    def trades(self) -> tuple[Trade, ...]:
        time = self.bars.time
        return tuple(
            Trade(
                side="long" if units > 0 else "short",
                entry_time=to_datetime(time[int(entered)]),
                exit_time=to_datetime(time[int(left)]),
                entry_price=entry_price,
                exit_price=exit_price,
                units=abs(units),
                profit=profit,
                reason=EXIT_REASONS[int(reason)],
            )
            for entered, left, units, entry_price, exit_price, profit, reason in self.ledger.tolist()
        )

    @property
    def exposure(self) -> Floats:
        """The position held from each bar's open, as a signed share of equity at its entry.

        It is known before the bar moves: a bar on which a stop fills still counts as held.
        """
        exposure = np.zeros(len(self.bars))
        for entered, left, units, *_, reason in self.ledger.tolist():
            signal_bar = int(entered) - 1
            share = units * self.bars.close[signal_bar] / self.equity[signal_bar]
            exposure[int(entered) : int(left) + (reason != BY_SIGNAL)] = share
        return exposure


def run_backtest(
    bars: Bars,
    inputs: BrokerInputs,
    signals: Bytes,
    window: range,
    account: Account,
    *,
    min_trades: int,
) -> Backtest:
    """Trade the bars of ``window``, starting flat. The first order can fill on its second bar."""
    equity = np.empty(len(window))
    ledger = np.empty((len(window), len(LEDGER_COLUMNS)))
    orders = signals[window.start : window.stop]
    _, _, trades = execute(inputs, orders, window.start, account, equity, ledger)
    ledger = ledger[:trades].copy()
    ledger[:, :2] -= window.start
    metrics = measure(equity, account.capital, years_of(bars, window), trades, min_trades)
    return Backtest(metrics, account.capital, bars[window.start : window.stop], equity, ledger)
