"""Checking what TradingView did with a model's script against what was tested."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from evopine.errors import InputError
from evopine.live.choice import choose_models
from evopine.market.files.dated import Hints
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.unpack import data_files
from evopine.pine.files import require_one
from evopine.pine.reconcile.compare import reconcile_model
from evopine.pine.reconcile.results import Reconciliation
from evopine.runs.loading import Loader
from evopine.workspace.layout import Workspace, WorkspaceLike


def reconcile_pine(
    files: Path | str | Sequence[Path | str],
    *,
    model: Path | str | None = None,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    seed: int | None = None,
    sweep: bool = False,
    start: date | None = None,
    capital: float | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal: DecimalMark | None = None,
    workspace: WorkspaceLike = None,
) -> Reconciliation:
    """Compare what TradingView exported of a chart with one model on the stored data.

    Args:
        files: The chart's data, the strategy's list of trades, or both; files or folders.
        model, tag, asset, tf, seed, sweep: One model, as for ``export_pine``.
        start: Leave out the bars before this day.
        capital: The chart's initial capital, if it is not the model's.
        timezone: The zone of times that have none. Otherwise it is inferred from the prices.
        day_first, decimal: As for ``import_data``.
        workspace: The workspace's folder.

    Returns:
        Whether it ``passed``, what was compared, and the first difference with its likely cause.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> _ = evopine.train(coin, "6H", tag="a", seeds=1, schema="price", workspace=space)
        >>> daily_chart = evopine.export_data(coin, "1D", out=f"{space}/chart.csv", workspace=space)
        >>> evopine.reconcile_pine(daily_chart.path, tag="a", workspace=space).first_difference.cause
        'timeframe'
    """
    space = Workspace.at(workspace)
    given = [files] if isinstance(files, str | Path) else files
    if not (paths := [path for each in given for path in data_files(each, workspace=space)]):
        raise InputError("There is nothing to reconcile: give chart data or a list of trades.")
    hints = Hints(timezone=timezone, day_first=day_first, decimal=decimal)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    require_one(chosen, "pine reconcile")
    return reconcile_model(Loader(space), chosen[0], paths, hints, start, capital)
