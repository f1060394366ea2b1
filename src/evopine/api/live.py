"""Taking models off and rolling back, and what any change of the live set asks of its user."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from evopine.api.shown import Shown
from evopine.api.sources import Scorer, load_market
from evopine.errors import EvopineError, InputError, RefusedError
from evopine.live.changes import take_off, this_second, undo_last
from evopine.live.freshness import missing_bars
from evopine.live.live_set import STRATEGY, WINNERS, LiveSet, changing, past_set, read_live
from evopine.live.position import Position, handover, stance_of
from evopine.live.records import Action
from evopine.market.names import asset_name
from evopine.market.timeframe import Timeframe, iso_time, to_datetime, to_seconds
from evopine.strategy.model import Model
from evopine.strategy.provenance import DataRecord
from evopine.strategy.strategy import Strategy, inputs_for
from evopine.strategy.window import MarketData, bars_closed_by
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Holder:
    """A model on one side of a change.

    ``position`` is what it wants from the open after the last stored bar, which closed ``as_of``.
    Both are None if it cannot be scored. ``stale`` means that later bars have closed since.
    """

    tag: str
    weights_sha256: str
    position: Position | None
    as_of: datetime | None
    stale: bool


@dataclass(frozen=True)
class Switch:
    """One market's change. ``order`` is what to trade by hand, and ``steps`` all there is to do."""

    asset: str
    tf: str
    synthetic: bool
    action: Action
    old: Holder | None
    new: Holder | None
    order: str | None
    files: Mapping[str, Path]
    steps: tuple[str, ...]


@dataclass(frozen=True)
class LiveChange(Shown):
    """One step of the live set's history."""

    number: int
    winners: Path
    switches: tuple[Switch, ...]


def retire(
    *,
    tag: str | None = None,
    asset: str | None = None,
    tf: str | None = None,
    workspace: WorkspaceLike = None,
) -> LiveChange:
    """Take live models off. If there are several, ``tag``, ``asset`` or ``tf`` must say which."""
    space = Workspace.at(workspace)
    read_live(space, lambda live: live_markets(live, tag, asset, tf))
    with changing(space) as live:
        markets = live_markets(live, tag, asset, tf)
        if len(markets) > 1 and not (tag or asset or tf):
            raise InputError(
                f"{', '.join(markets)} are live: say which to retire with --asset, --tf or --tag."
            )
        return described(space, take_off(space, live, markets))


def rollback(*, workspace: WorkspaceLike = None) -> LiveChange:
    """Undo the last promotion, refresh or retirement. Calling it again undoes the one before."""
    space = Workspace.at(workspace)
    if not space.live.is_dir():
        raise RefusedError(f"Nothing has been promoted in {space.root}, so nothing can be undone.")
    with changing(space) as live:
        return described(space, undo_last(space, live))


def narrowed(
    records: Iterable[DataRecord], asset: str | None, tf: str | None, whose: str
) -> list[str]:
    """The markets of ``records`` that have ``asset`` and ``tf``, where those are given."""
    records = list(records)
    found = [
        record.market
        for record in records
        if (asset is None or record.asset == asset_name(asset))
        and (tf is None or record.timeframe == Timeframe.parse(tf))
    ]
    if not found:
        wanted = " ".join(part for part in (asset, tf) if part)
        markets = ", ".join(record.market for record in records)
        raise InputError(f"{wanted} is not among {whose}: choose from {markets}.")
    return found


def live_markets(
    live: LiveSet, tag: str | None = None, asset: str | None = None, tf: str | None = None
) -> list[str]:
    """The live markets that match what is given; an error if there are none."""
    entries = live.index.markets.values()
    if not entries:
        raise RefusedError("No model is live: put one live with `evopine promote --tag TAG`.")
    tags = dict.fromkeys(entry.tag for entry in entries)
    if tag is not None and tag not in tags:
        raise InputError(f"No live model comes from tag {tag}: choose from {', '.join(tags)}.")
    records = (entry.tag_data for entry in entries if tag in (None, entry.tag))
    return narrowed(records, asset, tf, "the live markets")


