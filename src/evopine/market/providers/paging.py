"""Walking through a market's pages of bars. Finished pages wait on disk until they are stored."""

import io
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from evopine.arrays import Floats
from evopine.market.providers.exchange import Exchange, Listing
from evopine.market.providers.link import BadRequest
from evopine.market.timeframe import DAY_SECONDS, Timeframe
from evopine.workspace.atomic import replacing

DAILY = Timeframe.parse("1D")


class Pager:
    """The pages of one market, as far as the bars that close by ``end``.

    ``refusal`` is the exchange's answer to the range just before the first bars, if it refused that.
    """

    def __init__(self, exchange: Exchange, listing: Listing, end: int) -> None:
        self._exchange, self._listing, self._end = exchange, listing, end
        self.refusal: BadRequest | None = None

    def first_day(self, start: int) -> int | None:
        """When trading began. A few daily pages spare thousands of empty finer ones."""
        pages = self.pages(DAILY, start - start % DAY_SECONDS)
        return next((int(page[:, 0].min()) for page, _ in pages if len(page)), None)

    def pages(
        self, timeframe: Timeframe, start: int, staging: Path | None = None, *, traded: bool = False
    ) -> Iterator[tuple[Floats, int]]:
        """Each page, and where the next starts. ``traded`` says that the first day has trades."""
        step, end = timeframe.seconds, self._end
        page_seconds = self._exchange.sure_bars * step
        cursor, has_begun = start, False
        while cursor + step <= end:
            try:
                page = self._page(timeframe, cursor, staging)
            except BadRequest as refusal:
                # Exchanges word "too early" in many ways, so a later range is simply tried.
                later = range(0) if has_begun else range(cursor + step, end - step + 1, step)
                if (accepted := _first(later, partial(self._accepts, timeframe))) is None:
                    raise
                self.refusal, cursor, traded = refusal, accepted, False
                continue
            if len(page):
                # A short page may be a lower cap than we know of.
                cursor, has_begun = (int(page[:, 0].max()) // step + 1) * step, True
            else:
                cursor += page_seconds
            if not has_begun:
                self.refusal = None
                if traded and cursor >= start + DAY_SECONDS:
                    # The day has trades and no bars, so these are kept for less long than days are.
                    later, traded = range(cursor, end - page_seconds, page_seconds), False
                    cursor = _first(later, partial(self._has_bars, timeframe)) or cursor
            yield page, cursor

    def _page(self, timeframe: Timeframe, start: int, staging: Path | None) -> Floats:
        path = staging / f"{start}.npy" if staging else None
        if path and (staged := _staged(path)) is not None:
            return staged
        page, step = self._exchange.page(self._listing, timeframe, start), timeframe.seconds
        covered = start + self._exchange.sure_bars * step
        if path and len(page) and max(page[:, 0].max() + step, covered) <= self._end:
            _stage(path, page)
        return page

    def _accepts(self, timeframe: Timeframe, start: int) -> bool:
        try:
            self._page(timeframe, start, None)
        except BadRequest:
            return False
        return True

    def _has_bars(self, timeframe: Timeframe, start: int) -> bool:
        return len(self._page(timeframe, start, None)) > 0


def _first(starts: range, holds: Callable[[int], bool]) -> int | None:
    """The first start at which something ``holds``, by halving. None unless it does at the last."""
    if not starts or not holds(starts[-1]):
        return None
    return starts[bisect_left(starts[:-1], True, key=holds)]


def _staged(path: Path) -> Floats | None:
    try:
        page: Floats = np.load(path)
    except (FileNotFoundError, ValueError, EOFError):
        return None
    return page


def _stage(path: Path, page: Floats) -> None:
    # Another fetch of the same market may finish first and clear the folder.
    with suppress(FileNotFoundError), replacing(path) as scratch:
        # NumPy's own error for a full disk does not say that it is one.
        np.save(content := io.BytesIO(), page)
        scratch.write_bytes(content.getbuffer())
