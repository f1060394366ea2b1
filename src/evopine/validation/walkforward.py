"""Walking a recipe forward: retrain before each window, and trade only that window's bars."""

from dataclasses import dataclass
from datetime import date
from itertools import count, takewhile
from pathlib import Path

from evopine.arrays import Bytes, Floats, one_blas_thread
from evopine.backtest.broker import ENTER_LONG, ENTER_SHORT, EXIT_LONG, EXIT_SHORT
from evopine.backtest.signals import score_signals
from evopine.backtest.simulation import FEWEST_BARS_TO_TRADE
from evopine.errors import InputError
from evopine.features.matrix import build_features, warmup_bars
from evopine.features.schema import Schema
from evopine.market.bars import Bars
from evopine.market.span import Span
from evopine.market.timeframe import YEAR_SECONDS, iso_date, to_datetime, to_seconds
from evopine.runs.jobs import TrainingJob
from evopine.strategy.model import Model
from evopine.strategy.recipe import Recipe
from evopine.strategy.window import MarketData, bars_closed_by, months_later, training_set
from evopine.validation.walk_record import Predictions, WalkRecord, WalkWindow, encoded

DEFAULT_STEP_MONTHS = 12
LONGEST_STEP_MONTHS = 120
_FIRST_TRAINING_YEARS = 2


@dataclass(frozen=True, eq=False)
class WalkPlan:
    """Each cohort's test window runs from the end of its training to the end of the next one's."""

    data: MarketData
    start: date
    step_months: int
    cohorts: tuple[TrainingJob, ...]


def plan_walk(
    recipe: Recipe,
    schema: Schema,
    data: MarketData,
    folder: Path,
    *,
    start: date | None,
    step_months: int,
) -> WalkPlan:
    """The windows from ``start`` to the last bar. Their models go in ``folder``, by date."""
    if not 1 <= step_months <= LONGEST_STEP_MONTHS:
        raise InputError(f"--step-months must be from 1 to {LONGEST_STEP_MONTHS}.")
    bars = data.bars
    start = start or _default_start(recipe, schema, bars)
    first = to_datetime(to_seconds(start))
    if len(bars) - bars_closed_by(bars, to_seconds(first)) < FEWEST_BARS_TO_TRADE:
        raise InputError(
            f"The bars of {bars.market} end on {iso_date(bars.time[-1])}, which leaves nothing to "
            f"test from {start}: choose an earlier --start."
        )
    cuts = (to_seconds(months_later(first, step * step_months)) for step in count())
    stops = takewhile(lambda stop: stop < len(bars), (bars_closed_by(bars, cut) for cut in cuts))
    cohorts = []
    for stop in dict.fromkeys(stops):
        try:
            training = training_set(recipe, schema, data, stop)
        except InputError as error:
            raise InputError(
                f"A walk-forward cannot start on {start} (--start). {error}"
            ) from error
        cohorts.append(TrainingJob(training, recipe, folder / iso_date(bars.time[stop])))
    return WalkPlan(data, start, step_months, tuple(cohorts))


@one_blas_thread()
def stitch(plan: WalkPlan, method: str, *, swept: bool) -> WalkRecord:
    """Score each window with the models that were trained before it."""
    bars, cohorts = plan.data.bars, plan.cohorts
    stops = [cohort.training.window.stop for cohort in cohorts[1:]] + [len(bars)]
    features: dict[tuple[int, ...], Floats] = {}
    windows = []
    for cohort, stop in zip(cohorts, stops, strict=True):
        training = cohort.training
        inactive, tested = training.record.inactive, range(training.window.stop, stop)
        if inactive not in features:
            features = {inactive: build_features(training.schema, bars, plan.data.series, inactive)}
        unseen = features[inactive][tested.start : tested.stop]
        ensemble = cohort.model(None, swept=swept)
        seeds = cohort.recipe.seed_list
        windows.append(
            WalkWindow(
                trained=Span.of(bars, training.window),
                tested=Span.of(bars, tested),
                inactive=ensemble.inactive_names,
                ensemble=_leg(ensemble, unseen),
                seeds={seed: _leg(cohort.model(seed, swept=swept), unseen) for seed in seeds},
            )
        )
    return WalkRecord(
        method=method,
        swept=swept,
        start=plan.start,
        step_months=plan.step_months,
        # TradingView, too, applies today's tick and lot to all history.
        costs=cohorts[-1].training.costs,
        min_trades=cohorts[-1].recipe.min_trades,
        first_bar=to_datetime(bars.time[0]),
        digest=bars.digest(),
        windows=tuple(windows),
    )


def taking_over(signals: Bytes) -> Bytes:
    """``signals`` of a model that inherits another's position on its first bar.

    It keeps only a position that it would open itself; any other is closed, and pays its costs.
    """
    signals = signals.copy()
    for enter, leave in ((ENTER_LONG, EXIT_LONG), (ENTER_SHORT, EXIT_SHORT)):
        if not signals[0] & enter:
            signals[0] |= leave
    return signals


def _leg(model: Model, features: Floats) -> Predictions:
    signals = score_signals(model.scores(features), model.thresholds, shorts=model.trading.shorts)
    return Predictions(
        weights_sha256=model.weights_sha256,
        thresholds=model.thresholds,
        trading=model.trading,
        signals=encoded(taking_over(signals)),
    )


def _default_start(recipe: Recipe, schema: Schema, bars: Bars) -> date:
    """The first 1 January with two years to train on; in a short history, a month in its middle."""
    warm = int(bars.time[min(warmup_bars(schema, bars.timeframe), len(bars) - 1)])
    first, last = max(warm, to_seconds(recipe.train_start or date.min)), int(bars.time[-1])
    if last - first < 2 * _FIRST_TRAINING_YEARS * YEAR_SECONDS:
        return to_datetime((first + last) // 2).date().replace(day=1)
    return date(to_datetime(first - 1).year + 1 + _FIRST_TRAINING_YEARS, 1, 1)
