"""One market under two names, such as a chart export beside the fetched bars."""

from dataclasses import replace

import numpy as np

from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.timeframe import to_seconds
from evopine.strategy.strategy import ModelInputs, Strategy
from evopine.strategy.window import FEWEST_BARS_IN_A_FOLD

# Two exchanges' closes of one coin lie several times further apart.
MOST_MEDIAN_DIFFERENCE = 1e-4
LEAST_SHARE_OF_BARS = 0.95


def same_market(own: Bars, other: Bars) -> bool:
    """Whether, where they overlap, ``own`` has nearly all of ``other``'s bars, at its prices."""
    other = _during(other, own)
    _, ours, theirs = np.intersect1d(own.time, other.time, assume_unique=True, return_indices=True)
    return bool(
        own.timeframe == other.timeframe
        and len(ours) >= max(LEAST_SHARE_OF_BARS * len(other), FEWEST_BARS_IN_A_FOLD)
        and np.median(np.abs(own.close[ours] / other.close[theirs] - 1)) <= MOST_MEDIAN_DIFFERENCE
    )


def trade_on_alias(strategy: Strategy, other: Bars) -> Strategy:
    """The scores that a model gives on its own bars, to be traded on ``other``.

    It ends where its own bars end. On a bar that they lack it has no score, and so gives no signal.
    """
    model, inputs, own = strategy.model, strategy.inputs, strategy.inputs.bars
    bars = other[: other.index_at(int(own.close_time[-1]))]
    rows = np.minimum(np.searchsorted(own.time, bars.time), len(own) - 1)
    features = inputs.features[rows]
    features[own.time[rows] != bars.time] = np.nan
    start = bars.index_at(int(own.time[inputs.trained.start]))
    trained = range(start, bars.closed_by(to_seconds(model.data.train_end)))
    if not trained:
        raise InputError(
            f"{other.market} has no bars in the baseline's training window, {model.data.span}: "
            "import or fetch its earlier history."
        )
    record = model.data.model_copy(update={"asset": other.asset})
    moved = ModelInputs(replace(inputs.data, bars=bars), features, trained, inputs.changed)
    return Strategy(model.model_copy(update={"data": record}), moved)


def _during(bars: Bars, span: Bars) -> Bars:
    return bars[bars.index_at(int(span.time[0])) : bars.index_at(int(span.close_time[-1]))]
