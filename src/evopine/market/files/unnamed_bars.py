"""Recognising bars by their numbers, under titles that say nothing."""

import shlex
from collections.abc import Mapping

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.market.bars import PRICE_COLUMNS
from evopine.market.files.dated import Dated

_FEWEST_ROWS, _SAMPLE_ROWS = 3, 500
_LEAST_SHARE_IN_RANGE = 0.7
_LEAST_SHARE_LEAVING_RANGE = 0.1


def refuse_unnamed_bars(source: Dated, columns: Mapping[int, Floats]) -> None:
    """Refuse ``columns``, by their places, if four neighbours behave as the prices of bars do."""
    table = source.table
    if prices := unnamed_prices(source, columns):
        titles = [title if table.titles.count(title) == 1 else "" for title in table.titles]
        flags = (
            f"--map {shlex.quote(f'{titles[place][:40] or place + 1}={name}')}"
            for name, place in prices.items()
        )
        raise InputError(
            f"{table.label} looks like bars, but its titles do not say which price is which. "
            f"{table.how_to_map('--map TITLE=FIELD, probably ' + ' '.join(flags))} If these are not "
            "prices, map one of them to 'other'."
        )


def unnamed_prices(source: Dated, columns: Mapping[int, Floats]) -> dict[str, int]:
    """The likely places of the four prices, or none."""
    places = [place for place in columns if source.table.named.get(place) != "other"]
    rows = np.argsort(source.times.utc[:_SAMPLE_ROWS], kind="stable")
    for first in range(len(places) - 3):
        four = places[first : first + 4]
        if order := _as_prices(np.array([columns[place][rows] for place in four])):
            return {name: four[at] for name, at in zip(PRICE_COLUMNS, order, strict=True)}
    return {}


def _as_prices(four: Floats) -> tuple[int, ...]:
    """Which of four columns are the open, high, low and close.

    Yields of four maturities, or bands round a price, also lie in order. But neither inner column
    follows on from the other, and at least one stays between the outer two of the row before.
    """
    four = four[:, (four > 0).all(axis=0)]
    if four.shape[1] < _FEWEST_ROWS:
        return ()
    low, one, other, high = map(int, np.argsort(four.mean(axis=1), kind="stable"))
    inner = four[[one, other]]
    in_range = ((four[low] <= inner) & (inner <= four[high])).all(axis=0)
    if in_range.mean() < _LEAST_SHARE_IN_RANGE or np.median(four[high] / four[low]) > 2:
        return ()
    gaps = [np.abs(a[1:] - b[:-1]).mean() for a, b in (inner, inner[::-1])]
    follows_on = min(gaps) < np.abs(inner[0] - inner[1]).mean() / 2
    leaves = (inner[:, 1:] < four[low, :-1]) | (inner[:, 1:] > four[high, :-1])
    has_range = np.any(four[high] > four[low])
    if not has_range or not (follows_on or leaves.mean(axis=1).min() > _LEAST_SHARE_LEAVING_RANGE):
        return ()
    return (one, high, low, other) if gaps[0] <= gaps[1] else (other, high, low, one)
