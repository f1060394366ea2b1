"""Which columns of a table are the prices, the volume and the user's own ready-made features."""

import re
from collections.abc import Sequence

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.market.bars import PRICE_COLUMNS, VALUE_COLUMNS
from evopine.market.files.dated import Dated, Note
from evopine.market.files.numbers import DecimalMark, holds_numbers, to_numbers
from evopine.market.files.table import Table, is_empty
from evopine.market.files.titles import bare_key, is_extra, title_key
from evopine.market.files.unnamed_bars import refuse_unnamed_bars

# Any table may have such titles, so they are prices only if the table then has all four.
_VAGUE_TITLES = {"o", "h", "l", "c", "max", "min"}
_FEWEST_BARS_TO_SHOW_NO_VOLUME = 20


def is_metatrader(table: Table) -> bool:
    """Whether the table is an export of MetaTrader 5, or of 4, which has no header."""
    if any(table.titles):
        return "<date>" in map(str.lower, table.titles) and table.place("ticks") is not None
    return bool(re.match(r"\d{4}\.\d\d\.\d\d", str(table.column(0)[0])))


def price_places(source: Dated) -> dict[str, int]:
    """The columns of those of the four prices that the table has."""
    table = source.table
    found = {name: place for name in PRICE_COLUMNS if (place := table.place(name)) is not None}
    if not any(table.titles):
        wanted, free = [name for name in PRICE_COLUMNS if name not in found], _unnamed(source)
        found |= dict(zip(wanted, free, strict=False)) if len(free) >= len(wanted) else {}
        return {name: found[name] for name in PRICE_COLUMNS if name in found}
    bare = {name: found.get(name, table.place(name, bare_key)) for name in PRICE_COLUMNS}
    if len(whole := {name: at for name, at in bare.items() if at is not None}) == len(bare):
        return whole
    return {
        name: at
        for name, at in found.items()
        if at in table.named or title_key(table.titles[at]) not in _VAGUE_TITLES
    }


def unique_names(titles: Sequence[str]) -> list[str]:
    """The titles with repeats numbered from the left: ``Plot``, ``Plot_2``, ``Plot_3``.

    A title that is unique stays as it is, so a number that another column has is passed over.
    """
    taken, names = {"time", *VALUE_COLUMNS}, []
    for title in titles:
        name, number = title, 1
        while name in taken or (number > 1 and name in titles):
            number += 1
            name = f"{title}_{number}"
        taken.add(name)
        names.append(name)
    return names


def bar_columns(source: Dated, decimal: DecimalMark | None, note: Note) -> dict[str, Floats]:
    """The four prices, the volume (NaN if there is none), and then each ready-made column."""
    table, prices = source.table, price_places(source)
    if missing := [name for name in PRICE_COLUMNS if name not in prices]:
        refuse_unnamed_bars(source, numbers_by_place(source, decimal))
        raise InputError(
            f"{table.label} has no {', '.join(missing)} column: bars need open, high, low and "
            f"close. {table.how_to_map()} To import one column as an outside series, pass --series "
            "NAME."
        )
    rest = [place for place in source.others if place not in prices.values()]
    volume = table.place("volume")
    if any(table.titles):
        rest = _numeric(table, [at for at in rest if not _is_providers(table, at)], volume, note)
    else:
        free = [place for place in _unnamed(source) if place in rest]
        if volume is None and free:
            volume = free[_has_average_price(table, prices, free)]
        rest = [at for at in rest if at == volume or table.named.get(at) == "other"]
    places = [*prices.values(), *rest]
    if is_metatrader(table) and not table.column(places[0]).cast(str).str.contains(",").any():
        # MetaTrader groups no thousands, so a price of 109.123 yen is in no doubt.
        decimal = decimal or "point"
    numbers = to_numbers(table, places, decimal)
    columns = dict(zip(prices, numbers, strict=False))
    extras = dict(zip(rest, numbers[len(prices) :], strict=True))

    columns["volume"] = _take_volume(table, extras, volume, columns["close"], note)
    return columns | _by_title(table, extras)


def own_columns(source: Dated, decimal: DecimalMark | None, note: Note) -> dict[str, Floats]:
    """The ready-made columns of a table without prices, and any volume."""
    table, volume = source.table, source.table.place("volume")
    if volume is not None and volume not in table.named and table.find(["volume"]) != volume:
        # Among features, "vol" is more likely a volatility.
        volume = None
    places = [at for at in source.others if table.titles[at] or not _is_providers(table, at)]
    places = _numeric(table, places, volume, note)
    extras = dict(zip(places, to_numbers(table, places, decimal), strict=True))
    refuse_unnamed_bars(source, extras)
    return ({} if volume is None else {"volume": extras.pop(volume)}) | _by_title(table, extras)


