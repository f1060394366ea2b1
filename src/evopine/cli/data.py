"""``evopine data``: import, fetch, list, check, accept, export and delete."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Any, Literal

import evopine
from evopine import progress
from evopine.cli.command import Option, Outcome, command, command_group, switch
from evopine.cli.options import FILE_FORMAT, LAYOUT, command_line, pick
from evopine.report.views.data import export_warnings

app = command_group("Get bars and outside series in and out.")

_READING = (
    Option("--tf", "TF", "Default: from the file's name or spacing."),
    Option("--timezone", "ZONE", "Of times without one: UTC+2, Europe/Athens, America/New_York+7."),
    *FILE_FORMAT,
    *LAYOUT,
)


@command(
    app,
    Option("paths", "PATH", "Files or folders.", list[Path], required=True),
    Option("--asset", "NAME", "Store the bars under this name."),
    Option("--series", "NAME", "Store one column as this outside series."),
    Option("--column", "TITLE", "The column that --series takes."),
    Option("--daily", None, "Makes one value of a series' day.", Literal["sum", "mean", "last"]),
    *_READING,
    Option("--tick", "N", "The market's price step.", float),
    Option("--lot", "N", "The market's quantity step.", float),
    switch("--replace", "On a conflict, take the new values."),
    switch("--keep", "On a conflict, keep the stored values."),
)
def import_(paths: list[Path], **options: Any) -> Outcome:
    """Merge bars and outside series into the store: all of them, or on any error none.

    Reads CSV, Excel, JSON, Parquet and Feather, also inside gzip and zip. With --asset, a table
    without prices adds its columns to that asset's bars.

    Examples:
      evopine data import "COINBASE_BTCUSD, 360.csv"
      evopine data import "GLASSNODE_BTC_SOPR, 1D.csv" --series SOPR
    """
    result = evopine.import_data(paths, **options)
    if result.faults:
        return Outcome(result, "evopine data check")
    if not any(market.ready_made for market in result.stored.bars):
        return Outcome(result, _next_step(result.stored))
    file = shlex.quote(str(paths[0])) if len(paths) == 1 and paths[0].is_file() else "FILE"
    reading = pick(options, *_READING)
    if reading.get("day_first") is False:
        reading["month_first"] = not reading.pop("day_first")
    names = "".join(f" --map {shlex.quote(pair)}" for pair in reading.pop("map", ()))
    return Outcome(result, command_line(f"features draft {file}{names}", **reading))


@command(
    app,
    Option("--assets", "ASSET...", "As EXCHANGE_BASEQUOTE: COINBASE_BTCUSD.", list[str]),
    Option("--tfs", "TF...", "Default: the stored ones.", list[str]),
    Option("--schema", "NAME|FILE", "Whose series come along. Default: as in train."),
    Option("--series", "NAME...", "Outside series, by name.", list[str]),
    Option("--since", "DATE", "The first day of bars. Default: all, or what is new."),
    switch("--replace", "Check stored history, and take revised values."),
)
def fetch(**options: Any) -> Outcome:
    """Download bars and outside series; with no names, update all that is stored.

    No keys are needed. An interrupted download resumes. The exit status is 1 if anything could not
    be fetched; the rest is stored.

    Examples:
      evopine data fetch --assets COINBASE_BTCUSD --tfs 6H
      evopine data fetch
    """
    result = evopine.fetch_data(**options)
    if result.failures:
        return Outcome(result, "the same command again, which resumes", passed=False)
    if not ("assets" in options or "series" in options) and options["workspace"].live.is_dir():
        return Outcome(result, "evopine status")
    if not result.stored.bars:
        return Outcome(result, "evopine data list")
    market = result.stored.bars[0]
    return Outcome(result, first_training(market.asset, market.tf, options.get("schema")))


@command(app)
def list_(**options: Any) -> Outcome:
    """Show the stored markets and outside series.

    Example: evopine data list
    """
    result = evopine.list_data(**options)
    return Outcome(result, _next_step(result))


@command(app, Option("asset", "ASSET"), Option("tf", "TF"))
def check(**options: Any) -> Outcome:
    """List the holes, jumps, bad prints and stopped columns of the stored bars.

    The exit status is 1 if any has not been accepted.

    Example: evopine data check
    """
    result = evopine.check_data(**options)
    return Outcome(result, None, result.passed)


@command(
    app,
    Option("asset", "ASSET", required=True),
    Option("tf", "TF", required=True),
    Option("time", "TIME", "When the fault starts, as its message gives it.", required=True),
    Option("--reason", "TEXT", "Why it is real. It is recorded.", required=True),
)
def accept(**options: Any) -> Outcome:
    """Record that one fault is a real event, so that it stops nothing.

    Example: evopine data accept MY_STOCK 1D 2023-03-13 --reason "The bank failed"
    """
    return Outcome(evopine.accept_data(**options), "the command that the fault had stopped")


@command(
    app,
    Option("asset", "ASSET", required=True),
    Option("tf", "TF", required=True),
    Option("--out", "FILE", "Write here instead of printing.", Path),
    switch("--ready-made", "Add the stored ready-made columns."),
)
def export(**options: Any) -> Outcome:
    """Print a market's bars as CSV, resampled if that timeframe is not stored.

    Example: evopine data export COINBASE_BTCUSD 1D --out btc.csv
    """
    result = evopine.export_data(**options)
    for warning in export_warnings(result):
        progress.note(warning)
    if result.csv is None:
        return Outcome(result, first_training(result.asset, result.tf))
    return Outcome(result, None, show=_write_csv)


@command(
    app,
    Option("asset", "ASSET"),
    Option("tf", "TF"),
    Option("--series", "NAME", "Delete this outside series instead."),
    switch("--force", "Even if a tag or a live model reads it."),
)
def delete(**options: Any) -> Outcome:
    """Remove a stored market or series for good, such as one that was imported wrongly.

    Example: evopine data delete COINBASE_BTCUSD 6H
    """
    return Outcome(evopine.delete_data(**options), "evopine data list")


def first_training(asset: str, tf: str, schema: str | None = None) -> str:
    return command_line("train", assets=asset, tfs=tf, schema=schema, tag="first")


def _write_csv(result: evopine.Exported) -> None:
    """As bytes, so that neither the locale nor the system changes the titles or the line ends."""
    sys.stdout.flush()
    sys.stdout.buffer.write((result.csv or "").encode())


def _next_step(stored: evopine.Stored) -> str:
    if not stored.bars:
        return "evopine data list" if stored.series else "evopine data import FILE"
    market = min(stored.bars, key=lambda each: each.gaps / each.rows)
    # Regular gaps are nights or weekends, and there the default schema cannot go to Pine.
    schema = "price" if market.gaps > market.rows / 200 else None
    return first_training(market.asset, market.tf, schema)
