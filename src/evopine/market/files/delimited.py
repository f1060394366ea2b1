"""Delimited text, such as CSV: its encoding, its separator and its cells."""

import csv
import re
from contextlib import suppress
from functools import partial

import charset_normalizer
import numpy as np
import polars as pl

from evopine.errors import InputError
from evopine.market.files.header import HEAD_ROWS, find_header, is_figure
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.table import Table, check_size
from evopine.market.files.titles import is_translated
from evopine.market.files.unpack import Content, first_bytes

_HEAD_BYTES = 2**18
_DIALECT_CHARACTERS = 8_000
_POLARS_SPELLING = {"ascii": "utf8", "utf_8": "utf8"}
# With a leading zero, it is a time of day.
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?|NaN)?", re.ASCII)
_ONLY_A_FRACTION = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}$)\d*\.\d+", re.ASCII)
# A day before the month, as most countries that group by points write it.
_CONTINENTAL_DATE = re.compile(r"\b\d\d?\.\d\d?\.\d\d")


def delimited_table(content: Content, label: str, decimal: DecimalMark | None = None) -> Table:
    """The table in CSV or the like. Titles are empty if there is no header; blank rows are gone."""
    decoded = charset_normalizer.from_bytes(_head(content)).best()
    if decoded is None:
        raise InputError(
            f"{label} is not text, nor another format that is read: save it as CSV in UTF-8."
        )
    head = str(decoded)
    if re.match(r"\s*<(!doctype|html|\?xml|head|body)", head, re.IGNORECASE):
        raise InputError(f"{label} is a web page, probably an error page: download the data again.")
    line_end = "\n" if "\n" in head else "\r"
    lines = [line.rstrip("\r") for line in head.split(line_end)[:HEAD_ROWS]]
    check_size(label, any(line.strip() for line in lines), 0)

    separator = _separator("\n".join(lines)[:_DIALECT_CHARACTERS], label)
    rows = [_split(line, separator) for line in lines]
    header = find_header(rows)
    titles, first = header.titles, header.first_row
    check_size(label, len(rows) - first, len(titles))
    may_group = separator != "," or bool(_CONTINENTAL_DATE.search(lines[first]))
    may_group |= '"' in lines[first] and any(map(is_translated, titles[:10]))

    # One column more than the header has, to catch rows that a stray separator has shifted.
    text: dict[str, pl.DataType] = {str(place): pl.String() for place in range(len(titles) + 1)}
    read = partial(
        pl.read_csv,
        content,
        has_header=False,
        separator=separator,
        eol_char=line_end,
        skip_lines=first,
        encoding=f"{_POLARS_SPELLING.get(decoded.encoding, decoded.encoding)}-lossy",
        truncate_ragged_lines=True,
        missing_columns="insert",
        glob=False,
    )
    cells = None
    if decimal != "comma" and _has_decimal_points(rows[first:], may_group):
        # Nearly every large file is plain numbers, and reading them as such halves the time.
        with suppress(pl.exceptions.ComputeError):
            cells = read(schema=text | _plain_columns(rows[first:], len(titles)))
    if cells is None:
        cells = read(schema=text)
    numbers = np.arange(first + 1, first + 1 + cells.height)
    table = Table(
        label,
        titles,
        cells[:, :-1],
        numbers,
        separator,
        header.symbols,
        may_group_by_points=may_group,
    )
    overflows = cells[:, -1].drop_nulls().str.strip_chars() != ""
    if overflows.any():
        row = int(cells[:, -1].is_not_null().arg_true().filter(overflows)[0])
        raise InputError(
            f"{table.where(row)} has more cells than the {len(titles)} columns: remove the extra "
            f"{separator!r}, or put quotes round a cell that holds one."
        )
    return table.without_blank_rows()


def _head(content: Content) -> bytes:
    """The first lines, cut where no character of UTF-8 or UTF-16 is split."""
    head = first_bytes(content, _HEAD_BYTES)
    if len(head) < _HEAD_BYTES:
        return head
    length = max(head.rfind(end) for end in b"\r\n") + 1 or _HEAD_BYTES
    return head[: length - length % 2]


def _separator(sample: str, label: str) -> str:
    import clevercsv  # Slow to load, and most commands read no text.

    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    except clevercsv.Error as error:
        raise InputError(f"{label} is damaged ({error}): save it again as CSV in UTF-8.") from error
    return (dialect and dialect.delimiter) or ","


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        return [cell.strip() for cell in cells]
    return [line]


def _has_decimal_points(rows: list[list[str]], may_group_by_points: bool) -> bool:
    """Whether the first rows leave no doubt of that, so that Polars may read the numbers."""
    cells = [cell for row in rows for cell in row]
    if any("," in cell and is_figure(cell) for cell in cells):
        return False
    return not may_group_by_points or any(map(_ONLY_A_FRACTION.fullmatch, cells))


def _plain_columns(rows: list[list[str]], width: int) -> dict[str, pl.DataType]:
    return {
        str(place): pl.Float64()
        for place in range(width)
        if all(_PLAIN_NUMBER.fullmatch(row[place]) for row in rows if place < len(row))
    }
