"""What a store holds, as the user sees it."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime

from evopine.market.manifest import Manifest
from evopine.market.names import name_key
from evopine.market.timeframe import Timeframe, to_datetime
from evopine.results import Result


@dataclass(frozen=True)
class StoredBars:
    """One stored market. ``first`` and ``last`` are opens; ``gaps`` counts runs of absent bars."""

    asset: str
    tf: str
    rows: int
    first: datetime
    last: datetime
    gaps: int
    has_volume: bool
    ready_made: tuple[str, ...]
    tick: float | None
    lot: float | None
    synthetic: bool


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

    def series_named(self, name: str) -> StoredSeries | None:
        """The stored series of that name, however it is spelt (see ``name_key``)."""
        return next((one for one in self.series if name_key(one.name) == name_key(name)), None)

    def only(self, markets: Container[str], series: Container[str]) -> "Stored":
        """The part that holds those markets (as ``ASSET_TF``) and series."""
        return Stored(
            tuple(one for one in self.bars if f"{one.asset}_{one.tf}" in markets),
            tuple(one for one in self.series if one.name in series),
        )


def inventory_of(manifest: Manifest) -> Stored:
    """The manifest without its file names, and with dates for its seconds."""
    synthetic = manifest.is_synthetic
    bars = (
        StoredBars(
            entry.name,
            str(Timeframe(entry.minutes)),
            entry.rows,
            to_datetime(entry.first),
            to_datetime(entry.last),
            entry.gaps,
            entry.has_volume,
            tuple(entry.ready_made),
            manifest.ticks.get(entry.name),
            manifest.lots.get(entry.name),
            synthetic,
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
