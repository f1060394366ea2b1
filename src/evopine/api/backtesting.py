"""The broker for signals of the user's own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from evopine.arrays import Bools
from evopine.backtest.account import open_account
from evopine.backtest.own_signals import SignalBacktest
from evopine.backtest.run import run_backtest
from evopine.backtest.signals import plain_signals, sized_inputs
from evopine.backtest.terms import Costs, TradeOptions
from evopine.errors import InputError, bad_option
from evopine.market.bars import Bars


def backtest_signals(
    bars: Bars,
    entries: ArrayLike,
    exits: ArrayLike,
    *,
    short_entries: ArrayLike | None = None,
    short_exits: ArrayLike | None = None,
    units: float | None = None,
    min_trades: int = 10,
    **terms: Any,
) -> SignalBacktest:
    """Trade true-or-false signals, one for each bar's close, at the next open.

    An opposite entry reverses the position, and an exit cancels an entry on the same bar. ``units``
    fixes the size of every position. ``terms`` are fields of ``Costs`` and ``TradeOptions``, such
    as ``commission_pct=0.4`` or ``stop_pct=5``.
    """
    if "shorts" in terms:
        raise InputError("shorts has no meaning for plain signals: pass short_entries instead.")
    if units is not None and not 0 < units < np.inf:
        raise InputError("units must be above zero.")
    if not len(bars):
        raise InputError("There are no bars to trade.")
    try:
        costs = Costs(**{name: terms.pop(name) for name in Costs.model_fields if name in terms})
        options = TradeOptions(**terms)
    except ValidationError as error:
        raise bad_option(error, has_flag=False) from error
    given = (entries, exits, short_entries, short_exits)
    names = ("entries", "exits", "short_entries", "short_exits")
    signals = plain_signals(*(_flags(*pair, len(bars)) for pair in zip(given, names, strict=True)))
    account = open_account(costs, bars, fixed_units=units or 0.0)
    window = range(len(bars))
    done = run_backtest(
        bars, sized_inputs(bars, options), signals, window, account, min_trades=min_trades
    )
    return SignalBacktest(**vars(done))


def _flags(values: ArrayLike | None, name: str, bars: int) -> Bools:
    flags = np.zeros(bars) if values is None else np.asarray(values)
    if flags.shape != (bars,):
        raise InputError(f"{name} has {flags.size:,} values for {bars:,} bars: give one for each.")
    if not np.isin(flags, (0, 1)).all():
        raise InputError(f"{name} must be true or false on every bar: fill its missing values.")
    return flags.astype(np.bool_)
