"""Tables for sweeps, walk-forwards and comparisons."""

from collections.abc import Sequence

from evopine.backtest.metrics import Metrics
from evopine.market.span import Span
from evopine.report.tables import (
    Table,
    calmar_text,
    drawdown_text,
    in_sample_cells,
    market_label,
    oos_table,
    percent_text,
    worst_fold_text,
)
from evopine.runs.sweeps import SweptModel
from evopine.validation.bootstrap import BootstrapDifference, Interval
from evopine.validation.evaluation import BaselineComparison, Evaluation
from evopine.validation.paired import AcrossSeeds
from evopine.validation.screen import InSample
from evopine.validation.walk_result import WalkResult


def sweep_tables(models: Sequence[SweptModel]) -> list[Table]:
    """One for each market."""
    header = (
        "Model",
        "Entry",
        "Exit",
        "Stop",
        "Target",
        "Daily vol.",
        "Unswept IS Calmar",
        "IS Calmar",
        "IS P&L",
        "Max DD",
        "Trades",
    )
    tables = []
    for market in dict.fromkeys((each.asset, each.tf, each.synthetic) for each in models):
        own = [each for each in models if (each.asset, each.tf) == market[:2]]
        rows = tuple(
            (
                "ensemble" if each.seed is None else f"seed {each.seed}",
                f"{each.thresholds.entry:g}",
                f"{each.thresholds.exit:g}",
                _option_text(each.trading.stop_pct),
                _option_text(each.trading.target_pct),
                _option_text(each.trading.daily_vol_target_pct),
                calmar_text(each.unswept_is.calmar),
                *in_sample_cells(each.is_),
            )
            for each in own
        )
        searched = f"the best plateau of {own[0].settings:,} settings a model"
        title = f"{market_label(*market)}: {searched}, in-sample (IS)."
        tables.append(Table(title, header, rows))
    return tables


def walk_tables(tag: str, result: WalkResult) -> list[Table]:
    """The windows one by one, then the stitched curves."""
    market = market_label(result.asset, result.tf, result.synthetic)
    windows = tuple(
        (
            str(each.tested),
            str(each.trained),
            *map(percent_text, (each.pnl_pct, each.buy_and_hold_pnl_pct, each.trend_pnl_pct)),
        )
        for each in result.windows
    )
    header = ("Tested (OOS)", "Trained on", "Ensemble", "Buy and hold", "Trend rule")
    rows = [(f"{tag} {each.seed}", each.oos) for each in result.seeds]
    rows.append((f"{tag} ensemble (deployed)", result.strategy))
    swept = ", swept in each window" if result.swept else ""
    title = f"{market}: walk-forward, out-of-sample (OOS), {result.span}{swept}."
    return [
        Table(f"{market}: out-of-sample return of each window.", header, windows, text_columns=2),
        oos_table(title, rows, result.buy_and_hold, result.trend),
    ]


def comparison_tables(candidates: Sequence[Evaluation]) -> list[Table]:
    """For each market: the screen's figures, the unseen bars, the differences and the tests."""
    tables = []
    for market in dict.fromkeys((each.asset, each.tf, each.synthetic) for each in candidates):
        own = [each for each in candidates if (each.asset, each.tf) == market[:2]]
        label = market_label(*market)
        tables += [_in_sample_table(label, own), *_unseen_tables(label, own)]
        tables += [_differences_table(label, own), _tests_table(label, own)]
    return [table for table in tables if table.rows]


def interval_text(interval: Interval | None, form: str = "{:+.2f}") -> str:
    """``+0.21 (-0.10 to +0.55)``."""
    if interval is None:
        return "n/a"
    estimate, low, high = map(form.format, (interval.estimate, interval.low, interval.high))
    return f"{estimate} ({low} to {high})"


def _option_text(percent: float | None) -> str:
    return "none" if percent is None else f"{percent:g}%"


