"""Reading TradingView's two exports: chart data, and the list of trades in any of its layouts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evopine.arrays import Bools, Floats, Ints
from evopine.errors import InputError
from evopine.market.bars import PRICE_COLUMNS
from evopine.market.files.bar_columns import bar_columns
from evopine.market.files.dated import Dated, Hints, Note, find_times
from evopine.market.files.formats import read_table
from evopine.market.files.numbers import to_numbers
from evopine.market.files.table import Table
from evopine.market.files.times import Times
from evopine.market.files.unpack import SavedFile, first_bytes

MOST_BYTES = 256 * 2**20
"""The largest plan's 40,000 bars with 64 plots are about 50 MiB."""

_NUMBER_TITLES = ("trade", "tradenumber")
_UNITS_TITLES = ("sizeqty", "positionsizeqty", "contracts", "quantity")
_PRICE_TITLE = r"price\W*(?P<currency>\w*)\W?"
_PROFIT_TITLE = r"(?:profit|net\W*p\W*n?\W*l)[\s_(,]*(?P<currency>\w*)\)?"
_TYPE = r"^(entry|exit)\s+(long|short)$"


@dataclass(frozen=True, eq=False)
class ChartData:
    """Rows in the file's order. ``columns`` has the prices, the volume and each plot by title."""

    table: Table
    times: Times
    columns: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class TradeList:
    """Trades, oldest first. ``units`` is negative for a short.

    ``times`` and ``prices`` hold all entries and then all exits. If ``ends_open``, the last exit
    is no fill: it is when the list was made or, where the file does not say, the entry again.
    ``profit`` is in the account's currency, which is not the prices' if ``converted``.
    """

    label: str
    number: Ints
    units: Floats
    times: Times
    prices: Floats
    profit: Floats
    exit_signals: tuple[str, ...]
    ends_open: bool
    converted: bool

    def __len__(self) -> int:
        return len(self.number)


