"""``evopine pine reconcile``."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.options import DayFirst, Decimal
from evopine.cli.pine_export import AnyTag, Asset, ModelFile, Seed, Sweep, Tf
from evopine.cli.terminal import AsJson, finish, show_notes, show_table, suggest

if TYPE_CHECKING:
    from evopine.pine.reconcile.results import Reconciliation

app = typer.Typer()

_COUNTED = {
    "bar": "Bars",
    "column": "Feature values",
    "score": "Scores",
    "position": "Positions",
    "trade": "Trades",
}


@app.command()
def reconcile(
    context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Chart data, a list of trades, or both.")
    ],
    model: ModelFile = None,
    tag: AnyTag = None,
    asset: Asset = None,
    tf: Tf = None,
    seed: Seed = None,
    sweep: Sweep = False,
    start: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Compare from this UTC date on.")
    ] = None,
    capital: Annotated[
        float | None, typer.Option(help="The chart's initial capital. Default: the model's.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="The chart's, such as UTC+8. Default: from the fills."),
    ] = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Compare TradingView's own exports with the model, and name the first difference's cause.

    Exits with 1 on a difference, and with 2 if there is nothing to compare.

    \b
    Example: evopine pine reconcile chart.csv trades.csv --tag dense_v1
    """
    from evopine.api.pine_reconcile import reconcile_pine

    result = reconcile_pine(
        files,
        model=model,
        tag=tag,
        asset=asset,
        tf=tf,
        seed=seed,
        sweep=sweep,
        start=start,
        capital=capital,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        workspace=context.obj,
    )
    finish(result, as_json, _show, passed=result.passed)


def _show(result: "Reconciliation") -> None:
    for file in result.files:
        rows = [
            [_COUNTED[each.kind], f"{each.compared:,}", f"{each.matching:,}"]
            for each in file.tallies
        ]
        show_table(f"{file.file} ({file.holds})", ["", "Compared", "Equal"], rows)
        if file.notes:
            show_notes([*file.notes, ""])
    show_notes(result.notes)
    subject = f"model {result.weights_sha256[:12]} on {result.market}"
    if not (first := result.first_difference):
        print(f"All that was compared agrees with {subject}.")
        suggest("evopine signal, for the order that the chart should place next.")
        return
    print(f"DIFFERS from {subject}. {first.message}\nLikely cause: {first.explanation}")
    explained = {first.explanation}
    for other in (each for file in result.files for each in file.differences if each != first):
        print(f"Also: {other.message}")
        if other.explanation not in explained:
            explained.add(other.explanation)
            print(f"Likely cause: {other.explanation}")
    suggest("put the first cause right, export again, and run evopine pine reconcile on that.")
