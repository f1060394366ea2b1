"""The part of an export that the stored bars cover."""

from dataclasses import dataclass

import numpy as np

from evopine.arrays import Bools, Ints
from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.files.dated import Note
from evopine.market.timeframe import iso_time
from evopine.pine.reconcile.clock import UtcTimes, rows_from
from evopine.pine.reconcile.results import Outcome


@dataclass(frozen=True, eq=False)
class Overlap:
    """How an export's times were read, and each kind's tally with its first difference.

    ``same_score`` are the stored bars on which the chart was seen to have the model's score.
    """

    times: UtcTimes | None
    found: list[Outcome]
    same_score: frozenset[int] = frozenset()


def select_overlap(
    label: str, times: Ints, counted: Bools, bars: Bars, first: int, what: str, note: Note
) -> Bools:
    """Which ``counted`` times lie from bar ``first`` to the last bar. At least one must."""
    if not counted.any():
        raise InputError(f"{label} has no prices: export it again.")
    rows = rows_from(bars, times)
    early, late = counted & (rows < first), counted & (rows >= len(bars))
    begin, end = iso_time(bars.time[min(first, len(bars) - 1)]), iso_time(bars.time[-1])
    kept: Bools = counted & ~early & ~late
    if not kept.any():
        remedy = "store newer bars with `evopine data fetch`" if late.any() else "export later ones"
        raise InputError(
            f"{label} has {what}s from {iso_time(times[counted].min())} to "
            f"{iso_time(times[counted].max())}, and none lies where {bars.market} can be compared, "
            f"from {begin} to {end}: {remedy}."
        )
    if early.any():
        note(f"Left out {np.sum(early):,} {what}(s) before {begin}, where the comparison begins.")
    if late.any():
        note(
            f"Left out {np.sum(late):,} {what}(s) after the last stored bar, {end}; "
            "`evopine data fetch` stores newer bars."
        )
    return kept
