"""Whether stored data reaches the present, and whether it can be kept that way."""

from statistics import median_high

from evopine.features.matrix import used_series
from evopine.market.bars import Bars
from evopine.market.timeframe import DAY_SECONDS
from evopine.strategy.model import Model

_WEEK_SECONDS = 7 * DAY_SECONDS
_WEEKS_COMPARED = 5


def missing_bars(bars: Bars, now: int) -> int:
    """About how many bars have closed between the last of ``bars`` and ``now``.

    It counts the same hours of the weeks before, so the nights and weekends of a market that closes
    are not missed. A holiday is.
    """
    # Half a bar keeps a session that shifts with the clocks from being counted twice.
    last, half = int(bars.close_time[-1]), bars.timeframe.seconds // 2
    weeks, rest = divmod(max(now - last, 0), _WEEK_SECONDS)

    def usual(seconds: int) -> int:
        starts = (last - back * _WEEK_SECONDS for back in range(1, _WEEKS_COMPARED + 1))
        return median_high(
            bars.closed_by(start + seconds) - bars.closed_by(start + half) for start in starts
        )

    return max(weeks * usual(_WEEK_SECONDS) + max(usual(rest), 0), weeks)


def not_fetchable(model: Model) -> tuple[str, ...]:
    """The series and ready-made columns that the model reads and `data fetch` cannot extend."""
    used = used_series(model.inputs, model.data.inactive)
    return (*(each.name for each in used if not each.provider), *model.inputs.ready_made)
