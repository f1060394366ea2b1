"""Writing models as Pine scripts, and proving that those trade as the models do."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from evopine.errors import InputError
from evopine.live.choice import choose_models
from evopine.market.files.dated import Hints
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.unpack import data_files
from evopine.pine.files import Export, export_models, require_one
from evopine.pine.reconcile.compare import reconcile_model
from evopine.pine.reconcile.results import Reconciliation
from evopine.pine.verification import Verification, verify_models
from evopine.runs.loading import Loader
from evopine.workspace.layout import Workspace, WorkspaceLike


def export_pine(
    *,
    model: Path | str | None = None,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    seed: int | None = None,
    sweep: bool = False,
    out: Path | str | None = None,
    force: bool = False,
    workspace: WorkspaceLike = None,
) -> Export:
    """Write the strategy, the preset and the indicators of each model as Pine v6.

    Args:
        model, tag: A model file, or a tag for its ensembles. With neither, the live models.
        asset, tf: Only the models of this asset or timeframe.
        seed, sweep: Of a tag, one seed in place of the ensemble, or the swept settings.
        out: A folder, or a ``.pine`` file for the strategy alone. Otherwise beside the model.
        force: Overwrite a script that was edited. Otherwise nothing at all is written.
        workspace: The workspace's folder.

    Returns:
        Each model's files, and the bars for which its chart warms up.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> _ = evopine.train(coin, "6H", tag="a", seeds=1, schema="price", workspace=space)
        >>> evopine.export_pine(tag="a", workspace=space).exports[0].strategy.name
        'strategy.pine'
    """
    space = Workspace.at(workspace)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    return export_models(space, chosen, None if out is None else Path(out).expanduser(), force)


def verify_pine(
    *,
    model: Path | str | None = None,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    seed: int | None = None,
    sweep: bool = False,
    script: Path | str | None = None,
    bars: int | None = None,
    workspace: WorkspaceLike = None,
) -> Verification:
    """Run each model's strategy in PineTS, and compare every feature, score and trade. Needs Node.

    Args:
        model, tag, asset, tf, seed, sweep: The models, as for ``export_pine``.
        script: The Pine file to run. Otherwise the model's saved strategy, or else a new export.
        bars: How many of the last bars to run it on, warm-up included. Usually up to 20,000.
        workspace: The workspace's folder.

    Returns:
        Whether all ``passed``, the largest differences, and the first that is too large.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> _ = evopine.train(coin, "6H", tag="a", seeds=1, schema="price", workspace=space)
        >>> evopine.verify_pine(tag="a", bars=1500, workspace=space).passed
        True
    """
    space = Workspace.at(workspace)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    return verify_models(Loader(space), chosen, script, bars)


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
