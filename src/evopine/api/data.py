"""Getting bars and outside series into a workspace, and out again."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evopine import progress
from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.export import Exported, to_csv
from evopine.market.files.dated import Hints
from evopine.market.files.formats import frame_table, read_table
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.reader import Contents, read_contents
from evopine.market.files.times import parse_zone
from evopine.market.files.unpack import data_files, unpack
from evopine.market.importing import Imported
from evopine.market.inventory import Stored
from evopine.market.market import is_synthetic
from evopine.market.merge import conflict_rule
from evopine.market.names import asset_name, series_name
from evopine.market.quality import holes_between
from evopine.market.store import Store
from evopine.market.synthetic import SyntheticMarket
from evopine.market.timeframe import Timeframe, to_datetime, to_seconds
from evopine.workspace.atomic import write_text
from evopine.workspace.layout import Workspace, WorkspaceLike


def import_data(
    sources: Any,
    *,
    asset: str | None = None,
    tf: str | int | Timeframe | None = None,
    series: str | None = None,
    column: str | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal: DecimalMark | None = None,
    tick: float | None = None,
    lot: float | None = None,
    replace: bool = False,
    keep: bool = False,
    workspace: WorkspaceLike = None,
) -> Imported:
    """Merge a file, a folder, a pandas or Polars frame, or a list of those into the store.

    Everything is stored, or on any error nothing. A table with open, high, low and close is bars;
    any other dated table is outside series, as is one column of any table if ``series`` names it.
    The other options settle what a file leaves open; docs/data.md describes each.
    """
    if series is not None and (asset is not None or tf is not None):
        raise InputError("--series imports a series, and --asset and --tf bars: pass one kind.")
    if column is not None and series is None:
        raise InputError("--column chooses the column of a series: name it with --series.")
    if decimal not in (None, "point", "comma"):
        raise InputError(f"{decimal!r} is not a decimal mark: use 'point' or 'comma'.")
    if timezone is not None:
        parse_zone(timezone)
    hints = Hints(
        asset=None if asset is None else asset_name(asset),
        timeframe=None if tf is None else Timeframe.parse(tf),
        series=None if series is None else series_name(series),
        column=column,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        on_conflict=conflict_rule(replace=replace, keep=keep),
    )
    home = Workspace.at(workspace)
    found = list(
        _read_all(sources if isinstance(sources, list | tuple) else [sources], hints, home)
    )
    bars = [dataclasses.replace(one, tick=tick, lot=lot) for each in found for one in each.bars]
    _check_one_market(found, bars, renamed=asset is not None, has_steps=(tick, lot) != (None, None))

    store = Store(home)
    offered = [one for each in found for one in each.series]
    holes = _holes(store.inventory(), bars)
    changes = store.add(bars, offered, replace=replace, keep=keep)
    warming_up = [
        f"{change.name}: its plots differ on {change.kept:,} early bar(s) of the later export, "
        "where they were warming up. The stored values stay."
        for change in changes.bars
        if change.kept and not keep
    ]
    notes = (*(text for each in found for text in each.notes), *holes, *warming_up)
    for text in notes:
        progress.note(text)
    touched = {change.name for change in changes.bars}, {change.name for change in changes.series}
    return Imported(changes.bars, changes.series, store.inventory().only(*touched), notes)


def list_data(*, workspace: WorkspaceLike = None) -> Stored:
    """The stored markets and outside series."""
    return Store(Workspace.at(workspace)).inventory()


def load_bars(asset: str, tf: str | int | Timeframe, *, workspace: WorkspaceLike = None) -> Bars:
    """A market's bars as arrays, resampled from a finer timeframe if this one is not stored."""
    return Store(Workspace.at(workspace)).bars(asset, Timeframe.parse(tf))


def export_data(
    asset: str,
    tf: str | int | Timeframe,
    *,
    out: Path | str | None = None,
    ready_made: bool = False,
    workspace: WorkspaceLike = None,
) -> Exported:
    """A market's bars as CSV, with its ready-made columns if asked; written to ``out`` if given."""
    bars = load_bars(asset, tf, workspace=workspace)
    text = to_csv(bars, ready_made=ready_made)
    path = None if out is None else Path(out).expanduser()
    if path is not None:
        if path.is_dir():
            raise InputError(f"{path} is a folder: pass a file to --out.")
        Workspace.at(workspace).check_outside(path)
        write_text(path, text)
    return Exported(
        bars.asset,
        str(bars.timeframe),
        len(bars),
        to_datetime(bars.time[0]),
        to_datetime(bars.time[-1]),
        is_synthetic(bars.asset),
        path,
        None if path else text,
    )


def _read_all(sources: Sequence[Any], hints: Hints, home: Workspace) -> Iterator[Contents]:
    if not sources:
        raise InputError("There is nothing to import: pass a file, a folder or a frame.")
    items: list[Any] = []
    for source in sources:
        if isinstance(source, SyntheticMarket):
            yield Contents((source.bars,), source.series, source.bars.asset, ())
            continue
        is_path = isinstance(source, str | os.PathLike)
        items += data_files(Path(source).expanduser(), workspace=home) if is_path else [source]
    with progress.task(f"Reading {len(items):,} source(s)", len(items)) as advance:
        for item in items:
            if isinstance(item, Path):
                for file in unpack(item):
                    table = read_table(file.content, file.label)
                    yield read_contents(table, hints, file_name=file.name, saved_at=file.saved_at)
            else:
                yield read_contents(frame_table(item, "The frame"), hints)
            advance(1)


def _holes(stored: Stored, bars: Sequence[Bars]) -> list[str]:
    """What lies between the files, and between them and the store. No one file shows it."""
    spans = defaultdict(list)
    for one in bars:
        spans[one.asset, one.timeframe].append((int(one.time[0]), int(one.time[-1])))
    for held in stored.bars:
        if (market := (held.asset, Timeframe.parse(held.tf))) in spans:
            spans[market].append((to_seconds(held.first), to_seconds(held.last)))
    return [
        f"{asset}_{timeframe}: {remark}"
        for (asset, timeframe), own in spans.items()
        for remark in holes_between(own, timeframe)
    ]


def _check_one_market(
    found: Sequence[Contents], bars: Sequence[Bars], *, renamed: bool, has_steps: bool
) -> None:
    """``--asset``, ``--tick`` and ``--lot`` describe one market, so they cannot cover a mixture."""
    named = sorted({each.named_asset for each in found if each.named_asset})
    if renamed and len(named) > 1:
        raise InputError(
            f"--asset would join two markets, {named[0]} and {named[1]}: import each by itself."
        )
    if named and bars and renamed and is_synthetic(named[0]) and not is_synthetic(bars[0].asset):
        raise InputError(f"{named[0]} is made up: choose an --asset that starts with SYNTHETIC_.")
    if has_steps and len({one.asset for one in bars}) != 1:
        raise InputError("--tick and --lot describe one market: import its bars by themselves.")
