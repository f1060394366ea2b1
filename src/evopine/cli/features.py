"""``evopine features``: list, check and draft."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.options import DayFirst, Decimal, ListsCommand
from evopine.cli.terminal import AsJson, finish, show_table, suggest

if TYPE_CHECKING:
    from evopine.features.check import ColumnCheck, MarketCheck, SchemaCheck
    from evopine.features.draft import Drafted
    from evopine.features.listing import OperatorListing, SchemaListing

app = typer.Typer(help="See, prove and draft the columns a network reads.", no_args_is_help=True)

SchemaName = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="default, price or a TOML file. Default: as in train."),
]


@app.command("list")
def list_(
    context: typer.Context,
    schema: SchemaName = None,
    operators: Annotated[
        bool, typer.Option("--operators", help="List the language's operators instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show a schema's columns in order, its outside series and its warm-up.

    Example: evopine features list --schema price
    """
    from evopine.api.features import list_features, list_operators

    if operators:
        finish(list_operators(), as_json, _show_operators)
    else:
        result = list_features(schema, workspace=context.obj)
        finish(result, as_json, lambda listing: _show_schema(listing, schema))


@app.command(cls=ListsCommand)
def check(
    context: typer.Context,
    assets: Annotated[
        list[str] | None,
        typer.Option("--assets", "--asset", metavar="A...", help="Default: all that are stored."),
    ] = None,
    tfs: Annotated[
        list[str] | None,
        typer.Option("--tfs", "--tf", metavar="TF...", help="Default: as stored."),
    ] = None,
    schema: SchemaName = None,
    as_json: AsJson = False,
) -> None:
    """Show coverage, and prove that no column looks ahead or outlasts its warm-up.

    Exits with 1 if one does, or if a ready-made column predicts returns implausibly well.

    Example: evopine features check --assets COINBASE_BTCUSD --tfs 6H
    """
    from evopine.api.features import check_features

    result = check_features(schema, assets=assets, tfs=tfs, workspace=context.obj)
    finish(result, as_json, lambda found: _show_check(found, schema), passed=result.passed)


