"""From an imported network to its member, its training window and a check of its scores."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from evopine.arrays import Floats
from evopine.backtest.signals import score_signals
from evopine.errors import InputError
from evopine.features.matrix import column_needs, warmup_bars
from evopine.features.schema import Schema
from evopine.market.timeframe import DAY_SECONDS, iso_date, to_datetime, to_seconds
from evopine.strategy.imported.network import ForeignNetwork
from evopine.strategy.imported.recipe import ImportedRecipe
from evopine.strategy.model import Member, layers_of
from evopine.strategy.strategy import Strategy
from evopine.strategy.structure import build_structure
from evopine.strategy.window import FEWEST_BARS_IN_A_FOLD, MarketData, TrainingSet, training_on


@dataclass(frozen=True)
class ScoreCheck:
    """Our scores against the user's column, on the ``bars`` after the warm-up where it has a value.

    Differences are relative where the user's score is beyond ±1.
    """

    column: str
    bars: int
    max_difference: float
    at: datetime
    different_signals: int


def member_of(network: ForeignNetwork, schema: Schema) -> Member:
    """``network`` as the one member of a model that reads ``schema``."""
    inputs, units, *_ = network.sizes
    if inputs != len(schema.columns):
        raise InputError(
            f"The network has {inputs} inputs, and {len(schema.columns)} columns are offered: list "
            "its inputs in order with --columns or --schema, and name its own score, if that is "
            "stored too, with --score-column."
        )
    return Member(
        seed=None,
        activation=network.activation,
        output_activation=network.output_activation,
        structure=build_structure("dense", schema, units, seed=0),
        phase1=None,
        phase2=None,
        layers=layers_of(network.layers),
    )


def seen_bars(recipe: ImportedRecipe, schema: Schema, data: MarketData) -> TrainingSet:
    """The stored bars that the network was trained on, if only in part."""
    assert recipe.train_end is not None
    bars, end = data.bars, to_seconds(recipe.train_end) + DAY_SECONDS
    start, stop = warmup_bars(schema, bars.timeframe), bars.index_at(end)
    if recipe.train_start is not None:
        start = max(start, bars.index_at(to_seconds(recipe.train_start)))
    if stop - start < FEWEST_BARS_IN_A_FOLD:
        raise InputError(
            f"{bars.market} begins on {iso_date(bars.time[0])}, so after a warm-up it has "
            f"{max(stop - start, 0)} training bars up to {recipe.train_end}, and "
            f"{FEWEST_BARS_IN_A_FOLD} are needed: import earlier history, or give a later "
            "--train-end, which only shortens the out-of-sample part."
        )
    training = training_on(schema, data, range(start, stop), recipe.costs)
    needs = column_needs(schema)
    for place in training.record.inactive:
        column = schema.columns[place]
        # Zero is only what the network saw if the user's own column is empty throughout.
        if column.source is None or np.isfinite(bars.ready_made[column.source]).any():
            raise InputError(
                f"The input {column.name!r} has no data up to {recipe.train_end}, so the network "
                f"would not be fed what it was trained on: import {', '.join(needs[place])}."
            )
    # If the stored bars end sooner, those that are imported later were still trained on.
    train_end = max(training.record.train_end, to_datetime(end))
    return replace(training, record=training.record.model_copy(update={"train_end": train_end}))


def check_scores(scored: Strategy, column: str) -> ScoreCheck:
    """How far the scores of ``scored`` are from the ready-made ``column``."""
    model, bars = scored.model, scored.inputs.bars
    known = np.isfinite(bars.ready_made[column])
    known[: warmup_bars(model.inputs, bars.timeframe)] = False
    if not known.any():
        raise InputError(f"The score column {column!r} is empty: name the one with the scores.")
    theirs: Floats = bars.ready_made[column][known]
    differences = np.abs(scored.scores[known] - theirs) / np.maximum(np.abs(theirs), 1)
    signals = score_signals(theirs, model.thresholds, shorts=model.trading.shorts)
    return ScoreCheck(
        column=column,
        bars=len(theirs),
        max_difference=float(differences.max()),
        at=to_datetime(bars.time[known][differences.argmax()]),
        different_signals=int(np.count_nonzero(signals != scored.signals[known])),
    )
