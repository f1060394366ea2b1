"""Whether a ready-made column knows the future.

It was computed elsewhere, so cutting off later bars proves nothing about it. All that can be asked
is whether it predicts returns better than an honest indicator does.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evopine.arrays import Floats

MAX_BARS_AHEAD = 30
"""Far enough for a line that is plotted 26 bars back, as Ichimoku's lagging span is."""
PLAUSIBLE_CORRELATION = 0.25
PLAUSIBLE_MARKER_EDGE = 0.5
STANDARD_ERRORS = 5

Probe = Literal["level", "change", "markers"]


@dataclass(frozen=True)
class Leak:
    """The strongest implausible link between a column and the return ``bars_ahead`` later.

    ``score`` is the rank correlation for its level or its change. For markers, the rare bars on
    which it is set, it is the share of rises less the share of falls, above that of all bars.
    """

    probe: Probe
    bars_ahead: int
    score: float

    def __str__(self) -> str:
        bar = "the next bar" if self.bars_ahead == 1 else f"the bar {self.bars_ahead} ahead"
        return f"predicts {bar} implausibly well (score {self.score:+.2f} for its {self.probe})"


def find_leak(values: Floats, close: Floats) -> Leak | None:
    """The strongest link from ``values`` to later returns; ``None`` if all are plausible."""
    returns = np.log(close[1:] / close[:-1])
    return_ranks, found = _ranks(returns), []
    probes: dict[Probe, Floats] = {"level": values, "change": np.diff(values, prepend=np.nan)}
    for probe, probed in probes.items():
        ranks = _ranks(probed)
        limit = _limit(PLAUSIBLE_CORRELATION, np.count_nonzero(np.isfinite(probed)))
        known = np.isfinite(probed[:-1])
        size = np.sqrt(np.sum(ranks**2) * np.sum(return_ranks[known] ** 2))
        for ahead in range(1, min(MAX_BARS_AHEAD, len(returns)) + 1 if size else 0):
            score = float(ranks[:-ahead] @ return_ranks[ahead - 1 :] / size)
            if abs(score) > limit:
                found.append(Leak(probe, ahead, score))

    set_bars = np.nan_to_num(values[:-1])
    for marked in (set_bars > 0, set_bars < 0):
        if 0 < marked.sum() < len(marked) / 4:
            edge = float(np.sign(returns[marked]).mean() - np.sign(returns).mean())
            if abs(edge) > _limit(PLAUSIBLE_MARKER_EDGE, marked.sum()):
                found.append(Leak("markers", 1, edge))
    return max(found, key=lambda each: abs(each.score), default=None)


def _limit(plausible: float, count: int | np.integer) -> float:
    """On few bars, chance alone reaches further than what is plausible."""
    return max(plausible, STANDARD_ERRORS / float(np.sqrt(max(int(count), 1))))


def _ranks(values: Floats) -> Floats:
    """Ranks centred on zero; ties share theirs, and a missing value is zero."""
    known, ranks = np.isfinite(values), np.zeros(len(values))
    _, groups, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks[known] = (np.cumsum(counts) - (counts + known.sum()) / 2)[groups]
    return ranks
