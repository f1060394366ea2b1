"""Importing files, frames and synthetic markets into the store."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evopine import progress
from evopine.errors import InputError
from evopine.market.attaching import attach
from evopine.market.bars import Bars
from evopine.market.faults import Fault
from evopine.market.files.dated import Hints, Note
from evopine.market.files.formats import frame_table
from evopine.market.files.reader import Contents, read_contents, read_file
from evopine.market.files.unpack import data_files, unpack
from evopine.market.inventory import Stored
from evopine.market.market import Market, is_synthetic
from evopine.market.merge import Rows
from evopine.market.remarks import around, open_faults, remarks
from evopine.market.store import Changes, Store
from evopine.market.synthetic import SyntheticMarket
from evopine.results import Result
from evopine.workspace.layout import Workspace


@dataclass(frozen=True)
class Imported(Changes, Result):
    """What an import changed, what is now stored of those markets and series, and its remarks.

    ``faults`` are the open ones in and around the imported bars. The ``notes`` name them too.
    """

    stored: Stored
    faults: tuple[Fault, ...]
    notes: tuple[str, ...]


def import_sources(
    workspace: Workspace,
    sources: Sequence[Any],
    hints: Hints,
    tick: float | None,
    lot: float | None,
) -> Imported:
    """Read all ``sources``, and store them in one step."""
    found = list(_read_all(sources, hints, workspace))
    bars = [replace(one, tick=tick, lot=lot) for each in found for one in each.bars]
    if hints.asset is not None:
        _check_new_name(found, hints.asset)
    if (tick, lot) != (None, None) and len({one.asset for one in bars}) != 1:
        raise InputError("--tick and --lot describe one market: import its bars by themselves.")

    store, series = Store(workspace), [one for each in found for one in each.series]
    notes = [text for each in found for text in each.notes]
    keep = hints.on_conflict == "keep"
    columns = _attached(store, found, bars, hints, notes.append)
    changes = store.add(
        bars, series, columns=columns, replace=hints.on_conflict == "replace", keep=keep
    )
    notes += [
        f"{change.name}: its plots differ on {change.kept:,} early bar(s) of the later export, "
        "where they were warming up. The stored values stay."
        for change in changes.bars
        if change.kept and not keep
    ]
    stored, faults = store.inventory(only=changes), list[Fault]()
    for held in stored.bars:
        history = store.bars(held.market)
        # Columns that come alone leave their faults on the bars that they lack.
        pieces = [one for one in bars if one.market == held.market]
        stretch = history if columns else around(history, pieces)
        faults += open_faults(stretch)
        notes += remarks(stretch)
        if finer := len(history) - held.rows:
            notes.append(f"{held.market}: finer timeframes add {finer:,} bars to its history.")
    for text in notes:
        progress.note(text)
    return Imported(changes.bars, changes.series, stored, tuple(faults), tuple(notes))


def _attached(
    store: Store, found: Sequence[Contents], bars: Sequence[Bars], hints: Hints, note: Note
) -> list[tuple[Market, Rows]]:
    """The tables without prices, on the asset's bars that are stored or come with them."""
    tables = [each.columns for each in found if each.columns]
    if not tables or hints.asset is None:
        return []
    opens = store.opens(hints.asset)
    for timeframe in dict.fromkeys(one.timeframe for one in bars):
        pieces = [one.time for one in bars if one.timeframe == timeframe]
        pieces += [opens[timeframe]] if timeframe in opens else []
        opens[timeframe] = pl.Series(np.concatenate(pieces)).unique().sort().to_numpy()
    return [attach(table, hints.asset, hints.timeframe, opens, note) for table in tables]


def _read_all(sources: Sequence[Any], hints: Hints, workspace: Workspace) -> Iterator[Contents]:
    if not sources:
        raise InputError("There is nothing to import: pass a file, a folder or a frame.")
    items: list[Any] = []
    for source in sources:
        is_path = isinstance(source, str | os.PathLike)
        items += data_files(source, workspace=workspace) if is_path else [source]
    with progress.task(f"Reading {len(items):,} source(s)", len(items)) as advance:
        for item in items:
            if isinstance(item, Path):
                yield from (read_file(file, hints) for file in unpack(item))
            elif isinstance(item, SyntheticMarket):
                yield _read_synthetic(item, hints)
            else:
                yield read_contents(frame_table(item, "The frame"), hints)
            advance(1)


def _read_synthetic(market: SyntheticMarket, hints: Hints) -> Contents:
    bars = market.bars
    if hints.series:
        # Without their bars, made-up series would pass for real.
        raise InputError("A synthetic market is imported whole: leave out --series.")
    if hints.timeframe not in (None, bars.timeframe):
        raise InputError(
            f"The synthetic market has {bars.timeframe} bars, not {hints.timeframe}: pass tf to "
            "synthetic_market instead."
        )
    return Contents(
        (replace(bars, asset=hints.asset or bars.asset),), market.series, bars.asset, ()
    )


def _check_new_name(found: Sequence[Contents], asset: str) -> None:
    named = sorted({each.named_asset for each in found if each.named_asset})
    if len(named) > 1:
        raise InputError(
            f"--asset would join two markets, {named[0]} and {named[1]}: import each by itself."
        )
    if named and is_synthetic(named[0]) and not is_synthetic(asset):
        raise InputError(f"{named[0]} is made up: choose an --asset that starts with SYNTHETIC_.")
