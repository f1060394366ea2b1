"""What out-of-sample bars say of a strategy: beside the benchmarks, and beside a rival."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evopine.backtest.metrics import Metrics
from evopine.backtest.simulation import Simulation
from evopine.market.span import Span
from evopine.runs.trials import Trial
from evopine.validation.bootstrap import (
    BootstrapDifference,
    Interval,
    mean_interval,
    paired_bootstrap,
)
from evopine.validation.deflation import Deflated, deflate
from evopine.validation.levels import Levels
from evopine.validation.timing import Timing, timing_test


@dataclass(frozen=True)
class Evidence:
    """All of it is out-of-sample."""

    span: Span
    strategy: Metrics
    buy_and_hold: Metrics
    trend: Metrics
    against_buy_and_hold: BootstrapDifference
    against_trend: BootstrapDifference
    timing: Timing
    deflated_sharpe: Deflated


@dataclass(frozen=True)
class AcrossSeeds:
    """Mean differences, seed by seed. They share one price path, so this is training luck alone.

    ``calmar`` leaves out the pairs in which either side had too few trades.
    """

    seeds: int
    sharpe: Interval | None
    calmar: Interval | None


@dataclass(frozen=True)
class PairedComparison:
    """A candidate and a rival on the bars that neither has seen, at the candidate's costs."""

    span: Span
    candidate: Metrics
    rival: Metrics
    buy_and_hold: Metrics
    trend: Metrics
    bootstrap: BootstrapDifference
    across_seeds: AcrossSeeds | None


def gather_evidence(
    track: Simulation, trials: Sequence[Trial], levels: Levels, *, own_key: str | None = None
) -> Evidence:
    """``own_key`` is the trial that ``track`` is itself, which is not its own rival."""
    backtest, benchmarks = track.backtest, track.benchmarks
    rivals = [trial.steps for trial in trials if trial.steps and trial.key != own_key]
    return Evidence(
        span=track.span,
        strategy=backtest.metrics,
        buy_and_hold=benchmarks.buy_and_hold.metrics,
        trend=benchmarks.trend.metrics,
        against_buy_and_hold=paired_bootstrap(backtest, benchmarks.buy_and_hold, levels.block_days),
        against_trend=paired_bootstrap(backtest, benchmarks.trend, levels.block_days),
        timing=timing_test(backtest, rivals, track.bars),
        deflated_sharpe=deflate(backtest, trials),
    )


def duel(
    candidate: Mapping[int | None, Simulation],
    rival: Mapping[int | None, Simulation],
    levels: Levels,
) -> PairedComparison | None:
    """Each side's tracks are by seed, with the deployed one under None. None if no bars are shared."""
    seeds = [seed for seed in candidate if seed in rival]
    pairs = {seed: pair for seed in seeds if (pair := _shared(candidate[seed], rival[seed]))}
    if None not in pairs:
        return None
    ours, theirs = pairs.pop(None)
    figures = [(one.backtest.metrics, other.backtest.metrics) for one, other in pairs.values()]
    calmars = [(one.calmar, other.calmar) for one, other in figures]
    across_seeds = AcrossSeeds(
        len(figures),
        mean_interval([one.sharpe - other.sharpe for one, other in figures]),
        mean_interval(
            [one - other for one, other in calmars if one is not None and other is not None]
        ),
    )
    return PairedComparison(
        span=ours.span,
        candidate=ours.backtest.metrics,
        rival=theirs.backtest.metrics,
        buy_and_hold=ours.benchmarks.buy_and_hold.metrics,
        trend=ours.benchmarks.trend.metrics,
        bootstrap=paired_bootstrap(ours.backtest, theirs.backtest, levels.block_days),
        across_seeds=across_seeds if figures else None,
    )


def _shared(one: Simulation, other: Simulation) -> tuple[Simulation, Simulation] | None:
    ours, theirs = one.within(other.span), other.within(one.span)
    return (ours, theirs.at_costs(one.costs)) if ours and theirs else None
