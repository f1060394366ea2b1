"""Placing an export's times on the stored bars, whatever zone they were written in."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evopine.arrays import Floats, Ints
from evopine.market.bars import Bars
from evopine.market.files.times import Times, local_to_utc
from evopine.market.timeframe import DAY_SECONDS
from evopine.pine.reconcile.results import Diagnosis

# Of zones that fit equally, the first is named. One city stands for all with the same clocks.
_ZONES = (
    "UTC",
    *(f"UTC{hours:+d}" for hours in sorted(range(-12, 15), key=abs) if hours),
    *(f"UTC+{clock}" for clock in ("3:30", "4:30", "5:30", "5:45", "6:30", "9:30")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage")),
    *(f"America/{city}" for city in ("Halifax", "Mexico_City", "Santiago", "Sao_Paulo")),
    *(f"Europe/{city}" for city in ("London", "Berlin", "Athens", "Moscow", "Istanbul")),
    *("Atlantic/Azores", "Africa/Cairo", "Africa/Casablanca", "Asia/Jerusalem", "Asia/Tehran"),
    *("Asia/Almaty", "Australia/Adelaide", "Australia/Sydney"),
    *("Pacific/Norfolk", "Pacific/Auckland", "Pacific/Chatham"),
)
_SAMPLE = 2_000
# The misfit of a time at which no bar opens. A price that is further off counts no more.
_WORST = 0.05
_ROUNDING = 1e-10
_HOUR_SECONDS = 3_600
# A session that opens from 18:00 UTC on belongs to the next day. 1970 began on a Thursday.
_SESSION_SHIFT_SECONDS = 6 * _HOUR_SECONDS - 4 * DAY_SECONDS


@dataclass(frozen=True, eq=False)
class UtcTimes:
    """Times in UTC. If they had no zone, ``zone`` is the one used and ``note`` says why.

    ``doubt`` is set when another zone than the user's fits the prices far better.
    """

    utc: Ints
    zone: str | None = None
    note: str | None = None
    doubt: Diagnosis | None = None


def bar_keys(bars: Bars, times: Ints) -> Ints:
    """What identifies the bar that opens at each time: that time, or else its day or week."""
    seconds = bars.timeframe.seconds
    return times if seconds < DAY_SECONDS else (times + _SESSION_SHIFT_SECONDS) // seconds


def rows_from(bars: Bars, times: Ints) -> Ints:
    """The first bar at or after each time: -1 before the bars begin, ``len(bars)`` after them."""
    ours, theirs = bar_keys(bars, bars.time), bar_keys(bars, times)
    return np.where(theirs < ours[0], -1, np.searchsorted(ours, theirs))


def rows_at(bars: Bars, times: Ints) -> Ints:
    """The bar that opens at each time, or -1."""
    rows = rows_from(bars, times).clip(0, len(bars) - 1)
    return np.where(bar_keys(bars, bars.time[rows]) == bar_keys(bars, times), rows, -1)


def to_utc(times: Times, prices: Floats, sides: Floats, bars: Bars, zone: str | None) -> UtcTimes:
    """``times`` in UTC, read in ``zone`` or else in the zone that fits best.

    A zone fits if it puts ``prices`` at the opens of their bars, allowing for slippage: upward where
    ``sides`` is 1 and downward where it is -1. Prices where it is 0 are ignored.
    """
    dates_only = bars.timeframe.seconds >= DAY_SECONDS and not np.any(times.written % DAY_SECONDS)
    if not times.assumed_utc or dates_only:
        return UtcTimes(times.utc)
    # A day's margin keeps the same times within the stored bars in every zone.
    for margin in (DAY_SECONDS, -DAY_SECONDS):
        inside = (times.written >= bars.time[0] + margin) & (
            times.written <= bars.time[-1] - margin
        )
        if len(rows := np.flatnonzero(inside & (sides != 0))):
            break
    rows = rows[:: len(rows) // _SAMPLE + 1]

    def misfit(name: str) -> float:
        utc = _in_zone(times.written[rows], prices[rows], bars, name)
        return _misfit(rows_at(bars, utc), prices[rows], sides[rows], bars) if len(rows) else _WORST

    best, doubt = min(_ZONES, key=misfit), None
    if zone:
        note = f"Times have no zone, and are read as {zone}, as --timezone says."
        if misfit(best) * 4 + _ROUNDING < misfit(zone):
            doubt = f"The prices fit the stored bars in {best}, not {zone}: correct --timezone."
    elif misfit(best) < _WORST / 4:
        note = f"Times have no zone, and are read as {best}, which is inferred from the prices."
    else:
        note = f"Times have no zone, and the prices fit none. {best} is a guess: pass --timezone."
    local = _in_zone(times.written, prices, bars, zone or best)
    utc = np.where(times.utc == times.written, local, times.utc)
    return UtcTimes(utc, zone or best, note, ("timezone", doubt) if doubt else None)


def _in_zone(written: Ints, prices: Floats, bars: Bars, zone: str) -> Ints:
    """Clock readings in UTC. The price tells which is meant of an hour that comes twice."""
    early, late = local_to_utc(written, zone)
    # An hour that the clocks skipped is given a time at which no bar opens.
    one, other = (each.fill_null(pl.Series(written + 1)).to_numpy() for each in (early, late))
    if np.array_equal(one, other):
        return one
    return np.where(_distance(other, prices, bars) < _distance(one, prices, bars), other, one)


def _distance(times: Ints, prices: Floats, bars: Bars) -> Floats:
    """How far each price is outside its bar's range, and a little for how far from the open."""
    rows = rows_at(bars, times)
    outside = np.abs(prices - prices.clip(bars.low[rows], bars.high[rows]))
    return np.where(rows < 0, np.inf, outside + np.abs(prices - bars.open[rows]) / 10)


def _misfit(rows: Ints, prices: Floats, sides: Floats, bars: Bars) -> float:
    """The mean relative distance of the prices from their bars' opens, or else their closes.

    A close is nearly the next open, so closes must fit clearly better to count.
    """
    found, misfits = rows >= 0, []
    if not found.any():
        return _WORST
    for reference in (bars.open, bars.close):
        slips = (sides * (prices - reference[rows]))[found]
        slippage = np.median(slips)
        gaps = (np.abs(slips - slippage) + abs(slippage) / 10) / prices[found]
        misfits.append(float(gaps.clip(max=_WORST).sum()))
    total = min(misfits[0], 2 * misfits[1] + _ROUNDING) + _WORST * np.count_nonzero(~found)
    return min(float(total / len(rows)), _WORST)
