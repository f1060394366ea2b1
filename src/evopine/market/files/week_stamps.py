"""The opens of weekly bars, which many files stamp with the week's last day instead.

Taken for an open, such a stamp makes the bar close a week late, and every outside series then shows
it the week that follows.
"""

import re
from collections.abc import Mapping

import numpy as np

from evopine.arrays import Floats, Ints
from evopine.errors import InputError
from evopine.market.files.bar_columns import is_metatrader
from evopine.market.files.dated import Note
from evopine.market.files.filename import is_chart_of_long_bars, stem
from evopine.market.files.table import Table
from evopine.market.files.times import Times
from evopine.market.files.titles import is_extra
from evopine.market.timeframe import DAY_SECONDS, WEEK_SECONDS, Timeframe, iso_date
from evopine.market.weeks import EARLIEST_MONDAY, LAST_MINUTE, WEEKDAYS, Weekday, into_week

_MONDAY, _THURSDAY, _FRIDAY, _SATURDAY, _SUNDAY = 0, 3, 4, 5, 6
# Over a closed weekend the price moves by a tenth or more of its move in a week.
_LEAST_WEEKEND_GAP = 0.02


def is_weekly(time: Ints, claimed: Timeframe | None) -> bool:
    """Whether the rows are a week apart, give or take a holiday."""
    if claimed is not None and claimed.seconds != WEEK_SECONDS:
        return False
    steps = np.diff(np.unique(time[-1000:]))
    if not len(steps):
        return claimed is not None
    return bool(np.mean(np.abs(steps - WEEK_SECONDS) <= DAY_SECONDS + 3600) >= 0.5)


def week_opens(
    table: Table,
    times: Times,
    columns: Mapping[str, Floats],
    file_name: str,
    first_day: Weekday | None,
    note: Note,
) -> Ints:
    """When each row's week opened. ``first_day`` is the day on which the user says that weeks open."""
    days, place = into_week(times.written) // DAY_SECONDS, into_week(times.utc)
    is_date = times.written % DAY_SECONDS == 0
    on_sunday_evening = ~is_date & (place >= EARLIEST_MONDAY) & (place < LAST_MINUTE)
    days = np.where(on_sunday_evening | (~is_date & (place < DAY_SECONDS)), _MONDAY, days)
    usual = int(np.bincount(days).argmax())
    # Holidays delay an open by a day or two. One row more may be the week so far.
    is_mixed = np.count_nonzero((days - usual) % 7 >= _FRIDAY) > 1

    if first_day is not None:
        opening = WEEKDAYS.index(first_day)
    elif usual == _MONDAY or _is_stamped_at_open(table, file_name, bool(is_date.all())):
        opening = usual
    elif _opens_on_monday(usual, days, times, columns):
        opening = _MONDAY
    else:
        day, after = WEEKDAYS[usual], WEEKDAYS[(usual + 1) % 7]
        raise InputError(
            f"{table.label} has weekly bars stamped on {day.title()}s, which may be their first day "
            f"or their last: pass --week-opens with the day on which each begins. That is {day} if "
            f"the stamp is the open, {after} if it ends seven days of trading, and mostly monday "
            "on an exchange."
        )
    if opening == usual and not is_mixed:
        return times.utc
    since_open = (into_week(times.written) - opening * DAY_SECONDS) % WEEK_SECONDS
    # Clocks change early on a Sunday, so a week's stamp and its open have the same offset from UTC.
    is_open = (days - opening) % 7 <= (2 if opening == usual else 0)
    opens: Ints = np.where(is_open, times.utc, times.utc - since_open)
    moved = np.flatnonzero(opens != times.utc)
    shown = times.written[moved[0]], times.written[moved[0]] - since_open[moved[0]]
    advice = f" If the stamps are opens, delete the market and pass --week-opens {WEEKDAYS[usual]}."
    note(
        f"{len(moved):,} weekly bar(s) are stamped at their end, and are stored by their open: "
        f"{iso_date(shown[0])} as {iso_date(shown[1])}."
        + advice
        * (first_day is None and opening != usual)
    )
    return opens


def had_last_week_ended(times: Times, opens: Ints, timeframe: Timeframe, moment: float) -> bool:
    """Whether the last row is a week stamped with its Friday or Saturday, and that day was over."""
    last = int(times.utc.argmax())
    day = into_week(times.written[last : last + 1])[0] // DAY_SECONDS
    day_end = times.utc[last] - times.written[last] % DAY_SECONDS + DAY_SECONDS
    is_end = day in (_FRIDAY, _SATURDAY) and times.utc[last] - opens[-1] >= _FRIDAY * DAY_SECONDS
    return bool(timeframe.seconds == WEEK_SECONDS and is_end and moment >= day_end)


def _is_stamped_at_open(table: Table, file_name: str, only_dates: bool) -> bool:
    """Whether the file comes from a source that stamps the open, on whichever day that falls."""
    # In every language, it has the close first and the change last.
    last = table.titles[-1]
    has_change = "%" in last or (is_extra(last) and not last.isascii())
    is_investing_com = has_change and (table.place("close") == 1 or "Price" in table.titles)
    is_kraken = re.search(r"_10080$", stem(file_name)) is not None
    # TradingView gives a session's time, so mere dates under its file name were put there later.
    is_tradingview = is_chart_of_long_bars(file_name) and not only_dates
    return is_metatrader(table) or is_investing_com or is_kraken or is_tradingview


def _opens_on_monday(usual: int, days: Ints, times: Times, columns: Mapping[str, Floats]) -> bool:
    """Whether stamps on the ``usual`` weekday can only end a week that began on Monday."""
    if usual == _SUNDAY:
        # At another time of day, it may be the open of an exchange that trades from Sunday.
        return bool(np.mean((times.written + 60) % DAY_SECONDS <= 60) > 0.5)
    if usual not in (_FRIDAY, _SATURDAY) or len(days) < 2:
        return False
    # A market that never closes would have begun on the day after the stamp.
    order = np.argsort(times.utc)
    open_, close = columns["open"][order], columns["close"][order]
    gap, move = (np.median(np.abs(np.log(x / close[:-1]))) for x in (open_[1:], close[1:]))
    has_holidays = usual == _FRIDAY and np.any(days[order][:-1] == _THURSDAY)
    return bool(has_holidays or gap > _LEAST_WEEKEND_GAP * move)
