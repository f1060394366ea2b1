"""Consecutive parts of a window, each traded on its own from flat with fresh capital."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evopine.arrays import Floats, Floats32, Ints
from evopine.backtest.account import Account
from evopine.backtest.broker import LEDGER_COLUMNS, BrokerInputs, execute
from evopine.backtest.metrics import years_of
from evopine.backtest.signals import write_signals
from evopine.compiled import kernel
from evopine.market.bars import Bars

_LEDGER_WIDTH = len(LEDGER_COLUMNS)


@dataclass(frozen=True, eq=False)
class Folds:
    """Fold ``i`` holds the bars from ``edges[i]`` up to ``edges[i + 1]``."""

    edges: Ints
    years: Floats

    @classmethod
    def split(cls, bars: Bars, window: range, count: int) -> "Folds":
        """``count`` folds with equal numbers of bars, to within one."""
        edges = window.start + np.arange(count + 1, dtype=np.int64) * len(window) // count
        return cls(edges, np.array([years_of(bars, range(*ends)) for ends in pairwise(edges)]))

    @property
    def windows(self) -> list[range]:
        return [range(*ends) for ends in pairwise(self.edges)]

    def blank_outcomes(self, rows: int) -> Floats:
        """Room for ``trade_folds`` to write in."""
        return np.empty((rows, len(self.years), 3))


@kernel
def trade_folds(
    inputs: BrokerInputs,
    scores: Floats | Floats32,
    thresholds: Floats,
    shorts: bool,
    edges: Ints,
    account: Account,
    outcomes: Floats,
) -> None:
    """For each row of ``outcomes`` (rows, folds, 3), each fold's growth, drawdown and trades.

    ``scores`` (rows, bars) starts at the first fold, and ``thresholds`` is (rows, 2). Either may
    have a single row, which then serves all.
    """
    bars = edges[-1] - edges[0]
    signals = np.empty(bars, dtype=np.uint8)
    equity = np.empty(bars)
    no_ledger = np.empty((0, _LEDGER_WIDTH))
    for row in range(len(outcomes)):
        levels = thresholds[row % len(thresholds)]
        write_signals(scores[row % len(scores)][:bars], levels[0], levels[1], shorts, signals)
        for fold in range(len(edges) - 1):
            orders = signals[edges[fold] - edges[0] : edges[fold + 1] - edges[0]]
            last, drawdown, trades = execute(
                inputs, orders, edges[fold], account, equity, no_ledger
            )
            outcomes[row, fold, 0] = last / account.capital
            outcomes[row, fold, 1] = drawdown
            outcomes[row, fold, 2] = trades
