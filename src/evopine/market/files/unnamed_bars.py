"""Recognising bars by their numbers, under titles that say nothing."""

import shlex
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.market.bars import PRICE_COLUMNS
from evopine.market.files.dated import Dated

_FEWEST_ROWS, _SAMPLE_ROWS = 3, 500
_MOST_COLUMNS, _MOST_NEIGHBOURS = 50, 6
_LEAST_SHARE_TURNING = 0.25
_LEAST_SHARE_IN_RANGE = 0.7
_LEAST_SHARE_LEAVING_RANGE = 0.1


def refuse_unnamed_bars(source: Dated, columns: Mapping[int, Floats]) -> None:
    """Refuse ``columns``, by their places, if four of them behave as the prices of bars do."""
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
    sample = {place: columns[place][rows] for place in places[:_MOST_COLUMNS]}
    levels = {at: np.median(it[it > 0]) for at, it in sample.items() if np.mean(it > 0) > 0.5}
    found = []
    for first, level in levels.items():
        alike = [at for at in levels if at > first and 1 / 2 < levels[at] / level < 2]
        for rest in combinations(alike[:_MOST_NEIGHBOURS], 3):
            four = (first, *rest)
            if fit := _as_prices(np.array([sample[place] for place in four])):
                found.append((fit[0], [four[at] for at in fit[1]]))
    return dict(zip(PRICE_COLUMNS, min(found)[1], strict=True)) if found else {}


def _as_prices(four: Floats) -> tuple[tuple[float, float], tuple[int, ...]] | None:
    """How badly four columns fit, and which of them are the open, high, low and close.

    Yields of four maturities, or bands round a price, also lie in order. But neither inner column
    follows on from the other, and they seldom change places or leave the range of the row before.
    """
    four = four[:, (four > 0).all(axis=0)]
    if four.shape[1] < _FEWEST_ROWS:
        return None
    low, one, other, high = map(int, np.argsort(four.mean(axis=1), kind="stable"))
    inner = four[[one, other]]
    in_range = ((four[low] <= inner) & (inner <= four[high])).all(axis=0).mean()
    if in_range < _LEAST_SHARE_IN_RANGE or not np.any(four[high] > four[low]):
        return None
    body = inner[1] - inner[0]
    gaps = [np.abs(a[1:] - b[:-1]).mean() for a, b in (inner, inner[::-1])]
    leaves = (inner[:, 1:] < four[low, :-1]) | (inner[:, 1:] > four[high, :-1])
    turns = np.diff(np.sign(body[body != 0])) != 0
    is_lively = leaves.mean(axis=1).min() > _LEAST_SHARE_LEAVING_RANGE and (
        turns.sum() >= _LEAST_SHARE_TURNING * len(turns)
    )
    if not is_lively and min(gaps) >= np.abs(body).mean() / 2:
        return None
    order = (one, high, low, other) if gaps[0] <= gaps[1] else (other, high, low, one)
    return (1 - in_range, min(gaps)), order
