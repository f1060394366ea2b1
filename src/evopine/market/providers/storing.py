"""Putting downloads into the store, and saying what came of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.inventory import Stored
from evopine.market.merge import Change
from evopine.market.quality import find_gaps
from evopine.market.remarks import around, remarks
from evopine.market.series import Series
from evopine.market.store import Changes, Store
from evopine.market.timeframe import to_datetime
from evopine.results import Result

_NOTHING = Stored((), ())


@dataclass(frozen=True)
class Failure:
    """A market or series that was not fetched, and of which nothing was stored."""

    name: str
    error: str


@dataclass(frozen=True)
class Gap:
    """``bars`` bars are absent after the one that opens at ``after``."""

    market: str
    after: datetime
    bars: int


@dataclass(frozen=True, eq=False)
class Downloads:
    """What arrived and what did not."""

    bars: Sequence[Bars] = ()
    series: Sequence[Series] = ()
    failures: Sequence[Failure] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Fetched(Result):
    """What a fetch changed, and what is now stored of those markets and series.

    ``gaps`` lie in the stretch that was downloaded. Revised rows are a change's ``kept`` or
    ``replaced`` ones.
    """

    bars: tuple[Change, ...] = ()
    series: tuple[Change, ...] = ()
    failures: tuple[Failure, ...] = ()
    gaps: tuple[Gap, ...] = ()
    stored: Stored = _NOTHING
    notes: tuple[str, ...] = ()


def store_downloads(store: Store, downloads: Downloads, *, replace: bool) -> Fetched:
    """Add all that arrived in one step. Stored values stay, unless ``replace``."""
    changes, refused = _add(store, downloads.bars, downloads.series, replace)
    markets = {change.name for change in changes.bars}
    notes = list(downloads.notes)
    gaps: list[Gap] = []
    for new in (bars for bars in downloads.bars if bars.market in markets):
        stretch = around(store.bars(new.market), [new])
        notes += remarks(stretch)
        for row, absent in zip(*find_gaps(stretch.time, new.timeframe), strict=True):
            gaps.append(Gap(new.market, to_datetime(stretch.time[row]), int(absent)))
    notes += [_revision(c) for c in (*changes.bars, *changes.series) if c.first_conflict]
    return Fetched(
        changes.bars,
        changes.series,
        (*downloads.failures, *refused),
        tuple(gaps),
        store.inventory(only=changes),
        tuple(notes),
    )


def _add(
    store: Store, bars: Sequence[Bars], series: Sequence[Series], replace: bool
) -> tuple[Changes, list[Failure]]:
    """A market that the store refuses, such as one imported in another zone, blocks no other."""
    add = partial(store.add, replace=replace, keep=not replace, fetched=True)
    try:
        return add(bars, series), []
    except InputError:
        changes: list[Change] = []
        refused = []
        for one in bars:
            try:
                changes += add([one]).bars
            except InputError as error:
                refused.append(Failure(one.market, str(error)))
        rest = add([], series)
        return Changes(tuple(changes), rest.series), refused


def _revision(change: Change) -> str:
    outcome = (
        "They were replaced; models trained on the old values need a new tag."
        if change.replaced
        else "The stored values stay; `evopine data fetch --replace` takes the new ones."
    )
    return (
        f"{change.name}: the provider now differs on {change.replaced + change.kept:,} stored "
        f"row(s), first at {change.first_conflict:%Y-%m-%d %H:%M} UTC. {outcome}"
    )
