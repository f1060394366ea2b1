"""``evopine report`` and ``evopine reproduce``."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evopine.cli.options import (
    Baseline,
    EsWorkers,
    ListsCommand,
    ParallelJobs,
    Scheduler,
    Swept,
    TagName,
    command_line,
    given,
    tag_option,
    with_options,
)
from evopine.cli.terminal import AsJson, finish, show_notes, suggest
from evopine.validation.levels import Levels

if TYPE_CHECKING:
    from evopine.report.files import Report
    from evopine.runs.reproduction import Reproduced

app = typer.Typer()

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where to write. Default: under the first tag.")
]


@app.command(cls=ListsCommand)
@with_options(Levels)
def report(
    context: typer.Context,
    tags: Annotated[list[str], tag_option("What to report on.", several=True)],
    baseline: Baseline = None,
    sweep: Swept = None,
    out: Out = None,
    as_json: AsJson = False,
    **levels: Any,
) -> None:
    """Write the decision and its evidence as Markdown, one HTML page, and CSV.

    \b
    Example: evopine report --tag hybrid_v1 --baseline dense_v1
    """
    from evopine.api.report import write_report as run

    chosen = given(**levels)
    result = run(tags, baseline=baseline, sweep=sweep, out=out, workspace=context.obj, **chosen)
    finish(result, as_json, partial(show_report, **given(sweep=sweep), **chosen))


@app.command()
def reproduce(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model file.")],
    tag: TagName,
    es_workers: EsWorkers = None,
    parallel_jobs: ParallelJobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Train a model file's recipe again on the data it records, and check the weights.

    \b
    Example: evopine reproduce model.json --tag again
    """
    from evopine.api.training import reproduce as run

    result = run(
        file,
        tag=tag,
        es_workers=es_workers,
        parallel_jobs=parallel_jobs,
        scheduler=scheduler,
        workspace=context.obj,
    )
    finish(result, as_json, _show_reproduced, passed=result.same_weights)


def show_report(result: "Report", **alike: Any) -> None:
    """``promote`` judges again, so it is suggested with the options in ``alike``."""
    from evopine.report.tables import market_label

    for each in result.candidates:
        market = market_label(each.asset, each.tf, each.synthetic)
        print(f"{each.tag} on {market}: {each.decision.upper()}")
    show_notes(result.notes)
    print("", result.html, result.markdown, *result.csv, "", sep="\n")
    passed = [each.tag for each in result.candidates if each.decision == "promote"]
    if passed:
        suggest(command_line("promote", tag=passed[0], **alike))
    else:
        suggest(f"open {result.html} in a browser")


def _show_reproduced(result: "Reproduced") -> None:
    if result.same_weights:
        print(f"{result.path} has the same weights: {result.weights_sha256}.")
    else:
        print(
            f"{result.path} has other weights: {result.weights_sha256}, not {result.recorded_sha256}. "
            "Another processor or release of evopine can round differently."
        )
    suggest(f"evopine replay --tag {result.tag}")
