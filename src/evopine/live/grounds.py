"""From the gate's judgement to the grounds on which a model is live."""

from evopine.live.records import PromotionRecord, Unseen
from evopine.strategy.recipe import flag
from evopine.validation.evaluation import Evaluation
from evopine.validation.levels import Levels

_STRICTER_IF_HIGHER = ("gate_years", "gate_trades", "gate_sharpe", "shared_years")
_STRICTER_IF_LOWER = ("timing_p", "drawdown_slack")
# Only the screen reads it, and the screen promotes nothing.
_NOT_IN_THE_GATE = ("weak_fold",)


def loosened(levels: Levels) -> tuple[str, ...]:
    """The levels that can let a model through which the defaults would stop.

    Some cut both ways: a higher ``probably`` asks more against an incumbent, and less against the
    trend rule. Any change of those counts.
    """
    return tuple(
        f"{flag(name).lstrip('-')} {value:g} (default {usual:g})"
        for (name, value), (_, usual) in zip(levels, Levels(), strict=True)
        if value != usual
        and name not in _NOT_IN_THE_GATE
        and not (name in _STRICTER_IF_HIGHER and value > usual)
        and not (name in _STRICTER_IF_LOWER and value < usual)
    )


def grounds_of(candidate: Evaluation, levels: Levels, override: str | None) -> PromotionRecord:
    """``candidate`` has a walk-forward."""
    oos = candidate.oos
    assert oos is not None
    return PromotionRecord(
        decision=candidate.decision,
        reasons=candidate.reasons,
        walk_forward=Unseen(
            span=oos.span, strategy=oos.strategy, buy_and_hold=oos.buy_and_hold, trend=oos.trend
        ),
        levels=levels,
        loosened=loosened(levels),
        override=override,
    )
