"""``evopine experiment``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.options import EsWorkers, ParallelJobs, Scheduler
from evopine.cli.report import Out, show_report
from evopine.cli.terminal import AsJson, finish, show_tables

if TYPE_CHECKING:
    from evopine.report.files import Experiment

app = typer.Typer()


@app.command()
def experiment(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The experiment, in TOML.")],
    out: Out = None,
    es_workers: EsWorkers = None,
    parallel_jobs: ParallelJobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Train, walk forward, compare and report all that one file describes.

    The same command again finishes only what is left.

    \b
    Example: evopine experiment examples/grouped_inputs.toml
    """
    from evopine.api.experiment import experiment as run

    result = run(
        file,
        out=out,
        es_workers=es_workers,
        parallel_jobs=parallel_jobs,
        scheduler=scheduler,
        workspace=context.obj,
    )
    finish(result, as_json, _show)


def _show(result: "Experiment") -> None:
    from evopine.report.research_tables import comparison_tables

    show_tables(comparison_tables(result.candidates))
    show_report(result)
