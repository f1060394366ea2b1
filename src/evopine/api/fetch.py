"""Downloading bars and outside series into a workspace."""

from datetime import UTC, date, datetime
from pathlib import Path

from evopine.api.arguments import Names, as_date, listed
from evopine.api.defaults import schema_for
from evopine.errors import InputError
from evopine.features.schema import load_schema
from evopine.market.names import asset_name
from evopine.market.providers.fetch import Fetch, fetch_by_name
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
    """Download markets and series; with no names, update all that is stored and can be fetched.

    Args:
        assets, tfs: The markets. A stored asset needs no ``tfs``. A bad name changes nothing.
        schema: Whose outside series to fetch. Markets come with those of the usual schema.
        series: More series, by their names in the catalog or the schema.
        since: The first day to download, in place of all history or all that is new.
        replace: Take the provider's revisions of stored values. Otherwise those stay.
        workspace: The workspace's folder.

    Returns:
        What changed, and the ``failures`` that a provider did not deliver. The rest is stored.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> evopine.fetch_data("COINBASE_BTCUSD", "1D", workspace=space).failures  # doctest: +SKIP
        ()
    """
    day, now, space = as_date(since, "--since"), datetime.now(UTC), Workspace.at(workspace)
    if day and day > now.date():
        raise InputError(f"--since {day} lies in the future: give an earlier date.")
    if assets is None and tfs is not None:
        raise InputError("--tfs goes with --assets: name the markets, or leave both out.")
    # A signal or a refresh that follows needs the newest bar, while a training can do without it.
    due = int(now.timestamp()) if space.live.is_dir() else None
    return fetch_by_name(
        Fetch(space, to_seconds(day) if day else None, replace, due),
        [] if assets is None else list(map(asset_name, listed(assets, "--assets"))),
        [] if tfs is None else list(map(Timeframe.parse, listed(tfs, "--tfs"))),
        [] if series is None else listed(series, "--series"),
        schema,
        load_schema(schema_for(schema)).series,
    )
