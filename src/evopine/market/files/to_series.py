"""From a dated table to outside series."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from evopine.arrays import Floats, Ints
from evopine.errors import InputError
from evopine.market.catalog import CATALOG
from evopine.market.files.bar_columns import numbers_by_place, price_places, unique_names
from evopine.market.files.daily import by_day
from evopine.market.files.dated import Dated, Hints, Note, in_order, is_monthly, usual_step
from evopine.market.files.filename import is_chart_of_long_bars, stem
from evopine.market.files.numbers import holds_numbers, to_numbers
from evopine.market.files.table import Table, is_empty
from evopine.market.files.times import Times
from evopine.market.files.titles import title_key
from evopine.market.files.unnamed_bars import refuse_unnamed_bars, unnamed_prices
from evopine.market.files.week_stamps import is_weekly
from evopine.market.merge import Rows
from evopine.market.names import name_key, series_name
from evopine.market.sessions import NEXT_DAY_FROM_SECONDS
from evopine.market.timeframe import DAY_SECONDS
from evopine.market.weeks import into_week

_NAMELESS_TITLES = ("", "v", "y", "value", "values")
_DAILY = "pass --daily with sum, mean or last"


def series_rows(source: Dated, file_name: str, hints: Hints, note: Note) -> dict[str, Rows]:
    """Each column of numbers as a series under its title, or the one that ``hints`` asks for."""
    table = source.table
    names = _names(source, file_name, hints, note)
    columns = dict(zip(names, to_numbers(table, list(names), hints.decimal), strict=True))
    refuse_unnamed_bars(source, columns)
    step = usual_step(source.times.utc)
    is_intraday = step is not None and step < DAY_SECONDS - 3600
    if is_intraday and hints.daily is None:
        raise InputError(
            f"{table.label} has several rows a day, and a series has one: {_DAILY}. For "
            "ready-made columns of stored bars, pass --asset instead."
        )
    is_sparse = step is not None and step > DAY_SECONDS + 3600
    if is_sparse and (is_chart_of_long_bars(file_name) or _has_ranges(source, hints)):
        raise InputError(
            f"{table.label} has bars longer than a day, whose closes would be dated before they "
            "were known: export it from a 1D chart."
        )
    if hints.daily:
        _check_one_kind_of_row(source)
    time = source.times.utc if is_intraday else _days(source.times)
    if step and is_intraday and _has_ranges(source, hints):
        # A bar's values are known at its close, which may be on the next day.
        time = time + step - 1
    found = {}
    for place, name in names.items():
        rows = _rows(source, name, time, columns[place], hints, note)
        if len(rows):
            found[name] = rows
            _note_early_dates(name, rows.time, note)
        else:
            note(f"Left out {name}, which has no values.")
    if not found:
        raise InputError(f"{table.label} has dates but no values: export or download it again.")
    return found


def _check_one_kind_of_row(source: Dated) -> None:
    """Rows of several markets would be added up."""
    table = source.table
    for place in source.others:
        column = table.column(place)
        if column.dtype != pl.String or holds_numbers(column):
            continue
        kinds = column.drop_nulls().str.strip_chars().unique(maintain_order=True)
        if 1 < len(kinds) <= len(table) / 2 or (len(kinds) > 1 and place == table.place("symbol")):
            raise InputError(
                f"{table.label} mixes {len(kinds):,} markets or kinds of row, such as "
                f"{kinds[0][:40]!r} and {kinds[1][:40]!r}: save one file for each, or pass --map "
                f"{place + 1}=ignore to take them together."
            )


def _rows(source: Dated, name: str, time: Ints, values: Floats, hints: Hints, note: Note) -> Rows:
    known, times = ~np.isnan(values), source.times
    table, time, values = source.table.only(known), time[known], values[known]
    if (
        hints.daily
        and len(time)
        and (times.are_dates or _shares_seconds(table, source.place, time))
    ):
        # Only the order of the rows tells apart those of one date, or of one second.
        is_new = table.cells.to_struct().is_first_distinct().to_numpy() | times.are_dates
        order = np.flatnonzero(is_new)[:: 1 if time[0] <= time[-1] else -1]
        order = order[np.argsort(time[order], kind="stable")]
        return by_day(name, time[order], values[order], hints.daily, note)
    remedy = "" if hints.daily else f"If a day has several values, {_DAILY}. "
    rows = in_order(
        table,
        time,
        {name: values},
        hints.on_conflict,
        note,
        zoneless=times.assumed_utc,
        remedy=remedy,
    )
    if hints.daily and len(rows):
        return by_day(name, rows.time, rows.columns[name], hints.daily, note)
    return rows


def _shares_seconds(table: Table, place: int, time: Ints) -> bool:
    """Whether different stamps in the column at ``place`` fall on one ``time``."""
    return table.column(place).n_unique() > pl.Series(time).n_unique()


def _note_early_dates(name: str, days: Ints, note: Note) -> None:
    """A value may describe that one day, as a survey's does, so only the leakage test can refuse it."""
    dates = days.astype("datetime64[s]")
    into_month = (dates - dates.astype("datetime64[M]")).astype(np.int64)
    if is_monthly(days) and np.median(into_month) < 4 * DAY_SECONDS:
        period, lag_days = "month", 32
    elif len(days) > 2 and is_weekly(days, None) and np.median(into_week(days)) == 0:
        period, lag_days = "week", 8
    else:
        return
    if name not in CATALOG or CATALOG[name].lag_days < lag_days:
        note(
            f"{name} is dated at the start of each {period}. If a value covers that {period}, as "
            f"its close does, give it lag_days of at least {lag_days} in the schema."
        )


