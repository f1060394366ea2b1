"""JSON: finding the rows, wherever a provider has put them."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from evopine.errors import InputError
from evopine.market.files.spellings import looks_like_time
from evopine.market.files.table import Table, check_size, typed_table

MOST_JSON_BYTES = 512 * 2**20
_MOST_LEVELS = 4
_TITLE_KEYS = ("columns", "column_names")


def json_table(content: bytes, label: str) -> Table:
    """Rows that are lists (as from ccxt and freqtrade) or objects, alone or under one key."""
    if len(content) > MOST_JSON_BYTES:
        raise InputError(
            f"{label} is over the limit of {MOST_JSON_BYTES // 2**20} MiB for JSON: split it, or "
            "save it as CSV or Parquet."
        )
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{label} is not valid JSON ({error}): export it again.") from error
    if document == []:
        check_size(label, 0, 0)
    found = {key: _table(label, *rows) for key, rows in _lists_of_rows(document, "", {}, 0)}
    tables = {key: table for key, table in found.items() if table is not None}
    if len(tables) > 1:
        tables = {key: it for key, it in tables.items() if _has_times(it)} or tables
    if len(tables) > 1 and "data" not in tables:
        keys = ", ".join(repr(key[:40]) for key in list(tables)[:10])
        raise InputError(f"{label} has rows under several keys ({keys}): save each by itself.")
    if not tables:
        raise InputError(
            f"{label} is JSON but not a list of like rows: use [[time, open, high, low, close, "
            "volume], ...] or a list of objects."
        )
    return tables["data"] if "data" in tables else tables.popitem()[1]


def _lists_of_rows(
    value: Any, key: str, parent: dict[str, Any], level: int
) -> Iterator[tuple[str, tuple[list[Any], dict[str, Any]]]]:
    """Each list of lists or objects under its path of keys, with the object that holds it."""
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        yield key, (value, parent)
    elif isinstance(value, dict) and value and level < _MOST_LEVELS:
        if all(isinstance(row, dict) and looks_like_time(time) for time, row in value.items()):
            # Alpha Vantage has each row under its time.
            yield key, ([{"time": time} | row for time, row in value.items()], parent)
            return
        for name, inner in value.items():
            yield from _lists_of_rows(inner, f"{key}.{name}".lstrip("."), value, level + 1)


def _table(label: str, rows: list[Any], parent: dict[str, Any]) -> Table | None:
    kinds = set(map(type, rows))
    if kinds == {dict}:
        titles = list(dict.fromkeys(title for row in rows for title in row))
        check_size(label, len(rows), len(titles))
        columns = [[row.get(title) for row in rows] for title in titles]
    elif kinds == {list} and len(set(map(len, rows))) == 1:
        columns = [list(column) for column in zip(*rows, strict=True)]
        # As from pandas, Nasdaq Data Link and the Moscow Exchange.
        titles = next(_beside(parent, _TITLE_KEYS, len(columns)), [""] * len(columns))
        for index in _beside(parent, ("index",), len(rows)):
            titles, columns = ["", *titles], [index, *columns]
    else:
        return None
    return typed_table(label, map(str, titles), map(_column, columns)) if columns else None


def _beside(parent: dict[str, Any], keys: tuple[str, ...], length: int) -> Iterator[list[Any]]:
    return (it for key in keys if isinstance(it := parent.get(key), list) and len(it) == length)


def _has_times(table: Table) -> bool:
    return any(looks_like_time(str(cell)) for cell in table.cells.row(0))


def _column(cells: list[Any]) -> pl.Series:
    try:
        return pl.Series(cells, dtype=pl.Float64)
    except (TypeError, OverflowError):
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
