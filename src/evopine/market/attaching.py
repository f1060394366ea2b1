"""Ready-made columns that come without prices, and the bars that they belong to."""

from collections.abc import Mapping

import numpy as np

from evopine.arrays import Ints
from evopine.errors import InputError
from evopine.market.bars import VALUE_COLUMNS
from evopine.market.files.dated import Note
from evopine.market.files.to_columns import Columns
from evopine.market.market import Market
from evopine.market.merge import Rows
from evopine.market.sessions import bar_rows_at
from evopine.market.timeframe import Timeframe, iso_time

# An export may have bars that an outage left out of the stored history.
_MOST_STRAY_SHARE = 0.05


def attach(
    columns: Columns,
    asset: str,
    timeframe: Timeframe | None,
    opens: Mapping[Timeframe, Ints],
    note: Note,
) -> tuple[Market, Rows]:
    """The market, and the rows that fall on its bars, with unknown prices.

    ``opens`` are the times of the asset's bars on each timeframe that it has.
    """
    label, time = columns.label, columns.rows.time
    timeframe = _timeframe(columns, asset, timeframe, opens)
    market, held = Market.of(asset, timeframe), opens[timeframe]
    places = bar_rows_at(held, timeframe, time, are_dates=columns.are_dates, label=label)
    found = places >= 0
    stray = ~found & (time > held[0]) & (time < held[-1])
    if not found.any() or stray.sum() > _MOST_STRAY_SHARE * found.sum():
        moment = time[stray][0] if stray.any() else time[0]
        raise InputError(
            f"{label} has times such as {iso_time(moment)}, at which no bar of {market} opens. Its "
            f"bars run from {iso_time(held[0])} to {iso_time(held[-1])}: stamp each row with its "
            "bar's open, and check --timezone."
        )
    if not found.all():
        note(
            f"{label}: Left out {np.sum(~found):,} row(s) for which {market} has no bar, the first "
            f"at {iso_time(time[~found][0])}."
        )
    rows = columns.rows[np.flatnonzero(found)]
    unknown = dict.fromkeys(VALUE_COLUMNS, np.full(len(rows), np.nan))
    return market, Rows(held[places[found]], unknown | dict(rows.columns))


def _timeframe(
    columns: Columns, asset: str, stated: Timeframe | None, opens: Mapping[Timeframe, Ints]
) -> Timeframe:
    """A day's value on the day's first bar would show it the future, so the spacing must agree."""
    fitting = [each for each in opens if stated in (None, each) and columns.fits(each)]
    if len(fitting) == 1:
        return fitting[0]
    if not opens:
        raise InputError(
            f"{columns.label} has no open, high, low and close, and {asset} has no stored bars to "
            "add its columns to: import the bars first, or name the prices with --map TITLE=FIELD. "
            f"Its columns of numbers are {', '.join(map(repr, list(columns.rows.columns)[:30]))}."
        )
    spacing = f"has rows {columns.step / 3600:g} hours apart" if columns.step else "has one row"
    raise InputError(
        f"{columns.label} {spacing}, and {asset} is stored at {', '.join(map(str, opens))}: give "
        "one row for each bar of one of those, which --tf names. For an outside series, leave out "
        "--asset."
    )