def _days(times: Times) -> Ints:
    """The day that each row describes. In doubt the later one, which cannot show the future."""
    as_written = times.assumed_utc | (times.written % DAY_SECONDS == 0)
    opens_next_day = (times.utc % DAY_SECONDS >= NEXT_DAY_FROM_SECONDS) & (times.utc % 60 == 0)
    moments: Ints = np.where(as_written, times.written, times.utc + DAY_SECONDS * opens_next_day)
    return moments - moments % DAY_SECONDS


def _names(source: Dated, file_name: str, hints: Hints, note: Note) -> dict[int, str]:
    """The series' name for each column that is to be read."""
    table = source.table
    places = [place for place in source.others if holds_numbers(table.column(place))]
    if any(table.titles[place] for place in places):
        places = [place for place in places if table.titles[place]]
    elif len(places) > 1:
        places = [place for place in places if not is_empty(table.column(place))]
    if not places and not source.others:
        raise InputError(f"{table.label} has dates but no values: export or download it again.")
    places = places or [source.others[0]]
    if hints.series:
        return {_choose_column(source, places, hints): series_name(hints.series)}

    names = {}
    for place in places:
        title = table.titles[place]
        if len(places) == 1 and title_key(title) in (title_key(stem(file_name)), *_NAMELESS_TITLES):
            title = stem(file_name)
        if not re.search(r"[A-Za-z0-9]", title) or place in price_places(source).values():
            refuse_unnamed_bars(source, numbers_by_place(source, hints.decimal))
            raise InputError(
                f"{table.label} has neither open, high, low and close for bars, nor a name for a "
                "series: pass --series NAME to import one column as a series. "
                + table.how_to_map("--map TITLE=FIELD if they are bars")
            )
        names[place] = series_name(title)
    if len(set(map(name_key, names.values()))) < len(names):
        raise InputError(
            f"{table.label} repeats a column title: choose one with --series NAME --column TITLE."
        )
    known = {*names, *table.places("symbol")}
    if ignored := [
        table.titles[at] for at in source.others if at not in known and table.titles[at]
    ]:
        note(f"Left out, as not numbers: {', '.join(map(repr, ignored))}.")
    return names


def _choose_column(source: Dated, places: list[int], hints: Hints) -> int:
    """The column asked for; else the one titled like the series, the only one, or the close."""
    table, prices = source.table, price_places(source)
    titles = {place: name for name, place in prices.items()}
    rest = [place for place in places if place not in titles]
    titles |= dict(zip(rest, unique_names([table.titles[place] for place in rest]), strict=True))
    wanted = hints.column or hints.series or ""
    exact = [place for place, title in titles.items() if title == wanted]
    alike = [place for place in places if title_key(table.titles[place]) == title_key(wanted)]
    if matches := exact or alike:
        return matches[0]
    if not hints.column and (len(places) == 1 or "close" in prices):
        return prices.get("close", places[0])
    raise InputError(
        f"{table.label} has no column {wanted!r}: pass --column with one of "
        f"{', '.join(map(repr, list(titles.values())[:60]))}."
    )


def _has_ranges(source: Dated, hints: Hints) -> bool:
    """Whether the rows are candles, and not single observations."""
    prices = price_places(source)
    if "high" not in prices or "low" not in prices:
        with suppress(InputError):
            # A column that is not imported may hold anything.
            return bool(unnamed_prices(source, numbers_by_place(source, hints.decimal)))
        return False
    high, low = to_numbers(source.table, [prices["high"], prices["low"]], hints.decimal)
    return bool(np.any(high > low))
