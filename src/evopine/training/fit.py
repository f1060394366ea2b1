"""From a training set and a seed to a finished model."""

from collections.abc import Sequence

import numpy as np

from evopine.arrays import one_blas_thread
from evopine.backtest.plateau import ThresholdGrid, highest, plateau_heights
from evopine.parallel.threads import ThreadPool
from evopine.progress import Advance
from evopine.strategy.ensemble import combine
from evopine.strategy.model import Model
from evopine.strategy.network import Shape
from evopine.strategy.recipe import Recipe
from evopine.strategy.score import Member, Score, layers_of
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
        return _finish(Score((member,)), training, objective, pool)


def join_seeds(training: TrainingSet, models: Sequence[Model]) -> Model:
    """The ensemble of ``models``, with scales and thresholds from their training bars."""
    recipe = models[0].recipe
    with one_blas_thread(), ThreadPool(1) as pool:
        score = combine([model.members[0] for model in models], training.features)
        return _finish(score, training, Objective.on(training, recipe, recipe.trading), pool)


def _finish(score: Score, training: TrainingSet, objective: Objective, pool: ThreadPool) -> Model:
    """Recommend thresholds, and record how they trade."""
    recipe = objective.recipe
    scores = score(training.features)
    thresholds = recipe.thresholds(float(scores.std()))
    if recipe.threshold_search:
        grid = ThresholdGrid.around(scores, shorts=recipe.shorts)
        values = objective(scores[None], grid.pairs, pool).reshape(grid.shape)
        thresholds = grid.at(*highest(plateau_heights(values, axes=2)))
    return training.model(recipe, score, scores, thresholds)
