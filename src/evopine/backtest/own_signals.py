"""A backtest of signals that the user made."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from evopine.arrays import Bools, Floats
from evopine.backtest.account import with_steps
from evopine.backtest.frames import Frames
from evopine.backtest.portfolio import Portfolio
from evopine.backtest.run import Backtest, run_backtest
from evopine.backtest.signals import entry_terms, plain_signals
from evopine.backtest.statistics import Statistics, statistics_of
from evopine.backtest.terms import Costs, TradeOptions
from evopine.errors import InputError, bad_option
from evopine.market.bars import Bars
from evopine.market.frames import bars_and_values
from evopine.market.timeframe import iso_time
from evopine.results import Result


class SignalBacktest(Backtest, Frames, Result):
    """A backtest that a notebook shows as the user's own. A model's backtest is not one."""

    @property
    def statistics(self) -> Statistics:
        return statistics_of(self)

    def curves(self) -> dict[str, Backtest]:
        return {"strategy": self}


def trade_signals(
    bars: Any,
    columns: Mapping[str, Any],
    units: float | None,
    min_trades: int,
    terms: dict[str, Any],
) -> SignalBacktest:
    """Check and trade ``columns``, which are named as the parameters of ``plain_signals``."""
    if "shorts" in terms:
        raise InputError("shorts has no meaning for plain signals: pass short_entries instead.")
    if units is not None and not 0 < units < np.inf:
        raise InputError("units must be above zero.")
    if isinstance(bars, Bars) and not len(bars):
        raise InputError("There are no bars to trade.")
    try:
        stated = Costs(**{name: terms.pop(name) for name in Costs.model_fields if name in terms})
        options = TradeOptions(**terms)
    except ValidationError as error:
        raise bad_option(error, has_flag=False) from error
    bars, given = bars_and_values(bars, {k: v for k, v in columns.items() if v is not None})
    flags = {name: _flags(given.get(name, np.zeros(len(bars))), name, bars) for name in columns}
    portfolio = Portfolio.of(bars, with_steps(stated, bars))
    orders = (entry_terms(portfolio, options), plain_signals(**flags)[None], range(len(bars)))
    done = run_backtest(portfolio, *orders, min_trades=min_trades, fixed_units=units or 0.0)
    return SignalBacktest(**vars(done))


def _flags(values: Floats, name: str, bars: Bars) -> Bools:
    if (neither := (values != 0) & (values != 1)).any():
        raise InputError(
            f"{name} must be true or false on every bar, and is not at "
            f"{iso_time(bars.time[neither][0])}: fill its missing values."
        )
    return values.astype(np.bool_)
