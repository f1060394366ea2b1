"""What the figures say, in sentences that are made from them."""

from collections.abc import Iterator, Sequence
from statistics import median

from evopine.report.document import Bullets, Section, by_study
from evopine.report.findings import COST_FACTORS, Findings, Study
from evopine.report.research_tables import interval_text
from evopine.report.tables import percent_text
from evopine.validation.bootstrap import BootstrapDifference
from evopine.words import counted, joined


def section(findings: Findings) -> Section:
    return Section("Interpretation", [by_study(findings, lambda it: [Bullets(sentences(it))])])


def sentences(study: Study) -> tuple[str, ...]:
    topics = (_unseen, _fit, _rivals, _seeds, _windows, _costs, _importance)
    return tuple(sentence for topic in topics for sentence in topic(study))


def _unseen(study: Study) -> Iterator[str]:
    oos = study.evaluation.oos
    if oos is None:
        yield "No stored bar lies after training, so nothing here is out-of-sample evidence."
        return
    own, held, trend = oos.strategy, oos.buy_and_hold, oos.trend
    yield (
        f"Out of sample ({study.unseen_kind}, {oos.span}) it returned {percent_text(own.pnl_pct)} "
        f"in {counted(own.trades, 'trade')}, with a largest drawdown of {own.max_dd_pct:.1f}%. "
        f"Buy-and-hold returned {percent_text(held.pnl_pct)} with {held.max_dd_pct:.1f}%, and the "
        f"trend rule {percent_text(trend.pnl_pct)} with {trend.max_dd_pct:.1f}%."
        + ("" if own.qualified else " Its trades are too few for a Calmar.")
    )
    yield _difference("buy-and-hold", oos.against_buy_and_hold)
    yield _difference("the trend rule", oos.against_trend)
    deflated = oos.deflated_sharpe
    yield (
        f"Allowing for {counted(deflated.trials, 'trial')} in this workspace, the probability that its "
        f"true Sharpe is above zero is {deflated.probability:.0%} (deflated Sharpe). Its timing has "
        f"p = {oos.timing.p:.3f}."
    )


def _difference(name: str, paired: BootstrapDifference) -> str:
    sharpe = paired.sharpe
    reading = "includes zero, so market luck could explain the gap"
    if sharpe.low > 0 or sharpe.high < 0:
        reading = f"lies wholly {'above' if sharpe.low > 0 else 'below'} zero"
    return (
        f"Its out-of-sample Sharpe less that of {name} is {interval_text(sharpe)}. That 90% interval "
        f"{reading}."
    )


def _fit(study: Study) -> Iterator[str]:
    row, oos = study.deployed, study.evaluation.oos
    if oos:
        yield (
            f"Its Sharpe is {row.is_.sharpe:.2f} in sample ({row.is_span}) and "
            f"{oos.strategy.sharpe:.2f} out of sample. Only the second is evidence."
        )
    worst = "" if row.wfo.min is None else f", and the worst has a Calmar of {row.wfo.min:.3f}"
    yield (
        f"In sample, it trades often enough to count in {row.wfo.valid_folds} of "
        f"{counted(len(row.wfo.folds), 'fold')}{worst}. The model was trained on these folds, so "
        "they override nothing."
    )


def _rivals(study: Study) -> Iterator[str]:
    candidate = study.evaluation
    for role, rival in (("baseline", candidate.baseline), ("control", candidate.control)):
        if rival is None:
            continue
        name, ours, theirs = f"its {role} {rival.name}", rival.candidate_is, rival.is_
        if ours and theirs:
            yield (
                f"In sample its seeds' median return is {percent_text(ours.pnl_pct)} and drawdown "
                f"{ours.max_dd_pct:.1f}%, against {percent_text(theirs.pnl_pct)} and "
                f"{theirs.max_dd_pct:.1f}% for {name}."
            )
        if rival.oos:
            yield _difference(name, rival.oos.bootstrap)


def _seeds(study: Study) -> Iterator[str]:
    if len(study.seeds) == 1:
        yield "With one seed, nothing shows how much of this is training luck."
    elif oos := study.candidate.oos:
        sharpes = [each.backtest.metrics.sharpe for each in oos.seeds.values()]
        marks = oos.combined.benchmarks
        held, trend = marks.buy_and_hold.metrics.sharpe, marks.trend.metrics.sharpe
        yield (
            f"Out of sample, {_spread(sharpes)}. Of them, {sum(each > held for each in sharpes)} beat "
            f"buy-and-hold and {sum(each > trend for each in sharpes)} the trend rule. Seeds share "
            "one price path, so their spread is training luck alone."
        )
    else:
        yield f"In sample, {_spread([row.is_.sharpe for row in study.seeds])}."


def _spread(sharpes: Sequence[float]) -> str:
    return (
        f"the Sharpes of its {len(sharpes)} seeds run from {min(sharpes):.2f} to {max(sharpes):.2f}, "
        f"with a median of {median(sharpes):.2f}"
    )


def _windows(study: Study) -> Iterator[str]:
    if study.walk:
        windows = study.walk.windows
        worst = min(windows, key=lambda window: window.pnl_pct)
        yield (
            f"Of {counted(len(windows), 'walk-forward window')} it gained in "
            f"{sum(each.pnl_pct > 0 for each in windows)}, beat buy-and-hold in "
            f"{sum(each.pnl_pct > each.buy_and_hold_pnl_pct for each in windows)} and the trend rule "
            f"in {sum(each.pnl_pct > each.trend_pnl_pct for each in windows)}. Its worst was "
            f"{worst.tested}, at {percent_text(worst.pnl_pct)}."
        )


def _costs(study: Study) -> Iterator[str]:
    costs = study.model.costs
    if not (costs.commission_pct or costs.slippage_ticks):
        yield "It was tested with no costs at all, so real trading would do worse."
        return
    plain, *dearer = (
        percent_text(track.backtest.metrics.pnl_pct) for track in study.at_costs.values()
    )
    steps = joined(
        f"{pnl} at {factor}× costs" for factor, pnl in zip(COST_FACTORS[1:], dearer, strict=True)
    )
    yield f"Its {'out-of' if study.unseen else 'in'}-sample return of {plain} becomes {steps}."


def _importance(study: Study) -> Iterator[str]:
    used = [each for each in study.importance if each.share_pct > 0]
    if used:
        most = joined(f"{each.name} ({each.share_pct:.0f}%)" for each in used[:3])
        yield f"On the training bars its score relies most on {most}."
    else:
        yield "On the training bars no input moves its score."
