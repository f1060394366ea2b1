"""The splits that a table of bars declares."""

import numpy as np

from evopine.market.files.bar_columns import price_places
from evopine.market.files.dated import Dated
from evopine.market.files.numbers import DecimalMark, holds_numbers, to_numbers
from evopine.market.files.titles import title_key

_SPLIT_TITLES = ("splitcoefficient", "splitfactor", "splitratio", "stocksplits", "splits")
_ADJUSTED_TITLES = ("adjustedclose", "adjclose")
# An adjusted close also steps at each dividend, by less than this.
_SMALLEST_IMPLIED_SPLIT = 1.19
_SMALLEST_PLAIN_SPLIT = 1.24


def declared_splits(source: Dated, decimal: DecimalMark | None) -> dict[int, float]:
    """New shares for one old, by the first bar's time: from splits, or else adjusted closes."""
    table = source.table
    stated, adjusted = (table.find(titles) for titles in (_SPLIT_TITLES, _ADJUSTED_TITLES))
    place = adjusted if stated is None else stated
    if place is None or not holds_numbers(table.column(place)):
        return {}
    order = np.argsort(source.times.utc)
    close, given = to_numbers(table, [price_places(source)["close"], place], decimal)
    known = order[(given[order] > 0) & (close[order] > 0)]
    time, ratio = source.times.utc[known], given[known]
    if stated is None:
        level = ratio / close[known]
        time, ratio = time[1:], (level[1:] / level[:-1])
        ratio[np.maximum(ratio, 1 / ratio) < _SMALLEST_IMPLIED_SPLIT] = 1.0
    elif title_key(table.titles[stated]) == "stocksplits":
        # Yahoo adjusts its prices, and a real gap on the day must not pass for a small split.
        ratio[np.maximum(ratio, 1 / ratio) < _SMALLEST_PLAIN_SPLIT] = 1.0
    splits = np.isfinite(ratio) & (ratio != 1)
    return dict(zip(time[splits].tolist(), ratio[splits].tolist(), strict=True))
