"""A stretch of bars, by its dates."""

from dataclasses import dataclass
from datetime import datetime

from evopine.market.bars import Bars
from evopine.market.timeframe import YEAR_SECONDS, to_datetime, to_seconds


@dataclass(frozen=True)
class Span:
    """From the open of the first bar to the close of the last."""

    start: datetime
    end: datetime
    bars: int

    @classmethod
    def of(cls, bars: Bars, window: range | None = None) -> "Span":
        window = range(len(bars)) if window is None else window
        closed = bars.time[window.stop - 1] + bars.timeframe.seconds
        return cls(to_datetime(bars.time[window.start]), to_datetime(closed), len(window))

    def rows(self, bars: Bars) -> range:
        """Where it lies in ``bars``."""
        return range(*(bars.index_at(to_seconds(at)) for at in (self.start, self.end)))

    @property
    def years(self) -> float:
        return (self.end - self.start).total_seconds() / YEAR_SECONDS

    def __str__(self) -> str:
        return f"{self.start.date()} to {self.end.date()}"
