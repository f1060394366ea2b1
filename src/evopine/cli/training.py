"""``evopine train`` and ``evopine fit``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evopine.cli.options import (
    EsWorkers,
    ListsCommand,
    ParallelJobs,
    RecipeName,
    Scheduler,
    TagName,
    given,
    with_options,
)
from evopine.cli.promote import show_promotion
from evopine.cli.terminal import AsJson, finish, show_notes, show_tables, suggest
from evopine.strategy.recipe import Recipe

if TYPE_CHECKING:
    from evopine.report.training import Training

app = typer.Typer()


@app.command(cls=ListsCommand)
@with_options(Recipe)
def train(
    context: typer.Context,
    assets: Annotated[list[str], typer.Option(metavar="ASSET...", help="Such as COINBASE_BTCUSD.")],
    tfs: Annotated[list[str], typer.Option(metavar="TF...", help="Timeframes, such as 6H.")],
    tag: TagName,
    recipe: RecipeName = None,
    sweep: Annotated[bool, typer.Option("--sweep", help="Then run `evopine sweep`.")] = False,
    promote: Annotated[
        bool, typer.Option("--promote", help="Then walk forward, and promote what passes the gate.")
    ] = False,
    preset: Annotated[
        bool, typer.Option("--preset", help="As --promote, but only write the Pine preset.")
    ] = False,
    es_workers: EsWorkers = None,
    parallel_jobs: ParallelJobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Train each seed on each asset and timeframe, under a tag.

    The same command again finishes only what is left.

    \b
    Example: evopine train --assets COINBASE_BTCUSD --tfs 6H --tag dense_v1
    """
    from evopine.api import training

    chosen = given(
        recipe=recipe,
        sweep=sweep,
        es_workers=es_workers,
        parallel_jobs=parallel_jobs,
        scheduler=scheduler,
        **options,
    )
    result = training.train(
        assets, tfs, tag=tag, promote=promote, preset=preset, workspace=context.obj, **chosen
    )
    finish(result, as_json, _show, passed=result.promotion is None or result.promotion.passed)


@app.command(cls=ListsCommand)
@with_options(Recipe)
def fit(
    context: typer.Context,
    asset: Annotated[str, typer.Option("--asset", "--assets", help="Such as COINBASE_BTCUSD.")],
    tf: Annotated[str, typer.Option("--tf", "--tfs", help="The timeframe, such as 6H.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to create.")],
    seed: Annotated[int | None, typer.Option(metavar="N", help="The same as --seed-start.")] = None,
    recipe: RecipeName = None,
    es_workers: EsWorkers = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Train one network into one file, outside any tag.

    \b
    Example: evopine fit --asset COINBASE_BTCUSD --tf 6H --seed 9090 --out model.json
    """
    from evopine.api import training

    chosen = given(seed=seed, recipe=recipe, es_workers=es_workers, **options)
    finish(training.fit(asset, tf, out=out, workspace=context.obj, **chosen), as_json, _show)


def _show(result: "Training") -> None:
    show_tables([result.table()])
    show_notes(result.notes)
    if result.promotion:
        show_promotion(result.promotion)
        return
    which = (
        f"--tag {result.tag}"
        if result.tag
        else f"--model {shlex.quote(str(result.models[0].path))}"
    )
    suggest(f"evopine replay {which}")
