"""The workspace's bars and outside series.

Each market or series is one Parquet file, which is never edited once written. A change writes
new files and then replaces the manifest, so it happens whole or not at all. Readers take no lock.
"""

import dataclasses
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from evopine.errors import InputError
from evopine.market.bars import VALUE_COLUMNS, Bars
from evopine.market.inventory import Stored, inventory_of
from evopine.market.manifest import Entry, Manifest, damaged, read_manifest, write_manifest
from evopine.market.market import is_synthetic
from evopine.market.merge import Change, Rows, as_bars, as_rows, conflict_rule, merge
from evopine.market.names import asset_name, name_key, not_stored
from evopine.market.quality import check_bars, check_series, gap_starts
from evopine.market.resample import can_resample, resample
from evopine.market.series import Series
from evopine.market.timeframe import Timeframe
from evopine.workspace.atomic import locked, replacing
from evopine.workspace.layout import Workspace

Found = TypeVar("Found")

_MOST_NAMES_IN_A_MESSAGE = 12


@dataclass(frozen=True)
class Changes:
    """What ``Store.add`` did, for each market (named ``ASSET_TF``) and each series."""

    bars: tuple[Change, ...]
    series: tuple[Change, ...]


class Store:
    """The one gateway to stored data. Every call sees the latest committed state."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.data
        self._manifest = workspace.data / "manifest.json"
        self._files = workspace.data / "files"

    def bars(self, asset: str, timeframe: Timeframe) -> Bars:
        """The stored bars, or else bars resampled from the longest finer history."""
        asset = asset_name(asset)

        def load(manifest: Manifest) -> Bars:
            entry = _source(manifest, asset, timeframe)
            if entry is None:
                raise _not_stored(manifest, asset, timeframe)
            bars = as_bars(asset, Timeframe(entry.minutes), self._load(entry))
            tick, lot = manifest.ticks.get(asset), manifest.lots.get(asset)
            return dataclasses.replace(bars, tick=tick, lot=lot)

        stored = self._read(load)
        bars = stored if stored.timeframe == timeframe else resample(stored, timeframe)
        if not len(bars):
            raise InputError(
                f"The {len(stored):,} bars of {stored.market} do not make one whole {timeframe} "
                "bar: import or fetch more history."
            )
        return bars

    def has_bars(self, asset: str, timeframe: Timeframe) -> bool:
        """Whether the market is stored, or a finer timeframe that it can be resampled from."""
        return self.source(asset, timeframe) is not None

    def source(self, asset: str, timeframe: Timeframe) -> Timeframe | None:
        """The stored timeframe from which ``bars`` would serve this one."""
        entry = _source(read_manifest(self._manifest), asset_name(asset), timeframe)
        return Timeframe(entry.minutes) if entry else None

    def series(self, names: Iterable[str]) -> dict[str, Series]:
        """Those of ``names`` that are stored (see ``name_key``), under the spelling asked for."""
        names = list(names)

        def load(manifest: Manifest) -> dict[str, Series]:
            found = {name: self._load(entry) for name in names if (entry := manifest.find(name))}
            return {name: Series(name, r.time, r.columns["value"]) for name, r in found.items()}

        return self._read(load)

    def inventory(self) -> Stored:
        """What is stored. Only the manifest is read."""
        return inventory_of(read_manifest(self._manifest))

    def add(
        self,
        bars: Sequence[Bars] = (),
        series: Sequence[Series] = (),
        *,
        replace: bool = False,
        keep: bool = False,
    ) -> Changes:
        """Merge everything given into the store, or on any error nothing.

        A row that disagrees with a stored one is an error, unless ``replace`` takes the new values
        or ``keep`` the stored ones, or it is only a later export's indicators warming up. Series
        count as synthetic when they come with synthetic bars.
        """
        on_conflict = conflict_rule(replace=replace, keep=keep)
        offered = _grouped(bars, series)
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
                (bar_changes if minutes else series_changes).append(change)
                if change.added or change.completed or change.replaced:
                    changed[name, minutes] = rows
            ticks = manifest.ticks | {asset_name(one.asset): one.tick for one in bars if one.tick}
            lots = manifest.lots | {asset_name(one.asset): one.lot for one in bars if one.lot}
            self._commit(Manifest(manifest.entries, ticks, lots), changed)
        return Changes(tuple(bar_changes), tuple(series_changes))

    def remove(self, name: str, timeframe: Timeframe | None = None) -> None:
        """Drop an asset's bars at ``timeframe``, or without one the series ``name``."""
        with locked(self._folder):
            manifest = read_manifest(self._manifest)
            doomed = manifest.find(name, timeframe.minutes if timeframe else 0)
            rest = manifest.without(doomed) if doomed else manifest
            if manifest.is_synthetic and rest.entries and not rest.is_synthetic:
                raise InputError(
                    f"Without {name}, this workspace's made-up series would pass for real: delete "
                    "them first, or the workspace's folder."
                )
            self._commit(rest, {})

    def _commit(self, manifest: Manifest, changed: Mapping[tuple[str, int], Rows]) -> None:
        if not self._manifest.exists():
            # The manifest comes before any data, so data without one is damage and not litter.
            if any(self._files.glob("*.parquet")):
                raise damaged(self._manifest, self._folder)
            write_manifest(self._manifest, Manifest())
        try:
            entries = [e for e in manifest.entries if (e.name, e.minutes) not in changed]
            entries += [self._save(*key, rows) for key, rows in changed.items()]
            entries.sort(key=lambda entry: (entry.name.casefold(), entry.minutes))
            write_manifest(self._manifest, dataclasses.replace(manifest, entries=entries))
        finally:
            self._remove_unlisted_files()

    def _read(self, load: Callable[[Manifest], Found]) -> Found:
        """Run ``load`` on one state of the store, again if a writer retires a file under it."""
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
            raise damaged(path, self._folder) from error
        time, *columns = (column.to_numpy(writable=True) for column in frame)
        names = [*VALUE_COLUMNS, *entry.ready_made] if entry.minutes else ["value"]
        return Rows(time, dict(zip(names, columns, strict=True)))

    def _save(self, name: str, minutes: int, rows: Rows) -> Entry:
        frame = pl.DataFrame({"time": rows.time, **rows.columns})
        file = f"{uuid.uuid4().hex}.parquet"
        with replacing(self._files / file) as scratch, scratch.open("wb") as stream:
            # Prices hardly shrink under a quick codec, and it would double the time to read them.
            frame.write_parquet(stream, compression="uncompressed", statistics=False)
        span = (len(rows), int(rows.time[0]), int(rows.time[-1]))
        if not minutes:
            return Entry(name, minutes, file, *span)
        return Entry(
            name,
            minutes,
            file,
            *span,
            gaps=len(gap_starts(rows.time, Timeframe(minutes))),
            has_volume=not np.isnan(rows.columns["volume"]).all(),
            ready_made=[column for column in rows.columns if column not in VALUE_COLUMNS],
        )

    def _remove_unlisted_files(self) -> None:
        """Clear away retired files, and whatever a failed or killed writer left."""
        listed = {entry.file for entry in read_manifest(self._manifest).entries}
        for path in [*self._files.glob("*"), *self._folder.glob(".*.tmp")]:
            if path.name not in listed:
                # Windows cannot remove a file that a reader has open; the next writer will.
                with suppress(OSError):
                    path.unlink()


