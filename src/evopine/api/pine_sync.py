"""Checking that the files of each live market agree."""

from dataclasses import dataclass
from pathlib import Path

from evopine.api.live import as_promoted
from evopine.api.shown import Shown
from evopine.errors import EvopineError
from evopine.live.drift import Drift, drifts_of
from evopine.live.live_set import PRESET, STRATEGY, WINNERS, LiveSet, read_live
from evopine.pine.export import preset_block, strategy_script
from evopine.strategy.model import Model
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class SyncedMarket:
    asset: str
    tf: str
    synthetic: bool
    tag: str
    weights_sha256: str
    agrees: bool
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Sync(Shown):
    passed: bool
    markets: tuple[SyncedMarket, ...]
    drifts: tuple[Drift, ...]


def sync_pine(*, workspace: WorkspaceLike = None) -> Sync:
    """Check each live market's model, parameter file, winners row, preset and strategy script."""
    space = Workspace.at(workspace)

    def rewrite(model: Model, tag: str, name: str) -> str | None:
        try:
            if name == STRATEGY:
                return strategy_script(as_promoted(space, model), tag)
        except EvopineError:
            return None
        return preset_block(model, tag) if name == PRESET else None

    def check(live: LiveSet) -> Sync:
        drifts = drifts_of(live, rewrite)
        markets = (
            SyncedMarket(
                asset=entry.tag_data.asset,
                tf=entry.tag_data.tf,
                synthetic=entry.tag_data.synthetic,
                tag=entry.tag,
                weights_sha256=entry.weights_sha256,
                agrees=all(drift.market != market for drift in drifts),
                files=(*(live.path(market, name) for name in entry.digests), live.folder / WINNERS),
            )
            for market, entry in live.index.markets.items()
        )
        return Sync(not drifts, tuple(markets), tuple(drifts))

    return read_live(space, check)
