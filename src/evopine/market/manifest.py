"""The store's table of contents. Replacing this one file is what commits a change."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from evopine.errors import InputError
from evopine.market.market import is_synthetic
from evopine.market.names import name_key
from evopine.workspace.atomic import write_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Entry:
    """One Parquet file: the bars of an asset at ``minutes``, or a series if that is 0."""

    name: str
    minutes: int
    file: str
    rows: int
    first: int
    last: int
    gaps: int = 0
    has_volume: bool = False
    ready_made: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Manifest:
    """Everything stored. ``ticks`` and ``lots`` belong to an asset, whatever the timeframe."""

    entries: list[Entry] = field(default_factory=list)
    ticks: dict[str, float] = field(default_factory=dict)
    lots: dict[str, float] = field(default_factory=dict)

    @property
    def markets(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.minutes]

    @property
    def series(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.minutes]

    @property
    def is_synthetic(self) -> bool:
        """A store is wholly real or wholly made up, and its assets' names say which."""
        return any(is_synthetic(entry.name) for entry in self.markets)

    def find(self, name: str, minutes: int = 0) -> Entry | None:
        """The bars of that asset at ``minutes``, or without those the series of that name."""
        if minutes:
            return next((e for e in self.markets if (e.name, e.minutes) == (name, minutes)), None)
        return next((e for e in self.series if name_key(e.name) == name_key(name)), None)

    def without(self, entry: Entry) -> "Manifest":
        """An asset's tick and lot go with its last timeframe."""
        entries = [each for each in self.entries if each != entry]
        assets = {each.name for each in entries if each.minutes}
        ticks, lots = (
            {asset: step for asset, step in steps.items() if asset in assets}
            for steps in (self.ticks, self.lots)
        )
        return Manifest(entries, ticks, lots)


def read_manifest(path: Path) -> Manifest:
    """The manifest at ``path``; an empty one if nothing has been stored."""
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path.parent} was written by a newer evopine: upgrade to read it.")
        entries = [Entry(**entry) for entry in content["entries"]]
        return Manifest(entries, content["ticks"], content["lots"])
    except FileNotFoundError:
        return Manifest()
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, path.parent) from error


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Replace the manifest, whole or not at all."""
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **asdict(manifest)}, indent=1))


def damaged(path: Path, store: Path) -> InputError:
    """The error for a file of the store that cannot be read."""
    return InputError(
        f"{path} is damaged or missing: restore it from a backup, or move {store} away and import "
        "or fetch the data again."
    )
