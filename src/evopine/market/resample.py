"""Coarser bars from finer ones, on UTC boundaries."""

from dataclasses import replace

import numpy as np

from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.timeframe import DAY_SECONDS, Timeframe

# 1970-01-05. Every other timeframe divides a day, so this one origin serves them all.
_A_MONDAY = 4 * DAY_SECONDS
_MOST_STRADDLING_SHARE = 0.01


def can_resample(finer: Timeframe, coarser: Timeframe) -> bool:
    """Whether a whole number of ``finer`` bars makes one ``coarser`` bar."""
    return coarser.minutes % finer.minutes == 0


def resample(bars: Bars, timeframe: Timeframe) -> Bars:
    """``bars`` joined into ``timeframe``: 6H bars open at 00, 06, 12 and 18 UTC, weeks on Monday.

    The first and last bar are left out unless the data reaches their start and end. In between, as
    on an exchange's chart, a bar is made of whatever traded in it, and a period without trading
    has no bar. Ready-made columns describe the finer bars, so they are not carried over.
    """
    step = timeframe.seconds
    # A stray bar that lies across a boundary counts where it closes: earlier would leak its close.
    opens = (bars.time + (bars.timeframe.seconds - 1 - _A_MONDAY)) // step * step + _A_MONDAY
    if np.count_nonzero(bars.time < opens) > _MOST_STRADDLING_SHARE * len(bars):
        raise InputError(
            f"{bars.market} cannot be resampled to {timeframe}, as its bars lie across the UTC "
            f"boundaries: import {timeframe} bars, or finer ones."
        )
    firsts = np.flatnonzero(np.r_[True, opens[1:] != opens[:-1]])
    lasts = np.r_[firsts[1:], len(bars)] - 1
    joined = replace(
        bars,
        timeframe=timeframe,
        time=opens[firsts],
        open=bars.open[firsts],
        high=np.maximum.reduceat(bars.high, firsts),
        low=np.minimum.reduceat(bars.low, firsts),
        close=bars.close[lasts],
        volume=np.add.reduceat(bars.volume, firsts),
        ready_made={},
    )
    begins_late = bars.time[0] > opens[0]
    ends_early = bars.time[-1] + bars.timeframe.seconds < opens[-1] + step
    return joined[int(begins_late) : len(joined) - int(ends_early)]
