"""Phase 2 as a user could assemble it from other libraries.

Each stack runs generations of 24 dense 55→16→8→1 networks, long or flat with fees. They are spared
the folds, lots and trade options that evopine's broker handles, which favours them.
"""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from evopine.arrays import Floats
from evopine.strategy.network import Shape

POPULATION = 24
FEE = 0.001
Generation = Callable[[], object]


@dataclass(frozen=True)
class Problem:
    shape: Shape
    start: Floats
    step_size: float
    features: Floats
    open: Floats
    close: Floats
    threshold: float
    cores: int


@numba.njit(nogil=True)
def simulate(scores: Any, opens: Any, closes: Any, threshold: float) -> float:
    """Growth over drawdown of one candidate that decides at the close and fills at the next open."""
    cash, units, peak, worst, equity = 1.0, 0.0, 1.0, 1.0, 1.0
    for bar in range(1, len(closes)):
        if units == 0 and scores[bar - 1] > threshold:
            cash, units = 0.0, cash * (1 - FEE) / opens[bar]
        elif units > 0 and scores[bar - 1] < -threshold:
            cash, units = units * opens[bar] * (1 - FEE), 0.0
        equity = cash + units * closes[bar]
        peak = max(peak, equity)
        worst = min(worst, equity / peak)
    return np.log(equity) / max(1 - worst, 0.1)


def pycma(start: Floats, step_size: float, seed: int = 1, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        import cma
    quiet = {"popsize": POPULATION, "seed": seed, "verbose": -9, "verb_log": 0}
    return cma.CMAEvolutionStrategy(start, step_size, quiet | options)


def default_stack(problem: Problem) -> Generation:
    """pycma's defaults, NumPy in float64, and a Numba simulator."""
    return _loop(problem, lambda many: [_fitness(problem, one, problem.features) for one in many])


def vectorbt_stack(problem: Problem) -> Generation:
    """pycma's defaults, NumPy in float64, and vectorbt."""
    import vectorbt

    def fitness(candidates: list[Floats]) -> list[float]:
        scores = np.column_stack([_forward(problem, one, problem.features) for one in candidates])
        scores = np.roll(scores, 1, axis=0)
        signals = (scores > problem.threshold, scores < -problem.threshold)
        prices = {"close": problem.close[:, None], "price": problem.open[:, None]}
        book = vectorbt.Portfolio.from_signals(
            entries=signals[0], exits=signals[1], fees=FEE, freq="6h", **prices
        )
        return np.nan_to_num(book.calmar_ratio().to_numpy()).tolist()

    return _loop(problem, fitness)


def tuned_stack(problem: Problem) -> Generation:
    """Diagonal pycma, NumPy in float32 with BLAS on all cores, and a Numba simulator."""
    features = problem.features.astype(np.float32)
    return _loop(
        problem, lambda many: [_fitness(problem, one, features) for one in many], CMA_diagonal=True
    )


def threaded_stack(problem: Problem) -> Generation:
    """As the tuned stack, but with the candidates shared among threads, and BLAS on one each."""
    features = problem.features.astype(np.float32)
    pool, blas = ThreadPoolExecutor(problem.cores), ThreadpoolController()

    def fitness(candidates: list[Floats]) -> list[float]:
        with blas.limit(limits=1):
            return list(pool.map(lambda one: _fitness(problem, one, features), candidates))

    return _loop(problem, fitness, CMA_diagonal=True)


def evosax_stack(problem: Problem) -> Generation:
    """evosax's Sep-CMA-ES, the network and the simulator, all under one ``jax.jit``."""
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import Sep_CMA_ES

    features, start = jnp.asarray(problem.features), jnp.asarray(problem.start)
    gap = jnp.asarray(problem.open[1:] / problem.close[:-1])
    body = jnp.asarray(problem.close[1:] / problem.open[1:])
    strategy = Sep_CMA_ES(POPULATION, start)
    settings = strategy.default_params.replace(std_init=problem.step_size)

    def score(vector: Any) -> Any:
        values = features
        for weights, bias in problem.shape.layers(vector):
            values = jnp.tanh(values @ weights.T + bias)
        return values[:-1, 0]

    def step(carried: Any, bar: Any) -> Any:
        (held, equity, peak, worst), (scores, overnight, within) = carried, bar
        wanted = jnp.where(held, scores >= -problem.threshold, scores > problem.threshold)
        equity *= jnp.where(held, overnight, 1) * jnp.where(wanted, within, 1)
        equity *= jnp.where(wanted != held, 1 - FEE, 1)
        peak = jnp.maximum(peak, equity)
        return (wanted, equity, peak, jnp.minimum(worst, equity / peak)), None

    @jax.jit
    def generation(key: Any, state: Any) -> Any:
        key, asking, telling = jax.random.split(key, 3)
        candidates, state = strategy.ask(asking, state, settings)
        ones = jnp.ones(POPULATION)
        bars = (jax.vmap(score, out_axes=1)(candidates), gap, body)
        (_, equity, _, worst), _ = jax.lax.scan(step, (ones < 0, ones, ones, ones), bars)
        loss = -jnp.log(equity) / jnp.maximum(1 - worst, 0.1)
        return key, strategy.tell(telling, candidates, loss, state, settings)[0]

    carried = [jax.random.key(0), strategy.init(jax.random.key(1), start, settings)]

    def run() -> None:
        carried[:] = jax.block_until_ready(generation(*carried))

    return run


def sgemm_limit(problem: Problem) -> Generation:
    """As many multiply-adds as the 24 networks need, in one square product that BLAS likes best."""
    weights = sum(layer.size for layer, _ in problem.shape.layers(problem.start))
    side = round((POPULATION * len(problem.features) * weights) ** (1 / 3))
    left, right, product = np.random.default_rng(0).random((3, side, side), dtype=np.float32)
    return lambda: np.matmul(left, right, out=product)


def _forward(problem: Problem, vector: Floats, features: Any) -> Any:
    values = features
    for weights, bias in problem.shape.layers(vector.astype(features.dtype)):
        values = values @ weights.T
        values += bias
        np.tanh(values, out=values)
    return values[:, 0]


def _fitness(problem: Problem, vector: Floats, features: Any) -> float:
    scores = _forward(problem, vector, features)
    return simulate(scores, problem.open, problem.close, problem.threshold)


def _loop(
    problem: Problem, fitness: Callable[[list[Floats]], list[float]], **options: Any
) -> Generation:
    strategy = pycma(problem.start, problem.step_size, **options)

    def run() -> None:
        candidates = strategy.ask()
        strategy.tell(candidates, [-value for value in fitness(candidates)])

    return run