def _grouped(bars: Sequence[Bars], series: Sequence[Series]) -> dict[tuple[str, int], list[Rows]]:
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


def _source(manifest: Manifest, asset: str, timeframe: Timeframe) -> Entry | None:
    finer = (
        entry
        for entry in manifest.markets
        if entry.name == asset and can_resample(Timeframe(entry.minutes), timeframe)
    )
    return manifest.find(asset, timeframe.minutes) or max(
        finer, key=lambda entry: (entry.rows * entry.minutes, entry.minutes), default=None
    )


def _not_stored(manifest: Manifest, asset: str, timeframe: Timeframe) -> InputError:
    remedy = "`evopine data fetch` or `evopine data import FILE`"
    timeframes = [str(Timeframe(e.minutes)) for e in manifest.markets if e.name == asset]
    if timeframes:
        return InputError(
            f"{asset} is stored at {', '.join(timeframes)}, which cannot be resampled to "
            f"{timeframe}: get {timeframe} or finer bars with {remedy}."
        )
    assets = list(dict.fromkeys(entry.name for entry in manifest.markets))
    if not assets:
        return InputError(f"{asset} is not stored, nor is any other market: get it with {remedy}.")
    more = " and more" if len(assets) > _MOST_NAMES_IN_A_MESSAGE else ""
    return InputError(
        f"{not_stored(asset, assets)}: get it with {remedy}, or use one of "
        f"{', '.join(assets[:_MOST_NAMES_IN_A_MESSAGE])}{more}."
    )
