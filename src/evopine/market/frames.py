"""Data frames as bars, and values for each bar, which go by their times if they have any."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evopine import progress
from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.files.dated import Dated, Hints, find_times, has_times, usual_step
from evopine.market.files.formats import frame_table, is_frame
from evopine.market.files.numbers import to_numbers
from evopine.market.files.reader import read_bars
from evopine.market.files.table import Table
from evopine.market.files.times import Times
from evopine.market.history import split_adjusted
from evopine.market.sessions import bar_rows_at, with_trading_day
from evopine.market.timeframe import iso_time


def bars_and_values(bars: Any, given: Mapping[str, Any]) -> tuple[Bars, dict[str, Floats]]:
    """``bars`` as ``Bars``, and each of ``given`` with one value for each bar, NaN if it is missing.

    Values without times follow the rows of ``bars`` as those were given, which may be newest first.
    """
    row_times = None
    if not isinstance(bars, Bars):
        if not is_frame(bars):
            raise InputError(
                f"A {type(bars).__name__} holds no bars: pass those of load_bars, or a pandas or "
                "Polars frame of times and prices."
            )
        try:
            source = _dated(frame_table(bars, "The frame of bars"))
            bars = read_bars(source, "FRAME", "", Hints(), progress.note)
        except InputError as error:
            if "--" not in str(error):
                raise
            raise InputError(f"{error} For those options, go through import_data.") from error
        row_times = source.times
        bars = split_adjusted(bars, bars.splits)
        bars = with_trading_day(bars, bars)
    return bars, {name: _by_bar(values, name, bars, row_times) for name, values in given.items()}


def _by_bar(given: Any, name: str, bars: Bars, row_times: Times | None) -> Floats:
    values, times = (
        _from_frame(given, name) if is_frame(given) else (_from_array(given, name), None)
    )
    times = times or row_times
    if len(values) != (count := len(times.utc) if times else len(bars)):
        raise InputError(
            f"{name} has {len(values):,} values for {count:,} bars: give one for each."
        )
    if times is None:
        return values

    if (usual_step(times.utc) or np.inf) <= bars.timeframe.seconds / 2:
        raise InputError(f"{name} has several rows for each {bars.timeframe} bar: give one.")
    stamps = bars.time
    if row_times is not None:
        # Weeks are stored by their open, while their frame may stamp them with their last day.
        ordered = np.sort(row_times.utc)
        stamps = ordered[np.searchsorted(ordered, stamps)]
    rows = bar_rows_at(stamps, bars.timeframe, times.utc, are_dates=times.are_dates, label=name)
    rows, values = rows[rows >= 0], values[rows >= 0]
    aligned = np.full(len(bars), np.nan)
    aligned[rows] = values
    if (twice := (aligned[rows] != values) & ~np.isnan(values)).any():
        moment = iso_time(bars.time[rows[twice][0]])
        raise InputError(f"{name} has two different values for the bar of {moment}: keep one.")
    if (lacking := np.bincount(rows, minlength=len(bars)) == 0).any():
        raise InputError(
            f"{name} has no row for {lacking.sum():,} of {len(bars):,} bars, the first at "
            f"{iso_time(stamps[lacking][0])}: stamp each value with its bar's open, in UTC if "
            "it has no zone."
        )
    return aligned


def _from_frame(frame: Any, name: str) -> tuple[Floats, Times | None]:
    table, times = frame_table(frame, name), None
    places = list(range(len(table.titles)))
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame) and frame.shape[1:] in ((), (1,)):
        # An index may have times, and holds no values.
        places = places[-1:]
        table = replace(table, named={places[0]: "other"})
    if len(table.titles) > 1 and has_times(table):
        source = _dated(table)
        table, times = source.table, source.times
        places = [place for place in places if place in source.others]
    if len(places) != 1:
        raise InputError(f"{name} has {len(places)} columns of values: pass one, with its times.")
    return to_numbers(table, places)[0], times


def _from_array(values: Any, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64).reshape(len(values))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one true or false value for each bar.") from error


def _dated(table: Table) -> Dated:
    return find_times(table, Hints(), progress.note)
