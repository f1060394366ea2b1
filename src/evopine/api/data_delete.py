"""Removing a market or a series from the store, unless a model still reads it."""

from collections.abc import Callable, Iterator

from evopine.errors import InputError, RefusedError
from evopine.live.live_set import read_live
from evopine.market.inventory import DeletedData
from evopine.market.names import asset_name, name_key, not_stored, series_name
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe
from evopine.runs.tag import all_tags
from evopine.strategy.provenance import DataRecord
from evopine.workspace.layout import Workspace, WorkspaceLike


def delete_data(
    asset: str | None = None,
    tf: str | int | Timeframe | None = None,
    *,
    series: str | None = None,
    force: bool = False,
    workspace: WorkspaceLike = None,
) -> DeletedData:
    """Remove one stored market, or one series, for good.

    Data that a tag or a live model reads is refused unless ``force``: it may be the only copy of
    what they were trained on.
    """
    home = Workspace.at(workspace)
    if asset is not None and tf is not None and series is None:
        return _delete_bars(home, asset_name(asset), Timeframe.parse(tf), force)
    if asset is None and tf is None and series is not None:
        return _delete_series(home, series_name(series), force)
    raise InputError("Name one thing to delete: ASSET TF, or --series NAME.")


def _delete_bars(home: Workspace, asset: str, timeframe: Timeframe, force: bool) -> DeletedData:
    store, name = Store(home), f"{asset}_{timeframe}"
    rows = {f"{one.asset}_{one.tf}": one.rows for one in store.inventory().bars}
    if name not in rows:
        raise InputError(f"{not_stored(name, list(rows))}: see `evopine data list`.")

    def reads(record: DataRecord) -> bool:
        return record.asset == asset and store.source(asset, record.timeframe) == timeframe

    readers = _readers(home, name, reads, force)
    store.remove(asset, timeframe)
    return DeletedData(name, rows[name], readers)


def _delete_series(home: Workspace, name: str, force: bool) -> DeletedData:
    store, key = Store(home), name_key(name)
    stored = store.inventory()
    if (found := stored.series_named(name)) is None:
        names = [one.name for one in stored.series]
        raise InputError(f"{not_stored(name, names)}: see `evopine data list`.")
    readers = _readers(home, found.name, lambda data: key in map(name_key, data.series), force)
    store.remove(name)
    return DeletedData(found.name, found.rows, readers)


def _readers(
    home: Workspace, name: str, reads: Callable[[DataRecord], bool], force: bool
) -> tuple[str, ...]:
    readers = tuple(dict.fromkeys(reader for reader, record in _records(home) if reads(record)))
    if readers and not force:
        raise RefusedError(
            f"{name} is read by {', '.join(readers)}, and nothing was deleted: pass --force if you "
            "can get the data again, or no longer need them."
        )
    return readers


def _records(home: Workspace) -> Iterator[tuple[str, DataRecord]]:
    """The data of every model in the workspace, with a name for the model."""
    live = read_live(home, lambda live: [live.model(market) for market in live.index.markets])
    yield from ((f"the live model of {model.market}", model.data) for model in live)
    for tag in all_tags(home):
        yield from ((f"tag {tag.name}", record) for record in tag.manifest().markets.values())
