"""A backtest of signals that the user made."""

from evopine.backtest.run import Backtest
from evopine.results import Result


class SignalBacktest(Backtest, Result):
    """A backtest that a notebook shows."""
