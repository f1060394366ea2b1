"""The broker for signals of the user's own."""

from typing import Any

from evopine.backtest.own_signals import SignalBacktest, trade_signals


def backtest_signals(
    bars: Any,
    entries: Any,
    exits: Any,
    *,
    short_entries: Any = None,
    short_exits: Any = None,
    units: float | None = None,
    min_trades: int = 10,
    **terms: Any,
) -> SignalBacktest:
    """Trade your own signals with evopine's broker: each fills at the next bar's open.

    Args:
        bars: As from ``load_bars``, or a pandas or Polars frame that ``import_data`` would take.
        entries, exits: True or false at each bar's close. An exit cancels an entry on its bar.
            Values with times, in an index or a column, go to the bars that open at those times.
        short_entries, short_exits: The same for shorts. An opposite entry reverses the position.
        units: A fixed size for every position, in place of a share of equity.
        min_trades: With fewer trades than this, no Calmar ratio is given.
        **terms: Costs and trade options, such as ``commission_pct=0.4`` or ``stop_pct=5``.

    Returns:
        The ``metrics``, the ``equity`` at each close and the ``trades``, all after costs.

    Example:
        >>> import evopine
        >>> bars = evopine.synthetic_market(years=1).bars
        >>> rising = bars.close > bars.open
        >>> evopine.backtest_signals(bars, rising, ~rising, commission_pct=0.1).trades[0].side
        'long'
    """
    shorts = {"short_entries": short_entries, "short_exits": short_exits}
    return trade_signals(
        bars, {"entries": entries, "exits": exits} | shorts, units, min_trades, terms
    )
