"""``evopine data fetch``."""

from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.options import ListsCommand, command_line, given
from evopine.cli.terminal import AsJson, finish, show_notes, show_tables, suggest
from evopine.report.listings import fetch_failures, fetch_tables

if TYPE_CHECKING:
    from evopine.market.providers.storing import Fetched

app = typer.Typer()


@app.command(cls=ListsCommand)
def fetch(
    context: typer.Context,
    assets: Annotated[
        list[str] | None,
        typer.Option(metavar="ASSET...", help="As EXCHANGE_BASEQUOTE: COINBASE_BTCUSD."),
    ] = None,
    tfs: Annotated[
        list[str] | None, typer.Option(metavar="TF...", help="Default: the stored ones.")
    ] = None,
    schema: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="Whose series come along. Default: as in train."),
    ] = None,
    series: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Outside series, by name.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The first day of bars. Default: all, or what is new."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Check stored history, and take revised values.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Download bars and outside series; with no names, update all that is stored.

    No keys are needed. An interrupted download resumes. The exit status is 1 if anything could not
    be fetched; the rest is stored.

    \b
    Examples:
      evopine data fetch --assets COINBASE_BTCUSD --tfs 6H
      evopine data fetch
    """
    from evopine.api.fetch import fetch_data

    result = fetch_data(
        assets or None,
        tfs or None,
        schema=schema,
        series=series or None,
        since=since,
        replace=replace,
        workspace=context.obj,
    )
    monthly = not (assets or series) and context.obj.live.is_dir()
    finish(result, as_json, lambda done: _show(done, schema, monthly), passed=not result.failures)


def _show(result: "Fetched", schema: str | None, monthly: bool) -> None:
    show_tables(fetch_tables(result))
    show_notes(fetch_failures(result))
    if result.failures:
        suggest("the same command again, which resumes")
    elif monthly:
        suggest("evopine promote --refresh")
    elif result.stored.bars:
        market = result.stored.bars[0]
        options = given(assets=market.asset, tfs=market.tf, schema=schema, tag="first")
        suggest(command_line("train", **options))
    else:
        suggest("evopine data list")