def read_export(file: SavedFile, hints: Hints, note: Note) -> ChartData | TradeList:
    """Either export; its columns tell which. Times without a zone are left as they are written."""
    content = first_bytes(file.content, MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(
            f"{file.label} is over the limit of {MOST_BYTES // 2**20} MiB: export fewer bars."
        )
    table = read_table(content, file.label, decimal=hints.decimal)
    hints = replace(hints, timezone=None)
    if table.find(_NUMBER_TITLES) is not None and table.find(["type"]) is not None:
        return _trade_list(table, hints, note)
    if any(table.place(name) is None for name in PRICE_COLUMNS):
        raise InputError(
            f"{table.label} is neither chart data (time, open, high, low, close) nor a list of "
            "trades (Trade #, Type, ...): export it again, with TradingView set to English."
        )
    source = find_times(table, hints, note)
    columns = bar_columns(source, hints.decimal, note)
    missing = np.isnan([columns[name] for name in PRICE_COLUMNS])
    if (partly := missing.any(axis=0) & ~missing.all(axis=0)).any():
        where = source.table.where(int(partly.argmax()))
        raise InputError(f"{where} lacks one of its four prices: export the chart again.")
    return ChartData(source.table, source.times, columns)


def _trade_list(table: Table, hints: Hints, note: Note) -> TradeList:
    type_at = _require_column(table, table.find(["type"]), "Type")
    time_at = _require_column(table, table.find(["dateandtime", "datetime"]), "Date and time")
    price_at, price_currency = _with_currency(table, _PRICE_TITLE)
    profit_at, profit_currency = _with_currency(table, _PROFIT_TITLE)
    places = [
        _require_column(table, table.find(_NUMBER_TITLES), "Trade #"),
        _require_column(table, price_at, "Price"),
        _require_column(table, table.find(_UNITS_TITLES), "Size (qty)"),
        _require_column(table, profit_at, "Net P&L"),
    ]
    says_open = (_text(table, time_at) == "open") | (_signals(table) == "open")
    is_exit = _text(table, type_at).str.starts_with("exit")
    undated = (is_exit & says_open & ~_text(table, time_at).str.contains(r"\d")).to_numpy()
    if undated.all():
        raise InputError(f"{table.label} has no entry: export the whole list again.")
    source = find_times(table.only(~undated), hints, note)
    table = source.table

    types = _text(table, type_at)
    if not (known := types.str.contains(_TYPE)).all():
        complaint = "is not like Entry long or Exit short: export it with TradingView in English."
        raise table.bad_cell((~known).arg_true()[0], type_at, complaint)
    is_entry = types.str.starts_with("entry").to_numpy()
    unfinished = ~is_entry & (_signals(table) == "open").to_numpy()
    number, price, units, profit = to_numbers(table, places, hints.decimal)
    for place, values in zip(places, (number, price, np.abs(units)), strict=False):
        if (bad := ~(values > 0) & ~(unfinished & (place != places[0]))).any():
            raise table.bad_cell(int(bad.argmax()), place, "must be above zero: export it again.")

    entries, exits = _pair_rows(
        source, number, is_entry, price, last_may_lack_exit=bool(undated.any())
    )
    fills, times = np.concatenate([entries, exits]), source.times
    side = np.where(types.str.ends_with("long").to_numpy(), 1, -1)
    return TradeList(
        label=table.label,
        number=number[entries].astype(np.int64),
        units=(side * np.abs(units))[entries],
        times=Times(times.utc[fills], times.written[fills], times.assumed_utc),
        prices=price[fills],
        profit=np.where(np.isnan(profit[exits]), profit[entries], profit[exits]),
        exit_signals=tuple(_signals(table).gather(exits)),
        ends_open=bool(unfinished[exits[-1]] or exits[-1] == entries[-1]),
        converted=bool(price_currency and profit_currency and price_currency != profit_currency),
    )


def _pair_rows(
    source: Dated, number: Floats, is_entry: Bools, price: Floats, *, last_may_lack_exit: bool
) -> tuple[Ints, Ints]:
    """The rows of each trade's entry and exit. A row that is repeated counts once."""
    table, time = source.table, source.times.utc
    entries: dict[int, int] = {}
    exits: dict[int, int] = {}
    for row, trade in enumerate(map(int, number.tolist())):
        first = (entries if is_entry[row] else exits).setdefault(trade, row)
        if first != row and (time[first], price[first]) != (time[row], price[row]):
            raise InputError(
                f"{table.where(first)} and {table.lines[row]} give trade {trade} different fills: "
                "keep one export in a file."
            )
    trades = range(int(number.min()), int(number.max()) + 1)
    if last_may_lack_exit and trades[-1] in entries:
        exits.setdefault(trades[-1], entries[trades[-1]])
    for trade in trades:
        if trade not in entries or trade not in exits:
            raise InputError(
                f"{table.label} lacks the {'exit' if trade in entries else 'entry'} of trade "
                f"{trade}: export the whole list again, and delete no rows between its trades."
            )
    return np.array([entries[n] for n in trades]), np.array([exits[n] for n in trades])


def _require_column(table: Table, place: int | None, title: str) -> int:
    if place is None:
        raise InputError(
            f"{table.label} is a list of trades without a column like {title!r}: export it again, "
            "with TradingView set to English."
        )
    return place


def _with_currency(table: Table, pattern: str) -> tuple[int | None, str]:
    """The column whose title is like ``Price USD``, and that currency, which may be absent."""
    for place, title in enumerate(table.titles):
        if match := re.fullmatch(pattern, title, re.IGNORECASE):
            return place, match["currency"].upper()
    return None, ""


def _text(table: Table, place: int) -> pl.Series:
    return table.column(place).cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()


def _signals(table: Table) -> pl.Series:
    place = table.find(["signal"])
    return pl.repeat("", len(table), eager=True) if place is None else _text(table, place)
