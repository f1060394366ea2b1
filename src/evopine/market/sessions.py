"""A market's trading hours, as its bars show them."""

from dataclasses import replace

import numpy as np

from evopine.arrays import Ints
from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.timeframe import (
    DAY_SECONDS,
    EASTMOST_ZONE_SECONDS,
    WEEK_SECONDS,
    Timeframe,
    iso_time,
)

_HOUR = 3600
_FEWEST_DAYS, _MOST_CLOSED_DAYS = 5, 3
_LONGEST_DAY_WITH_A_NIGHT, _EARLY_OPEN = 20 * _HOUR, 2 * _HOUR
# From Tokyo's midnight to the evening open of New York's futures, a stamp begins the next UTC day.
NEXT_DAY_FROM_SECONDS = 15 * _HOUR
_LEAST_WEEKEND_SHARE = 0.1


def trading_dates(opens: Ints) -> Ints:
    """The days since 1970 that trading days belong to, from their opens, to within a weekend."""
    return (opens + EASTMOST_ZONE_SECONDS) // DAY_SECONDS


def bar_rows_at(
    opens: Ints, timeframe: Timeframe, time: Ints, *, are_dates: bool, label: str
) -> Ints:
    """The bar that opens at each ``time``, or -1. A mere date is that day's daily bar.

    A bar that opens in the evening may go by that day or by the next. Only weekends show which.
    """

    def rows_among(stamps: Ints) -> Ints:
        rows = np.minimum(np.searchsorted(stamps, time), len(stamps) - 1)
        return np.where(stamps[rows] == time, rows, -1)

    if not are_dates or timeframe.seconds != DAY_SECONDS:
        return rows_among(opens)
    early, late = (
        rows_among((opens + ahead) // DAY_SECONDS * DAY_SECONDS)
        for ahead in (DAY_SECONDS - NEXT_DAY_FROM_SECONDS, 0)
    )
    more = np.count_nonzero(early >= 0) - np.count_nonzero(late >= 0)
    if not np.array_equal(early, late) and abs(more) <= max(
        1, _LEAST_WEEKEND_SHARE * min(len(time), len(opens))
    ):
        raise InputError(
            f"{label} has dates, and its bars open late in the day, so a date could mean either of "
            f"two bars: stamp each row with its bar's open, such as {iso_time(opens[-1])}."
        )
    return early if more > 0 else late


def closed_weekdays(bars: Bars) -> int:
    """For how many days it closes in most weeks."""
    step, weeks = bars.timeframe.seconds, (bars.time[-1] - bars.time[0]) / WEEK_SECONDS
    # The hour allows for a change of the clocks.
    pauses = np.diff(bars.time) - step + _HOUR
    days = pauses[pauses >= DAY_SECONDS] // DAY_SECONDS
    closes = step <= DAY_SECONDS and len(days) > weeks / 2 and np.median(days) <= _MOST_CLOSED_DAYS
    return int(np.median(days)) if closes else 0


def with_trading_day(bars: Bars, finer: Bars) -> Bars:
    """``bars``, knowing how many of them make a trading day. Only ``finer`` ones show a week's."""
    minutes, per_day = bars.timeframe.minutes, 0.0
    if bars.timeframe.seconds > DAY_SECONDS:
        per_day = 1 / (7 - closed_weekdays(finer))
    elif bars.timeframe.seconds < DAY_SECONDS:
        per_day = _bars_in_a_day(bars)
    own = None if per_day == Timeframe(minutes).bars_per_day else per_day or None
    return replace(bars, timeframe=Timeframe(minutes, own))


def day_opens(bars: Bars) -> Ints:
    """For each intraday bar of a market that closes at weekends, when its trading day opened.

    A week's first bar gives the hour for that week, as clocks change at weekends. It counts only
    within an hour of the usual one: a thin market's first trade, or a holiday's, can come late.
    """
    time, step = bars.time, bars.timeframe.seconds
    firsts = np.flatnonzero(np.r_[True, np.diff(time) > DAY_SECONDS + step])
    clock, counts = np.unique(
        time[firsts[min(1, len(firsts) - 1) :]] % DAY_SECONDS, return_counts=True
    )
    usual = clock[counts.argmax()]
    hours = ((time[firsts] - usual + DAY_SECONDS // 2) % DAY_SECONDS - DAY_SECONDS // 2) // _HOUR
    weekly = usual + _HOUR * np.where(np.abs(hours) <= 1, hours, 0)
    origin = np.repeat(weekly, np.diff(np.r_[firsts, len(time)]))
    early = _EARLY_OPEN * (_bars_in_a_day(bars) * step <= _LONGEST_DAY_WITH_A_NIGHT)
    return np.asarray((time - origin + early) // DAY_SECONDS * DAY_SECONDS + origin)


def _bars_in_a_day(bars: Bars) -> int:
    """The bars of a full day; 0 if there are too few days to tell."""
    midnights = np.arange(bars.time[0] // DAY_SECONDS, bars.time[-1] // DAY_SECONDS + 2)
    counts = np.diff(np.searchsorted(bars.time, midnights * DAY_SECONDS))
    counts = np.sort(counts[counts > 0])
    # Half days, outages and the evening on which a week opens lie below the upper quartile.
    return int(counts[3 * len(counts) // 4]) if len(counts) >= _FEWEST_DAYS else 0
