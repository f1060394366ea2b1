"""The in-sample screen, on the figures of two published experiments that promoted nothing."""

from dataclasses import replace

import pytest

from evopine.validation import screen
from evopine.validation.levels import Levels
from evopine.validation.screen import InSample, typical
from evopine.validation.verdict import decide

# Calmar, return in percent, drawdown in percent, worst fold; three seeds each.
BASELINE = InSample(0.483, 13_839.5, 33.46, 0.609)
GROUPED = [
    InSample(0.087, 482.4, 63.44, 0.098),
    InSample(0.128, 629.9, 48.61, 0.002),
    InSample(0.099, 901.9, 73.48, 0.082),
]
RANDOM_SPARSE = [
    InSample(0.167, 2_243.5, 60.24, 0.125),
    InSample(0.124, 934.3, 59.45, 0.410),
    InSample(None, 153.8, 49.91, None),
]
HYBRID = [
    InSample(0.078, 418.9, 65.50, 0.417),
    InSample(0.158, 2_550.3, 66.30, 0.644),
    InSample(0.049, 267.5, 82.65, 0.584),
]
WORSE = {"is_calmar", "is_return", "is_drawdown"}


def screened(own, control=None, **levels):
    checks = screen.against_baseline(own, BASELINE)
    checks += screen.on_its_own(own, BASELINE, Levels(**levels))
    return checks + (screen.against_control(own, control) if control else [])


def failed(checks):
    return {check.name for check in checks if not check.passed}


@pytest.mark.parametrize(
    ("own", "control", "reasons"),
    [
        *((seed, None, WORSE | {"worst_fold"}) for seed in GROUPED),
        (typical(GROUPED), typical(RANDOM_SPARSE), WORSE | {"worst_fold", "is_control"}),
        (RANDOM_SPARSE[0], None, WORSE | {"worst_fold"}),
        (RANDOM_SPARSE[1], None, WORSE),
        (RANDOM_SPARSE[2], None, {"is_trades", "is_return", "is_drawdown"}),
        # Their sound folds override nothing.
        *((seed, None, WORSE) for seed in HYBRID),
        (HYBRID[1], RANDOM_SPARSE[0], WORSE | {"is_control"}),
        (typical(HYBRID), typical(RANDOM_SPARSE), WORSE | {"is_control"}),
    ],
)
def test_every_published_candidate_is_rejected_for_the_published_reasons(own, control, reasons):
    checks = screened(own, control)
    assert failed(checks) == reasons
    assert decide(checks)[0] == "reject"


def test_the_reasons_give_the_figures():
    assert decide(screened(typical(HYBRID), typical(RANDOM_SPARSE)))[1] == (
        "Its in-sample Calmar is worse than the baseline's: 0.078 against 0.483.",
        "Its in-sample return is worse than the baseline's: 418.9% against 13,839.5%.",
        "Its in-sample drawdown is worse than the baseline's: -66.30% against -33.46%.",
        "It does not beat its matched control in-sample: a Calmar of 0.078 against 0.146.",
    )


def test_a_seed_with_too_few_trades_enters_no_median_of_calmars():
    assert typical(RANDOM_SPARSE) == InSample((0.167 + 0.124) / 2, 934.3, 59.45, (0.125 + 0.41) / 2)


@pytest.mark.parametrize(
    ("change", "reasons"),
    [
        ({}, set()),
        ({"calmar": 0.482}, {"is_calmar"}),
        ({"pnl_pct": 13_839.4}, {"is_return"}),
        ({"max_dd_pct": 33.47}, {"is_drawdown"}),
        ({"worst_fold": 0.305}, set()),
        ({"worst_fold": 0.304}, {"worst_fold"}),
        ({"worst_fold": None}, {"worst_fold"}),
    ],
)
def test_each_figure_counts_on_its_own(change, reasons):
    assert failed(screened(replace(BASELINE, **change), typical(RANDOM_SPARSE))) == reasons


def test_the_weak_fold_level_moves_the_limit_but_never_below_zero():
    assert failed(screened(replace(BASELINE, worst_fold=0.1), weak_fold=0.1)) == set()
    assert failed(screened(replace(BASELINE, worst_fold=-0.1), weak_fold=0)) == {"worst_fold"}
