"""From a table to the bars, the series or the ready-made columns in it."""

import time
from dataclasses import dataclass, replace

import numpy as np

from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.files.bar_columns import price_places
from evopine.market.files.dated import Dated, Hints, Note, find_times
from evopine.market.files.filename import zone_of
from evopine.market.files.formats import read_table
from evopine.market.files.splits import declared_splits
from evopine.market.files.table import Table
from evopine.market.files.to_bars import bar_rows, named_asset
from evopine.market.files.to_columns import Columns, column_rows
from evopine.market.files.to_series import series_rows
from evopine.market.files.unpack import SavedFile
from evopine.market.files.week_stamps import had_last_week_ended
from evopine.market.merge import Rows, as_bars
from evopine.market.names import asset_name
from evopine.market.series import Series
from evopine.market.timeframe import DAY_SECONDS, iso_time


@dataclass(frozen=True)
class Contents:
    """What one table holds. ``named_asset`` is the market it names, whatever the user calls it."""

    bars: tuple[Bars, ...]
    series: tuple[Series, ...]
    named_asset: str | None
    notes: tuple[str, ...]
    columns: Columns | None = None


def read_file(file: SavedFile, hints: Hints) -> Contents:
    table = read_table(file.content, file.label, decimal=hints.decimal, sheet=hints.sheet)
    return read_contents(table, hints, file_name=file.name, saved_at=file.saved_at)


def read_contents(
    table: Table, hints: Hints, *, file_name: str = "", saved_at: float | None = None
) -> Contents:
    """Bars if the table has prices. Otherwise an asset's columns if one is named, or else series.

    Unfinished bars and days are left out.
    """
    notes: list[str] = []

    def note(text: str) -> None:
        notes.append(f"{table.label}: {text}")

    if hints.timezone is None and (zone := zone_of(file_name)):
        note(f"Times are read as {zone}, which this source keeps; --timezone says otherwise.")
        hints = replace(hints, timezone=zone)
    source = find_times(table, hints, note)
    prices = len(price_places(source))
    if hints.asset is not None and not prices:
        columns = column_rows(source, hints, note)
        closed = _drop_unclosed(table, columns.rows, columns.step or 0, saved_at, note)
        columns = replace(columns, rows=closed)
        return Contents((), (), named_asset(source.table, ""), tuple(notes), columns)
    if hints.series or (hints.asset is None and prices < 2):
        series = []
        for name, rows in series_rows(source, file_name, hints, note).items():
            rows = _drop_unclosed(table, rows, DAY_SECONDS, saved_at, note)
            series.append(Series(name, rows.time, rows.columns[name]))
        return Contents((), tuple(series), None, tuple(dict.fromkeys(notes)))

    named = named_asset(source.table, file_name)
    bars = read_bars(source, hints.asset or named, file_name, hints, note, saved_at)
    return Contents((bars,), (), named, tuple(notes))


def read_bars(
    source: Dated,
    asset: str | None,
    file_name: str,
    hints: Hints,
    note: Note,
    saved_at: float | None = None,
) -> Bars:
    """The closed bars of a table, as those of ``asset``."""
    table = source.table
    rows, timeframe = bar_rows(source, file_name, hints, note)
    if not asset:
        raise InputError(
            f"{table.label} does not name its market: pass --asset, as in --asset COINBASE_BTCUSD."
        )
    if saved_at is not None and had_last_week_ended(source.times, rows.time, timeframe, saved_at):
        saved_at = None
    rows = _drop_unclosed(table, rows, timeframe.seconds, saved_at, note)
    bars = as_bars(asset_name(asset), timeframe, rows)
    return replace(bars, splits=declared_splits(source, hints.decimal))


def _drop_unclosed(
    table: Table, rows: Rows, seconds: int, saved_at: float | None, note: Note
) -> Rows:
    """``rows`` without those whose period of ``seconds`` had not ended.

    That goes by the clock, and for the last row also by when the file was saved: a chart exported
    this morning holds a half-made bar, though that bar has closed by tonight.
    """
    closed = int(np.searchsorted(rows.time, time.time() - seconds, side="right"))
    if saved_at is not None and rows.time[-1] <= saved_at < rows.time[-1] + seconds:
        closed = min(closed, len(rows) - 1)
    if not closed:
        raise InputError(
            f"{table.label} starts at {iso_time(rows.time[0])}, and none of its bars or days had "
            "closed when it was saved: check its times, or export it again later."
        )
    if closed < len(rows):
        first = iso_time(rows.time[closed])
        note(f"Left out {len(rows) - closed:,} row(s) from {first}, which had not closed yet.")
    return rows[:closed]
