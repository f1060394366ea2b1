"""The deflated Sharpe ratio of Bailey and López de Prado (2014)."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evopine.backtest.run import Backtest
from evopine.validation.trials import Trial

_NORMAL = NormalDist()


@dataclass(frozen=True)
class Deflated:
    """``probability`` that the true Sharpe ratio is above zero, given that this is the best of
    ``trials`` independent tries. Luck alone would give the best of them ``hurdle_sharpe`` a year.

    Neighbouring sweep settings are far from independent, so after a sweep it is very cautious.
    """

    probability: float
    hurdle_sharpe: float
    trials: int
    models: int
    sweep_settings: int
    walk_forwards: int


def deflate(backtest: Backtest, trials: Sequence[Trial]) -> Deflated:
    """The deflated Sharpe ratio of ``backtest``, given all that has been tried on its market."""
    counts: Counter[str] = Counter()
    for trial in trials:
        counts[trial.kind] += trial.count
    total = max(counts.total(), 1)
    returns = backtest.returns
    per_year = len(returns) / backtest.years
    seen = [trial.sharpe / math.sqrt(per_year) for trial in trials if trial.sharpe is not None]
    # A few similar recipes understate the spread, so it is at least what sampling alone gives.
    variance = max(float(np.var(seen)) if seen else 0.0, 1 / len(returns))
    hurdle = expected_best_sharpe(total, variance)
    probability = 0.0
    if returns.std() > 0:
        scaled = (returns - returns.mean()) / returns.std()
        skew, kurtosis = float(np.mean(scaled**3)), float(np.mean(scaled**4))
        sharpe = backtest.metrics.sharpe / math.sqrt(per_year)
        probability = probability_above(sharpe, hurdle, len(returns), skew, kurtosis)
    kinds = (counts["trained"], counts["swept"], counts["walked"])
    return Deflated(probability, hurdle * math.sqrt(per_year), total, *kinds)


def expected_best_sharpe(trials: int, variance: float) -> float:
    """The expected largest of ``trials`` Sharpe ratios whose true value is zero (equation 1)."""
    if trials < 2:
        return 0.0
    first, second = (_NORMAL.inv_cdf(1 - 1 / (trials * factor)) for factor in (1, math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * first + np.euler_gamma * second)


def probability_above(
    sharpe: float, hurdle: float, observations: int, skew: float, kurtosis: float
) -> float:
    """Equation 2. Ratios are for one observation, and ``kurtosis`` is 3 for normal returns."""
    spread = math.sqrt(max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12))
    return _NORMAL.cdf((sharpe - hurdle) * math.sqrt(observations - 1) / spread)
