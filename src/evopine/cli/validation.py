"""``evopine sweep``, ``walkforward`` and ``compare``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from evopine.cli.options import (
    Baseline,
    EsWorkers,
    ListsCommand,
    ParallelJobs,
    RecipeName,
    Scheduler,
    Swept,
    TagName,
    command_line,
    given,
    tag_option,
    with_options,
)
from evopine.cli.terminal import AsJson, finish, show_notes, show_tables, suggest
from evopine.strategy.recipe import Recipe
from evopine.validation.levels import Levels

if TYPE_CHECKING:
    from evopine.runs.comparison import Comparison
    from evopine.runs.sweeps import Sweep
    from evopine.validation.walk_result import WalkForward

app = typer.Typer()


@app.command()
def sweep(
    context: typer.Context, tag: TagName, es_workers: EsWorkers = None, as_json: AsJson = False
) -> None:
    """Search thresholds, stops, targets and sizing on the training bars.

    The choice is written under the tag. The models stay as they are.

    \b
    Example: evopine sweep --tag dense_v1
    """
    from evopine.api.training import sweep as run

    finish(run(tag, es_workers=es_workers, workspace=context.obj), as_json, _show_sweep)


@app.command(cls=ListsCommand)
@with_options(Recipe)
def walkforward(
    context: typer.Context,
    tag: TagName,
    assets: Annotated[
        list[str] | None, typer.Option(metavar="ASSET...", help="For a new tag.")
    ] = None,
    tfs: Annotated[list[str] | None, typer.Option(metavar="TF...", help="For a new tag.")] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="The first test day. Default: after two years of training."
        ),
    ] = None,
    step_months: Annotated[
        int | None, typer.Option(metavar="N", help="Months between retrainings. Default: 12.")
    ] = None,
    sweep: Swept = None,
    recipe: RecipeName = None,
    es_workers: EsWorkers = None,
    parallel_jobs: ParallelJobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Retrain for each window, and stitch the unseen bars into one curve.

    An existing tag supplies its recipe and markets. A new one takes train's options.

    \b
    Example: evopine walkforward --tag dense_v1 --start 2020-01-01
    """
    from evopine.api.validation import walkforward as run

    chosen = given(start=start, step_months=step_months, sweep=sweep, recipe=recipe, **options)
    chosen |= given(es_workers=es_workers, parallel_jobs=parallel_jobs, scheduler=scheduler)
    finish(run(tag, assets or (), tfs or (), workspace=context.obj, **chosen), as_json, _show_walk)


@app.command(cls=ListsCommand)
@with_options(Levels)
def compare(
    context: typer.Context,
    tags: Annotated[list[str], tag_option("Candidates.", several=True)],
    baseline: Baseline = None,
    sweep: Swept = None,
    as_json: AsJson = False,
    **levels: Any,
) -> None:
    """Judge tags against the incumbent and their matched controls.

    \b
    Example: evopine compare --tags hybrid_v1 random_hybrid_v1 --baseline dense_v1
    """
    from evopine.api.validation import compare as run

    chosen = given(**levels)
    result = run(tags, baseline=baseline, sweep=sweep, workspace=context.obj, **chosen)
    finish(result, as_json, _show_comparison)
    if as_json:
        return
    # Both judge again, so they are told what this was. promote always faces the live model.
    alike = given(sweep=sweep) | chosen
    if passed := [each.tag for each in result.candidates if each.decision == "promote"]:
        suggest(command_line("promote", tag=passed[0], **alike))
    else:
        judged = list(dict.fromkeys(each.tag for each in result.candidates))
        suggest(command_line("report", tag=judged, **given(baseline=baseline), **alike))


def show_decisions(result: "Comparison") -> None:
    """Each candidate's decision, with its reasons."""
    from evopine.report.tables import market_label

    for each in result.candidates:
        market = market_label(each.asset, each.tf, each.synthetic)
        print(f"{each.tag} on {market}: {each.decision.upper()}")
        show_notes([*(f"  - {reason}" for reason in each.reasons), ""])


def _show_sweep(result: "Sweep") -> None:
    from evopine.report.research_tables import sweep_tables

    show_tables(sweep_tables(result.models))
    show_notes(result.notes)
    suggest(f"evopine replay --tag {result.tag} --sweep")


def _show_walk(result: "WalkForward") -> None:
    from evopine.report.research_tables import walk_tables

    show_tables([table for each in result.results for table in walk_tables(result.tag, each)])
    show_notes(result.notes)
    suggest(f"evopine compare --tags {result.tag}")


def _show_comparison(result: "Comparison") -> None:
    from evopine.report.research_tables import comparison_tables

    show_tables(comparison_tables(result.candidates))
    show_decisions(result)
    show_notes(result.notes)
