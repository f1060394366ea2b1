"""The store's table of contents. Replacing this one file is what commits a change."""

from functools import lru_cache
from pathlib import Path

from pydantic import Field, PositiveFloat

from evopine.errors import InputError
from evopine.market.faults import Acceptance
from evopine.market.market import Market
from evopine.market.names import name_key
from evopine.market.timeframe import Timeframe
from evopine.workspace.documents import Document, parse_document
from evopine.workspace.frozen import Frozen

_REMEDY = "restore it from a backup, or move {store} away and import or fetch the data again"


class Lineage(Frozen):
    """``seams`` are the opens of bars at which the price jumps, and no one import showed that jump.

    ``absent`` has the first and last open of each stretch that a ready-made column never came for.
    """

    seams: tuple[int, ...]
    absent: dict[str, tuple[tuple[int, int], ...]]


class Entry(Frozen):
    """One Parquet file: the bars of an asset at ``minutes``, or a series if that is 0.

    A series has no ``lineage``, nor have bars that were stored in format version 1.
    """

    name: str
    minutes: int
    file: str
    rows: int
    first: int
    last: int
    gaps: int = 0
    has_volume: bool = False
    ready_made: tuple[str, ...] = ()
    lineage: Lineage | None = None

    @property
    def market(self) -> Market:
        return Market(f"{self.name}_{Timeframe(self.minutes)}")


class Manifest(Document):
    """Everything stored. All but the ``entries`` belongs to an asset, whatever the timeframe."""

    # No defaults: a manifest without its entries must not pass for that of an empty store.
    entries: tuple[Entry, ...]
    ticks: dict[str, float | int]
    lots: dict[str, float | int]
    splits: dict[str, dict[int, PositiveFloat]] = Field(default_factory=dict)
    accepted: dict[str, tuple[Acceptance, ...]] = Field(default_factory=dict)
    fetched: dict[str, bool] = Field(default_factory=dict)

    @property
    def markets(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.minutes]

    @property
    def series(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.minutes]

    @property
    def is_synthetic(self) -> bool:
        """A store is wholly real or wholly made up, and its assets' names say which."""
        return any(entry.market.synthetic for entry in self.markets)

    def find(self, name: str, minutes: int = 0) -> Entry | None:
        """The bars of that asset at ``minutes``, or without those the series of that name."""
        if minutes:
            return next((e for e in self.markets if (e.name, e.minutes) == (name, minutes)), None)
        return next((e for e in self.series if name_key(e.name) == name_key(name)), None)

    def without(self, entry: Entry | None) -> "Manifest":
        """Drop ``entry``, and what is known of its asset if no other timeframe is stored."""
        entries = tuple(each for each in self.entries if each != entry)
        assets = {each.name for each in entries if each.minutes}
        known = {
            name: {asset: value for asset, value in table.items() if asset in assets}
            for name, table in self
            if isinstance(table, dict)
        }
        return self.model_copy(update={"entries": entries, **known})


def read_manifest(path: Path) -> Manifest:
    """The manifest at ``path``; an empty one if nothing has been stored."""
    if not path.exists():
        return Manifest(entries=(), ticks={}, lots={})
    return _parsed(path, path.read_bytes())


@lru_cache(maxsize=1)
def _parsed(path: Path, content: bytes) -> Manifest:
    """Each market's loading reads the list of all, which would take their number squared."""
    return parse_document(content, path, Manifest, "manifest", _REMEDY.format(store=path.parent))


def damage_error(path: Path, store: Path) -> InputError:
    """The error for a file of the store that cannot be read."""
    return InputError(f"{path} is damaged or missing: {_REMEDY.format(store=store)}.")
