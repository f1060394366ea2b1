"""What a tag's finished sweep chose."""

from dataclasses import dataclass, field
from pathlib import Path

from evopine.backtest.metrics import Metrics
from evopine.backtest.terms import Thresholds, TradeOptions
from evopine.results import BULKY
from evopine.runs.tag import Tag
from evopine.validation.sweep import SweepGrid, load_grid


@dataclass(frozen=True)
class SweptModel:
    """``path`` is a copy of the model with the sweep's choice. ``seed`` is None for the ensemble."""

    path: Path
    asset: str
    tf: str
    synthetic: bool
    seed: int | None
    settings: int
    thresholds: Thresholds
    trading: TradeOptions
    unswept_is: Metrics
    is_: Metrics
    grid: SweepGrid = field(metadata=BULKY, repr=False)


def swept_models(tag: Tag, market: str) -> list[SweptModel]:
    """The finished sweep of each seed, and then of the ensemble if there are several."""
    seeds = tag.pin().recipe.seed_list
    rows = []
    for seed in (*seeds, None) if len(seeds) > 1 else seeds:
        path, model = tag.model_path(market, seed, swept=True), tag.model(market, seed, swept=True)
        grid = load_grid(path)
        rows.append(
            SweptModel(
                path=path,
                asset=model.data.asset,
                tf=model.data.tf,
                synthetic=model.data.synthetic,
                seed=seed,
                settings=grid.settings,
                thresholds=model.thresholds,
                trading=model.trading,
                unswept_is=tag.model(market, seed).in_sample,
                is_=model.in_sample,
                grid=grid,
            )
        )
    return rows
