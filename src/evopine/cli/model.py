"""``evopine model import``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evopine.backtest.terms import Costs, TradeOptions
from evopine.cli.options import ListsCommand, given, with_options
from evopine.cli.terminal import AsJson, finish, show_notes, show_tables, suggest

if TYPE_CHECKING:
    from evopine.validation.imported import ImportedModel

app = typer.Typer(help="Bring in a model that was trained elsewhere.", no_args_is_help=True)


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@app.command("import", cls=ListsCommand)
@with_options(Costs, TradeOptions)
def import_(
    context: typer.Context,
    asset: Annotated[str, typer.Option("--asset", help="The stored market with its columns.")],
    tf: Annotated[str, typer.Option("--tf", help="The timeframe, such as 6H.")],
    train_end: Annotated[
        str, _text("DATE", "The last day that its weights or thresholds have seen (UTC).")
    ],
    entry: Annotated[float, _text("N", "It buys when the score is above this.")],
    exit: Annotated[float, _text("N", "It sells when the score is below this.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The weights, as JSON or NPZ.")
    ] = None,
    out: Annotated[Path, _text("FILE", "The model file to create.")] = Path("baseline.json"),
    score_column: Annotated[
        str | None, _text("NAME", "Its stored score: checked against FILE, or used without one.")
    ] = None,
    tolerance: Annotated[
        float | None, _text("N", "The largest difference that check allows. Default: 0.001.")
    ] = None,
    train_start: Annotated[str | None, _text("DATE", "Its first training day.")] = None,
    activation: Annotated[
        str | None, _text("tanh|relu|sigmoid|linear", "Of the hidden layers, if FILE does not say.")
    ] = None,
    output_activation: Annotated[
        str | None, _text("tanh|relu|sigmoid|linear|softmax", "Of the output, likewise.")
    ] = None,
    rows: Annotated[
        Literal["units", "inputs"] | None,
        typer.Option(help="What a matrix has a row for. Default: by the shapes."),
    ] = None,
    scaler: Annotated[
        Path | None, _text("FILE", "The inputs' mean and std, if they are not in FILE.")
    ] = None,
    schema: Annotated[
        str | None, _text("NAME|FILE", "Its columns. Default: the stored ready-made ones.")
    ] = None,
    columns: Annotated[
        list[str] | None, _text("NAME...", "Its inputs in order. Default: as FILE names them.")
    ] = None,
    scaled: Annotated[
        bool | None,
        typer.Option(
            "--scaled/--unscaled", help="Whether it was fed the schema's scaling of your columns."
        ),
    ] = None,
    as_json: AsJson = False,
    **terms: Any,
) -> None:
    """Turn your own network, or just its score column, into a baseline.

    \b
    Example: evopine model import net.npz --asset MY_BTC --tf 6H --train-end 2022-12-31
               --activation tanh --output-activation tanh --entry 0.2 --exit -0.1
    """
    from evopine.api.model_import import import_model

    result = import_model(
        file,
        asset=asset,
        tf=tf,
        train_end=train_end,
        entry=entry,
        exit=exit,
        out=out,
        score_column=score_column,
        train_start=train_start,
        activation=activation,
        output_activation=output_activation,
        rows=rows,
        scaler=scaler,
        schema=schema,
        scaled=scaled,
        workspace=context.obj,
        **given(tolerance=tolerance, columns=columns, **terms),
    )
    finish(result, as_json, _show)


def _show(result: "ImportedModel") -> None:
    from evopine.report.tables import replay_tables

    show_tables(replay_tables([result.replay]))
    print(f"Inputs, in order: {', '.join(result.columns)}")
    if result.sizes != (1, 1):
        hidden = f"{result.activation} hidden layers and " if len(result.sizes) > 2 else ""
        scaler = "its scaler folded in" if result.scaler_folded else "no scaler"
        print(
            f"Network: {'→'.join(map(str, result.sizes))}, with {hidden}a "
            f"{result.output_activation} output, and {scaler}."
        )
    if check := result.check:
        print(
            f"It reproduces {check.column!r} within {check.max_difference:.1e} on {check.bars:,} "
            f"bars, and signals otherwise on {check.different_signals:,}."
        )
    show_notes(result.notes)
    print(f"Wrote {result.path}.")
    suggest(f"evopine compare --tags TAG --baseline {shlex.quote(str(result.path))}")