@app.command(cls=ListsCommand)
def draft(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Bars with your own columns.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file.")] = Path("schema.toml"),
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="Columns to leave out, such as your model's score."),
    ] = None,
    tf: Annotated[str | None, typer.Option("--tf", help="As in data import.")] = None,
    timezone: Annotated[str | None, typer.Option(help="As in data import.")] = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Write a schema for the ready-made columns of a file, such as a TradingView export.

    Example: evopine features draft "COINBASE_BTCUSD, 360.csv" --out mine.toml
    """
    from evopine.api.features import draft_features

    result = draft_features(
        file,
        out=out,
        without=without or (),
        tf=tf,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        workspace=context.obj,
    )
    finish(result, as_json, _show_draft)


def _show_schema(listing: "SchemaListing", given: str | None) -> None:
    title = f"{listing.name}: {len(listing.columns)} columns of {listing.unique_features} features"
    columns = listing.columns
    cells = {
        "#": [str(number) for number in range(1, len(columns) + 1)],
        "Name": [each.name for each in columns],
        "Family": [each.family for each in columns],
        "Lean": [f"{each.lean:+g}" if each.lean else "" for each in columns],
        "Expression": [_one_line(each.expression or "value") for each in columns],
        "Source": [each.source or "" for each in columns],
    }
    shown = {name: column for name, column in cells.items() if any(column)}
    show_table(title, list(shown), zip(*shown.values(), strict=True), text_columns=len(shown))
    if listing.terms:
        terms = ([name, _one_line(text)] for name, text in listing.terms.items())
        show_table("Terms", ["Name", "Expression"], terms, text_columns=2)
    if listing.series:
        series = (
            [each.name, each.description, each.provider or "import", each.symbol, each.lag_days]
            for each in listing.series
        )
        header = ["Name", "What", "From", "TradingView", "Lag days"]
        show_table("Outside series", header, series, text_columns=4)
    print("Families:", ", ".join(f"{name} {count}" for name, count in listing.families.items()))
    print("Warm-up bars:", ", ".join(f"{tf} {bars}" for tf, bars in listing.warmup_bars.items()))
    if listing.without_pine:
        print("No Pine expression yet:", ", ".join(listing.without_pine))
    print(f"Defined in {listing.path}")
    suggest(f"evopine features check{_schema_option(given)}")


def _show_operators(listing: "OperatorListing") -> None:
    rows = ([each.call, each.meaning] for each in listing.operators)
    show_table("Operators", ["Call", "Pine, or definition"], rows, text_columns=2)
    print('Also + - * / < <= > >= == and or not, x[k], days(N) and series("NAME", ... value ...).')
    suggest("evopine features list")


def _show_check(result: "SchemaCheck", given: str | None) -> None:
    for market in result.markets:
        _show_market(market, result.tolerance)
    if result.passed:
        first = max(result.markets, key=lambda market: (market.tf == "6H", market.bars))
        print("Passed.")
        suggest(
            f"evopine train --assets {first.asset} --tfs {first.tf}{_schema_option(given)} "
            "--tag first"
        )
    else:
        print("Failed: correct or remove the columns named above.")
        suggest(f"evopine features check{_schema_option(given)}")


def _show_market(market: "MarketCheck", tolerance: float) -> None:
    label = " (synthetic)" if market.synthetic else ""
    title = (
        f"{market.asset} {market.tf}{label}: {market.bars:,} bars, {market.warmup_bars:,} warm-up"
    )
    header = ["Column", "Needs", "From", "Covered", "Mean", "Stdev", "Lowest", "Highest", "History"]
    show_table(title, header, map(_check_row, market.columns), text_columns=3)
    leaking = sum(column.leaks_at is not None for column in market.columns)
    effect = max(column.history_effect for column in market.columns)
    print(f"Later data cut off at {market.cuts} bars: {leaking or 'no'} column(s) changed.")
    print(
        f"Older history cut off at {market.starts} bars: values moved by at most {effect:.0e} "
        f"(tolerance {tolerance:.0e})."
    )
    if inactive := [column for column in market.columns if not column.active]:
        needs = dict.fromkeys(name for column in inactive for name in column.needs)
        print(
            f"{len(inactive)} column(s) are inactive, and stay zero. They need: {', '.join(needs)}."
        )
    for failure in market.failures:
        print(f"FAILED: {failure}")
    print()


def _check_row(column: "ColumnCheck") -> list[str]:
    figures = (column.mean, column.stdev, column.lowest, column.highest)
    return [
        column.name,
        ", ".join(column.needs),
        f"{column.first:%Y-%m-%d}" if column.first else "-" if column.active else "inactive",
        f"{column.coverage_pct:.1f}%",
        *("-" if figure is None else f"{figure:,.2f}" for figure in figures),
        f"{column.history_effect:.0e}" if column.history_effect else "0",
    ]


def _show_draft(result: "Drafted") -> None:
    for column in result.columns:
        if column.note:
            print(f"{column.source!r} {column.note}.")
    used = sum(column.used for column in result.columns)
    print(f"Wrote {used} column(s) to {result.path}. Assign their families there.")
    command = f"evopine features check{_schema_option(str(result.path))}"
    if result.stored_as is None:
        # Under the market's own name, bars that are fetched later would lack these columns.
        asset = f"MY_{result.asset or 'MARKET'}"
        command = (
            f"evopine data import {shlex.quote(str(result.file))} --asset {asset} && {command}"
        )
    suggest(command)


def _schema_option(given: str | None) -> str:
    return "" if given is None else f" --schema {shlex.quote(given)}"


def _one_line(expression: str) -> str:
    return " ".join(expression.split())
