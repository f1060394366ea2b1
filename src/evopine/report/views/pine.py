"""Pine scripts that were written, linted, run, or held against TradingView's own exports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evopine.report.blocks import BREAK, Block, Section, Table

if TYPE_CHECKING:
    from evopine.pine.files import Export
    from evopine.pine.lint.budgets import Budget
    from evopine.pine.lint.check import CheckResult
    from evopine.pine.reconcile.results import Reconciliation
    from evopine.pine.verification import Verification, Verified

_MOST_FINDINGS_SHOWN = 50
_COUNTED = {
    "bar": "Bars",
    "column": "Feature values",
    "score": "Scores",
    "position": "Positions",
    "trade": "Trades",
}


def export(result: Export) -> Iterator[Block]:
    for each in result.exports:
        title = (
            f"{each.name}: paste {each.strategy.name} into the Pine Editor, on the {each.tf} chart "
            f"of the symbol stored as {each.asset}. It warms up for {each.warmup_bars:,} bars."
        )
        yield Section(title, list(map(str, each.files)))
    yield from result.notes


def check(result: CheckResult, script: str = "Script") -> Iterator[Block]:
    yield Table(script, ("Budget", "Used", ""), list(map(_budget_row, result.budgets)))
    errors_first = sorted(result.findings, key=lambda finding: finding.severity)
    for each in errors_first[:_MOST_FINDINGS_SHOWN]:
        yield f"{script}:{each.line}: {each.severity}: {each.message} [{each.rule}]"
    if hidden := errors_first[_MOST_FINDINGS_SHOWN:]:
        yield f"... and {len(hidden):,} more, which --json lists."
    errors = sum(each.severity == "error" for each in result.findings)
    counts = f"{errors} error(s), {len(result.findings) - errors} warning(s)."
    yield f"{'Passed' if result.passed else 'Failed'}: {counts}"


def verification(result: Verification) -> Iterator[Block]:
    compared = ("Bars compared", "Columns", "Feature gap", "Score gap", "Equal trades")
    title = f"{result.runtime} against Python, after the warm-up"
    yield Table(title, ("Model", "Market", *compared), list(map(_parity_row, result.models)), 2)
    for each in result.models:
        script = each.script or f"A new export of {each.name} on {each.parity.market}"
        difference = each.parity.first_difference
        yield f"{script} DIFFERS. {difference.message}" if difference else f"{script} agrees."
    yield from result.notes


def reconciliation(result: Reconciliation) -> Iterator[Block]:
    for file in result.files:
        rows = [(_COUNTED[it.kind], f"{it.compared:,}", f"{it.matching:,}") for it in file.tallies]
        yield Table(f"{file.file} ({file.holds})", ("", "Compared", "Equal"), rows)
        if file.notes:
            yield from (*file.notes, BREAK)
    yield from result.notes
    subject = f"model {result.weights_sha256[:12]} on {result.market}"
    if not (first := result.first_difference):
        yield f"All that was compared agrees with {subject}."
        return
    yield f"DIFFERS from {subject}. {first.message}"
    yield f"Likely cause: {first.explanation}"
    explained = {first.explanation}
    for other in (each for file in result.files for each in file.differences if each != first):
        yield f"Also: {other.message}"
        if other.explanation not in explained:
            explained.add(other.explanation)
            yield f"Likely cause: {other.explanation}"


def _budget_row(budget: Budget) -> list[str]:
    state = "OVER" if budget.used > budget.limit else "full" if budget.used == budget.limit else ""
    return [budget.name, f"{budget.used:,}/{budget.limit:,}", state]


def _parity_row(verified: Verified) -> list[str]:
    parity = verified.parity
    return [
        verified.name,
        parity.market,
        f"{parity.compared_bars:,}",
        str(parity.columns),
        f"{parity.max_feature_difference:.1e}",
        f"{parity.max_score_difference:.1e}",
        f"{parity.matching_trades:,} of {parity.trades:,}",
    ]
