"""What a tag's finished sweep chose."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evopine.backtest.metrics import Metrics
from evopine.backtest.terms import Thresholds, TradeOptions
from evopine.market.market import Market, OnMarket
from evopine.results import BULKY, Result
from evopine.runs.files import load_grid
from evopine.runs.run import Run
from evopine.runs.tag import Tag
from evopine.validation.sweep import SweepGrid


@dataclass(frozen=True)
class SweptModel(OnMarket):
    """``path`` is a copy of the model with the sweep's choice. ``seed`` is None for the ensemble."""

    path: Path
    seed: int | None
    settings: int
    thresholds: Thresholds
    trading: TradeOptions
    unswept_is: Metrics
    is_: Metrics
    grid: SweepGrid = field(metadata=BULKY, repr=False)


@dataclass(frozen=True)
class Sweep(Result):
    """For each market, the sweep of each seed, and then of the ensemble if there are several."""

    tag: str
    models: tuple[SweptModel, ...]
    notes: tuple[str, ...]


def swept_models(tag: Tag, market: Market) -> Iterator[SweptModel]:
    run, recipe = Run(tag, market, swept=True), tag.manifest().recipe
    for path, unswept in zip(
        run.files(recipe).distinct, run.other_variant.files(recipe).distinct, strict=True
    ):
        model, grid = run.load(path), load_grid(path)
        yield SweptModel(
            market=market,
            path=path,
            seed=model.seed,
            settings=grid.settings,
            thresholds=model.thresholds,
            trading=model.trading,
            unswept_is=run.other_variant.load(unswept).in_sample,
            is_=model.in_sample,
            grid=grid,
        )
