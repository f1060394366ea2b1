"""A fetch: choosing what to download, and storing it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from evopine import progress
from evopine.errors import InputError, RefusedError
from evopine.market.catalog import CATALOG, SeriesDeclaration
from evopine.market.inventory import Stored
from evopine.market.market import Market
from evopine.market.names import absence_message, name_key
from evopine.market.providers.address import is_switched_off
from evopine.market.providers.storing import Downloads, Fetched, store_downloads
from evopine.market.resample import can_resample
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe
from evopine.workspace.layout import Workspace

_LICENCE = (
    "Coin Metrics' community data is licensed CC BY-NC 4.0: for non-commercial use only. The "
    "price schema does without it."
)


def fetch_if_missing(
    workspace: Workspace, market: Market, series: Sequence[SeriesDeclaration]
) -> Fetched | None:
    """Fetch a market that is not stored, with a schema's ``series``.

    Without the bars nothing is stored. A series that fails is noted and returned, not raised.
    """
    if Store(workspace).sources(market):
        return None
    fetch = Fetch(workspace)
    if fetch.is_synthetic:
        return None
    try:
        if no_answer := fetch.downloader.want_market(market):
            raise no_answer
    except (InputError, RefusedError) as error:
        raise InputError(f"{_absence_message(market, fetch.stored)} {error}") from error
    fetch.want_series(series)
    downloads = fetch.downloader.run()
    if not downloads.bars:
        # The market was wanted first, so its failure comes first.
        failure = downloads.failures[0]
        raise RefusedError(
            f"Could not fetch {failure.name}. {failure.error} Nothing was stored, and the same "
            "command resumes."
        )
    return fetch.finish(downloads, note_failures=True)


def fetch_missing_series(
    workspace: Workspace, asset: str, series: Sequence[SeriesDeclaration]
) -> Fetched | None:
    """Get those ``series`` that are not stored, for a market that came from an exchange.

    A user who only imports files may have no network, and is not kept waiting for one. Failures are
    noted: the user may have accepted the loss.
    """
    store = Store(workspace)
    stored = store.inventory()
    lacking = [one for one in series if one.provider and not stored.series_named(one.name)]
    if not store.was_fetched(asset) or all(is_switched_off(str(one.provider)) for one in lacking):
        return None
    fetch = Fetch(workspace)
    fetch.want_series(lacking)
    return fetch.finish(note_failures=True)


def fetch_newer(
    workspace: Workspace,
    market: Market,
    series: Sequence[SeriesDeclaration],
    *,
    has_ready_made: bool,
    due: int | None = None,
) -> Fetched:
    """Bring a model's bars and series up to date, waiting for the bars that had closed by ``due``.

    Failures are noted and returned, not raised: the caller decides whether the data is too old.
    """
    fetch, timeframe = Fetch(workspace, due=due), market.timeframe
    if fetch.is_synthetic:
        return Fetched()
    held = fetch.stored.timeframes(market.asset)
    finer = [] if timeframe in held else [one for one in held if can_resample(one, timeframe)]
    for one in finer or [timeframe]:
        fetch.want_if_fetchable(Market.of(market.asset, one), has_ready_made=has_ready_made)
    fetch.want_series([one for one in series if one.provider])
    return fetch.finish(note_failures=True)


def fetch_by_name(
    fetch: "Fetch",
    assets: Sequence[str],
    timeframes: Sequence[Timeframe],
    series: Sequence[str],
    schema: str | Path | None,
    own: Sequence[SeriesDeclaration],
) -> Fetched:
    """Fetch what the user names, or with no names all that is stored and can be fetched.

    ``own`` are the series of the named ``schema`` or the usual one. They come with any market.
    """
    if fetch.is_synthetic:
        raise InputError("This workspace holds synthetic data: choose another with --workspace.")
    declared = [*(own if schema or assets else ()), *(_declaration(name, own) for name in series)]
    for asset in assets:
        if not (wanted := timeframes or fetch.stored.timeframes(asset)):
            raise InputError(f"{asset} is not stored yet: give its timeframes, as in --tfs 6H.")
        for timeframe in wanted:
            fetch.downloader.want_market(Market.of(asset, timeframe))
    if not (assets or series or schema):
        if not fetch.stored.bars and not fetch.stored.series:
            raise InputError(
                "Nothing is stored yet: name a market, as in --assets COINBASE_BTCUSD --tfs 6H."
            )
        for held in fetch.stored.bars:
            fetch.want_if_fetchable(held.market, has_ready_made=bool(held.ready_made))
        declared = [
            it for it in _catalog(own).values() if it.provider and fetch.has_series(it.name)
        ]
    elif not assets and not any(one.provider for one in declared):
        raise InputError(f"The schema {schema} has no series to fetch: name markets with --assets.")
    fetch.want_series(declared)
    return fetch.finish()


class Fetch:
    """One fetch: say what is wanted, then ``finish``."""

    def __init__(
        self,
        home: Workspace,
        since: int | None = None,
        replace: bool = False,
        due: int | None = None,
    ) -> None:
        # Only here, so that work on stored data never pays for importing ccxt.
        from evopine.market.providers.downloader import Downloader

        self._store, self._replace = Store(home), replace
        self._notes: list[str] = []
        self._wanted: dict[str, SeriesDeclaration] = {}
        self.stored = self._store.inventory()
        self.is_synthetic = any(market.synthetic for market in self.stored.bars)
        self.downloader = Downloader(self.stored, home.downloads, since, due, recheck=replace)

    def has_series(self, name: str) -> bool:
        return self.stored.series_named(name) is not None

    def want_if_fetchable(self, market: Market, *, has_ready_made: bool) -> None:
        why = "New bars would lack its ready-made columns: import a newer export."
        if not has_ready_made:
            try:
                self.downloader.want_market(market)
                return
            except InputError as error:
                why = str(error)
        self._notes.append(f"Skipped {market}. {why}")

    def want_series(self, declared: Sequence[SeriesDeclaration]) -> None:
        for one in declared:
            if one.provider:
                self.downloader.want_series(one)
                self._wanted[one.name] = one
            elif not self.has_series(one.name):
                self._notes.append(f"{_no_source(one)} Until then its columns are inactive.")

    def finish(self, downloads: Downloads | None = None, *, note_failures: bool = False) -> Fetched:
        """Download what is wanted, unless ``downloads`` has it already, and store it."""
        downloads = downloads or self.downloader.run()
        fetched = store_downloads(self._store, downloads, replace=self._replace)
        self.downloader.discard_pages(fetched.failures)
        notes = [*fetched.notes, *self._notes]
        if any(self._wanted[one.name].provider == "coinmetrics" for one in downloads.series):
            notes.append(_LICENCE)
        failed = (one.name for one in fetched.failures if one.name in self._wanted)
        if absent := [name for name in failed if not self.has_series(name)]:
            notes.append(
                f"Without {', '.join(absent)}, a model trained now keeps their columns inactive "
                "for good."
            )
        if note_failures:
            notes += [f"{one.name} was not fetched. {one.error}" for one in fetched.failures]
        for text in notes:
            progress.note(text)
        return dataclasses.replace(fetched, notes=tuple(notes))


def _catalog(own: Sequence[SeriesDeclaration]) -> dict[str, SeriesDeclaration]:
    return {name_key(one.name): one for one in (*CATALOG.values(), *own)}


def _declaration(name: str, own: Sequence[SeriesDeclaration]) -> SeriesDeclaration:
    known = _catalog(own)
    found = known.get(name_key(name))
    if found is None:
        names = ", ".join(one.name for one in known.values() if one.provider)
        raise InputError(
            f"There is no known series {name!r}: pass the --schema that declares its provider, or "
            f"use one of {names}."
        )
    if not found.provider:
        raise InputError(_no_source(found))
    return found


def _no_source(declared: SeriesDeclaration) -> str:
    chart = f"export a 1D chart of {declared.symbol} from TradingView and " * bool(declared.symbol)
    return (
        f"{declared.name} has no free source to fetch from: {chart}run "
        f"`evopine data import FILE --series {declared.name}`."
    )


def _absence_message(market: Market, stored: Stored) -> str:
    if held := ", ".join(map(str, stored.timeframes(market.asset))):
        return f"{market.asset} is stored at {held}, which cannot make {market.tf}."
    return f"{absence_message(market.asset, stored.assets)}."
