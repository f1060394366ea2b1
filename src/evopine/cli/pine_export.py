"""``evopine pine export``, and the options with which it and ``pine verify`` choose models."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.terminal import AsJson, finish, show_notes, suggest

if TYPE_CHECKING:
    from evopine.pine.files import Export

app = typer.Typer()

ModelFile = Annotated[Path | None, typer.Option("--model", metavar="FILE", help="A model file.")]
AnyTag = Annotated[
    str | None,
    typer.Option("--tag", metavar="TAG", help="A tag's ensembles. Default: the live models."),
]
Asset = Annotated[str | None, typer.Option("--asset", metavar="ASSET", help="Only this asset.")]
Tf = Annotated[str | None, typer.Option("--tf", metavar="TF", help="Only this timeframe.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="One seed of the tag.")]
Sweep = Annotated[bool, typer.Option("--sweep", help="Trade as the tag's sweep chose.")]


@app.command()
def export(
    context: typer.Context,
    model: ModelFile = None,
    tag: AnyTag = None,
    asset: Asset = None,
    tf: Tf = None,
    seed: Seed = None,
    sweep: Sweep = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR|FILE.pine",
            help="A folder, or a file for the strategy alone. Default: beside the model.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite edited files too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a model as a Pine strategy, a preset and two indicators.

    \b
    Example: evopine pine export --tag dense_v1
    """
    from evopine.api.pine_export import export_pine

    result = export_pine(
        model=model,
        tag=tag,
        asset=asset,
        tf=tf,
        seed=seed,
        sweep=sweep,
        out=out,
        force=force,
        workspace=context.obj,
    )
    finish(result, as_json, _show)
    if not as_json:
        first = result.exports[0]
        options = {"--model": model, "--tag": tag, "--asset": asset, "--tf": tf, "--seed": seed}
        if out or not (model or tag):
            options["--script"] = first.strategy
            if len(result.exports) > 1:
                options |= {"--asset": first.asset, "--tf": first.tf}
        words = [str(word) for pair in options.items() if pair[1] is not None for word in pair]
        suggest(shlex.join(["evopine", "pine", "verify", *words, *["--sweep"] * sweep]))


def _show(result: "Export") -> None:
    for each in result.exports:
        print(
            f"{each.name}: paste {each.strategy.name} into the Pine Editor, on the {each.tf} chart "
            f"of the symbol stored as {each.asset}. It warms up for {each.warmup_bars:,} bars."
        )
        for path in each.files:
            print(f"  {path}")
    show_notes(result.notes)
