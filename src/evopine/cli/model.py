"""``evopine model import``."""

from pathlib import Path
from typing import Any, Literal

import evopine
from evopine.backtest.terms import Costs, TradeOptions
from evopine.cli.command import Option, Outcome, command, command_group, switch
from evopine.cli.options import command_line, field_options, parse_value

app = command_group("Bring in a model that was trained elsewhere.")


@command(
    app,
    Option("file", "[FILE]", "The weights, as JSON or NPZ.", Path),
    Option("--asset", "ASSET", "The stored market with its columns.", required=True),
    Option("--tf", "TF", "The timeframe, such as 6H.", required=True),
    Option(
        "--train-end",
        "DATE",
        "The last day that its weights or thresholds have seen (UTC).",
        required=True,
    ),
    Option("--entry", "N", "It buys when the score is above this.", float, required=True),
    Option("--exit", "N", "It sells when the score is below this.", float, required=True),
    Option("--out", "FILE", "The model file to create. Default: baseline.json.", Path),
    Option(
        "--score-column", "NAME", "Its stored score: checked against FILE, or used without one."
    ),
    Option("--tolerance", "N", "The largest difference that check allows. Default: 0.001.", float),
    Option("--train-start", "DATE", "Its first training day."),
    Option(
        "--activation", "tanh|relu|sigmoid|linear", "Of the hidden layers, if FILE does not say."
    ),
    Option("--output-activation", "tanh|relu|sigmoid|linear|softmax", "Of the output, likewise."),
    Option(
        "--rows",
        None,
        "What a matrix has a row for. Default: by the shapes.",
        Literal["units", "inputs"],
    ),
    Option("--scaler", "FILE", "The inputs' mean and std, if they are not in FILE.", Path),
    Option("--schema", "NAME|FILE", "Its columns. Default: the stored ready-made ones."),
    Option(
        "--columns",
        "NAME...",
        "Its inputs in order. Default: as FILE names them.",
        list[str],
        parse=parse_value,
    ),
    switch("--scaled/--unscaled", "Whether it was fed the schema's scaling of your columns."),
    *field_options(Costs),
    *field_options(TradeOptions),
)
def import_(**options: Any) -> Outcome:
    """Turn your own network, or just its score column, into a baseline.

    Example: evopine model import net.npz --asset MY_BTC --tf 6H
               --train-end 2022-12-31 --activation tanh
               --output-activation tanh --entry 0.2 --exit -0.1
    """
    result = evopine.import_model(**options)
    return Outcome(result, command_line("compare", tags="TAG", baseline=result.path))
