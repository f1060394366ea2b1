"""From a training set and a seed to a finished model."""

from collections.abc import Sequence

import numpy as np

from evopine.arrays import Floats, one_blas_thread
from evopine.backtest.account import open_account
from evopine.backtest.metrics import Metrics
from evopine.backtest.plateau import ThresholdGrid, best_plateau
from evopine.backtest.run import run_backtest
from evopine.backtest.signals import score_signals, sized_inputs
from evopine.backtest.terms import Thresholds, TradeOptions
from evopine.parallel.threads import ThreadPool
from evopine.progress import Advance
from evopine.strategy.ensemble import aligned
from evopine.strategy.model import Member, Model, layers_of, mean_score, weights_digest
from evopine.strategy.network import Shape
from evopine.strategy.recipe import Recipe
from evopine.strategy.structure import build_structure
from evopine.strategy.window import TrainingSet
from evopine.training.objective import Objective
from evopine.training.phase1 import fit_by_gradient
from evopine.training.phase2 import evolve
from evopine.training.targets import targets


def fit_seed(
    training: TrainingSet, recipe: Recipe, seed: int, threads: int, advance: Advance
) -> Model:
    """Run both phases for one seed. ``advance`` hears of each generation."""
    structure = build_structure(recipe.input_structure, training.schema, recipe.hidden[0], seed)
    shape = Shape(structure.mask(len(training.schema.columns)), recipe.hidden[1:])
    features = training.features
    # einsum, unlike BLAS, rounds the same with any number of threads.
    lean = np.einsum("ij,j->i", features, np.array(training.schema.leans))
    labels = targets(training.bars, training.window, recipe, lean)
    objective = Objective.on(training, recipe, recipe.trading)
    with one_blas_thread(), ThreadPool(threads) as pool:
        fitted, phase1 = fit_by_gradient(shape, features, labels, epochs=recipe.epochs, seed=seed)
        evolved, phase2 = evolve(
            shape, fitted, features, objective, seed=seed, pool=pool, advance=advance
        )
        layers = layers_of(shape.layers(evolved))
        member = Member(seed=seed, structure=structure, phase1=phase1, phase2=phase2, layers=layers)
        return _finish((member,), training, objective, pool)


def join_seeds(training: TrainingSet, models: Sequence[Model]) -> Model:
    """The ensemble of ``models``, with scales and thresholds from their training bars."""
    recipe = models[0].recipe
    with one_blas_thread(), ThreadPool(1) as pool:
        members = aligned([model.members[0] for model in models], training.features)
        return _finish(members, training, Objective.on(training, recipe, recipe.trading), pool)


def in_sample_metrics(
    training: TrainingSet,
    scores: Floats,
    thresholds: Thresholds,
    trading: TradeOptions,
    min_trades: int,
) -> Metrics:
    """How ``scores``, one for each bar of the training window, trade that window."""
    bars, window = training.bars, training.window
    padded = np.concatenate([np.full(window.start, np.nan), scores])
    signals = score_signals(padded, thresholds, shorts=trading.shorts)
    tape, account = sized_inputs(bars, trading), open_account(training.costs, bars)
    return run_backtest(bars, tape, signals, window, account, min_trades=min_trades).metrics


def _finish(
    members: tuple[Member, ...], training: TrainingSet, objective: Objective, pool: ThreadPool
) -> Model:
    """Recommend thresholds, and record how they trade."""
    recipe = objective.recipe
    scores = mean_score(members, training.features)
    thresholds = recipe.thresholds(float(scores.std()))
    if recipe.threshold_search:
        grid = ThresholdGrid.around(scores, shorts=recipe.shorts)
        values = objective(scores[None], grid.pairs, pool).reshape(grid.shape)
        thresholds = grid.at(*best_plateau(values, axes=2))
    return Model(
        weights_sha256=weights_digest(members),
        thresholds=thresholds,
        trading=recipe.trading,
        costs=training.costs,
        in_sample=in_sample_metrics(
            training, scores, thresholds, recipe.trading, recipe.min_trades
        ),
        recipe=recipe,
        data=training.record,
        columns_sha256=training.schema.columns_sha256,
        schema=training.schema,
        members=members,
    )
