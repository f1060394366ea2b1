"""From what is wanted and what is stored to downloads, with the providers working side by side."""

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

from evopine import progress
from evopine.errors import EvopineError, InputError
from evopine.market.bars import Bars
from evopine.market.catalog import SeriesDeclaration
from evopine.market.inventory import Stored
from evopine.market.market import Market
from evopine.market.names import asset_name
from evopine.market.providers.address import OFFLINE, is_switched_off, mirror
from evopine.market.providers.exchange import Exchange, exchange_name
from evopine.market.providers.history import download_history
from evopine.market.providers.link import Link, ProviderError, Unavailable
from evopine.market.providers.outside import coin_metrics_series, fred_series, window_notes
from evopine.market.providers.paging import DAILY
from evopine.market.providers.storing import Downloads, Failure
from evopine.market.resample import resample
from evopine.market.series import Series
from evopine.market.timeframe import DAY_SECONDS, Timeframe, to_seconds

OVERLAP_BARS = 100
OVERLAP_DAYS = 90

_SERIES_PROVIDERS = {
    "fred": ("FRED", fred_series),
    "coinmetrics": ("Coin Metrics", coin_metrics_series),
}
# Shares of the progress bar: a market takes dozens of requests or more, and a series one.
_MARKET_STEPS, _SERIES_STEPS = 1000, 30

OnProgress = Callable[[float], None]
_Found = tuple[Bars | Series, list[str]]
"""What a job downloaded, and its notes."""


@dataclass
class _Job:
    provider: str
    steps: int
    run: Callable[[OnProgress], _Found]
    steps_done: int = 0

    def outcome(self, advance: progress.Advance) -> _Found | EvopineError:
        def on_progress(share: float) -> None:
            steps = max(0, int(share * self.steps) - self.steps_done)
            self.steps_done += steps
            advance(steps)

        try:
            return self.run(on_progress)
        except EvopineError as error:
            return error
        finally:
            on_progress(1)


