"""Downloading bars and outside series into a workspace."""

from datetime import UTC, date, datetime
from pathlib import Path

from evopine.api.arguments import Names, as_date, listed
from evopine.api.defaults import schema_for
from evopine.errors import InputError
from evopine.features.schema import load_schema
from evopine.market.names import asset_name
from evopine.market.providers.fetch import Fetch, declaration, timeframes_to_update, want_stored
from evopine.market.providers.storing import Fetched
from evopine.market.timeframe import Timeframe, to_seconds
from evopine.workspace.layout import Workspace, WorkspaceLike


def fetch_data(
    assets: Names | None = None,
    tfs: Names | None = None,
    *,
    schema: str | Path | None = None,
    series: Names | None = None,
    since: date | str | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> Fetched:
    """Download markets with a schema's series, or with no names all that is stored and fetchable.

    A bad name is an error before anything changes. What a provider fails to deliver is listed in
    the result's ``failures``, and the rest is stored. Stored values stay, unless ``replace``.
    """
    fetch = Fetch(Workspace.at(workspace), _start(since), replace)
    if fetch.is_synthetic:
        raise InputError("This workspace holds synthetic data: choose another with --workspace.")
    if assets is None and tfs is not None:
        raise InputError("--tfs goes with --assets: name the markets, or leave both out.")
    own = load_schema(schema_for(schema)).series
    chosen = own if schema or assets is not None else ()
    named = [] if series is None else listed(series, "--series")
    declared = [*chosen, *(declaration(name, own) for name in named)]
    if assets is not None:
        for asset in map(asset_name, listed(assets, "--assets")):
            named_tfs = [] if tfs is None else list(map(Timeframe.parse, listed(tfs, "--tfs")))
            for timeframe in named_tfs or timeframes_to_update(asset, fetch.stored):
                fetch.downloader.want_market(asset, timeframe)
    elif schema is None and series is None:
        declared = want_stored(fetch, own)
    elif not any(one.provider for one in declared):
        raise InputError(f"The schema {schema} has no series to fetch: name markets with --assets.")
    fetch.want_series(declared)
    return fetch.finish(fetch.downloader.run())


def _start(since: date | str | None) -> int | None:
    if (day := as_date(since, "--since")) is None:
        return None
    if to_seconds(day) > to_seconds(datetime.now(UTC)):
        raise InputError(f"--since {day} lies in the future: give an earlier date.")
    return to_seconds(day)
