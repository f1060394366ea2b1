"""``evopine data``: import, list, export and delete."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evopine import progress
from evopine.cli.options import DayFirst, Decimal, command_line, given
from evopine.cli.terminal import AsJson, finish, show_tables, suggest
from evopine.report.listings import changes_table, inventory_tables

if TYPE_CHECKING:
    from evopine.market.export import Exported
    from evopine.market.importing import Imported
    from evopine.market.inventory import DeletedData, Stored

app = typer.Typer(help="Get bars and outside series in and out.", no_args_is_help=True)


@app.command("import")
def import_(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Files or folders.")],
    asset: Annotated[
        str | None, typer.Option(metavar="NAME", help="Store the bars under this name.")
    ] = None,
    tf: Annotated[
        str | None,
        typer.Option("--tf", metavar="TF", help="Default: from the file's name or spacing."),
    ] = None,
    series: Annotated[
        str | None, typer.Option(metavar="NAME", help="Store one column as this outside series.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The column that --series takes.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE", help="Of times without one: UTC+2, Europe/Athens, America/New_York+7."
        ),
    ] = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    tick: Annotated[float | None, typer.Option(help="The market's price step.")] = None,
    lot: Annotated[float | None, typer.Option(help="The market's quantity step.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="On a conflict, take the new values.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="On a conflict, keep the stored values.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Merge bars and outside series into the store: all of them, or on any error none.

    Reads CSV, JSON, Parquet and Feather, also inside gzip and zip.

    \b
    Examples:
      evopine data import "COINBASE_BTCUSD, 360.csv"
      evopine data import "GLASSNODE_BTC_SOPR, 1D.csv" --series SOPR
    """
    from evopine.api.data import import_data

    result = import_data(
        paths,
        asset=asset,
        tf=tf,
        series=series,
        column=column,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        tick=tick,
        lot=lot,
        replace=replace,
        keep=keep,
        workspace=context.obj,
    )
    reading = given(tf=tf, timezone=timezone, day_first=day_first, decimal=decimal)
    finish(result, as_json, lambda imported: _show_import(imported, paths, reading))


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the stored markets and outside series.

    Example: evopine data list
    """
    from evopine.api.data import list_data

    finish(list_data(workspace=context.obj), as_json, _show_inventory)


@app.command()
def export(
    context: typer.Context,
    asset: Annotated[str, typer.Argument(metavar="ASSET")],
    tf: Annotated[str, typer.Argument(metavar="TF")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here instead of printing.")
    ] = None,
    ready_made: Annotated[
        bool, typer.Option("--ready-made", help="Add the stored ready-made columns.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print a market's bars as CSV, resampled if that timeframe is not stored.

    Example: evopine data export COINBASE_BTCUSD 1D --out btc.csv
    """
    from evopine.api.data import export_data

    result = export_data(asset, tf, out=out, ready_made=ready_made, workspace=context.obj)
    if result.synthetic:
        progress.note(f"{result.asset} is synthetic: these bars never traded.")
    finish(result, as_json, _show_export)


@app.command()
def delete(
    context: typer.Context,
    asset: Annotated[str | None, typer.Argument(metavar="ASSET")] = None,
    tf: Annotated[str | None, typer.Argument(metavar="TF")] = None,
    series: Annotated[
        str | None, typer.Option(metavar="NAME", help="Delete this outside series instead.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if a tag or a live model reads it.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Remove a stored market or series for good, such as one that was imported wrongly.

    Example: evopine data delete COINBASE_BTCUSD 6H
    """
    from evopine.api.data_delete import delete_data

    result = delete_data(asset, tf, series=series, force=force, workspace=context.obj)
    finish(result, as_json, _show_deleted)


def _show_deleted(result: "DeletedData") -> None:
    print(f"Deleted {result.name}, {result.rows:,} rows.")
    if result.readers:
        print(f"Still needed by {', '.join(result.readers)}.")
    suggest("evopine data list")


def _show_import(result: "Imported", paths: list[Path], reading: dict[str, Any]) -> None:
    show_tables([changes_table([*result.bars, *result.series]), *inventory_tables(result.stored)])
    if any(market.ready_made for market in result.stored.bars):
        file = shlex.quote(str(paths[0])) if len(paths) == 1 and paths[0].is_file() else "FILE"
        if reading.get("day_first") is False:
            reading["month_first"] = not reading.pop("day_first")
        suggest(command_line(f"features draft {file}", **reading))
    else:
        _suggest_for(result.stored)


def _show_inventory(stored: "Stored") -> None:
    show_tables(inventory_tables(stored))
    _suggest_for(stored)


def _suggest_for(stored: "Stored") -> None:
    if stored.bars:
        market = min(stored.bars, key=lambda each: each.gaps / each.rows)
        # Regular gaps are nights or weekends, and there the default schema cannot go to Pine.
        schema = " --schema price" if market.gaps > market.rows / 200 else ""
        suggest(f"evopine train --assets {market.asset} --tfs {market.tf}{schema} --tag first")
    elif stored.series:
        suggest("evopine data list")
    else:
        print("Nothing is stored yet.")
        suggest("evopine data import FILE")


def _show_export(result: "Exported") -> None:
    if result.csv is None:
        print(f"Wrote {result.rows:,} bars of {result.asset} {result.tf} to {result.path}.")
        suggest(f"evopine train --assets {result.asset} --tfs {result.tf} --tag first")
    else:
        # Bytes, so that neither the locale nor the system changes the titles or the line ends.
        sys.stdout.flush()
        sys.stdout.buffer.write(result.csv.encode())
