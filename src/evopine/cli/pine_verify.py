"""``evopine pine verify``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.pine_export import AnyTag, Asset, ModelFile, Seed, Sweep, Tf
from evopine.cli.terminal import AsJson, finish, show_notes, show_table, suggest

if TYPE_CHECKING:
    from evopine.pine.verification import Verification, Verified

app = typer.Typer()


@app.command()
def verify(
    context: typer.Context,
    model: ModelFile = None,
    tag: AnyTag = None,
    asset: Asset = None,
    tf: Tf = None,
    seed: Seed = None,
    sweep: Sweep = False,
    script: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: the model's saved strategy, else a new one."),
    ] = None,
    bars: Annotated[
        int | None, typer.Option(metavar="N", help="Run on the last N bars. Default: 20,000.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the strategy in PineTS, and compare every feature, score and trade with Python's.

    Exits with 1 on any difference, and names the first. Needs Node 20 or newer.

    \b
    Example: evopine pine verify --tag dense_v1 --bars 5000
    """
    from evopine.api.pine_verify import verify_pine

    result = verify_pine(
        model=model,
        tag=tag,
        asset=asset,
        tf=tf,
        seed=seed,
        sweep=sweep,
        script=script,
        bars=bars,
        workspace=context.obj,
    )
    finish(result, as_json, _show, passed=result.passed)


def _show(result: "Verification") -> None:
    header = ["Model", "Market", "Bars compared", "Columns", "Feature gap", "Score gap"]
    title = f"{result.runtime} against Python, after the warm-up"
    show_table(title, [*header, "Equal trades"], map(_row, result.models), text_columns=2)
    for each in result.models:
        script = each.script or f"A new export of {each.name} on {each.parity.market}"
        difference = each.parity.first_difference
        print(f"{script} DIFFERS. {difference.message}" if difference else f"{script} agrees.")
    show_notes(result.notes)
    if not result.passed:
        suggest("undo the edit, or write the script again with evopine pine export.")
    elif all(each.script for each in result.models):
        suggest("paste it into TradingView, whose own feeds its status table then checks.")
    else:
        suggest("evopine pine export, with the same model.")


def _row(verified: "Verified") -> list[str]:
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
