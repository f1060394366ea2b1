"""From a file or its bytes, or a pandas or Polars frame, to a table."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from evopine.errors import InputError
from evopine.market.files.delimited import delimited_table
from evopine.market.files.json_rows import MOST_JSON_BYTES, json_table
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.spellings import looks_like_time
from evopine.market.files.table import Table, typed_table
from evopine.market.files.titles import title_key
from evopine.market.files.unpack import WORKBOOK_MARKS, Content, first_bytes
from evopine.market.files.workbook import workbook_table

MOST_CELLS = 250_000_000


def read_table(
    content: Content, label: str, *, decimal: DecimalMark | None = None, sheet: str | None = None
) -> Table:
    """The table in text, JSON, a workbook, Parquet or Feather. The content decides, not the name."""
    start = first_bytes(content, 1000)
    try:
        if start.startswith((b"PAR1", b"ARROW1")):
            return _columnar_table(first_bytes(content), label)
        if start.startswith(WORKBOOK_MARKS):
            return workbook_table(first_bytes(content), label, sheet, decimal)
        if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{\]]|\{\s*["}])', start):
            return json_table(first_bytes(content, MOST_JSON_BYTES + 1), label)
        return delimited_table(content, label, decimal)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).strip().partition("\n")[0][:120]
        raise InputError(f"{label} is damaged ({cause}): export or download it again.") from error


def is_frame(value: Any) -> bool:
    """Whether it is a frame of Polars or pandas, or a pandas series."""
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or hasattr(value, "reset_index")


def frame_table(frame: Any, label: str) -> Table:
    """The table in a Polars frame, or in a pandas frame or series together with its index."""
    if not is_frame(frame):
        raise InputError(
            f"A {type(frame).__name__} cannot be imported: pass a path or a pandas or Polars frame."
        )
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame = frame.lazy().collect()
        return typed_table(label, frame.columns, frame)
    frame = frame.to_frame() if frame.ndim == 1 else frame
    only_counts_rows = frame.index.name is None and frame.index.dtype.kind == "i"
    if not only_counts_rows or looks_like_time(str(frame.index.max())):
        frame = frame.reset_index(allow_duplicates=True)
    # yfinance titles its columns ("Close", "BTC-USD"), or the other way round.
    levels = [title if isinstance(title, tuple) else (title,) for title in frame.columns]
    if any(title_key(str(name)) == "close" for level in levels for name in level[1:2]):
        levels = [level[1::-1] if level[1] else level for level in levels]
    titles = ["" if isinstance(level[0], int) else str(level[0]) for level in levels]
    symbols = dict.fromkeys(str(level[1]) for level in levels if level[1:] and level[1])
    table = typed_table(label, titles, [_from_pandas(column) for _, column in frame.items()])
    return replace(table, symbols=tuple(symbols))


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow for zones and text, which NumPy arrays do not."""
    if zone := getattr(column.dtype, "tz", None):
        moments = _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        with suppress(pl.exceptions.PolarsError):
            return moments.dt.convert_time_zone(str(zone))
        return moments
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind in "biuf":
        width = "float32" if column.dtype == "float32" else "float64"
        return pl.Series(column.to_numpy(width, na_value=float("nan")), nan_to_null=True)
    cells = zip(column, column.isna(), strict=True)
    return pl.Series([None if missing else str(cell) for cell, missing in cells], dtype=pl.String)


def _columnar_table(content: bytes, label: str) -> Table:
    scan = pl.scan_parquet if content.startswith(b"PAR1") else pl.scan_ipc
    frame = scan(io.BytesIO(content))
    if frame.select(pl.len()).collect().item() * len(frame.collect_schema()) > MOST_CELLS:
        raise InputError(
            f"{label} has more than the limit of {MOST_CELLS:,} cells: split it into smaller files."
        )
    return frame_table(frame, label)
