"""From a dated table to checked, closed bars."""

import numpy as np
import polars as pl

from evopine.arrays import Ints
from evopine.errors import InputError
from evopine.market.bars import PRICE_COLUMNS
from evopine.market.files.bar_columns import bar_columns, is_metatrader
from evopine.market.files.dated import (
    FEWEST_BARS_TO_SHOW_SPACING,
    Dated,
    Hints,
    Note,
    in_order,
    is_monthly,
    usual_step,
)
from evopine.market.files.filename import market_in_name
from evopine.market.files.table import Table
from evopine.market.files.titles import bare_key
from evopine.market.files.week_stamps import is_weekly, week_opens
from evopine.market.merge import Rows
from evopine.market.names import asset_name
from evopine.market.quality import check_possible, is_heikin_ashi, mend_ranges
from evopine.market.timeframe import DAY_SECONDS, Timeframe, iso_time

# After an outage an exchange may restart off its grid, which cuts a bar short.
_MOST_CROWDED_SHARE = 0.02
_MOST_OFF_GRID_SHARE = 0.2
_CLOSING_TITLES = {"closetime", "timeclose", "endtime", "timeend", "timeperiodend"}


def named_asset(table: Table, file_name: str) -> str | None:
    """The market that the file names, in its own name or else inside."""
    symbols, place = table.symbols, table.place("symbol")
    if place is not None and table.column(place).dtype == pl.String:
        cells = table.column(place).drop_nulls().unique().str.strip_chars()
        symbols = tuple(sorted(set(cells) - {""}))
    if len(symbols) > 1:
        raise InputError(
            f"{table.label} mixes {len(symbols):,} markets, such as {symbols[0][:40]!r} and "
            f"{symbols[1][:40]!r}: save one file for each."
        )
    spelt = market_in_name(file_name)[0] or next(iter(symbols), None)
    try:
        return asset_name(spelt) if spelt else None
    except InputError:
        return None


def bar_rows(source: Dated, file_name: str, hints: Hints, note: Note) -> tuple[Rows, Timeframe]:
    """The table's bars in order, and their timeframe."""
    table, times = source.table, source.times
    columns = bar_columns(source, hints.decimal, note)

    if np.isnan(columns["close"]).any():
        # Yahoo writes "null" for a holiday, and a plot that is shifted ahead adds rows to a chart.
        priced = ~np.all([np.isnan(columns[name]) for name in PRICE_COLUMNS], axis=0)
        if not priced.any():
            raise InputError(f"{table.label} has no prices: export or download it again.")
        if not priced.all():
            first = iso_time(times.utc[~priced].min())
            note(f"Left out {np.sum(~priced):,} row(s) without prices, the first at {first}.")
        table, times = table.only(priced), times.only(priced)
        columns = {name: values[priced] for name, values in columns.items()}

    columns, mended = mend_ranges(columns)
    check_possible(columns, table.where, f" The columns may be mixed up. {table.how_to_map()}")
    if len(mended):
        note(
            f"Widened the high or low of {len(mended):,} bar(s) to reach an open or close just "
            f"outside it, the first at {iso_time(times.utc[mended].min())}."
        )
    time, claimed = times.utc, hints.timeframe or market_in_name(file_name)[1]
    if is_weekly(time, claimed):
        time = week_opens(table, times, columns, file_name, hints.week_opens, note)
    remedy = "If a column has the time of day, name it with --map TITLE=time. " * times.are_dates
    rows = in_order(
        table, time, columns, hints.on_conflict, note, zoneless=times.assumed_utc, remedy=remedy
    )
    if is_heikin_ashi(rows.columns["open"], rows.columns["close"]):
        raise InputError(
            f"{table.label} holds Heikin-Ashi candles, which are averages and not traded prices: "
            "set the chart to ordinary candles and export it again."
        )
    timeframe = _timeframe(table.label, rows.time, claimed)
    _check_stamps(source, rows.time, timeframe, note)
    return rows, timeframe


def _timeframe(label: str, time: Ints, claimed: Timeframe | None) -> Timeframe:
    if is_monthly(time):
        raise InputError(
            f"{label} has monthly bars, and the longest timeframe is a week: export weekly or "
            "shorter bars."
        )
    step = usual_step(time)
    try:
        shown = Timeframe.parse(step // 60) if step and not step % 60 else None
    except InputError:
        shown = None
    enough = len(time) >= FEWEST_BARS_TO_SHOW_SPACING
    timeframe = claimed or (shown if enough else None)
    if timeframe is None and not enough:
        raise InputError(f"{label} has too few bars to show its timeframe: pass --tf.")
    if timeframe is not None:
        steps = np.diff(time)
        crowded = np.count_nonzero(steps <= timeframe.seconds // 2)
        fits = np.any(steps == timeframe.seconds) or (not enough and all(steps > timeframe.seconds))
        if fits and crowded <= _MOST_CROWDED_SHARE * len(steps):
            return timeframe
    if shown and shown != timeframe:
        raise InputError(
            f"{label} has bars {shown} apart, not {timeframe}: pass --tf {shown}. Coarser "
            "timeframes are then resampled from it when asked for."
        )
    if shown:
        first = iso_time(time[1:][np.diff(time) <= shown.seconds // 2][0])
        raise InputError(
            f"{label} has {shown} bars that overlap, first at {first}: keep to one timeframe and "
            "one time zone in a file."
        )
    raise InputError(
        f"{label} has bars {step:,} seconds apart, which is no timeframe: use bars of a minute or "
        "more that divide a day, or weeks, and check that a spreadsheet has not rounded the times."
    )


def _check_stamps(source: Dated, time: Ints, timeframe: Timeframe, note: Note) -> None:
    """Refuse times that are not each bar's open, or whose zone is unknown and is not UTC."""
    label, sample = source.table.label, time[-1000:]
    titles = [source.table.titles[at] for at in (source.clock, source.place) if at is not None]
    if bare_key(titles[0]) in _CLOSING_TITLES:
        raise InputError(
            f"{label} has only the times in {titles[0]!r}, which is not when a bar opens: add a "
            "column 'time' with each bar's open."
        )
    if np.mean(sample % 60 != 0) > 0.5:
        raise InputError(
            f"{label} has times such as {iso_time(sample[sample % 60 != 0][0])}, which is not "
            "when a bar opens: stamp each bar with its open, not its close."
        )
    if not source.times.assumed_utc or not np.any(sample % DAY_SECONDS):
        return
    if is_metatrader(source.table):
        raise InputError(
            f"{label} is in a broker's time, and does not say which: pass --timezone, such as UTC, "
            "UTC+2, Europe/Athens or America/New_York+7."
        )
    if np.mean(sample % min(timeframe.seconds, DAY_SECONDS) != 0) > _MOST_OFF_GRID_SHARE:
        raise InputError(
            f"{label} has times without a zone, and its {timeframe} bars do not open on UTC "
            "boundaries: pass --timezone, such as UTC, UTC+8 or America/New_York."
        )
    note("Times have no zone and are read as UTC; --timezone says otherwise.")
    if {"<PER>", "<OPENINT>"} <= set(source.table.titles):
        note(
            "Stooq keeps Europe/Warsaw, and some of its files stamp a bar's close. For those, add "
            "the bar's length to the zone, as in --timezone Europe/Warsaw+00:05."
        )
