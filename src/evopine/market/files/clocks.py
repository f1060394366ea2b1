"""Times of day that stand in a column of their own, beside the dates."""

import re
from dataclasses import replace

import polars as pl

from evopine.market.files.table import Table

_SAMPLE_ROWS = 2_000
# A day's end may be written as 24, which is then refused by its line.
_IN_DIGITS = r"^([01][0-9]|2[0-4])([0-5][0-9]){0,2}$"


def with_clock(table: Table, place: int) -> tuple[Table, int | None]:
    """The table with the times of day joined to the dates at ``place``, and their own column."""
    titled = [*table.places("time"), *table.places("clock")]
    found = (at for at in (*titled, place + 1) if at != place and at < len(table.titles))
    clock = next((at for at in found if _goes_with(table, place, at, at in titled)), None)
    if clock is None or (days := _days(table.column(place))) is None:
        return table, clock
    joined = days + " " + _clocks(table.column(clock))
    return replace(table, cells=table.cells.with_columns(joined)), clock


def holds_clocks(table: Table, place: int) -> bool:
    """Whether a column is like 15:35, or like 153500, 1535 or 15."""
    cells = table.column(place).head(_SAMPLE_ROWS)
    return _has_colons(cells) or _digits(cells).str.contains(_IN_DIGITS).sum() > 0.9 * len(cells)


def _goes_with(table: Table, place: int, clock: int, is_titled: bool) -> bool:
    """Whole numbers could be prices or a series, so they need a title, or dates that repeat."""
    if table.named.get(clock, "time") != "time" or not holds_clocks(table, clock):
        return False
    cells, days = (table.column(at).head(_SAMPLE_ROWS) for at in (clock, place))
    if _has_colons(cells):
        return True
    tells_apart = pl.DataFrame([days, cells]).n_unique() > days.n_unique()
    is_midnight = (cells.cast(pl.String).str.contains(r"^00+$")).all()
    may_be_one = is_titled or (not table.titles[clock] and clock + 1 < len(table.titles))
    is_stated = clock in table.named or (is_titled and table.titles[clock].startswith("<"))
    return is_stated or (may_be_one and _days(days) is not None and (tells_apart or is_midnight))


def _has_colons(cells: pl.Series) -> bool:
    return isinstance(cells[0], str) and bool(re.match(r"\s*\d\d?:\d\d", cells[0]))


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        whole = cells.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).set(whole.ne_missing(cells), None)
    return cells.cast(pl.String).str.strip_chars()


def _digits(cells: pl.Series) -> pl.Series:
    """With the leading zeros that a spreadsheet drops. The longest cell shows whether seconds count."""
    text = _as_text(cells)
    longest = max(text.str.len_bytes().drop_nulls().unique(), default=0)
    return text.str.zfill(min(longest + longest % 2, 8)).fill_null("")


def _clocks(cells: pl.Series) -> pl.Series:
    if _has_colons(cells):
        return cells.str.strip_chars()
    return _digits(cells).str.replace(r"^(\d\d)$", "${1}00")


def _days(cells: pl.Series) -> pl.Series | None:
    """The dates as text; None if they are times already."""
    days = _as_text(cells).str.replace(r"[ T]00:00(:00(\.0+)?)?$", "")
    has_clocks = days.head(_SAMPLE_ROWS).str.contains(r":|^\d{9}|\d{8}[ T]\d").any()
    return None if has_clocks else days
