"""What each live model says at the last closed bar."""

from dataclasses import dataclass
from datetime import UTC, datetime

from evopine.api.live import known_by, live_markets
from evopine.api.shown import Shown
from evopine.backtest.terms import Thresholds
from evopine.errors import EvopineError, InputError, RefusedError
from evopine.live.freshness import missing_bars
from evopine.live.live_set import LiveSet, read_live
from evopine.live.position import Order, Position, order_between, stance_of
from evopine.live.records import Entry
from evopine.market.timeframe import iso_time, to_datetime, to_seconds
from evopine.strategy.model import Model
from evopine.strategy.strategy import Strategy, change_note, inputs_for
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Signal:
    """``position`` is held at ``bar_close``. ``order``, if any, fills at the next open.

    ``in_sample`` means that the model was trained on this bar.
    """

    asset: str
    tf: str
    synthetic: bool
    tag: str
    weights_sha256: str
    bar_open: datetime
    bar_close: datetime
    in_sample: bool
    close: float
    score: float
    thresholds: Thresholds
    position: Position
    order: Order | None
    target_position: Position
    notes: tuple[str, ...]


@dataclass(frozen=True)
class NoSignal:
    asset: str
    tf: str
    synthetic: bool
    reason: str


@dataclass(frozen=True)
class Signals(Shown):
    """A market with stale data is in ``refused``, and then ``passed`` is False."""

    as_of: datetime
    passed: bool
    signals: tuple[Signal, ...]
    refused: tuple[NoSignal, ...]


def signal(
    *,
    asset: str | None = None,
    tf: str | None = None,
    as_of: datetime | str | None = None,
    fetch: bool = False,
    max_missing_bars: int = 0,
    workspace: WorkspaceLike = None,
) -> Signals:
    """The score, position and next order of each live model.

    ``as_of`` stands in for the clock, and later bars are not read; without a zone it is UTC. With
    ``fetch`` the data is first brought up to date. A market is refused if a series is stale, or if
    more than ``max_missing_bars`` have closed since its last stored one.
    """
    space, now = Workspace.at(workspace), _moment(as_of)
    if max_missing_bars < 0:
        raise InputError("--max-missing-bars must be 0 or more.")

    def load(live: LiveSet) -> list[tuple[Entry, Model | EvopineError]]:
        markets = live_markets(live, None, asset, tf)
        return [(live.index.markets[market], _model(live, market)) for market in markets]

    signals, refused = [], []
    for entry, model in read_live(space, load):
        record = entry.tag_data
        try:
            if isinstance(model, EvopineError):
                raise model
            if fetch:
                from evopine.api.fetch import refresh

                refresh(space, record.asset, record.timeframe, model.inputs)
            signals.append(_signal(space, entry.tag, model, now, max_missing_bars))
        except EvopineError as error:
            refused.append(NoSignal(record.asset, record.tf, record.synthetic, str(error)))
    return Signals(to_datetime(now), not refused, tuple(signals), tuple(refused))


def _model(live: LiveSet, market: str) -> Model | EvopineError:
    try:
        return live.model(market)
    except EvopineError as error:
        return error


def _signal(workspace: Workspace, tag: str, model: Model, now: int, allowed: int) -> Signal:
    record, market = model.data, known_by(workspace, model, now)
    if not len(market.bars) or market.bars.time[-1] < to_seconds(record.train_start):
        raise RefusedError(
            f"{iso_time(now)} is before the model's first bar, {record.span}: give a later --as-of."
        )
    closed = int(market.bars.close_time[-1])
    missing = missing_bars(market.bars, now)
    behind = (
        f"The last stored bar closed at {iso_time(closed)}, and about {missing:,} more had closed "
        f"by {iso_time(now)}"
    )
    if missing > allowed:
        raise RefusedError(
            f"Its bars are stale. {behind}: run `evopine signal --fetch`, or import them."
        )
    scored = Strategy(model, inputs_for(model, market))
    notes = [f"{behind}."] if missing else []
    trained_until = to_seconds(record.train_end)
    if scored.inputs.changed and closed >= trained_until:
        notes.append(change_note(record, scored.inputs.changed))
    stance = stance_of(scored)
    return Signal(
        asset=record.asset,
        tf=record.tf,
        synthetic=record.synthetic,
        tag=tag,
        weights_sha256=model.weights_sha256,
        bar_open=to_datetime(market.bars.time[-1]),
        bar_close=to_datetime(closed),
        in_sample=closed <= trained_until,
        close=float(market.bars.close[-1]),
        score=float(scored.scores[-1]),
        thresholds=model.thresholds,
        position=stance.held,
        order=order_between(stance.held, stance.wanted),
        target_position=stance.wanted,
        notes=tuple(notes),
    )


def _moment(as_of: datetime | str | None) -> int:
    try:
        moment = datetime.fromisoformat(as_of.strip()) if isinstance(as_of, str) else as_of
        seconds = to_seconds(moment or datetime.now(UTC))
        to_datetime(seconds)
    except (ValueError, OverflowError):
        raise InputError(
            f"--as-of {as_of!r} is not a time: write it as 2024-12-31 or 2024-12-31T18:00Z."
        ) from None
    return seconds
