"""Workbooks of Excel and LibreOffice: the table on a sheet."""

import io
import logging
import re
import zipfile
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evopine.errors import InputError
from evopine.market.files.delimited import delimited_table
from evopine.market.files.header import HEAD_ROWS, Header, find_header
from evopine.market.files.numbers import DecimalMark, unmarked
from evopine.market.files.spellings import looks_like_time
from evopine.market.files.table import Table, check_size, plain_frame

if TYPE_CHECKING:
    from fastexcel import DType, ExcelReader

MOST_SHEET_CELLS = 50_000_000
_TRUTH_AND_VALUE: "tuple[DType, DType]" = ("boolean", "float")
_DAYS_ZERO = ("1899-12-30", "1899-12-31", "1904-01-01")

# It logs a warning about each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def workbook_table(
    content: bytes, label: str, sheet: str | None, decimal: DecimalMark | None
) -> Table:
    """The table on ``sheet``, or else on the one visible sheet that has dated rows."""
    import fastexcel

    try:
        _check_extent(content, label)
        book = fastexcel.read_excel(content)
        name, head = _choose_sheet(book, label, sheet)
        if len(book.sheet_names) > 1:
            label = f"{label} (sheet {name[:40]!r})"
        if len(head[0]) == 1:
            # Excel leaves each line in one cell if the file's separator is not its own.
            lines = _text(book, name).to_series().fill_null("")
            return delimited_table("\n".join(lines).encode(), label, decimal)
        return _sheet_table(book, name, label, find_header(head))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{label} is a damaged or encrypted workbook: save it again without a password."
        ) from error


def _check_extent(content: bytes, label: str) -> None:
    """A sheet is loaded as one rectangle, so a stray cell in a far corner would fill the memory."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in (it for it in archive.namelist() if it.startswith("xl/worksheets/")):
            with archive.open(name) as stream:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', stream.read(4096))
            width = sum((c - 64) * 26**n for n, c in enumerate(corner[1][::-1])) if corner else 0
            if corner and width * int(corner[2]) > MOST_SHEET_CELLS:
                raise InputError(
                    f"{label} has a sheet that reaches to {(corner[1] + corner[2]).decode()}, over "
                    f"the limit of {MOST_SHEET_CELLS:,} cells: copy the table to a new workbook."
                )


def _choose_sheet(
    book: "ExcelReader", label: str, wanted: str | None
) -> tuple[str, list[list[str]]]:
    """Its name and its first rows."""
    names = [it for it in book.sheet_names if wanted is None or it.lower() == wanted.lower()]
    heads = {}
    for name in names:
        sheet = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string"
        )
        if sheet.total_height and (wanted or sheet.visible == "visible"):
            check_size(label, 1, sheet.width)
            heads[name] = [[(it or "").strip() for it in row] for row in sheet.to_polars().rows()]
    if len(heads) > 1:
        heads = {name: head for name, head in heads.items() if _is_dated(head)}
    if len(heads) == 1:
        return heads.popitem()
    if len(book.sheet_names) == len(names) == 1:
        check_size(label, 0, 0)
    what = f"no sheet {wanted!r} with data" if wanted else f"{len(heads)} sheets of dated rows"
    shown = ", ".join(repr(name[:40]) for name in list(heads or book.sheet_names)[:30])
    raise InputError(f"{label} has {what}: pass --sheet with one of {shown}.")


def _is_dated(head: list[list[str]]) -> bool:
    """Whether most rows have a time. A sheet of remarks may have one or two."""
    rows = [row for row in head if any(row)]
    return 2 * sum(any(map(looks_like_time, row)) for row in rows) > len(rows) > 2


def _sheet_table(book: "ExcelReader", name: str, label: str, header: Header) -> Table:
    first = header.first_row
    sheet = book.load_sheet(name, header_row=None, skip_rows=first, schema_sample_rows=None)
    cells = sheet.to_polars()
    if mixed := [column.name for column in cells if _is_mixed(column)]:
        # Only cells that are numbers have a truth value, while text may pass for a float.
        is_number, exact = (
            book.load_sheet(name, header_row=None, skip_rows=first, dtypes=kind).to_polars()
            for kind in _TRUTH_AND_VALUE
        )
        cells = cells.with_columns(
            unmarked(exact[it]).zip_with(is_number[it].is_not_null(), cells[it]).alias(it)
            for it in mixed
        )
    lines = np.arange(first + 1, first + 1 + cells.height)
    frame = plain_frame(map(_as_shown, cells))
    table = Table(
        label, header.titles, frame, lines, None, header.symbols, may_group_by_points=True
    )
    return table.without_blank_rows()


def _text(book: "ExcelReader", name: str) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()


def _is_mixed(column: pl.Series) -> bool:
    """In a column that also has text, numbers come as text of at most nine decimals."""
    return column.dtype == pl.String and column.cast(pl.Float64, strict=False).count() > 0


def _as_shown(column: pl.Series) -> pl.Series:
    """A sheet keeps a time as a fraction of a day, and a time of day as one on its day zero."""
    if column.dtype == pl.String:
        return column.str.replace(f"^({'|'.join(_DAYS_ZERO)}) ", "")
    if column.dtype != pl.Datetime:
        return column
    column = column.dt.round("1s")
    is_clock = column.head(HEAD_ROWS).dt.strftime("%F").drop_nulls().is_in(_DAYS_ZERO).all()
    return column.dt.time() if is_clock else column
