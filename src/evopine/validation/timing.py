"""Timing skill: were the positions better placed than the same positions slid along in time?"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evopine.arrays import Floats, Ints
from evopine.backtest.run import Backtest
from evopine.market.bars import Bars

Steps = tuple[tuple[int, float], ...]
"""Times in Unix seconds, each with the share of equity held from then on. The last is the end."""

# Positions that vary by less than this never really change, and what is left is rounding.
_STILL = 1e-9


@dataclass(frozen=True)
class Timing:
    """``p`` allows for all ``recipes``; ``p_alone`` is what it would be had only this been tried."""

    statistic: float
    p: float
    p_alone: float
    recipes: int


def timing_test(
    backtest: Backtest, others: Iterable[Steps] = (), history: Bars | None = None
) -> Timing:
    """Rank the strategy's statistic among those of all circular shifts.

    Each shift counts with the largest statistic of any recipe, so trying more recipes raises the bar
    by as much as they really differ. Another that began earlier counts with its earlier bars of
    ``history`` too: otherwise dropping a recipe's bad years would cost nothing.
    """
    bars, count = backtest.bars, len(backtest.bars)
    history = bars if history is None else history
    start = history.index_at(int(bars.time[0]))
    delays = (np.arange(count) + count // 2) % count - count // 2
    own = largest = shift_statistics(backtest.exposure, _held_returns(bars))
    recipes = 1
    for steps in others:
        tried = history[min(start, history.index_at(steps[0][0])) : start + count]
        theirs = shift_statistics(_held_at(steps, tried.time), _held_returns(tried))
        largest = np.maximum(largest, theirs[delays])
        recipes += 1
    return Timing(
        float(own[0]), float(np.mean(largest >= own[0])), float(np.mean(own >= own[0])), recipes
    )


def shift_statistics(positions: Floats, returns: Floats) -> Floats:
    """Σab / √Σa²b² of demeaned positions and returns, for the positions delayed by 0, 1, 2... bars.

    Unlike a Sharpe ratio, it gives no credit for merely holding less when the market is wild.
    Positions that are NaN are unknown, and add nothing.
    """
    known = ~np.isnan(positions)
    if not known.any() or np.ptp(positions[known]) < _STILL:
        return np.zeros(len(returns))
    a, b = np.where(known, positions - positions[known].mean(), 0.0), returns - returns.mean()
    spread = np.sqrt(np.maximum(_shifted_sums(a**2, b**2), 0.0))
    statistics = np.zeros(len(returns))
    np.divide(_shifted_sums(a, b), spread, out=statistics, where=spread > 0)
    return statistics


def steps_of(backtest: Backtest) -> Steps:
    """A backtest's positions, in the compact form that the record of trials keeps."""
    exposure, bars = backtest.exposure, backtest.bars
    changes = np.flatnonzero(np.diff(exposure, prepend=np.nan))
    steps = zip(bars.time[changes].tolist(), exposure[changes].tolist(), strict=True)
    return (*steps, (int(bars.close_time[-1]), 0.0))


def _held_returns(bars: Bars) -> Floats:
    """A position is held from one open to the next."""
    return np.append(bars.open[1:], bars.close[-1]) / bars.open - 1


def _held_at(steps: Steps, times: Ints) -> Floats:
    starts, shares = zip(*steps, strict=True)
    return np.array([np.nan, *shares[:-1], np.nan])[np.searchsorted(starts, times, side="right")]


def _shifted_sums(a: Floats, b: Floats) -> Floats:
    """Σ a[t - k] b[t] for every k, around the circle."""
    return np.fft.irfft(np.fft.rfft(a).conj() * np.fft.rfft(b), len(a))
