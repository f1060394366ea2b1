"""From a dated table without prices to ready-made columns, for bars that come from elsewhere."""

from dataclasses import dataclass

import numpy as np

from evopine.errors import InputError
from evopine.market.files.bar_columns import own_columns
from evopine.market.files.dated import (
    Dated,
    Hints,
    Note,
    in_order,
    usual_step,
)
from evopine.market.merge import Rows
from evopine.market.timeframe import DAY_SECONDS, Timeframe


@dataclass(frozen=True, eq=False)
class Columns:
    """Values by the opens of the bars that they belong to, or by the dates of daily bars.

    ``step`` is the usual number of seconds between the rows, if there are two.
    """

    label: str
    rows: Rows
    are_dates: bool
    step: int | None

    def fits(self, timeframe: Timeframe) -> bool:
        """Whether the rows may be one for each bar of that length."""
        is_coarser = self.are_dates and timeframe.seconds < DAY_SECONDS
        return self.step in (None, timeframe.seconds) and not is_coarser


def column_rows(source: Dated, hints: Hints, note: Note) -> Columns:
    """Each column of numbers under its title."""
    table, times = source.table, source.times
    columns = own_columns(source, hints.decimal, note)
    if all(np.isnan(values).all() for values in columns.values()):
        raise InputError(f"{table.label} has times but no values: export it again.")
    rows = in_order(table, times.utc, columns, hints.on_conflict, note, zoneless=times.assumed_utc)
    return Columns(table.label, rows, times.are_dates, usual_step(rows.time))
