"""``evopine pine``: export, verify, check, sync and reconcile."""

import shlex
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import evopine
from evopine.cli.command import Option, Outcome, command, command_group, switch
from evopine.cli.options import FILE_FORMAT, MODEL_FILE, ONLY_MARKET, command_line, pick, tag_option
from evopine.cli.terminal import show

app = command_group("Write and check scripts for TradingView.")

_WHICH_MODELS = (
    MODEL_FILE,
    tag_option("A tag's ensembles. Default: the live models."),
    *ONLY_MARKET,
    Option("--seed", "N", "One seed of the tag.", int),
    switch("--sweep", "Trade as the tag's sweep chose."),
)


@command(
    app,
    *_WHICH_MODELS,
    Option(
        "--out",
        "DIR|FILE.pine",
        "A folder, or a file for the strategy alone. Default: beside the model.",
        Path,
    ),
    switch("--force", "Overwrite edited files too."),
)
def export(**options: Any) -> Outcome:
    """Write a model as a Pine strategy, a preset and two indicators.

    Example: evopine pine export --tag dense_v1
    """
    result = evopine.export_pine(**options)
    first, same = result.exports[0], pick(options, *_WHICH_MODELS)
    if "out" in options or not ("model" in options or "tag" in options):
        if len(result.exports) > 1:
            same |= {"asset": first.asset, "tf": first.tf}
        same["script"] = first.strategy
    return Outcome(result, command_line("pine verify", **same))


@command(
    app,
    *_WHICH_MODELS,
    Option("--script", "FILE", "Default: the model's saved strategy, else a new one.", Path),
    Option("--bars", "N", "Run on the last N bars. Default: 20,000.", int),
)
def verify(**options: Any) -> Outcome:
    """Run the strategy in PineTS, and compare every feature, score and trade with Python's.

    Exits with 1 on any difference, and names the first. Needs Node 20 or newer.

    Example: evopine pine verify --tag dense_v1 --bars 5000
    """
    result = evopine.verify_pine(**options)
    if not result.passed:
        step = "undo the edit, or write the script again with evopine pine export."
    elif all(each.script for each in result.models):
        step = "paste it into TradingView, whose own feeds its status table then checks."
    else:
        step = "evopine pine export, with the same model."
    return Outcome(result, step, result.passed)


@command(app, Option("script", "SCRIPT", "A Pine v5 or v6 file.", Path, required=True))
def check(script: Path, **options: Any) -> Outcome:
    """Lint a Pine script: TradingView's limits, look-ahead and compile errors.

    Exits with 1 if a limit is exceeded or an error is found. A full budget passes.

    Example: evopine pine check strategy.pine
    """
    result = evopine.check_pine(script, **options)
    step = "paste the script into TradingView's Pine Editor, which alone can compile it."
    if not result.passed:
        step = f"correct the errors, then evopine pine check {shlex.quote(str(script))}"
    return Outcome(result, step, result.passed, partial(show, script=str(script)))


@command(app)
def sync(**options: Any) -> Outcome:
    """Check that each live model, its parameter file, winners row and Pine files agree.

    Names what has drifted, and then exits with 1.

    Example: evopine pine sync
    """
    result = evopine.sync_pine(**options)
    step = "evopine signal" if result.markets else "evopine promote --tag TAG"
    if not result.passed:
        step = "evopine promote --refresh, which writes the live files again"
    return Outcome(result, step, result.passed)


@command(
    app,
    Option("files", "FILE...", "Chart data, a list of trades, or both.", list[Path], required=True),
    *_WHICH_MODELS,
    Option("--start", "DATE", "Compare from this UTC date on.", datetime),
    Option("--capital", "N", "The chart's initial capital. Default: the model's.", float),
    Option("--timezone", "ZONE", "The chart's, such as UTC+8. Default: from the fills."),
    *FILE_FORMAT,
)
def reconcile(**options: Any) -> Outcome:
    """Compare TradingView's own exports with the model, and name the first difference's cause.

    Exits with 1 on a difference, and with 2 if there is nothing to compare.

    Example: evopine pine reconcile chart.csv trades.csv --tag dense_v1
    """
    result = evopine.reconcile_pine(**options)
    step = "evopine signal, for the order that the chart should place next."
    if result.first_difference:
        step = "put the first cause right, export again, and run evopine pine reconcile on that."
    return Outcome(result, step, result.passed)
