"""How evenly a strategy trades the folds of a window."""

from dataclasses import dataclass, replace

from evopine.backtest.folds import Folds
from evopine.backtest.simulation import Simulation


@dataclass(frozen=True)
class Stability:
    """The fixed model's Calmar on folds of its own training window. This is in-sample.

    A fold with too few trades is not valid: it is None in ``folds``, and in no mean or minimum.
    """

    mean: float | None
    min: float | None
    valid_folds: int
    folds: tuple[float | None, ...]


def stability(simulation: Simulation, folds: int, min_fold_trades: int) -> Stability:
    """Each of the ``folds`` parts of the simulation's window is traded from flat."""
    parts = Folds.split(simulation.bars, simulation.window, min(folds, len(simulation.window)))
    calmars = tuple(
        replace(simulation, window=window, min_trades=min_fold_trades).backtest.metrics.calmar
        for window in parts.windows
    )
    valid = [calmar for calmar in calmars if calmar is not None]
    mean = sum(valid) / len(valid) if valid else None
    return Stability(mean, min(valid, default=None), len(valid), calmars)
