"""Choosing from a grid of settings by how good each one's neighbourhood is."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evopine.arrays import Floats
from evopine.backtest.terms import Thresholds

_CENTRES = 21
_BANDS = 11


@dataclass(frozen=True, eq=False)
class ThresholdGrid:
    """Thresholds as a centre and a half-width: entry is centre + band, and exit is centre - band."""

    centres: Floats
    bands: Floats

    @classmethod
    def around(cls, scores: Floats, *, shorts: bool) -> "ThresholdGrid":
        """A grid that spans the spread of ``scores``, in steps that are round enough to type."""
        spread = float(scores.std()) or 1.0
        digits = 1 - math.floor(math.log10(spread / 10))
        step = round(spread / 10, digits)
        bands = np.arange(_BANDS, dtype=np.float64) * step
        if shorts:
            # Mirrored around a negative centre, a short would open before the long had closed.
            centres = np.arange(_CENTRES, dtype=np.float64) * step
        else:
            # From one spread below zero, or below the mean if that is further, to one above.
            mean = float(scores.mean())
            centres = np.linspace(min(mean, 0.0) - spread, max(mean, 0.0) + spread, _CENTRES)
        return cls(np.asarray(centres.round(digits)), np.asarray(bands.round(digits)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.centres), len(self.bands)

    @cached_property
    def pairs(self) -> Floats:
        """Every (entry, exit), a centre at a time."""
        centre, band = np.meshgrid(self.centres, self.bands, indexing="ij")
        return np.column_stack([(centre + band).ravel(), (centre - band).ravel()]).round(12)

    def at(self, centre: int, band: int) -> Thresholds:
        entry, exit_ = self.pairs[centre * len(self.bands) + band].tolist()
        return Thresholds(entry=entry, exit=exit_)


def plateau_heights(values: Floats, axes: int) -> Floats:
    """What each cell is worth if the market lands anywhere next to it along the last ``axes`` axes.

    That is the mean of its block of neighbours without the best of them, so that a lone spike lifts
    nothing, and never more than the cell's own value. A cell without a finite value ranks last, and
    counts as the worst of neighbours.
    """
    known = np.isfinite(values)
    values = np.where(known, values, values[known].min(initial=0.0))
    last = tuple(range(-axes, 0))
    padding = [(0, 0)] * (values.ndim - axes) + [(1, 1)] * axes
    padded = np.pad(values, padding, constant_values=np.nan)
    blocks = sliding_window_view(padded, (3,) * axes, axis=last)
    others = np.isfinite(blocks).sum(axis=last) - 1
    rest = (np.nansum(blocks, axis=last) - np.nanmax(blocks, axis=last)) / others
    return np.where(known, np.minimum(values, rest), -np.inf)


def highest(heights: Floats) -> tuple[int, ...]:
    """The index of the highest cell; the first, on a tie."""
    return tuple(int(place) for place in np.unravel_index(heights.argmax(), heights.shape))
