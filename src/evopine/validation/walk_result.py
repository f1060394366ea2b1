"""The figures of a finished walk-forward."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evopine.backtest.metrics import Metrics
from evopine.backtest.simulation import Simulation
from evopine.market.bars import is_synthetic
from evopine.market.span import Span
from evopine.results import BULKY
from evopine.validation.walk_record import WalkRecord


@dataclass(frozen=True)
class SeedResult:
    seed: int
    oos: Metrics


@dataclass(frozen=True)
class WindowResult:
    """The ensemble's part of the stitched curve, and the benchmarks' parts, in percent."""

    trained: Span
    tested: Span
    weights_sha256: str
    pnl_pct: float
    buy_and_hold_pnl_pct: float
    trend_pnl_pct: float


@dataclass(frozen=True)
class WalkResult:
    """All of it is out-of-sample. ``strategy`` is the seed ensemble, which is what is deployed."""

    asset: str
    tf: str
    synthetic: bool
    swept: bool
    span: Span
    strategy: Metrics
    buy_and_hold: Metrics
    trend: Metrics
    seeds: tuple[SeedResult, ...]
    windows: tuple[WindowResult, ...]
    track: Simulation = field(metadata=BULKY, repr=False, compare=False)


def walk_result(walk: WalkRecord, tracks: Mapping[int | None, Simulation]) -> WalkResult:
    """The figures of a walk-forward, from its tracks."""
    track = tracks[None]
    curves = (track.backtest, track.benchmarks.buy_and_hold, track.benchmarks.trend)
    windows, before, last = [], [curve.capital for curve in curves], -1
    for window in walk.windows:
        last += window.tested.bars
        after = [float(curve.equity[last]) for curve in curves]
        gains = (
            100 * (now / was - 1) if was > 0 else 0.0
            for was, now in zip(before, after, strict=True)
        )
        windows.append(
            WindowResult(window.trained, window.tested, window.ensemble.weights_sha256, *gains)
        )
        before = after
    return WalkResult(
        asset=track.bars.asset,
        tf=str(track.bars.timeframe),
        synthetic=is_synthetic(track.bars.asset),
        swept=walk.swept,
        span=walk.span,
        strategy=curves[0].metrics,
        buy_and_hold=curves[1].metrics,
        trend=curves[2].metrics,
        seeds=tuple(
            SeedResult(seed, each.backtest.metrics)
            for seed, each in tracks.items()
            if seed is not None
        ),
        windows=tuple(windows),
        track=track,
    )
