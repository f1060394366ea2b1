"""Making a model file of a network that was trained elsewhere, or of its score column."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from evopine.api.shown import Shown
from evopine.api.sources import load_market
from evopine.backtest.terms import Costs, Thresholds, TradeOptions
from evopine.errors import InputError, RefusedError, bad_option
from evopine.features.leakage import find_leak
from evopine.features.schema import Schema, load_schema, require_column
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe
from evopine.pine.features import columns_without_pine
from evopine.strategy.file import save_model
from evopine.strategy.imported.adopt import ScoreCheck, check_scores, member_of, seen_bars
from evopine.strategy.imported.columns import input_schema, score_schema
from evopine.strategy.imported.layouts import Rows
from evopine.strategy.imported.network import PASS_THROUGH, ForeignNetwork, foreign_network
from evopine.strategy.imported.recipe import ImportedRecipe
from evopine.strategy.imported.saved import read_saved
from evopine.strategy.model import Model, weights_digest
from evopine.strategy.network import Activation
from evopine.strategy.recipe import flag
from evopine.strategy.strategy import Strategy, inputs_for
from evopine.strategy.window import MarketData
from evopine.training.fit import in_sample_metrics
from evopine.validation.replay import ReplayRow, caveats, replay_model
from evopine.workspace.layout import Workspace, WorkspaceLike

TOLERANCE = 0.001
"""Scores that were computed in float32, or saved with three decimals, stay within this."""


@dataclass(frozen=True)
class ImportedModel(Shown):
    """The model written to ``path``. ``columns`` are its inputs in order, ``sizes`` its layers."""

    path: Path
    weights_sha256: str
    sizes: tuple[int, ...]
    activation: Activation
    output_activation: Activation
    scaler_folded: bool
    columns: tuple[str, ...]
    without_pine: tuple[str, ...]
    check: ScoreCheck | None
    replay: ReplayRow
    notes: tuple[str, ...]


def import_model(
    file: Path | str | None = None,
    *,
    asset: str,
    tf: str,
    train_end: date | str,
    entry: float,
    exit: float,
    out: Path | str = "baseline.json",
    score_column: str | None = None,
    tolerance: float = TOLERANCE,
    train_start: date | str | None = None,
    activation: str | None = None,
    output_activation: str | None = None,
    rows: Rows | None = None,
    scaler: Path | str | None = None,
    schema: Path | str | None = None,
    columns: Sequence[str] = (),
    scaled: bool | None = None,
    workspace: WorkspaceLike = None,
    **terms: Any,
) -> ImportedModel:
    """Write the network in ``file``, or else the stored ``score_column``, as the new file ``out``.

    With both, nothing is written unless the network reproduces that column within ``tolerance``.
    ``train_end`` is the last day that its weights or thresholds have seen. ``terms`` are fields of
    ``Costs`` and ``TradeOptions``. docs/own-features.md describes the other options.
    """
    space, out = Workspace.at(workspace), Path(out).expanduser()
    space.check_outside(out)
    if out.exists():
        raise InputError(f"{out} exists already: choose another --out, or delete it first.")
    if not tolerance >= 0:
        raise InputError("--tolerance must be zero or more.")
    reading: dict[str, Any] = {
        "activation": activation,
        "output_activation": output_activation,
        "rows": rows,
    }
    bars = Store(space).bars(asset, Timeframe.parse(tf))
    if score_column is not None:
        require_column(score_column, bars.ready_made, f"import it into {bars.market}")
    if file is not None:
        saved = read_saved(Path(file).expanduser())
        scaling = None if scaler is None else read_saved(Path(scaler).expanduser())
        network = foreign_network(saved, scaler=scaling, **reading)
        given = None if schema is None else load_schema(schema)
        names = columns or network.input_names
        inputs = input_schema(bars, given, names, score_column=score_column, scaled=scaled)
        origin = {"source": saved.path.name, "source_sha256": saved.sha256}
    elif score_column is not None:
        feeding = {"scaler": scaler, "schema": schema, "columns": columns, "scaled": scaled}
        if unused := [name for name, value in (reading | feeding).items() if value]:
            raise InputError(f"{flag(unused[0])} describes weights: pass their file, or drop it.")
        network, inputs = PASS_THROUGH, score_schema(bars, score_column)
        origin = {"source": score_column}
    else:
        raise InputError("There is nothing to import: pass a weights file, or --score-column NAME.")

    dates = {"train_start": train_start, "train_end": train_end}
    recipe, thresholds = _terms(origin | dates, terms, entry, exit)
    scored = _scored(network, inputs, load_market(space, asset, tf, inputs), recipe, thresholds)
    check = check_scores(scored, score_column) if score_column and file else None
    if check and check.max_difference > tolerance:
        raise RefusedError(
            f"The network does not reproduce {check.column!r}: it is off by up to "
            f"{check.max_difference:.3g}, at {check.at:%Y-%m-%d %H:%M}, and signals otherwise on "
            f"{check.different_signals:,} of {check.bars:,} bars. Check the order of its columns, "
            "its activations and its scaler, or leave out the weights to import the scores alone."
        )
    row = replay_model(out.name, scored)
    notes = [*caveats(out.name, scored.model), *_doubts(scored, row)]
    if file and not check:
        notes.append(
            "Nothing has checked that these are your network's scores: if you have them as a "
            "column, import again with --score-column."
        )
    save_model(scored.model, out)
    return ImportedModel(
        path=out,
        weights_sha256=scored.model.weights_sha256,
        sizes=network.sizes,
        activation=network.activation,
        output_activation=network.output_activation,
        scaler_folded=network.scaled,
        columns=tuple(column.name for column in inputs.columns),
        without_pine=columns_without_pine(inputs, scored.model.data.inactive),
        check=check,
        replay=row,
        notes=tuple(notes),
    )


def _terms(
    origin: dict[str, Any], terms: dict[str, Any], entry: float, exit_: float
) -> tuple[ImportedRecipe, Thresholds]:
    if unknown := sorted(set(terms) - {*Costs.model_fields, *TradeOptions.model_fields}):
        raise InputError(f"{flag(unknown[0])} is no cost or trade option: leave it out.")
    if origin["train_end"] is None:
        raise InputError("--train-end is needed: bars that it was trained on are never its OOS.")
    try:
        recipe = ImportedRecipe.model_validate({"trained": "elsewhere"} | origin | terms)
        return recipe, Thresholds(entry=entry, exit=exit_)
    except ValidationError as error:
        raise bad_option(error) from error


def _scored(
    network: ForeignNetwork,
    schema: Schema,
    market: MarketData,
    recipe: ImportedRecipe,
    thresholds: Thresholds,
) -> Strategy:
    member, seen = member_of(network, schema), seen_bars(recipe, schema, market)
    with np.errstate(all="ignore"):
        scores = member.scores(seen.features)
    if not np.isfinite(scores).all():
        raise InputError("The network's scores overflow: check its weights and its scaler.")
    if recipe.shorts and scores.min() >= 0:
        raise InputError(
            "--shorts mirrors the thresholds around zero, and this score is never below it: leave "
            "out --shorts, or centre the score on zero."
        )
    model = Model(
        weights_sha256=weights_digest([member]),
        thresholds=thresholds,
        trading=recipe.trading,
        costs=seen.costs,
        in_sample=in_sample_metrics(seen, scores, thresholds, recipe.trading, recipe.min_trades),
        recipe=recipe,
        data=seen.record,
        columns_sha256=schema.columns_sha256,
        schema=schema,
        members=(member,),
    )
    return Strategy(model, inputs_for(model, market))


def _doubts(scored: Strategy, row: ReplayRow) -> list[str]:
    """Signs that the baseline is not what the user runs, or that its unseen bars were seen."""
    model, inputs, notes = scored.model, scored.inputs, []
    scores, levels = scored.scores[inputs.trained.start :], model.thresholds
    if scores.max() <= levels.entry or scores.min() >= levels.exit:
        notes.append(
            f"Its score stays between {scores.min():.3g} and {scores.max():.3g}, so it never "
            f"crosses both --entry {levels.entry:g} and --exit {levels.exit:g}."
        )
    if row.oos is None:
        return [*notes, "No stored bars follow its training, so it has no out-of-sample figures."]
    unseen = inputs.bars[inputs.unseen.start :]
    return notes + [
        f"After --train-end, the column {name!r} {found}: its OOS figures may not be real."
        for name in model.inputs.ready_made
        if (found := find_leak(unseen.ready_made[name], unseen.close))
    ]
