"""``evopine pine check``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.terminal import AsJson, finish, show_table, suggest

if TYPE_CHECKING:
    from evopine.pine.lint.budgets import Budget
    from evopine.pine.lint.check import CheckResult

app = typer.Typer()

_MOST_SHOWN = 50


@app.command()
def check(
    context: typer.Context,
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="A Pine v5 or v6 file.")],
    as_json: AsJson = False,
) -> None:
    """Lint a Pine script: TradingView's limits, look-ahead and compile errors.

    Exits with 1 if a limit is exceeded or an error is found. A full budget passes.

    Example: evopine pine check strategy.pine
    """
    from evopine.api.pine_check import check_pine

    result = check_pine(script, workspace=context.obj)
    finish(result, as_json, lambda found: _show(found, script), passed=result.passed)


def _show(result: "CheckResult", script: Path) -> None:
    show_table(str(script), ["Budget", "Used", ""], map(_row, result.budgets))
    errors_first = sorted(result.findings, key=lambda finding: finding.severity)
    for each in errors_first[:_MOST_SHOWN]:
        print(f"{script}:{each.line}: {each.severity}: {each.message} [{each.rule}]")
    if hidden := errors_first[_MOST_SHOWN:]:
        print(f"... and {len(hidden):,} more, which --json lists.")
    errors = sum(each.severity == "error" for each in result.findings)
    counts = f"{errors} error(s), {len(result.findings) - errors} warning(s)."
    if result.passed:
        print(f"Passed: {counts}")
        suggest("paste the script into TradingView's Pine Editor, which alone can compile it.")
    else:
        print(f"Failed: {counts}")
        suggest(f"correct the errors, then evopine pine check {shlex.quote(str(script))}")


def _row(budget: "Budget") -> list[str]:
    state = "OVER" if budget.used > budget.limit else "full" if budget.used == budget.limit else ""
    return [budget.name, f"{budget.used:,}/{budget.limit:,}", state]
