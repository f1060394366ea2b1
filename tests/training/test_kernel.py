"""The float32 population kernel against the float64 network."""

import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from llvmlite import binding

from evopine.features.schema import load_schema
from evopine.parallel.threads import ThreadPool
from evopine.strategy.network import Shape, forward
from evopine.strategy.recipe import InputStructure
from evopine.strategy.structure import build_structure
from evopine.training.population import PopulationScorer

# The fast tanh is within 1.1e-4, and the layers above it add such errors up.
TOLERANCE = 1e-3

CASES = [
    *[(kind, (16, 8), 12, 333) for kind in get_args(InputStructure)],
    *[
        ("dense", hidden, 3, 70)
        for hidden in [(1,), (5,), (1, 1), (7, 3), (3, 9), (9, 5, 2), (2, 13, 6, 7), (256, 33)]
    ],
    ("hybrid_grouped", (11, 5, 3), 5, 70),
    *[("grouped", (9, 5), pairs, 70) for pairs in (2, 4, 5, 7, 9, 33)],
    *[("dense", (5, 3), 2, bars) for bars in (1, 15, 16, 17, 31, 32, 33, 64, 1025)],
]


def scores_both_ways(kind, hidden, pairs, bars, threads=1):
    random = np.random.default_rng(bars)
    shape = Shape(build_structure(kind, load_schema("default"), hidden[0], 1).mask(55), hidden[1:])
    features = random.uniform(-1, 1, (bars, 55))
    # The kernel skips inactive columns. The last is all that some rows see.
    features[:, [3, 54]] = 0
    spread = min(0.3, 1.2 / np.sqrt(max(hidden)))
    with ThreadPool(threads) as pool:
        scorer = PopulationScorer(shape, features, pairs, pool)
        for _ in range(2):  # Nothing may be left over from the generation before.
            centre = random.normal(0, spread, shape.free.sum())
            steps = random.normal(0, spread / 3, (pairs, len(centre)))
            fast = scorer(centre, steps)[:, :bars]
    networks = [shape.expand(centre + sign * step) for step in steps for sign in (1, -1)]
    return fast, np.array([forward(shape.layers(n), features, output="linear") for n in networks])


def largest_error(case):
    fast, exact = scores_both_ways(*case)
    assert fast.shape == exact.shape
    return np.abs(fast - exact).max()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_kernel_matches_the_network(case):
    assert largest_error(case) < TOLERANCE


@pytest.mark.parametrize(("threads", "bars"), [(2, 333), (3, 333), (5, 40)])
def test_threads_change_no_bit(threads, bars):
    case = ("hybrid_grouped", (16, 8), 12, bars)
    assert np.array_equal(scores_both_ways(*case)[0], scores_both_ways(*case, threads)[0])


def lone_unit(inputs, weight):
    shape = Shape(np.ones((1, 1), dtype=bool), ())
    with ThreadPool(1) as pool:
        scorer = PopulationScorer(shape, inputs[:, None], 1, pool)
        return scorer(np.array([weight, 0, 1, 0]), np.zeros((1, 4)))[0, : len(inputs)]


@pytest.mark.parametrize("weight", [1.0, 1e30])
def test_the_fast_tanh_is_near_the_true_one_everywhere(weight):
    inputs = np.arange(-(2**14), 2**14 + 1) / 2**11

    assert np.abs(lone_unit(inputs, weight) - np.tanh(weight * inputs)).max() < 1.1e-4


def test_a_stray_value_does_not_blur_the_rest_of_its_column():
    inputs = np.concatenate([np.linspace(-1, 1, 1000), [-1e30, 1e9]])

    assert np.abs(lone_unit(inputs, 1.0) - np.tanh(inputs)).max() < 5e-4


@pytest.mark.skipif(not binding.get_host_cpu_features().get("avx2"), reason="needs AVX2")
def test_the_kernel_matches_on_a_machine_without_avx512():
    script = (
        "from evopine.training.lanes import LANES\n"
        "from tests.training.test_kernel import CASES, largest_error\n"
        f"print(LANES, sum(largest_error(case) < {TOLERANCE} for case in CASES))"
    )
    held = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}

    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | held,
        capture_output=True,
        text=True,
    )

    assert done.stdout.split() == ["16", str(len(CASES))], done.stderr
