"""The workspace's bars and outside series.

Each market or series is one Parquet file, which is never edited once written. A change writes
new files and then replaces the manifest, so it happens whole or not at all. Readers take no lock.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from evopine.arrays import Ints
from evopine.errors import InputError
from evopine.market.bars import VALUE_COLUMNS, Bars
from evopine.market.faults import Acceptance
from evopine.market.inventory import Stored, inventory_of
from evopine.market.lineage import lineage_of
from evopine.market.manifest import Entry, Lineage, Manifest, damage_error, read_manifest
from evopine.market.market import Market, is_synthetic
from evopine.market.merge import Change, Rows, as_rows, conflict_rule, merge
from evopine.market.names import asset_name, name_key
from evopine.market.quality import check_bars, check_series, find_gaps
from evopine.market.reading import read_history, sources_of
from evopine.market.series import Series
from evopine.market.timeframe import Timeframe
from evopine.workspace.atomic import locked, replacing
from evopine.workspace.documents import write_document
from evopine.workspace.layout import Workspace

Found = TypeVar("Found")


@dataclass(frozen=True)
class Changes:
    """What ``Store.add`` did, for each market (named ``ASSET_TF``) and each series."""

    bars: tuple[Change, ...]
    series: tuple[Change, ...]


class Store:
    """The one gateway to stored data. Every call sees the latest committed state."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder, self._kept = workspace.data, workspace.read
        self._manifest = workspace.data / "manifest.json"
        self._files = workspace.data / "files"

    def bars(self, market: Market, *, alone: bool = False, legacy: bool = False) -> Bars:
        """The market's history with its faults. Finer bars are resampled where it has none.

        ``alone`` reads one stored timeframe only, as its ready-made columns reach no further.
        """

        def load(manifest: Manifest) -> Bars:
            sources, asset = sources_of(manifest, market), market.asset
            known = [table.get(asset) for _, table in manifest if isinstance(table, dict)]
            key = (market, alone, legacy, *(each.file for each in sources), repr(known))
            read = partial(read_history, manifest, market, self._load, alone=alone, legacy=legacy)
            return self._kept.get(key, read, sources[0].rows if sources else 0)

        return self._read(load)

    def sources(self, market: Market) -> list[Market]:
        """The stored markets that ``bars`` may read: this one, and finer ones."""
        return [entry.market for entry in sources_of(read_manifest(self._manifest), market)]

    def opens(self, asset: str) -> dict[Timeframe, Ints]:
        """The times of the asset's bars on each stored timeframe."""

        def load(manifest: Manifest) -> dict[Timeframe, Ints]:
            own = (entry for entry in manifest.markets if entry.name == asset)
            return {Timeframe(entry.minutes): self._load(entry).time for entry in own}

        return self._read(load)

    def was_fetched(self, asset: str) -> bool:
        """Whether any of the asset's bars came from its exchange, and not all from files."""
        return asset in read_manifest(self._manifest).fetched and not is_synthetic(asset)

    def series(self, names: Iterable[str]) -> dict[str, Series]:
        """Those of ``names`` that are stored (see ``name_key``), under the spelling asked for."""
        names = list(names)

        def load(manifest: Manifest) -> dict[str, Series]:
            found = {
                name: self._kept.get(entry.file, partial(self._load, entry), entry.rows)
                for name in names
                if (entry := manifest.find(name))
            }
            return {name: Series(name, r.time, r.columns["value"]) for name, r in found.items()}

        return self._read(load)

    def inventory(self, only: Changes | None = None) -> Stored:
        """What is stored, or ``only`` the part that those changes name. No data file is read."""
        stored = inventory_of(read_manifest(self._manifest))
        if only is None:
            return stored
        markets, series = ({change.name for change in kind} for kind in (only.bars, only.series))
        return Stored(
            tuple(one for one in stored.bars if one.market in markets),
            tuple(one for one in stored.series if one.name in series),
        )

    def add(
        self,
        bars: Sequence[Bars] = (),
        series: Sequence[Series] = (),
        *,
        columns: Sequence[tuple[Market, Rows]] = (),
        replace: bool = False,
        keep: bool = False,
        fetched: bool = False,
    ) -> Changes:
        """Merge everything given into the store, or on any error nothing.

        A row that disagrees with a stored one is an error, unless ``replace`` takes the new values
        or ``keep`` the stored ones, or it is only a later export's indicators warming up. Series
        count as synthetic when they come with synthetic bars. ``columns`` have no prices, and
        complete bars that are stored or given. ``fetched`` bars are an exchange's.
        """
        on_conflict = conflict_rule(replace=replace, keep=keep)
        offered = _rows_by_name(bars, series)
        for market, rows in columns:
            offered.setdefault((market.asset, market.timeframe.minutes), []).append(rows)
        if not offered:
            return Changes((), ())
        with locked(self._folder):
            manifest = read_manifest(self._manifest)
            _check_one_kind(manifest, [name for name, minutes in offered if minutes])
            changed, bar_changes, series_changes = {}, list[Change](), list[Change]()
            for (name, minutes), pieces in offered.items():
                old = manifest.find(name, minutes)
                name = old.name if old else name
                label = f"{name}_{Timeframe(minutes)}" if minutes else name
                held = self._load(old) if old else None
                rows, change = merge(label, held, pieces, on_conflict, minutes * 60)
                if minutes and np.isnan(rows.columns["close"]).any():
                    raise InputError(f"{label} was deleted meanwhile: import its bars again.")
                (bar_changes if minutes else series_changes).append(change)
                before = (old, held) if old and held else None
                lineage = lineage_of(rows, pieces, before) if minutes else None
                learnt = old is not None and old.lineage != lineage
                if change.added or change.completed or change.replaced or learnt:
                    changed[name, minutes] = rows, lineage
            ticks = manifest.ticks | {asset_name(one.asset): one.tick for one in bars if one.tick}
            lots = manifest.lots | {asset_name(one.asset): one.lot for one in bars if one.lot}
            splits = dict(manifest.splits)
            for one in (one for one in bars if one.splits):
                splits[one.asset] = splits.get(one.asset, {}) | dict(one.splits)
            origins = manifest.fetched | {asset_name(one.asset): True for one in bars if fetched}
            known = {"ticks": ticks, "lots": lots, "splits": splits, "fetched": origins}
            self._commit(manifest.model_copy(update=known), changed)
        return Changes(tuple(bar_changes), tuple(series_changes))

    def accept(self, asset: str, acceptance: Acceptance) -> None:
        """Record that a fault of the asset's bars is a real event."""
        with locked(self._folder):
            manifest = read_manifest(self._manifest)
            accepted = manifest.accepted | {asset: (*manifest.accepted.get(asset, ()), acceptance)}
            self._commit(manifest.model_copy(update={"accepted": accepted}), {})

    def remove(self, name: Market | str) -> None:
        """Drop a market's bars, or the series of a plain ``name``."""
        key = (name.asset, name.timeframe.minutes) if isinstance(name, Market) else (name, 0)
        with locked(self._folder):
            manifest = read_manifest(self._manifest)
            rest = manifest.without(manifest.find(*key))
            if manifest.is_synthetic and rest.entries and not rest.is_synthetic:
                raise InputError(
                    f"Without {key[0]}, this workspace's made-up series would pass for real: delete "
                    "them first, or the workspace's folder."
                )
            self._commit(rest, {})

    def _commit(
        self, manifest: Manifest, changed: Mapping[tuple[str, int], tuple[Rows, Lineage | None]]
    ) -> None:
        if not self._manifest.exists():
            # The manifest comes before any data, so data without one is damage, not a failed write.
            if any(self._files.glob("*.parquet")):
                raise damage_error(self._manifest, self._folder)
            write_document(self._manifest, Manifest(entries=(), ticks={}, lots={}))
        try:
            entries = [e for e in manifest.entries if (e.name, e.minutes) not in changed]
            entries += [self._save(*key, *content) for key, content in changed.items()]
            entries.sort(key=lambda entry: (entry.name.casefold(), entry.minutes))
            write_document(self._manifest, manifest.model_copy(update={"entries": tuple(entries)}))
        finally:
            self._remove_unlisted_files()

    def _read(self, load: Callable[[Manifest], Found]) -> Found:
        """Run ``load`` on one state of the store, again if a writer removes a file meanwhile."""
        manifest = read_manifest(self._manifest)
        while True:
            try:
                return load(manifest)
            except InputError:
                seen, manifest = manifest, read_manifest(self._manifest)
                if manifest == seen:
                    raise

    def _load(self, entry: Entry) -> Rows:
        path = self._files / entry.file
        try:
            # Read through one handle, which stays valid if a writer removes the file meanwhile.
            with path.open("rb") as stream:
                frame = pl.read_parquet(stream)
        except (
            FileNotFoundError,
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
        ) as error:
            raise damage_error(path, self._folder) from error
        time, *columns = (column.to_numpy(writable=True) for column in frame)
        names = [*VALUE_COLUMNS, *entry.ready_made] if entry.minutes else ["value"]
        return Rows(time, dict(zip(names, columns, strict=True)))

    def _save(self, name: str, minutes: int, rows: Rows, lineage: Lineage | None) -> Entry:
        frame = pl.DataFrame({"time": rows.time, **rows.columns})
        file = f"{uuid.uuid4().hex}.parquet"
        with replacing(self._files / file) as scratch, scratch.open("wb") as stream:
            try:
                # Prices hardly shrink under a quick codec, and it would double the time to read them.
                frame.write_parquet(stream, compression="uncompressed", statistics=False)
            except pl.exceptions.ComputeError:
                # Polars hides the system's error, such as a full disk. Writing on brings it out.
                stream.write(bytes(2**20))
                raise
        gaps = find_gaps(rows.time, Timeframe(minutes))[0] if minutes else ()
        ready_made = (each for each in rows.columns if minutes and each not in VALUE_COLUMNS)
        return Entry(
            name=name,
            minutes=minutes,
            file=file,
            rows=len(rows),
            first=int(rows.time[0]),
            last=int(rows.time[-1]),
            gaps=len(gaps),
            has_volume=not np.isnan(rows.column("volume")).all(),
            ready_made=tuple(ready_made),
            lineage=lineage,
        )

    def _remove_unlisted_files(self) -> None:
        """Clear away replaced files, and whatever a failed or killed writer left."""
        listed = {entry.file for entry in read_manifest(self._manifest).entries}
        for path in [*self._files.glob("*"), *self._folder.glob(".*.tmp")]:
            if path.name not in listed:
                # Windows cannot remove a file that a reader has open; the next writer will.
                with suppress(OSError):
                    path.unlink()


def _rows_by_name(
    bars: Sequence[Bars], series: Sequence[Series]
) -> dict[tuple[str, int], list[Rows]]:
    """The checked rows of each market and series, by name and minutes."""
    groups = defaultdict(list)
    for piece in filter(len, bars):
        check_bars(piece)
        groups[asset_name(piece.asset), piece.timeframe.minutes].append(as_rows(piece))
    spellings: dict[str, str] = {}
    for one in filter(len, series):
        check_series(one)
        name = spellings.setdefault(name_key(one.name), one.name)
        groups[name, 0].append(Rows(one.date, {"value": one.value}))
    return groups


def _check_one_kind(manifest: Manifest, assets: Sequence[str]) -> None:
    """Series serve every asset, so one workspace cannot hold both real and made-up data."""
    kinds = {is_synthetic(asset) for asset in assets} or {False}
    if manifest.entries:
        kinds.add(manifest.is_synthetic)
    if len(kinds) > 1:
        raise InputError(
            "Real and synthetic data cannot share a workspace: choose another with --workspace."
        )