class Downloader:
    """Collects what is wanted, refusing bad names at once, and then downloads all of it.

    Whatever is stored already is taken up a little before its end, so that revisions show.
    ``since`` goes further back, and ``recheck`` to the start. A market's bar that had closed by
    ``due`` is waited for, if its exchange is still completing it.
    """

    def __init__(
        self, stored: Stored, staging: Path, since: int | None, due: int | None, *, recheck: bool
    ) -> None:
        self._markets = {one.market: one for one in stored.bars}
        self._stored = stored
        self._staging, self._since, self._due, self._recheck = staging, since, due, recheck
        self._stop = Event()
        self._links: dict[str, Link] = {}
        self._exchanges: dict[str, Exchange] = {}
        self._jobs: dict[str, _Job] = {}

    def want_market(self, market: Market) -> ProviderError | None:
        """Add a market. If its exchange does not answer, return why; ``run`` will then fail it."""
        asset, timeframe = market.asset, market.timeframe
        exchange = self._exchange(exchange_name(asset))
        source, silence = exchange.source_for(timeframe), None
        try:
            exchange.listing(asset)
        except ProviderError as error:
            silence = error
        # Readers prefer stored bars to resampled ones, so those are the bars to continue.
        target = timeframe if market in self._markets else source
        name = Market.of(asset, target)
        since = self._market_start(name)

        def run(on_progress: OnProgress) -> _Found:
            bars, notes = self._history(
                name, exchange, asset, source, since, self._due, on_progress
            )
            bars = resample(bars, target)
            if not len(bars):
                raise ProviderError(f"No whole {target} bar was served: try an earlier --since.")
            return bars, notes

        self._jobs[name] = _Job(exchange.link.name, _MARKET_STEPS, run)
        return silence

    def want_series(self, declared: SeriesDeclaration) -> None:
        """Add a series. A new one comes whole, as its columns warm up on its own history."""
        stored, since = self._stored.series_named(declared.name), None
        if stored and self._since is None and not self._recheck:
            since = to_seconds(stored.last) - OVERLAP_DAYS * DAY_SECONDS
            since = max(since, to_seconds(stored.first))
        id_ = declared.provider_id or ""
        if not id_ or (declared.provider != "fred" and not all(id_.partition(":"))):
            raise InputError(
                f"The series {declared.name} needs a provider_id like DGS10 (fred), btc:TxCnt "
                "(coinmetrics) or coinbaseexchange:ETH/BTC (ccxt): correct its declaration."
            )
        if declared.provider in _SERIES_PROVIDERS:
            provider, download = _SERIES_PROVIDERS[declared.provider]
            link = self._link(provider)

            def run(_: OnProgress) -> _Found:
                series = download(link, declared, since)
                return series, window_notes(link, id_, series, since)

            job = _Job(provider, _SERIES_STEPS, run)
        else:
            asset = asset_name(id_)
            exchange = self._exchange(exchange_name(asset))
            closes = partial(self._daily_closes, declared.name, exchange, asset, since)
            job = _Job(exchange.link.name, _SERIES_STEPS, closes)
        self._jobs[declared.name] = job

    def run(self) -> Downloads:
        """Download everything. A failure costs only its own market or series."""
        providers = list(dict.fromkeys(job.provider for job in self._jobs.values()))
        if not providers:
            return Downloads()
        if all(map(is_switched_off, providers)):
            raise InputError(f"Nothing can be fetched while {OFFLINE} is set: unset it.")
        outcomes: dict[str, _Found | EvopineError] = {}
        total = sum(job.steps for job in self._jobs.values())
        with (
            progress.task(f"Fetching from {', '.join(providers)}", total) as advance,
            ThreadPoolExecutor(len(providers)) as pool,
        ):
            try:
                queues = [
                    pool.submit(copy_context().run, self._work_through, provider, advance)
                    for provider in providers
                ]
                # Polars' signal handler restarts an untimed wait, which Ctrl-C then cannot end.
                while wait(queues, timeout=0.2).not_done:
                    pass
                for queue in queues:
                    outcomes |= queue.result()
            finally:
                # After Ctrl-C, the pool would otherwise wait for every download to end.
                self._stop.set()
        in_order = [(name, outcomes[name]) for name in self._jobs]
        found = {name: one for name, one in in_order if isinstance(one, tuple)}
        return Downloads(
            [data for data, _ in found.values() if isinstance(data, Bars)],
            [data for data, _ in found.values() if isinstance(data, Series)],
            [Failure(name, str(error)) for name, error in in_order if name not in found],
            [f"{name}: {note}" for name, (_, notes) in found.items() for note in notes],
        )

    def discard_pages(self, failures: Sequence[Failure]) -> None:
        """Remove the staged pages of all but ``failures``, once the rest is stored."""
        for name in self._jobs.keys() - {failure.name for failure in failures}:
            shutil.rmtree(self._staging / name, ignore_errors=True)
        with suppress(OSError):
            self._staging.rmdir()

    def _work_through(
        self, provider: str, advance: progress.Advance
    ) -> dict[str, _Found | EvopineError]:
        jobs = {name: job for name, job in self._jobs.items() if job.provider == provider}
        outcomes = {name: job.outcome(advance) for name, job in jobs.items()}
        failed = [name for name, one in outcomes.items() if isinstance(one, Unavailable)]
        # A provider that delivered something is not down, so its failures may have passed.
        if any(isinstance(one, tuple) for one in outcomes.values()):
            outcomes |= {name: jobs[name].outcome(advance) for name in failed}
        return outcomes

    def _market_start(self, market: Market) -> int | None:
        stored = self._markets.get(market)
        if stored is None:
            return self._since
        first = to_seconds(stored.first)
        overlap = max(first, to_seconds(stored.last) - OVERLAP_BARS * market.timeframe.seconds)
        if self._since is not None:
            # A later start would leave a hole.
            return min(self._since, overlap)
        return first if self._recheck else overlap

    def _history(
        self,
        name: str,
        exchange: Exchange,
        asset: str,
        source: Timeframe,
        since: int | None,
        due: int | None,
        on_progress: OnProgress,
    ) -> tuple[Bars, list[str]]:
        staging = self._staging / name / f"{asset}_{source}"
        listing = exchange.listing(asset)
        return download_history(exchange, listing, source, since, due, staging, on_progress)

    def _daily_closes(
        self, name: str, exchange: Exchange, asset: str, since: int | None, on_progress: OnProgress
    ) -> _Found:
        source = exchange.source_for(DAILY)
        # No bar reads a series' newest day, so that is not waited for.
        bars, notes = self._history(name, exchange, asset, source, since, None, on_progress)
        days = resample(bars, DAILY)
        return Series(name, days.time, days.close), notes

    def _link(self, provider: str) -> Link:
        mirror(provider)  # A mistyped mirror is refused before anything is downloaded.
        return self._links.setdefault(provider, Link(provider, self._stop))

    def _exchange(self, name: str) -> Exchange:
        if name not in self._exchanges:
            self._exchanges[name] = Exchange(self._link(name))
        return self._exchanges[name]
