"""What counts as one trial, and as one recipe."""

import hashlib

from evopine.backtest.simulation import Simulation
from evopine.runs.trials import Trial
from evopine.strategy.model import Model
from evopine.validation.timing import steps_of
from evopine.validation.walk_record import WalkRecord


def method_of(model: Model) -> str:
    """The same for two models only if one is the other, trained on to a later date."""
    if model.members[0].phase1 is None:
        return _key(model.weights_sha256)
    recipe = model.recipe.method_digest(model.columns_sha256)
    data = (model.data.market, model.data.first_bar.isoformat(), model.data.inactive)
    routing = model.inputs.model_dump(include={"routing"})
    # One seed of a recipe is not its ensemble.
    return _key(recipe, routing, model.inputs.leans, data, model.swept, len(model.members))


def walk_key(walk: WalkRecord) -> str:
    """Another start or step is another try at the same recipe, and so are other values of its inputs.

    The first window's weights tell those apart, and stay the same when newer bars extend the walk.
    """
    first = walk.windows[0].ensemble.weights_sha256
    return _key(walk.method, walk.start.isoformat(), walk.step_months, first)


def training_trial(tag: str, ensemble: Model) -> Trial:
    """Each seed counts, and so does their ensemble."""
    seeds = len(ensemble.members)
    return Trial(key=_model_key(ensemble), kind="trained", tag=tag, count=seeds + (seeds > 1))


def sweep_trial(tag: str, swept_ensemble: Model, settings: int) -> Trial:
    return Trial(key=_model_key(swept_ensemble), kind="swept", tag=tag, count=settings)


def walk_trial(tag: str, walk: WalkRecord, deployed: Simulation) -> Trial:
    backtest = deployed.backtest
    sharpe, steps = backtest.metrics.sharpe, steps_of(backtest)
    return Trial(key=walk_key(walk), kind="walked", tag=tag, count=1, sharpe=sharpe, steps=steps)


def _model_key(model: Model) -> str:
    return _key(method_of(model), model.weights_sha256)


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
