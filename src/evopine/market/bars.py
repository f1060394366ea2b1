"""The bars of one market."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from evopine.arrays import Floats, Ints
from evopine.market.market import Market
from evopine.market.timeframe import Timeframe

PRICE_COLUMNS = ("open", "high", "low", "close")
VALUE_COLUMNS = (*PRICE_COLUMNS, "volume")


@dataclass(frozen=True, eq=False)
class Bars:
    """Closed bars, oldest first, in contiguous arrays of one length.

    ``time`` is each bar's open in Unix seconds. ``volume`` is NaN where the source had none.
    ``ready_made`` holds further columns of the user's file under unique names. ``tick`` and ``lot``
    are the exchange's price and quantity steps, where they are known.
    """

    asset: str
    timeframe: Timeframe
    time: Ints
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    ready_made: Mapping[str, Floats] = field(default_factory=dict)
    tick: float | None = None
    lot: float | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Bars":
        columns = {name: getattr(self, name)[rows] for name in ("time", *VALUE_COLUMNS)}
        ready_made = {name: values[rows] for name, values in self.ready_made.items()}
        return replace(self, **columns, ready_made=ready_made)

    @property
    def market(self) -> Market:
        return Market(f"{self.asset}_{self.timeframe}")

    @property
    def close_time(self) -> Ints:
        """When each bar closes, and so when its decision is made."""
        return self.time + self.timeframe.seconds

    def index_at(self, seconds: int) -> int:
        """The first bar that opens at or after ``seconds``; ``len(self)`` if there is none."""
        return int(np.searchsorted(self.time, seconds))

    def closed_by(self, seconds: int) -> int:
        """How many bars have closed at that moment."""
        return self.index_at(seconds - self.timeframe.seconds + 1)

    def digest(self, ready_made: tuple[str, ...] = ()) -> str:
        """SHA-256 of times, prices, volume and the named ready-made columns."""
        digest = hashlib.sha256(self.time.astype("<i8").tobytes())
        columns = [getattr(self, name) for name in VALUE_COLUMNS]
        for values in columns + [self.ready_made[name] for name in ready_made]:
            # NaN has many bit patterns, and they must not count as different data.
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
        return digest.hexdigest()
