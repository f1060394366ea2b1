"""``evopine runs``: list and delete."""

from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.options import ListsCommand, complete_tag, tag_option
from evopine.cli.terminal import AsJson, finish, show_notes, show_table, suggest

if TYPE_CHECKING:
    from evopine.runs.inventory import Deleted, Runs, RunSummary

app = typer.Typer(help="See and remove tags.", no_args_is_help=True)


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """Show every tag, and how far it has come.

    \b
    Example: evopine runs list
    """
    from evopine.api.runs import list_runs

    finish(list_runs(workspace=context.obj), as_json, _show_runs)


@app.command(cls=ListsCommand)
def delete(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="TAG...", autocompletion=complete_tag)
    ] = None,
    tags: Annotated[
        list[str] | None, tag_option("The same, as in other commands.", several=True)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Remove all that tags have written. Their trials stay counted, and a live model stays live.

    \b
    Example: evopine runs delete dense_v1
    """
    from evopine.api.runs import delete_runs

    result = delete_runs([*(names or ()), *(tags or ())], workspace=context.obj)
    finish(result, as_json, _show_deleted)


def _show_runs(result: "Runs") -> None:
    if result.runs:
        header = ("Tag", "Market", "Structure", "State", "Seeds", "MB")
        show_table("Runs", header, map(_row, result.runs), text_columns=4)
    elif not result.notes:
        print("There are no runs yet.")
    show_notes(result.notes)
    trained = [each.tag for each in result.runs if each.trained]
    suggest(f"evopine replay --tag {trained[0]}" if trained else "evopine data list")


def _row(run: "RunSummary") -> tuple[object, ...]:
    from evopine.report.tables import market_label

    steps = {"swept": run.swept, "walked forward": run.walked, "live": run.live}
    state = ["trained" if run.trained else "unfinished", *(it for it in steps if steps[it])]
    market = market_label(run.asset, run.tf, run.synthetic)
    return run.tag, market, run.structure, ", ".join(state), run.seeds, f"{run.megabytes:,.1f}"


def _show_deleted(result: "Deleted") -> None:
    print(f"Deleted {', '.join(result.tags)}. What was tried still counts in later decisions.")
    show_notes(result.notes)
    suggest("evopine runs list")
