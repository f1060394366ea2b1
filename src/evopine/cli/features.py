"""``evopine features``: list, check and draft."""

import shlex
from pathlib import Path
from typing import Any

import evopine
from evopine.cli.command import Option, Outcome, command, command_group, switch
from evopine.cli.data import first_training
from evopine.cli.options import FILE_FORMAT, LAYOUT, command_line

app = command_group("See, prove and draft the columns a network reads.")

_SCHEMA = Option("--schema", "NAME|FILE", "default, price or a TOML file. Default: as in train.")


@command(app, _SCHEMA, switch("--operators", "List the language's operators instead."))
def list_(schema: str | None = None, operators: bool = False, **options: Any) -> Outcome:
    """Show a schema's columns in order, its outside series and its warm-up.

    Example: evopine features list --schema price
    """
    if operators:
        return Outcome(evopine.list_operators(), "evopine features list")
    result = evopine.list_features(schema, **options)
    return Outcome(result, command_line("features check", schema=schema))


@command(
    app,
    Option("--assets --asset", "A...", "Default: all that are stored.", list[str]),
    Option("--tfs --tf", "TF...", "Default: as stored.", list[str]),
    _SCHEMA,
    Option(
        "--leader", "ASSET|none", "What leader(x) reads. Default: as in train, if it is stored."
    ),
)
def check(schema: str | None = None, **options: Any) -> Outcome:
    """Show coverage, and prove that no column looks ahead or outlasts its warm-up.

    Exits with 1 if one does, or if a ready-made column predicts returns implausibly well.

    Example: evopine features check --assets COINBASE_BTCUSD --tfs 6H
    """
    result = evopine.check_features(schema, **options)
    if not result.passed:
        return Outcome(result, command_line("features check", schema=schema), passed=False)
    first = max(result.markets, key=lambda market: (market.tf == "6H", market.bars))
    return Outcome(result, first_training(first.asset, first.tf, schema))


@command(
    app,
    Option("file", "FILE", "Bars with your own columns.", Path, required=True),
    Option("--out", "FILE", "A new file. Default: schema.toml.", Path),
    Option("--without", "NAME...", "Columns to leave out, such as your model's score.", list[str]),
    Option("--tf", "TF", "As in data import."),
    Option("--timezone", "ZONE", "As in data import."),
    *FILE_FORMAT,
    *LAYOUT,
)
def draft(**options: Any) -> Outcome:
    """Write a schema for the ready-made columns of a file, such as a TradingView export.

    Example: evopine features draft "COINBASE_BTCUSD, 360.csv" --out mine.toml
    """
    result = evopine.draft_features(**options)
    step = command_line("features check", schema=result.path)
    if result.stored_as is None:
        # Under the market's own name, bars that are fetched later would lack these columns.
        asset = f"MY_{result.asset or 'MARKET'}"
        step = f"evopine data import {shlex.quote(str(result.file))} --asset {asset} && {step}"
    return Outcome(result, step)
