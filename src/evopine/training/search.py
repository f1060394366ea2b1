"""CMA-ES from a library, sampled in mirrored pairs."""

import warnings
from abc import ABC, abstractmethod

import numpy as np

from evopine.arrays import Floats
from evopine.strategy.recipe import Recipe

_SEARCH_STREAM = 3


class Search(ABC):
    """Candidate ``2p`` of a generation is ``centre + steps[p]``, and ``2p + 1`` is its mirror.

    When both halves of a pair are selected they cancel, which shrinks the step size a little. On
    the rough surface of a backtest that ends higher than selecting one from each pair.
    """

    @property
    @abstractmethod
    def centre(self) -> Floats: ...

    @abstractmethod
    def draw_steps(self) -> Floats:
        """(pairs, dimensions)."""

    @abstractmethod
    def _learn(self, ranked: list[Floats]) -> None:
        """Move towards the candidates that come first."""

    def tell(self, candidates: Floats, fitness: Floats) -> bool:
        """Learn from a generation, higher fitness being better. False if it was flat.

        A flat generation, all tied or all NaN, holds no information, so nothing moves.
        """
        fitness = np.where(np.isnan(fitness), -np.inf, fitness)
        if fitness.min() == fitness.max():
            return False
        self._learn(list(candidates[np.argsort(-fitness, kind="stable")]))
        return True


def mirror_pairs(centre: Floats, steps: Floats) -> Floats:
    """A generation's candidates."""
    candidates = np.empty((2 * len(steps), len(centre)))
    np.add(centre, steps, out=candidates[0::2])
    np.subtract(centre, steps, out=candidates[1::2])
    return candidates


def start_search(recipe: Recipe, start: Floats, seed: int) -> Search:
    random = np.random.default_rng([seed, _SEARCH_STREAM])
    kind = _Diagonal if recipe.covariance == "diagonal" else _Full
    return kind(start.copy(), recipe.step_size, recipe.population, random)


class _Diagonal(Search):
    def __init__(
        self, start: Floats, step_size: float, population: int, random: np.random.Generator
    ) -> None:
        # Only here: it loads scipy.stats, which commands that do not train should not wait for.
        from cmaes import SepCMA

        seed = int(random.integers(2**32))
        self._strategy = SepCMA(start, step_size, seed=seed, population_size=population)

    @property
    def centre(self) -> Floats:
        return np.array(self._strategy.mean)

    def draw_steps(self) -> Floats:
        pairs = self._strategy.population_size // 2
        return np.asarray([self._strategy.ask() for _ in range(pairs)] - self.centre)

    def _learn(self, ranked: list[Floats]) -> None:
        self._strategy.tell([(candidate, rank) for rank, candidate in enumerate(ranked)])


class _Full(Search):
    def __init__(
        self, start: Floats, step_size: float, population: int, random: np.random.Generator
    ) -> None:
        with warnings.catch_warnings(action="ignore"):  # It warns that it cannot plot.
            from cma import CMAEvolutionStrategy
            from cma.sigma_adaptation import CMAAdaptSigmaCSA

        # With its own seed option it would use NumPy's global generator, and the clock for seed 0.
        options = {
            "popsize": population,
            "seed": np.nan,
            "randn": lambda *shape: random.standard_normal(shape),
            "verbose": -9,
            "verb_log": 0,
            # Mirrors of good steps would count as bad ones and undo what the good ones taught.
            "CMA_active": False,
            "CMA_mirrors": 0,
            # Its default rule in many dimensions plants two probes of its own in each generation.
            "AdaptSigma": CMAAdaptSigmaCSA,
        }
        self._strategy = CMAEvolutionStrategy(start, step_size, options)

    @property
    def centre(self) -> Floats:
        return np.array(self._strategy.mean)

    def draw_steps(self) -> Floats:
        return np.asarray(self._strategy.ask(self._strategy.popsize // 2) - self.centre)

    def _learn(self, ranked: list[Floats]) -> None:
        self._strategy.tell(ranked, list(map(float, range(len(ranked)))), check_points=False)