def _rivals(candidate: Evaluation) -> list[tuple[str, BaselineComparison]]:
    named = (("baseline", candidate.baseline), ("control", candidate.control))
    return [
        (
            f"{rival.name} ({role}{', fixed: exempt from equal training' if rival.fixed else ''})",
            rival,
        )
        for role, rival in named
        if rival
    ]


def _in_sample_table(market: str, candidates: Sequence[Evaluation]) -> Table:
    figures: dict[str, InSample] = {each.tag: each.is_ for each in candidates}
    for each in candidates:
        for name, rival in _rivals(each):
            if rival.is_ and rival.name not in figures:
                figures[name] = rival.is_
    rows = tuple(
        (
            name,
            calmar_text(own.calmar),
            percent_text(own.pnl_pct),
            drawdown_text(own.max_dd_pct),
            worst_fold_text(own.worst_fold),
        )
        for name, own in figures.items()
    )
    header = ("Candidate", "IS Calmar", "IS P&L", "Max DD", "WFO min")
    return Table(f"{market}: in-sample (IS), median across seeds.", header, rows)


def _unseen_tables(market: str, candidates: Sequence[Evaluation]) -> list[Table]:
    """One table for each stretch of bars: a fixed baseline may share only part of the candidates'."""
    kind = "walk-forward" if candidates[0].walked else "held-out tail"
    tags = {each.tag for each in candidates}
    stretches: dict[tuple[Span, Metrics, Metrics], dict[str, Metrics]] = {}
    for each in candidates:
        if each.oos:
            key = (each.oos.span, each.oos.buy_and_hold, each.oos.trend)
            stretches.setdefault(key, {})[each.tag] = each.oos.strategy
        for name, rival in _rivals(each):
            if rival.oos and rival.name not in tags:
                key = (rival.oos.span, rival.oos.buy_and_hold, rival.oos.trend)
                stretches.setdefault(key, {}).update(
                    {each.tag: rival.oos.candidate, name: rival.oos.rival}
                )
    return [
        oos_table(
            f"{market}: out-of-sample (OOS), {kind}, as deployed, {span}.", rows.items(), *marks
        )
        for (span, *marks), rows in stretches.items()
    ]


def _differences_table(market: str, candidates: Sequence[Evaluation]) -> Table:
    def row(
        tag: str, name: str, paired: BootstrapDifference, seeds: AcrossSeeds | None = None
    ) -> tuple[str, ...]:
        return (
            tag,
            name,
            interval_text(paired.sharpe),
            interval_text(paired.cagr_pct, "{:+.0f}"),
            f"{paired.higher:.0%}",
            interval_text(seeds.sharpe if seeds else None),
            interval_text(seeds.calmar if seeds else None),
        )

    rows = []
    for each in candidates:
        if each.oos:
            rows.append(row(each.tag, "buy and hold", each.oos.against_buy_and_hold))
            rows.append(row(each.tag, "trend rule", each.oos.against_trend))
        for name, rival in _rivals(each):
            if rival.oos:
                rows.append(row(each.tag, name, rival.oos.bootstrap, rival.oos.across_seeds))
    header = (
        "Candidate",
        "Less",
        "Sharpe",
        "CAGR, points",
        "Higher in",
        "Sharpe across seeds",
        "Calmar across seeds",
    )
    title = (
        f"{market}: out-of-sample paired differences with 90% intervals, by block bootstrap "
        "(market luck) and across seeds (training luck)."
    )
    return Table(title, header, tuple(rows), text_columns=2)


def _tests_table(market: str, candidates: Sequence[Evaluation]) -> Table:
    rows = tuple(
        (
            each.tag,
            f"{each.oos.timing.p:.3f}",
            f"{each.oos.timing.p_alone:.3f}",
            str(each.oos.timing.recipes),
            f"{each.oos.deflated_sharpe.probability:.3f}",
            f"{each.oos.deflated_sharpe.trials:,}",
        )
        for each in candidates
        if each.oos
    )
    header = ("Candidate", "Timing p", "If tried alone", "Recipes", "Deflated Sharpe", "Trials")
    return Table(f"{market}: out-of-sample tests that allow for all that was tried.", header, rows)
