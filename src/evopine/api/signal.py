"""What each live model says at the last closed bar."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from evopine.api.arguments import as_moment
from evopine.errors import EvopineError, InputError
from evopine.live.claims import claim_notes
from evopine.live.freshness import fetch_for
from evopine.live.live_set import LiveSet, read_live
from evopine.live.notify import notify_targets, send_once, signal_messages
from evopine.live.signal import NoSignal, Signal, Signals, signals_at
from evopine.live.track_record import TrackRecord
from evopine.market.market import Market
from evopine.market.timeframe import to_datetime
from evopine.runs.loading import load_recorded
from evopine.strategy.feeds import dead_feed_notes
from evopine.strategy.model import Model
from evopine.strategy.window import MarketData
from evopine.workspace.layout import STRATEGY, Workspace, WorkspaceLike

_Account = tuple[str, tuple[dict[Market, Model], TrackRecord] | EvopineError, dict[Market, Path]]
"""A live tag, its models and their record, and the script of each market that was asked for."""


def signal(
    *,
    asset: str | None = None,
    tf: str | None = None,
    as_of: datetime | str | None = None,
    fetch: bool = False,
    max_missing_bars: int = 0,
    notify: str | Iterable[str] = (),
    workspace: WorkspaceLike = None,
) -> Signals:
    """Give the score, the position and the next order of each live model.

    Args:
        asset, tf: Only the live models that match.
        as_of: Stands in for the clock, and later bars are not read. Without a zone it is UTC.
        fetch: First bring the bars, the other markets and the series up to date. Just after a
            close, that waits until the exchange has completed the bar.
        max_missing_bars: A market is refused if more bars than this have closed since its last
            stored one. If a feed that it reads is stale, it may leave a position but not enter one.
        notify: Apprise URLs, or files of them, that are sent each order or refusal once.
        workspace: The workspace's folder.

    Returns:
        The ``signals``, and the markets that were ``refused``, with the reason. Test ``passed``.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=4), workspace=space)
        >>> _ = evopine.walkforward("a", coin, "6H", seeds=1, workspace=space)
        >>> _ = evopine.promote("a", commission_pct=0.1, override="A test", workspace=space)
        >>> print(evopine.signal(as_of="2025-01-01", workspace=space).signals[0].bar_close)
        2025-01-01 00:00:00+00:00
    """
    space, now = (
        Workspace.at(workspace),
        as_moment(datetime.now(UTC) if as_of is None else as_of, "--as-of"),
    )
    targets = notify_targets(notify)
    if max_missing_bars < 0:
        raise InputError("--max-missing-bars must be 0 or more.")

    def load(live: LiveSet) -> tuple[list[_Account], list[str]]:
        chosen = live.select(None, asset, tf)
        accounts = [
            (
                live.index.markets[name].tag,
                _models(live, name),
                {it: live.path(it, STRATEGY) for it in own},
            )
            for name, own in chosen.items()
        ]
        lost = [note for name in chosen for note in live.record_notes(name)]
        return accounts, [*lost, *claim_notes(live)]

    def data_of(model: Model) -> MarketData:
        if fetch:
            fetch_for(space, model, fetched, now)
        return load_recorded(space, model.data, model.inputs)

    (accounts, notes), fetched = read_live(space, load), set[str]()
    signals, refused = list[Signal](), list[NoSignal]()
    for tag, loaded, scripts in accounts:
        if isinstance(loaded, EvopineError):
            refused += [NoSignal(market, str(loaded)) for market in scripts]
            continue
        models, record = loaded
        for said in signals_at(tag, models, record, data_of, now, max_missing_bars):
            if said.market not in scripts:
                continue
            if isinstance(said, NoSignal):
                refused.append(said)
            else:
                dead = dead_feed_notes(models[said.market], scripts[said.market])
                signals.append(replace(said, notes=(*said.notes, *dead)))
    result = Signals(to_datetime(now), not refused, tuple(signals), tuple(refused), tuple(notes))
    failures = send_once(space, targets, signal_messages(result))
    return replace(result, passed=result.passed and not failures, notes=(*notes, *failures))


def _models(
    live: LiveSet, market: Market
) -> tuple[dict[Market, Model], TrackRecord] | EvopineError:
    try:
        return live.models(market), live.record(market)
    except EvopineError as error:
        return error
