"""Cells as numbers, however a person, a locale or a spreadsheet wrote them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.market.files.table import Table

DecimalMark = Literal["point", "comma"]

_MISSING = ["", ".", "-", "--", "–", "—", "nan", "na", "n/a", "#n/a", "nd", "null", "none", "∅"]
_POWERS = {
    **dict.fromkeys(["k", "tsd", "tys", "тыс"], "e3"),
    **dict.fromkeys(["万", "萬"], "e4"),
    **dict.fromkeys(["m", "mio", "mln", "млн"], "e6"),
    **dict.fromkeys(["亿", "億"], "e8"),
    **dict.fromkeys(["b", "bn", "mrd", "mld", "млрд"], "e9"),
    "t": "e12",
}
# India groups all but the last three digits in pairs.
_WRITTEN_WITH = {
    "point": r"^[-+]?([1-9][0-9]{0,2}(,[0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}|[0-9]*)"
    r"(\.[0-9]*)?(e[-+]?[0-9]+)?$",
    "comma": r"^[-+]?([1-9][0-9]{0,2}(\.[0-9]{3})+|[0-9]*)(,[0-9]*)?(e[-+]?[0-9]+)?$",
}
_SAMPLE_ROWS = 5_000
_UNMARKED = r"^-?[0-9]+e-[0-9]+$"


def to_numbers(
    table: Table, places: Sequence[int], decimal: DecimalMark | None = None
) -> list[Floats]:
    """The columns at ``places`` as numbers, NaN where a cell is empty or marked as missing.

    Unless ``decimal`` is given, all the table's columns together must show whether the decimal mark
    is a point or a comma. Any other cell, infinity included, is an error that names its line.
    """
    text = [place for place in places if table.column(place).dtype == pl.String]
    doubtful = (
        [] if table.separator else [at for at in places if _may_be_thousands(table.column(at))]
    )
    if decimal is None and (text or doubtful):
        decimal = _decimal_mark(table, text)
        if doubtful and decimal == "comma":
            raise InputError(
                f"{table.label} has text with decimal commas beside numbers of three decimals, as in "
                f"column {table.titles[doubtful[0]][:40]!r}. Thousands may have been read as "
                "fractions: import the file as you downloaded it, or pass --decimal comma to keep "
                "the numbers as they stand."
            )
    return [_column(table, place, decimal or "point") for place in places]


def holds_numbers(column: pl.Series) -> bool:
    """Whether a column is of numbers, though some may be mistyped, and not of names or dates."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    cells = _tidy(_sample(column.drop_nulls())).drop_nulls()
    readable = cells.str.contains("|".join(_WRITTEN_WITH.values()))
    return 2 * readable.sum() >= len(cells)


def unmarked(numbers: pl.Series) -> pl.Series:
    """Numbers as text that either decimal mark reads alike: 2.366 as ``2366e-3``."""
    parts = numbers.cast(pl.String).str.extract_groups(r"^(-?\d+)\.?(\d*?)0*(?:e\+?(-?\d+))?$")
    whole, fraction, power = parts.struct.unnest()
    power = power.cast(pl.Int64).fill_null(0) - fraction.str.len_bytes()
    return whole + fraction + ("e" + power.cast(pl.String)).replace("e0", "")


def _column(table: Table, place: int, decimal: DecimalMark) -> Floats:
    cells = table.column(place)
    if cells.dtype == pl.String:
        numbers = _from_text(table, place, decimal)
    elif cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
    else:
        raise table.bad_cell(0, place, "is not a number: check the column titles.")
    values: Floats = numbers.to_numpy()
    if (infinite := np.isinf(values)).any():
        complaint = "is not a finite number: correct it, or empty the cell."
        raise table.bad_cell(int(infinite.argmax()), place, complaint)
    return values


