"""The in-sample screen, for candidates without a walk-forward. It can reject, but never promote."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from evopine.validation.levels import Levels
from evopine.validation.verdict import Check


@dataclass(frozen=True)
class InSample:
    """One model on its training bars. ``calmar`` and ``worst_fold`` are None for too few trades."""

    calmar: float | None
    pnl_pct: float
    max_dd_pct: float
    worst_fold: float | None


def typical(seeds: Sequence[InSample]) -> InSample:
    """The median of each figure across the seeds that have it."""
    return InSample(
        _median(seed.calmar for seed in seeds),
        median(seed.pnl_pct for seed in seeds),
        median(seed.max_dd_pct for seed in seeds),
        _median(seed.worst_fold for seed in seeds),
    )


def against_baseline(own: InSample, baseline: InSample) -> list[Check]:
    """Any figure that is worse than the baseline's rejects, whatever the folds say."""
    checks = []
    if own.calmar is not None and baseline.calmar is not None:
        checks.append(_no_worse("is_calmar", "Calmar", own.calmar, baseline.calmar, "{:.3f}"))
    return [
        *checks,
        _no_worse("is_return", "return", own.pnl_pct, baseline.pnl_pct, "{:,.1f}%"),
        _no_worse("is_drawdown", "drawdown", -own.max_dd_pct, -baseline.max_dd_pct, "{:.2f}%"),
    ]


def on_its_own(own: InSample, baseline: InSample | None, levels: Levels) -> list[Check]:
    """Enough trades, and a worst fold that is not weak."""
    if own.calmar is None:
        return [Check("is_trades", False, True, "It has too few in-sample trades for a Calmar.")]
    if own.worst_fold is None:
        return [Check("worst_fold", False, True, "None of its in-sample folds has enough trades.")]
    least = max(levels.weak_fold * (baseline.worst_fold or 0.0), 0.0) if baseline else 0.0
    passed = own.worst_fold >= least
    text = (
        f"Its worst in-sample fold is {'not ' if passed else ''}weak: a Calmar of "
        f"{own.worst_fold:.3f}, where at least {least:.3f} is asked."
    )
    return [Check("worst_fold", passed, True, text)]


def against_control(own: InSample, control: InSample) -> list[Check]:
    """A structure that does no better than random wiring has shown nothing."""
    if own.calmar is None or control.calmar is None:
        return []
    passed = own.calmar > control.calmar
    text = (
        f"It {'beats' if passed else 'does not beat'} its matched control in-sample: a Calmar of "
        f"{own.calmar:.3f} against {control.calmar:.3f}."
    )
    return [Check("is_control", passed, True, text)]


def _no_worse(name: str, what: str, own: float, theirs: float, form: str) -> Check:
    passed = own >= theirs
    text = (
        f"Its in-sample {what} is {'no worse' if passed else 'worse'} than the baseline's: "
        f"{form.format(own)} against {form.format(theirs)}."
    )
    return Check(name, passed, True, text)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
