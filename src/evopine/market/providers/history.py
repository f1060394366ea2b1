"""A market's final bars, and what the user should know about them."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from itertools import count
from pathlib import Path

import numpy as np

from evopine import progress
from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.market.bars import VALUE_COLUMNS, Bars
from evopine.market.merge import Rows, as_bars
from evopine.market.providers.exchange import Exchange, Listing
from evopine.market.providers.limits import SETTLING_SECONDS
from evopine.market.providers.link import BadRequest, Link, ProviderError
from evopine.market.providers.paging import DAILY, Pager
from evopine.market.quality import check_possible
from evopine.market.timeframe import DAY_SECONDS, Timeframe, iso_date, iso_time, to_seconds

_BEFORE_ANY_EXCHANGE = to_seconds(date(2011, 1, 1))
_ANNOUNCED_PAGES = 100
_POLL_SECONDS = 15


def download_history(
    exchange: Exchange,
    listing: Listing,
    timeframe: Timeframe,
    since: int | None,
    due: int | None,
    staging: Path,
    on_progress: Callable[[float], None],
) -> tuple[Bars, list[str]]:
    """Every final bar from ``since``, or from the first, and notes.

    The bar that had closed last at ``due`` is waited for. ``on_progress`` hears the share done.
    """
    link, step = exchange.link, timeframe.seconds
    market, page_seconds = f"{listing.asset}_{timeframe}", exchange.sure_bars * step
    closed = link.wait_past_close(step, due)
    now = int(link.now())
    end = now - link.limits.lag_seconds
    kept = link.limits.kept_bars
    oldest = (now // step - kept + 1) * step if kept else 0
    start = max(since or 0, _BEFORE_ANY_EXCHANGE, oldest)
    pager, first_day = Pager(exchange, listing, end), None
    if end - start > 3 * page_seconds and DAILY in exchange.timeframes and timeframe != DAILY:
        first_day = pager.first_day(start)
        start = max(start, first_day or 0)
    start -= start % step
    if (expected := math.ceil((end - start) / page_seconds)) >= _ANNOUNCED_PAGES:
        progress.note(f"{market}: about {expected:,} pages from {iso_date(start)}.")

    pages = [np.empty((0, 6))]
    for page, cursor in pager.pages(timeframe, start, staging, traded=start == first_day):
        pages.append(page)
        on_progress(min(1, (cursor - start) / (end - start)))
    table = np.concatenate(pages)
    table = table[table[:, 0] + step <= end]
    if end < closed <= now:
        unsettled = max(start, end - end % step)
        newest, end = _newest_bars(exchange, listing, timeframe, unsettled, due and closed)
        table = np.concatenate([table, newest])
    table = table[np.unique(table[:, 0], return_index=True)[1]]
    impossible = _impossible_rows(table)
    notes = []
    if impossible:
        first = iso_time(table[impossible[0], 0])
        notes.append(f"Left out {len(impossible):,} impossible bar(s), the first at {first}.")
    rows = _as_rows(np.delete(table, impossible, axis=0))
    if not len(rows):
        period = f" since {iso_date(since)}" if since else ""
        raise ProviderError(
            f"{link.name} served no closed bars of {market}{period}: try an earlier --since or "
            "another exchange, or import a file."
        )
    bars = replace(as_bars(listing.asset, timeframe, rows), tick=listing.tick, lot=listing.lot)
    notes += _late_start(bars, link, since, first_day, oldest, pager.refusal)
    notes += _oddities(bars, link.name, end)
    if end < closed <= now:
        notes.append(
            f"Left out the bar that closed at {iso_time(closed)}, which {link.name} may still be "
            f"completing. A fetch from {iso_time(closed + link.limits.lag_seconds)} on gets it."
        )
    return bars, notes


def _newest_bars(
    exchange: Exchange, listing: Listing, timeframe: Timeframe, start: int, awaited: int | None
) -> tuple[Floats, int]:
    """The final bars from ``start`` on, and the time up to which bars are final.

    An exchange's answer may be minutes old, and each differently so. A bar is final if the same
    answer has a later one, or once no answer can be that old. The close ``awaited`` is waited for.
    """
    link, step = exchange.link, timeframe.seconds
    for attempt in count():
        now = int(link.now())
        page = exchange.page(listing, timeframe, start)
        shown = min(int(page[:, 0].max(initial=0)), now - SETTLING_SECONDS)
        final = max(shown, now - link.limits.lag_seconds)
        if not awaited or final >= awaited or attempt * _POLL_SECONDS > link.limits.lag_seconds:
            break
        if not attempt:
            progress.note(f"Waiting for {link.name} to complete its last bar.")
        link.wait(_POLL_SECONDS)
    return page[page[:, 0] + step <= final], final


def _late_start(
    bars: Bars,
    link: Link,
    since: int | None,
    first_day: int | None,
    oldest: int,
    refusal: BadRequest | None,
) -> list[str]:
    """Why the bars begin later than was asked for, or than the market may have."""
    first, wanted = int(bars.time[0]), since or first_day
    remedy = "For earlier bars, use another exchange or import a file."
    if (since or 0) < oldest and first < oldest + 2 * DAY_SECONDS:
        return [
            f"{link.name} serves only its last {link.limits.kept_bars:,} bars of {bars.timeframe}, "
            f"and so nothing before {iso_time(first)}. {remedy}"
        ]
    if refusal:
        return [f"{link.name} serves nothing before {iso_time(first)} ({refusal.said}). {remedy}"]
    if wanted and first >= wanted + DAY_SECONDS:
        return [f"{link.name} serves nothing from {iso_date(wanted)} until {iso_time(first)}."]
    if not since and not link.limits.page_bars:
        # Of an exchange whose limits are not known, a listing cannot be told from a cut.
        return [f"{link.name} serves nothing before {iso_time(first)}. The market may be older."]
    return []


def _oddities(bars: Bars, provider: str, end: int) -> list[str]:
    step, notes = bars.timeframe.seconds, []
    if bars.close_time[-1] + step <= end:
        notes.append(f"{provider} serves nothing after {iso_time(bars.time[-1])}.")
    if len(stray := bars.time[bars.time % step != 0]):
        notes.append(
            f"Kept {len(stray):,} bar(s) that open off the UTC boundaries, the first at "
            f"{iso_time(stray[0])}."
        )
    return notes


def _as_rows(table: Floats) -> Rows:
    time, *values = np.ascontiguousarray(table.T)
    return Rows(time.astype(np.int64), dict(zip(VALUE_COLUMNS, values, strict=True)))


def _impossible_rows(table: Floats) -> list[int]:
    """The rows that the store would refuse, found by halving. Nobody can correct them at source."""
    try:
        check_possible(_as_rows(table).columns, str)
    except InputError:
        if len(table) == 1:
            return [0]
        half = len(table) // 2
        return _impossible_rows(table[:half]) + [half + at for at in _impossible_rows(table[half:])]
    return []
