"""A live model's out-of-sample record: its recipe's walk-forward, then its own unseen bars."""

from evopine.backtest.simulation import Simulation
from evopine.live.records import Unseen
from evopine.market.bars import Bars
from evopine.market.span import Span
from evopine.market.timeframe import to_seconds
from evopine.strategy.strategy import Strategy
from evopine.validation.walk_record import Predictions, WalkRecord, WalkWindow, encoded
from evopine.validation.walkforward import taking_over


def without_seeds(walk: WalkRecord) -> WalkRecord:
    """Only what was deployed in each window, which is all that an incumbent is judged by."""
    windows = tuple(window.model_copy(update={"seeds": {}}) for window in walk.windows)
    return walk.model_copy(update={"windows": windows})


def carried_on(walk: WalkRecord, live: Strategy) -> WalkRecord | None:
    """``walk`` with one more window, in which the live model trades the bars after its training.

    The signals stay those that were given then, also if prices have been corrected since. If bars
    have been added in between they no longer line up, and the result is None.
    """
    model, bars, unseen = live.model, live.inputs.bars, live.inputs.unseen
    if not all(_lines_up(window.tested, bars) for window in walk.windows):
        return None
    windows = walk.windows
    if unseen:
        leg = Predictions(
            weights_sha256=model.weights_sha256,
            thresholds=model.thresholds,
            trading=model.trading,
            signals=encoded(taking_over(live.signals[unseen.start :])),
        )
        own = WalkWindow(
            trained=Span.of(bars, live.inputs.trained),
            tested=Span.of(bars, unseen),
            inactive=model.inactive_names,
            ensemble=leg,
            seeds={},
        )
        windows += (own,)
    return walk.model_copy(update={"windows": windows, "digest": bars.digest()})


def since_training(live: Strategy) -> Unseen | None:
    """The model on the bars that closed after its refit, traded from flat; None if none have."""
    track = Simulation.held_out(live)
    if track is None:
        return None
    return Unseen(
        span=track.span,
        strategy=track.backtest.metrics,
        buy_and_hold=track.benchmarks.buy_and_hold.metrics,
        trend=track.benchmarks.trend.metrics,
    )


def _lines_up(span: Span, bars: Bars) -> bool:
    start, stop = (bars.index_at(to_seconds(at)) for at in (span.start, span.end))
    return stop - start == span.bars