def numbers_by_place(source: Dated, decimal: DecimalMark | None) -> dict[int, Floats]:
    """Each column of numbers."""
    places = [place for place in source.others if holds_numbers(source.table.column(place))]
    return dict(zip(places, to_numbers(source.table, places, decimal), strict=True))


def _by_title(table: Table, extras: dict[int, Floats]) -> dict[str, Floats]:
    titles = [table.titles[place] or f"column_{place + 1}" for place in extras]
    return dict(zip(unique_names(titles), extras.values(), strict=True))


def _unnamed(source: Dated) -> list[int]:
    """The columns that their order must explain. A ticker may stand before or after the time."""
    table = source.table
    free = [place for place in source.others if place not in table.named]
    return [at for at in free if at > 2 or holds_numbers(table.column(at))]


def _has_average_price(table: Table, prices: dict[str, int], rest: list[int]) -> bool:
    """Whether a price stands before the volume, as in the untitled rows of Kraken's API."""
    if len(rest) < 2:
        return False
    low, sixth, high = (
        table.column(place).head(1000).cast(float, strict=False).to_numpy()
        for place in (prices["low"], rest[0], prices["high"])
    )
    # Kraken writes zero for a bar without trades.
    return bool(np.any(sixth > 0) and np.all((sixth == 0) | ((low <= sixth) & (sixth <= high))))


def _is_providers(table: Table, place: int) -> bool:
    title = table.titles[place]
    if place in table.named:
        return False
    if not title:
        # A data frame's index, or what a separator at the end of each line leaves.
        return place == 0 or is_empty(table.column(place))
    # Stooq repeats the timeframe on each line, and an open interest of zero.
    is_filler = title.upper() in ("<PER>", "<OPENINT>") and table.column(place).n_unique() == 1
    return not _is_chart(table) and (is_extra(title) or is_filler or title.upper() == "<SPREAD>")


def _is_chart(table: Table) -> bool:
    """TradingView adds nothing of its own, and a plot may have any title."""
    return table.titles[:5] == ("time", *PRICE_COLUMNS)


def _numeric(table: Table, places: list[int], volume: int | None, note: Note) -> list[int]:
    numeric = [at for at in places if at == volume or holds_numbers(table.column(at))]
    known = {*numeric, *table.places("symbol")}
    if ignored := [table.titles[at] for at in places if at not in known]:
        note(f"Left out, as not numbers: {', '.join(map(repr, ignored))}.")
    return numeric


def _take_volume(
    table: Table, extras: dict[int, Floats], place: int | None, close: Floats, note: Note
) -> Floats:
    """The volume in units of the asset. The columns that it accounts for leave ``extras``."""
    volume = None if place is None else extras.pop(place)
    if volume is None and (pair := _base_and_quote(table, extras, close)):
        volume, _ = (extras.pop(place) for place in pair)
    with_unit = None if _is_chart(table) else table.place("volume", bare_key)
    if volume is None and with_unit is not None:
        volume = extras.pop(with_unit, None)
    ticks = extras.pop(at, None) if (at := table.place("ticks")) is not None else None
    if ticks is not None and (volume is None or not np.any(volume > 0)):
        note("No traded volume, so the tick volume stands in for it.")
        return ticks
    if volume is None or (len(volume) >= _FEWEST_BARS_TO_SHOW_NO_VOLUME and not volume.any()):
        return np.full(len(close), np.nan)
    return volume


def _base_and_quote(
    table: Table, extras: dict[int, Floats], close: Floats
) -> tuple[int, int] | None:
    """Two volumes whose ratio is the price. Titles cannot be trusted to say which is which."""
    places = [place for place in extras if title_key(table.titles[place]).startswith("vol")]
    places = [place for place in places if place not in table.named]
    if len(places) != 2:
        return None
    one, other = (extras[place] for place in places)
    traded = (one > 0) & (other > 0) & (close > 0)
    if not traded.any():
        return None
    ratio, price = np.log(other[traded] / one[traded]), np.log(close[traded])
    as_is, swapped = np.median(np.abs(ratio - price)), np.median(np.abs(ratio + price))
    if min(as_is, swapped) > 0.1:
        return None
    return (places[0], places[1]) if as_is <= swapped else (places[1], places[0])
