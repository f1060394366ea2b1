"""Replaying a saved model: in-sample, on folds of its training window, and on the bars after it."""

from dataclasses import dataclass

from evopine.backtest.folds import Folds
from evopine.backtest.metrics import Metrics
from evopine.backtest.simulation import Simulation
from evopine.backtest.terms import Thresholds
from evopine.market.span import Span
from evopine.strategy.model import Model
from evopine.strategy.strategy import ModelInputs, Strategy, change_note


@dataclass(frozen=True)
class Stability:
    """The fixed model's Calmar on folds of its own training window. This is in-sample.

    A fold with too few trades is not valid: it is None in ``folds``, and in no mean or minimum.
    """

    mean: float | None
    min: float | None
    valid_folds: int
    folds: tuple[float | None, ...]


@dataclass(frozen=True)
class ReplayRow:
    """``seed`` is None for an ensemble. Without later bars, ``oos`` and what follows it are None.

    The benchmarks are on the out-of-sample bars, at the model's costs.
    """

    tag: str
    seed: int | None
    members: int
    asset: str
    tf: str
    synthetic: bool
    swept: bool
    thresholds: Thresholds
    is_span: Span
    is_: Metrics
    wfo: Stability
    oos: Metrics | None
    oos_span: Span | None
    buy_and_hold: Metrics | None
    trend: Metrics | None

    @property
    def label(self) -> str:
        which = "" if self.seed is None else f" {self.seed}"
        if self.members > 1:
            which = f" ensemble of {self.members}"
        return f"{self.tag}{which}{' (swept)' if self.swept else ''}"


def replay_model(name: str, scored: Strategy) -> ReplayRow:
    """The figures of one model, with ``name`` for its tag."""
    model, inputs = scored.model, scored.inputs
    unseen = Simulation.held_out(scored)
    return ReplayRow(
        tag=name,
        seed=model.seed,
        members=len(model.members),
        asset=model.data.asset,
        tf=model.data.tf,
        synthetic=model.data.synthetic,
        swept=model.swept,
        thresholds=model.thresholds,
        is_span=Span.of(inputs.bars, inputs.trained),
        is_=scored.backtest(inputs.trained).metrics,
        wfo=stability(scored, inputs.trained),
        oos=unseen.backtest.metrics if unseen else None,
        oos_span=unseen.span if unseen else None,
        buy_and_hold=unseen.benchmarks.buy_and_hold.metrics if unseen else None,
        trend=unseen.benchmarks.trend.metrics if unseen else None,
    )


def stability(scored: Strategy, trained: range) -> Stability:
    """The folds of ``trained``, which is the training window or a part of it."""
    recipe = scored.model.recipe
    folds = Folds.split(scored.inputs.bars, trained, min(recipe.folds, len(trained)))
    calmars = tuple(
        scored.backtest(window, min_trades=recipe.min_fold_trades).metrics.calmar
        for window in folds.windows
    )
    valid = [calmar for calmar in calmars if calmar is not None]
    mean = sum(valid) / len(valid) if valid else None
    return Stability(mean, min(valid, default=None), len(valid), calmars)


def caveats(name: str, model: Model, inputs: ModelInputs | None = None) -> list[str]:
    """What a reader of this model's figures must also know."""
    notes = []
    if model.data.synthetic:
        notes.append(
            f"{model.data.asset} is synthetic: these figures say nothing of a real market."
        )
    elif _prior_was_chosen_on(model):
        notes.append(
            "The prior and the default settings were chosen on BTC, ETH and BNB bars up to 2024. "
            f"On {model.data.asset}, even out-of-sample figures for those years are optimistic."
        )
    if inputs is not None and inputs.changed:
        changed = change_note(model.data, inputs.changed)
        notes.append(f"{name}: {changed} The figures may differ from those recorded then.")
    if model.data.inactive:
        notes.append(
            f"{name} on {model.data.market}: these columns had no data in training, and are "
            f"inactive (always zero): {', '.join(model.inactive_names)}. To use them, store their "
            "data (`evopine data fetch --schema default` gets the free series) and train a new tag."
        )
    for member in model.members:
        if member.phase2 and member.phase2.flat_generations:
            notes.append(
                f"{name} seed {member.seed}: in {member.phase2.flat_generations} of "
                f"{member.phase2.generations} generations all candidates tied, so nothing moved."
            )
    return notes


def _prior_was_chosen_on(model: Model) -> bool:
    used = model.members[0].phase1 is not None and model.recipe.prior_weight > 0
    known = any(coin in model.data.asset for coin in ("BTC", "XBT", "ETH", "BNB"))
    return used and known and model.data.train_start.year <= 2024
