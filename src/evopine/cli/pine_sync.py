"""``evopine pine sync``."""

from typing import TYPE_CHECKING

import typer

from evopine.cli.terminal import AsJson, finish, show_table, suggest

if TYPE_CHECKING:
    from evopine.live.drift import Sync

app = typer.Typer()


@app.command()
def sync(context: typer.Context, as_json: AsJson = False) -> None:
    """Check that each live model, its parameter file, winners row and Pine files agree.

    Names what has drifted, and then exits with 1.

    \b
    Example: evopine pine sync
    """
    from evopine.api.live import sync_pine

    result = sync_pine(workspace=context.obj)
    finish(result, as_json, _show, passed=result.passed)


def _show(result: "Sync") -> None:
    from evopine.report.tables import market_label

    rows = [
        (
            market_label(each.asset, each.tf, each.synthetic),
            each.tag,
            each.weights_sha256[:12],
            "agree" if each.agrees else "DRIFTED",
        )
        for each in result.markets
    ]
    if rows:
        show_table("Live markets", ("Market", "Tag", "Model", "Files"), rows, text_columns=4)
    else:
        print("No model is live.")
    for drift in result.drifts:
        print(f"{drift.market}: {drift.path}: {drift.what}.")
    if not result.passed:
        suggest("evopine promote --refresh, which writes the live files again")
    else:
        suggest("evopine signal" if rows else "evopine promote --tag TAG")
