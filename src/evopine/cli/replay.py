"""``evopine replay``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.options import Baseline, ListsCommand, tag_option
from evopine.cli.terminal import AsJson, finish, show_notes, show_tables, suggest

if TYPE_CHECKING:
    from evopine.validation.replay import Replay

app = typer.Typer()


@app.command(cls=ListsCommand)
def replay(
    context: typer.Context,
    tags: Annotated[list[str] | None, tag_option("What to replay.", several=True)] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model file.")] = None,
    baseline: Baseline = None,
    sweep: Annotated[bool, typer.Option("--sweep", help="Trade as the sweep chose.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show how saved models trade, in and out of sample.

    \b
    Example: evopine replay --tag hybrid_v1 --baseline dense_v1
    """
    from evopine.api.replay import replay as run

    result = run(tags or (), model=model, baseline=baseline, sweep=sweep, workspace=context.obj)
    finish(result, as_json, _show)
    if as_json:
        return
    if tags:
        suggest(f"evopine walkforward --tag {result.rows[0].tag}")
    else:
        suggest(f"evopine pine export --model {shlex.quote(str(model))}")


def _show(result: "Replay") -> None:
    from evopine.report.tables import replay_tables

    show_tables(replay_tables([*result.rows, *result.ensembles], result.baselines))
    show_notes(result.notes)
