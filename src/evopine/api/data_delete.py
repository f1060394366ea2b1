"""Deleting stored data."""

from evopine.errors import InputError
from evopine.live.deletion import delete_unless_read
from evopine.market.inventory import DeletedData
from evopine.market.market import Market
from evopine.market.names import series_name
from evopine.market.timeframe import Timeframe
from evopine.workspace.layout import Workspace, WorkspaceLike


def delete_data(
    asset: str | None = None,
    tf: str | int | Timeframe | None = None,
    *,
    series: str | None = None,
    force: bool = False,
    workspace: WorkspaceLike = None,
) -> DeletedData:
    """Remove one stored market, or one outside series, for good.

    Args:
        asset, tf: The market to delete.
        series: The series to delete, in place of a market.
        force: Delete it even if a tag or a live model reads it, and may have no other copy.
        workspace: The workspace's folder.

    Returns:
        Its name, its number of rows, and the models that read it.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> _ = evopine.import_data(evopine.synthetic_market(years=1), workspace=space)
        >>> evopine.delete_data(series="SOPR", workspace=space).readers
        ()
    """
    if asset is not None and tf is not None and series is None:
        return delete_unless_read(Workspace.at(workspace), Market.of(asset, tf), force)
    if asset is None and tf is None and series is not None:
        return delete_unless_read(Workspace.at(workspace), series_name(series), force)
    raise InputError("Name one thing to delete: ASSET TF, or --series NAME.")