def known_by(workspace: Workspace, model: Model, moment: int) -> MarketData:
    """The model's market without the bars that close after ``moment``, in Unix seconds.

    The series need no cut: a bar reads only values whose lag has passed by its close.
    """
    market = load_market(workspace, model.data.asset, model.data.tf, model.inputs)
    return MarketData(market.bars[: bars_closed_by(market.bars, moment)], market.series)


def as_promoted(workspace: Workspace, model: Model) -> Strategy:
    """A live model on the bars that were stored when it was refitted."""
    return Strategy(
        model, inputs_for(model, known_by(workspace, model, to_seconds(model.data.train_end)))
    )


def described(workspace: Workspace, live: LiveSet) -> LiveChange:
    """The change that has just made ``live``."""
    number = live.index.number
    before = past_set(workspace, number - 1)
    switches = (
        _switch(workspace, before, live, change.market, change.action)
        for change in live.index.history
        if change.number == number
    )
    return LiveChange(number, live.folder / WINNERS, tuple(switches))


def _switch(
    workspace: Workspace, before: LiveSet, after: LiveSet, market: str, action: Action
) -> Switch:
    old, new = (_holder(workspace, each, market) for each in (before, after))
    record = (before.index.markets | after.index.markets)[market].tag_data
    names = after.index.markets[market].digests if new else ()
    files = {name: after.path(market, name) for name in names}
    order, trade = _trade(old, new)
    steps = (*_alert_steps(old, new, files.get(STRATEGY), record.tf), trade)
    return Switch(record.asset, record.tf, record.synthetic, action, old, new, order, files, steps)


def _holder(workspace: Workspace, live: LiveSet, market: str) -> Holder | None:
    entry = live.index.markets.get(market)
    if entry is None:
        return None
    try:
        scored = Scorer(workspace)(live.model(market))
    except EvopineError:
        # Stale data or a damaged file is a reason to take a model off, and must not prevent it.
        return Holder(entry.tag, entry.weights_sha256, None, None, stale=True)
    bars = scored.inputs.bars
    closed, stale = to_datetime(bars.close_time[-1]), missing_bars(bars, to_seconds(this_second()))
    return Holder(entry.tag, entry.weights_sha256, stance_of(scored).wanted, closed, stale > 0)


def _alert_steps(old: Holder | None, new: Holder | None, script: Path | None, tf: str) -> list[str]:
    steps = []
    if old:
        steps.append(
            f"In TradingView, delete the alerts of model {old.weights_sha256[:12]}: an alert keeps "
            "running the script that it was made from."
        )
    if script:
        steps += [
            f"Paste {script} into the Pine Editor, and add it to the market's {tf} chart.",
            'Create an alert with the strategy as its condition, for "Order fills and alert() '
            'function calls". Keep its message, and enter your webhook if you use one.',
        ]
    elif new:
        steps.append(
            "There is no strategy script: paste the preset into your own script and create its "
            "alerts again, or trade by `evopine signal`."
        )
    return steps


def _trade(old: Holder | None, new: Holder | None) -> tuple[str | None, str]:
    """The order, if one is needed and known, and the sentence that says so."""
    was, now = (each.position if each else Position("flat") for each in (old, new))
    if now is None:
        return None, "The new model cannot be scored on the stored data: see `evopine signal`."
    if was is None:
        return None, f"The old model cannot be scored: see what you hold, and be {now}."
    either = new or old
    assert either and either.as_of
    order, when = handover(was, now), iso_time(to_seconds(either.as_of))
    text = f"No order is needed after the close of {when}: the position stays {now}."
    if order:
        text = f"Order needed after the close of {when}: {order} (the position was {was})."
    if either.stale:
        wanted = "what `evopine signal --fetch` says" if new else "flat"
        text += f" Later bars have closed and are not stored: see what you hold, and be {wanted}."
    return order, text
