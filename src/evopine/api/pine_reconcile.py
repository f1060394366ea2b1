"""Checking what TradingView did with a model's script against what was tested."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from pydantic import ValidationError

from evopine.api.pine_export import choose_models, require_one
from evopine.backtest.terms import Costs
from evopine.errors import InputError, bad_option
from evopine.market.files.dated import Hints
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.times import parse_zone
from evopine.market.files.unpack import data_files, unpack
from evopine.market.timeframe import iso_time, to_seconds
from evopine.pine.reconcile.compare import reconcile_files
from evopine.pine.reconcile.results import Reconciliation
from evopine.runs.loading import Loader
from evopine.strategy.model import Model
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
    """Compare exported chart data and lists of trades with one model on the stored data.

    The model is chosen as by ``export_pine``. Bars before ``start`` are left out. ``capital`` is the
    chart's, if it is not the model's. Without ``timezone``, the prices tell the zone of local times.
    """
    space = Workspace.at(workspace)
    given = [files] if isinstance(files, str | Path) else files
    paths = [
        path for each in given for path in data_files(Path(each).expanduser(), workspace=space)
    ]
    if not paths:
        raise InputError("There is nothing to reconcile: give chart data or a list of trades.")
    if timezone:
        parse_zone(timezone)
    chosen = choose_models(space, model, tag, asset, tf, seed, sweep)
    require_one(chosen, "pine reconcile")
    scored = Loader(space)(_with_capital(chosen[0].model, capital))
    bars = scored.inputs.bars
    first = bars.index_at(to_seconds(start)) if start else 0
    if first == len(bars):
        raise InputError(
            f"--start is after the last stored bar, {iso_time(bars.time[-1])}: give an earlier "
            "date, or store newer bars with `evopine data fetch`."
        )
    hints = Hints(timezone=timezone, day_first=day_first, decimal=decimal)
    saved = (file for path in dict.fromkeys(paths) for file in unpack(path))
    result = reconcile_files(saved, scored, hints, first)
    return replace(result, notes=tuple(chosen[0].caveats(scored)))


def _with_capital(model: Model, capital: float | None) -> Model:
    if capital is None:
        return model
    try:
        costs = Costs.model_validate(dict(model.costs) | {"capital": capital})
    except ValidationError as error:
        raise bad_option(error) from error
    return model.model_copy(update={"costs": costs})
