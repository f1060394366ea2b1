"""``evopine demo``."""

from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.terminal import AsJson, finish, show_tables, suggest

if TYPE_CHECKING:
    from evopine.report.files import Demo

app = typer.Typer()


@app.command()
def demo(
    context: typer.Context,
    signal: Annotated[
        float,
        typer.Option(metavar="N", help="Strength of the planted signal, from 0 (none) to 10."),
    ] = 3.0,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Which market to make up.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Go the whole way offline, on a synthetic market.

    Trains three input structures, walks them forward, decides, and writes a report and a Pine script.

    \b
    Example: evopine demo --signal 0
    """
    from evopine.api.demo import demo as run

    finish(run(signal=signal, seed=seed, workspace=context.obj), as_json, _show)


def _show(result: "Demo") -> None:
    from evopine.report.tables import market_label, oos_table

    planted = f"a planted signal of strength {result.signal:g}; --signal 0 plants none"
    print(f"A SYNTHETIC market, with {planted if result.signal else 'no signal to find'}.")
    print("Its figures say nothing of a real market.\n")
    first = result.candidates[0]
    assert first.oos
    market = market_label(first.asset, first.tf, first.synthetic)
    title = f"{market}: walk-forward, out-of-sample (OOS), {first.oos.span}."
    rows = [(each.tag, each.oos.strategy) for each in result.candidates if each.oos]
    show_tables([oos_table(title, rows, first.oos.buy_and_hold, first.oos.trend)])
    for each in result.candidates:
        why = "It passed every check." if each.decision == "promote" else each.reasons[0]
        print(f"{each.tag}: {each.decision.upper()}. {why}")
    print(f"\nReport, with every reason: {result.html}")
    print(f"Pine script of {result.exported}: {result.script}")
    print(f"Synthetic data and models: {result.workspace}\n")
    print("For real data, train downloads a market that is not stored.")
    suggest("evopine train --assets COINBASE_BTCUSD --tfs 6H --tag first")
