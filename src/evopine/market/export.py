"""Bars as CSV that ``data import`` reads back unchanged."""

import csv
import io
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from evopine.market.bars import VALUE_COLUMNS, Bars
from evopine.market.market import OnMarket
from evopine.market.merge import as_rows
from evopine.results import Result
from evopine.workspace.csv_text import csv_cell


@dataclass(frozen=True)
class Exported(OnMarket, Result):
    """Bars as CSV: written to ``path``, or else held in ``csv``."""

    rows: int
    first: datetime
    last: datetime
    path: Path | None
    csv: str | None


def to_csv(bars: Bars, *, ready_made: bool = False) -> str:
    """``time,open,high,low,close,volume`` with ISO times in UTC; unknown values are empty."""
    columns = as_rows(bars).columns
    names = list(columns if ready_made else VALUE_COLUMNS)
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(["time", *map(csv_cell, names)])
    time = pl.Series("time", bars.time * 1000).cast(pl.Datetime("ms"))
    frame = pl.DataFrame([time, *(pl.Series(n, columns[n], nan_to_null=True) for n in names)])
    body = frame.write_csv(include_header=False, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return header.getvalue() + body
