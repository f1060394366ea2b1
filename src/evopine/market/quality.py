"""What makes a bar or a series impossible, so that it is never stored."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from evopine.arrays import Floats, Ints
from evopine.errors import InputError
from evopine.market.bars import PRICE_COLUMNS, VALUE_COLUMNS, Bars
from evopine.market.merge import as_rows
from evopine.market.series import Series
from evopine.market.timeframe import DAY_SECONDS, Timeframe, iso_time

# Adjusted prices are products of floats, so a close can pass its high in the last digits.
_ROUNDING = 1 + 1e-9
_SAMPLE_BARS = 10_000
_MOST_MENDED_SHARE, _FEW_BARS = 0.1, 5
_MOST_MENDED_OF_PRICE, _MOST_MENDED_RANGES = 0.01, 2


def check_bars(bars: Bars) -> None:
    """Refuse bars that are out of order or impossible, or have a bad title, tick or lot."""
    if np.any(bars.time[1:] <= bars.time[:-1]):
        raise InputError(f"The bars of {bars.market} must be oldest first, each time once.")
    if taken := {"time", *VALUE_COLUMNS} & set(bars.ready_made):
        raise InputError(f"A ready-made column cannot be called {taken.pop()!r}: rename it.")
    for flag, step in (("--tick", bars.tick), ("--lot", bars.lot)):
        if step is not None and not 0 < step < math.inf:
            raise InputError(f"{flag} must be a number above zero, not {step}.")
    check_possible(
        as_rows(bars).columns, lambda row: f"{bars.market} at {iso_time(bars.time[row])}"
    )


def mend_ranges(columns: Mapping[str, Floats]) -> tuple[dict[str, Floats], Ints]:
    """The bars with a high or low that reaches a stray open or close, and the rows that changed.

    Some providers take these from different quotes. One that strays far is left as it is. So are
    all if many stray, since the columns are then probably mixed up or partly adjusted.
    """
    open_, high, low, close = (columns[name] for name in PRICE_COLUMNS)
    rows = np.flatnonzero((open_ > high) | (close > high) | (open_ < low) | (close < low))
    top = np.maximum.reduce([open_[rows], close[rows], high[rows]])
    bottom = np.minimum.reduce([open_[rows], close[rows], low[rows]])
    beyond = np.maximum(top - high[rows], low[rows] - bottom)
    strays = beyond > (_ROUNDING - 1) * np.abs(top)
    rows, top, bottom, beyond = rows[strays], top[strays], bottom[strays], beyond[strays]
    few = max(_MOST_MENDED_SHARE * len(high), min(_FEW_BARS, len(high) / 4))
    if not 0 < len(rows) <= few or not np.all((high[rows] >= low[rows]) & (bottom > 0)):
        return dict(columns), rows[:0]
    usual_range = np.nanmean(high - low)
    near = beyond <= np.minimum(_MOST_MENDED_OF_PRICE * bottom, _MOST_MENDED_RANGES * usual_range)
    high, low = high.copy(), low.copy()
    high[rows[near]], low[rows[near]] = top[near], bottom[near]
    return {**columns, "high": high, "low": low}, rows[near]


def check_possible(
    columns: Mapping[str, Floats], locate: Callable[[int], str], advice: str = ""
) -> None:
    """Refuse bars that cannot have traded; ``locate`` says where a row came from.

    ``advice`` is added if so many are impossible that the columns may be mixed up.
    """
    open_, high, low, close, volume = (columns[name] for name in VALUE_COLUMNS)
    sound = (low > 0) & (low <= open_) & (low <= close) & (high >= open_) & (high >= close)
    doubtful = np.flatnonzero(~sound | np.isinf(high) | (volume < 0) | np.isinf(volume))
    open_, high, low, close, volume = (columns[name][doubtful] for name in VALUE_COLUMNS)
    top, bottom = np.maximum(open_, close), np.minimum(open_, close)
    faults = {
        "a price is missing": ~(np.isfinite(top) & np.isfinite(high) & np.isfinite(low)),
        "a price is zero or negative": (bottom <= 0) | (low <= 0),
        "its high is below its low": high < low,
        "its high is below its open or close": high * _ROUNDING < top,
        "its low is above its open or close": low > bottom * _ROUNDING,
        "its volume is negative or infinite": (volume < 0) | np.isinf(volume),
    }
    impossible = np.flatnonzero(np.logical_or.reduce(list(faults.values())))
    if len(impossible):
        fault = next(fault for fault, where in faults.items() if where[impossible[0]])
        row = int(doubtful[impossible[0]])
        values = ", ".join(f"{name} {columns[name][row]:.12g}" for name in VALUE_COLUMNS)
        others = f" and {len(impossible) - 1:,} more" if len(impossible) > 1 else ""
        raise InputError(
            f"{locate(row)}: impossible bar, as {fault} ({values}): correct or delete it{others}."
            + advice * (len(impossible) > _MOST_MENDED_SHARE * len(sound))
        )


def is_heikin_ashi(open_: Floats, close: Floats) -> bool:
    """Whether bars open in the middle of the body before them. Real ones open near its close."""
    open_, close = open_[-_SAMPLE_BARS:], close[-_SAMPLE_BARS:]
    body = np.abs(close - open_)[:-1]
    off_middle = np.abs(open_[1:] - (open_ + close)[:-1] / 2)[body > 0]
    # The tenth allows for candles that were rounded to the tick.
    return len(off_middle) >= 5 and bool(np.mean(off_middle <= body[body > 0] / 10) > 0.7)


def check_series(series: Series) -> None:
    """Refuse a series that is out of order, not daily or not finite."""
    in_order = np.all(series.date[1:] > series.date[:-1])
    if not in_order or np.any(series.date % DAY_SECONDS) or not np.isfinite(series.value).all():
        raise InputError(
            f"The series {series.name} must be finite values, oldest first, each dated 00:00 UTC "
            "of a day of its own."
        )


def find_gaps(time: Ints, timeframe: Timeframe) -> tuple[Ints, Ints]:
    """The rows after which at least one whole bar is absent, and how many are after each."""
    steps = np.diff(time)
    rows = np.flatnonzero(steps >= 2 * timeframe.seconds)
    return rows, steps[rows] // timeframe.seconds - 1
