"""What a store holds, as the user sees it."""

from dataclasses import dataclass
from datetime import datetime

from evopine.market.manifest import Manifest
from evopine.market.market import OnMarket
from evopine.market.names import name_key
from evopine.market.timeframe import Timeframe, to_datetime
from evopine.results import Result


@dataclass(frozen=True)
class StoredBars(OnMarket):
    """One stored market. ``first`` and ``last`` are opens; ``gaps`` counts runs of absent bars."""

    rows: int
    first: datetime
    last: datetime
    gaps: int
    has_volume: bool
    ready_made: tuple[str, ...]
    tick: float | None
    lot: float | None


@dataclass(frozen=True)
class StoredSeries:
    """One stored outside series."""

    name: str
    rows: int
    first: datetime
    last: datetime
    synthetic: bool


@dataclass(frozen=True)
class Stored(Result):
    """What a workspace holds, in order of name."""

    bars: tuple[StoredBars, ...]
    series: tuple[StoredSeries, ...]

    @property
    def assets(self) -> list[str]:
        return list(dict.fromkeys(one.asset for one in self.bars))

    def timeframes(self, asset: str) -> list[Timeframe]:
        return [one.market.timeframe for one in self.bars if one.asset == asset]

    def series_named(self, name: str) -> StoredSeries | None:
        """The stored series of that name, however it is spelt (see ``name_key``)."""
        return next((one for one in self.series if name_key(one.name) == name_key(name)), None)


def inventory_of(manifest: Manifest) -> Stored:
    """The manifest without its file names, and with dates for its seconds."""
    synthetic = manifest.is_synthetic
    bars = (
        StoredBars(
            entry.market,
            entry.rows,
            to_datetime(entry.first),
            to_datetime(entry.last),
            entry.gaps,
            entry.has_volume,
            entry.ready_made,
            manifest.ticks.get(entry.name),
            manifest.lots.get(entry.name),
        )
        for entry in manifest.markets
    )
    series = (
        StoredSeries(e.name, e.rows, to_datetime(e.first), to_datetime(e.last), synthetic)
        for e in manifest.series
    )
    return Stored(tuple(bars), tuple(series))


@dataclass(frozen=True)
class DeletedData(Result):
    """A market (as ``ASSET_TF``) or series that is gone. ``readers`` were trained on it."""

    name: str
    rows: int
    readers: tuple[str, ...]