def _from_text(table: Table, place: int, decimal: DecimalMark) -> pl.Series:
    """Plain cells are cast at once, and only the rest take the slow way through patterns."""
    cells = table.column(place)
    plain = cells if decimal == "point" else cells.str.replace_many({",": ".", ".": ","})
    numbers = plain.cast(pl.Float64, strict=False)
    rows = (numbers.is_null() & cells.is_not_null()).arg_true()
    if rows.is_empty():
        return numbers
    rest = _tidy(cells.gather(rows))
    digits = rest.str.replace_all("," if decimal == "point" else ".", "", literal=True)
    found = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    wrong = rest.is_not_null() & (found.is_null() | ~rest.str.contains(_WRITTEN_WITH[decimal]))
    if wrong.any():
        complaint = f"is not a number with a decimal {decimal}: correct it, or empty the cell."
        raise table.bad_cell(rows.filter(wrong)[0], place, complaint)
    return numbers.scatter(rows, found)


def _tidy(cells: pl.Series) -> pl.Series:
    """Cells without spaces, currency signs and suffixes; null where they say "missing"."""
    text = pl.first().str.normalize("NFKC").str.to_lowercase().str.strip_chars(' \t"\r')
    number = (
        text.str.replace_all(r"(r|us)\$|[\p{Sc}\p{Cf}%]", "")
        .str.strip_chars()
        .str.replace_all(r"[ '’]([0-9]{3})", "${1}")
        .str.replace("−", "-", literal=True)
        .str.replace(r"^\((.*)\)$", "-${1}")
        .replace({"true": "1", "false": "0", "unch": "0"})
    )
    tidy = cells.to_frame().select(pl.when(~text.is_in(_MISSING)).then(number)).to_series()
    for suffix in tidy.str.extract(r"[0-9] ?(\p{L}+)\.?$").unique():
        if suffix in _POWERS:
            tidy = tidy.str.replace(rf"([0-9]) ?{suffix}\.?$", f"${{1}}{_POWERS[suffix]}")
    return tidy


def _sample(cells: pl.Series) -> pl.Series:
    return cells.gather_every(max(1, len(cells) // _SAMPLE_ROWS))


def _has_fractions(column: pl.Series) -> bool:
    return column.dtype.is_float() and bool((_sample(column).fill_nan(None) % 1 != 0).any())


def _may_be_thousands(column: pl.Series) -> bool:
    """Whether its numbers are all such as a program makes of ``96.030`` when it expects a point."""
    cells = _sample(column)
    if cells.dtype == pl.String:
        cells = cells.filter(cells.str.contains(_UNMARKED)).cast(pl.Float64)
    if not cells.dtype.is_float():
        return False
    sizes = cells.drop_nulls().drop_nans().abs()
    fits = (sizes >= 1) & (sizes < 1000) & (sizes.round(3) == sizes)
    return fits.all() and (sizes.round(2) != sizes).any()


def _decimal_mark(table: Table, wanted: Sequence[int]) -> DecimalMark:
    """The mark of most cells that can have only one. In doubt about the ``wanted`` columns, ask."""
    columns = [it for at, it in enumerate(table.cells) if table.named.get(at) != "ignore"]
    has_fractions = any(map(_has_fractions, columns))
    if has_fractions and table.separator:
        return "point"
    text = [column for column in columns if column.dtype == pl.String and holds_numbers(column)]
    for chosen in (list(map(_sample, text)), text) if text else ():
        cells = pl.concat(chosen)
        cells = _tidy(cells.filter(cells.str.contains_any([".", ","])))
        point, comma = (cells.str.contains(pattern) for pattern in _WRITTEN_WITH.values())
        if (point != comma).any():
            return "point" if point.sum() >= comma.sum() else "comma"
    if has_fractions and not table.may_group_by_points:
        return "point"
    doubtful = r"^[-+]?[0-9]+[.,]" if table.may_group_by_points else r"^[-+]?[0-9]+,"
    for place in wanted:
        cells = table.column(place)
        rows = cells.str.contains_any([".", ","]).arg_true()
        cells = _tidy(cells.gather(rows))
        rows = rows.filter(
            cells.str.contains(doubtful) & cells.str.contains(_WRITTEN_WITH["point"])
        )
        if len(rows):
            complaint = "could be thousands or a fraction: pass --decimal point or --decimal comma."
            raise table.bad_cell(rows[0], place, complaint)
    return "point"
