"""Reference values in a script, by which it checks that its chart has the tested data."""

from dataclasses import dataclass

import numpy as np

from evopine.features.matrix import series_warmup, used_series
from evopine.market.timeframe import DAY_SECONDS, iso_date
from evopine.strategy.strategy import Strategy

TOLERANCE_PCT = 5
"""The mean difference that a chart may show, in percent of the score's standard deviation."""

_REFERENCE_BARS = 50
# Five shares no factor with the bars in a day, so every hour of the day gets its turn.
_STRIDE = 5
_LEAST_TOLERANCE = 1e-6
# A session that opens from 15:00 UTC on, Tokyo's midnight, belongs to the next day.
_DAY_SHIFT_SECONDS = 9 * 3600


@dataclass(frozen=True)
class Reference:
    """Python's scores on some recent bars, which are known by their opening times.

    A daily or weekly bar is known by the day in which its open, plus ``day_shift_ms``, lies.
    """

    times_ms: tuple[int, ...]
    day_shift_ms: int
    scores: tuple[float, ...]
    span: str
    tolerance: float
    tolerance_pct: int = TOLERANCE_PCT


def reference_scores(strategy: Strategy) -> Reference:
    """The reference, which ends with the last stored bar."""
    bars, trained = strategy.inputs.bars, strategy.inputs.trained
    rows = np.arange(len(bars) - 1, trained.start - 1, -_STRIDE)[:_REFERENCE_BARS][::-1]
    times = bars.time[rows]
    shift = _DAY_SHIFT_SECONDS if bars.timeframe.seconds >= DAY_SECONDS else 0
    if shift:
        times = (times + shift) // DAY_SECONDS * DAY_SECONDS
    spread = float(strategy.scores[trained.start : trained.stop].std())
    return Reference(
        times_ms=tuple((times * 1000).tolist()),
        day_shift_ms=shift * 1000,
        scores=tuple(strategy.scores[rows].round(9).tolist()),
        span=f"{iso_date(times[0])} to {iso_date(times[-1])}",
        tolerance=max(float(f"{spread * TOLERANCE_PCT / 100:.2g}"), _LEAST_TOLERANCE),
    )


def feed_beginnings_ms(strategy: Strategy) -> dict[str, int]:
    """When each series first gave all its columns a value.

    Before then Python trades on zeros, so a chart that lacks the feed there is not at fault.
    """
    model, begins = strategy.model, {}
    for declared in used_series(model.inputs, model.data.inactive):
        dates = strategy.inputs.data.series[declared.name].date
        first = dates[min(series_warmup(model.inputs, declared.name), len(dates) - 1)]
        begins[declared.name] = int(first + declared.lag_days * DAY_SECONDS) * 1000
    return begins
