"""Each condition of the gate, and each level, tied to an effect."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from evopine.backtest.metrics import Metrics
from evopine.market.span import Span
from evopine.validation import gate
from evopine.validation.bootstrap import BootstrapDifference, Interval
from evopine.validation.deflation import Deflated
from evopine.validation.evidence import Evidence
from evopine.validation.levels import Levels
from evopine.validation.paired import PairedComparison
from evopine.validation.timing import Timing
from evopine.validation.verdict import decide

OWN = Metrics(1.5, 45.0, 200.0, max_dd_pct=30.0, sharpe=1.2, trades=30, qualified=True)
HELD = Metrics(0.5, 30.0, 120.0, max_dd_pct=60.0, sharpe=0.8, trades=1, qualified=True)
RIVAL = replace(OWN, calmar=1.0, sharpe=1.0, max_dd_pct=28.0)


def since(year, month=1):
    return Span(datetime(year, month, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC), 1000)


def paired(higher):
    return BootstrapDifference(Interval(0, -1, 1), Interval(0, -1, 1), higher, round(1 - higher, 6))


def evidence(span=None, p=0.05, trend_wins=0.79, held=HELD, **own):
    """It passes, by a hair where there is a level. Its three calendar years have no leap day."""
    tests = (Timing(2.0, p, 0.001, 3), Deflated(0.1, 1.0, 9, 6, 0, 3))
    figures = (replace(OWN, **own), held, HELD, paired(0.5), paired(1 - trend_wins))
    return Evidence(span or since(2021), *figures, *tests)


def comparison(span=None, higher=0.8, rival=RIVAL, **own):
    return PairedComparison(
        span or since(2023), replace(OWN, **own), HELD, HELD, rival, paired(higher), None
    )


def outcome(checks):
    return decide(checks)[0], [check.name for check in checks if not check.passed]


@pytest.mark.parametrize(
    ("shown", "decision", "failed", "looser"),
    [
        (evidence(), "promote", [], {}),
        (evidence(since(2021, 2)), "inconclusive", ["years"], {"gate_years": 2.9}),
        (evidence(trades=29), "inconclusive", ["trades"], {"gate_trades": 29}),
        (evidence(calmar=None, qualified=False), "inconclusive", ["trades"], {}),
        (
            evidence(sharpe=0.0, held=replace(HELD, sharpe=-1)),
            "reject",
            ["sharpe"],
            {"gate_sharpe": -0.1},
        ),
        (evidence(sharpe=0.8), "reject", ["sharpe_over_holding"], {}),
        (evidence(calmar=0.5), "reject", ["calmar_over_holding"], {}),
        (evidence(max_dd_pct=60.0), "reject", ["drawdown_under_holding"], {}),
        (evidence(trend_wins=0.8), "reject", ["trend_rule"], {"probably": 0.81}),
        (evidence(p=0.051), "inconclusive", ["timing"], {"timing_p": 0.06}),
        (evidence(since(2023), sharpe=0.1), "inconclusive", ["years", "sharpe_over_holding"], {}),
    ],
)
def test_first_promotion(shown, decision, failed, looser):
    assert outcome(gate.first_promotion(shown, Levels())) == (decision, failed)
    if looser:
        assert outcome(gate.first_promotion(shown, Levels(**looser))) == ("promote", [])


@pytest.mark.parametrize(
    ("shown", "decision", "failed", "looser"),
    [
        (comparison(max_dd_pct=30.7), "promote", [], {}),
        (None, "inconclusive", ["shared_years"], {}),
        (comparison(since(2023, 2)), "inconclusive", ["shared_years"], {"shared_years": 0.9}),
        (comparison(calmar=1.0), "reject", ["calmar_over_incumbent"], {}),
        (
            comparison(rival=replace(RIVAL, calmar=None)),
            "inconclusive",
            ["calmar_over_incumbent"],
            {},
        ),
        (
            comparison(max_dd_pct=30.9),
            "reject",
            ["drawdown_near_incumbent"],
            {"drawdown_slack": 0.11},
        ),
        (comparison(higher=0.79), "inconclusive", ["better_than_incumbent"], {"probably": 0.79}),
        (comparison(higher=0.4, sharpe=0.9), "reject", ["better_than_incumbent"], {}),
        (
            comparison(since(2023, 7), calmar=0.1),
            "inconclusive",
            ["shared_years", "calmar_over_incumbent"],
            {},
        ),
    ],
)
def test_replacing(shown, decision, failed, looser):
    assert outcome(gate.replacing(shown, "old", Levels())) == (decision, failed)
    if looser:
        assert outcome(gate.replacing(shown, "old", Levels(**looser))) == ("promote", [])


@pytest.mark.parametrize(
    ("shown", "decision"),
    [
        (comparison(since(2021)), "promote"),
        (comparison(since(2021), higher=0.79), "inconclusive"),
        (comparison(since(2021), higher=0.3, sharpe=0.9), "reject"),
        (comparison(since(2023), higher=0.3, sharpe=0.9), "inconclusive"),
    ],
)
def test_against_the_control(shown, decision):
    assert decide(gate.against_control(shown, "random", Levels()))[0] == decision


def test_reasons_are_the_failures_with_the_rejections_first():
    assert decide(gate.first_promotion(evidence(trades=12, calmar=0.25), Levels()))[1] == (
        "Its out-of-sample Calmar is not above buy-and-hold's: 0.25 against 0.50.",
        "It made 12 out-of-sample trades; 30 are needed.",
    )
