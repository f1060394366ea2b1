"""One value a day, from a series that has several."""

import numpy as np
import polars as pl

from evopine.arrays import Floats, Ints
from evopine.market.files.dated import Daily, Note, usual_step
from evopine.market.merge import Rows
from evopine.market.timeframe import DAY_SECONDS, iso_date


def by_day(name: str, time: Ints, values: Floats, how: Daily, note: Note) -> Rows:
    """Each UTC day's sum, mean or last value. ``time`` is in order, and may repeat.

    A day at either end that the file has only a part of is left out: its value would be wrong, and
    would conflict with the next import.
    """
    value, clock = pl.col("value"), pl.col("time") % DAY_SECONDS
    daily = {"sum": value.sum(), "mean": value.mean(), "last": value.last()}[how]
    days, found, firsts, lasts, counts = (
        column.to_numpy()
        for column in pl.DataFrame({"time": time, "value": values})
        .group_by(pl.col("time") - clock, maintain_order=True)
        .agg(daily, first=clock.first(), last=clock.last(), count=pl.len())
    )
    slack = (usual_step(time) or 0) / 2
    whole = np.ones(len(days), dtype=np.bool_)
    if len(days) > 1:
        whole[0] = how == "last" or firsts[0] <= np.median(firsts[1:]) + slack
        whole[-1] = lasts[-1] >= np.median(lasts[:-1]) - slack
    if not whole.all():
        partial = " and ".join(map(iso_date, days[~whole]))
        note(f"Left out {partial}, of which {name} has only a part.")
    usual = np.median(counts)
    if (
        how != "last"
        and np.mean(counts == usual) > 0.5
        and (short := whole & (counts < usual)).any()
    ):
        note(
            f"{name} has fewer than its usual {usual:.0f} rows on {short.sum():,} day(s), the first "
            f"on {iso_date(days[short][0])}. Their {how} is of the rows that they have."
        )
    return Rows(days[whole], {name: found[whole]})
