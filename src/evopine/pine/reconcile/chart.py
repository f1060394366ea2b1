"""Exported chart data against the model: bars, features, score and position."""

import numpy as np

from evopine.arrays import Ints
from evopine.features.matrix import column_needs, warmup_bars
from evopine.market.files.dated import Note, in_order
from evopine.market.merge import Rows
from evopine.market.timeframe import iso_time, to_datetime
from evopine.pine.reconcile.candles import compare_bars, ends_unfinished, wrong_timeframe
from evopine.pine.reconcile.clock import place, rows_at
from evopine.pine.reconcile.decisions import Decisions, decision_cause
from evopine.pine.reconcile.exports import ChartData
from evopine.pine.reconcile.overlap import Overlap, within
from evopine.pine.reconcile.plots import (
    POSITION,
    SCORE,
    Plots,
    compare_plots,
    own_plots,
    same_score,
)
from evopine.pine.reconcile.results import Mismatch, Tally
from evopine.strategy.strategy import Strategy

_SIDES = {1: "long", 0: "flat", -1: "short"}


def compare_chart(
    export: ChartData, scored: Strategy, first: int, timezone: str | None, note: Note
) -> Overlap:
    """Compare the chart from the stored bar ``first`` on."""
    model, bars = scored.model, scored.inputs.bars
    if mismatch := wrong_timeframe(export.times.utc, bars):
        return Overlap(None, [(Tally("bar", 0, 0), mismatch)])
    # A plot that is shifted ahead adds rows without prices.
    opens = export.columns["open"]
    priced = ~np.isnan(opens)
    placed = place(export.times, opens, (opens > 0).astype(np.float64), bars, timezone)
    kept = within(export.table.label, placed.utc, priced, bars, first, "bar", note)
    columns = {name: values[kept] for name, values in export.columns.items()}
    chart = in_order(export.table.only(kept), placed.utc[kept], columns, "stop", note)

    if (
        len(chart) > 1
        and chart.time[-1] == placed.utc[priced].max()
        and ends_unfinished(chart, bars)
    ):
        note(f"Left out the last bar, {iso_time(chart.time[-1])}, which was unfinished on export.")
        chart = Rows(chart.time[:-1], {name: each[:-1] for name, each in chart.columns.items()})
    needs = enumerate(column_needs(model.inputs))
    with_volume = any("volume" in names for at, names in needs if at not in model.data.inactive)
    found = [compare_bars(chart, bars, with_volume=with_volume)]

    rows = rows_at(bars, chart.time)
    warm = rows >= warmup_bars(model.inputs, bars.timeframe)
    if not warm.any():
        return Overlap(placed, found)
    ages = np.searchsorted(np.sort(placed.utc), chart.time[warm])
    values = {title: each[warm] for title, each in own_plots(chart.columns, scored).items()}
    plots = Plots(rows[warm], ages, values)
    found += compare_plots(plots, scored, note)
    agreeing = same_score(plots, scored)
    if POSITION in plots.values and SCORE in plots.values:
        found += _compare_position(plots, scored, agreeing, note)
    return Overlap(placed, found, agreeing)


def _compare_position(
    plots: Plots, scored: Strategy, agreeing: frozenset[int], note: Note
) -> list[tuple[Tally, Mismatch | None]]:
    """The side held at each close, from the first bar after which the past no longer matters."""
    known = np.isfinite(plots.values[SCORE]) & np.isfinite(plots.values[POSITION])
    known &= plots.rows >= scored.inputs.trained.start
    rows, sides = plots.rows[known], np.sign(plots.values[POSITION][known]).astype(np.int64)
    afresh = np.flatnonzero((sides[:-1] == 0) | (sides[:-1] == -sides[1:]))
    if not len(afresh):
        note("Positions are not compared: on these bars the chart's is unknown or never changes.")
        return []
    rows, sides = rows[afresh[0] :], sides[afresh[0] :]
    ours = _sides_held(scored, range(rows[0], rows[-1] + 1))[rows - rows[0]]
    wrong = np.flatnonzero(ours[1:] != sides[1:]) + 1
    tally = Tally("position", len(rows) - 1, len(rows) - 1 - len(wrong))
    if not len(wrong):
        return [(tally, None)]

    at = wrong[0]
    time = scored.inputs.bars.time[rows[at]]
    message = (
        f"At the close of the {iso_time(time)} bar, the chart is {_SIDES[sides[at]]} and the model "
        f"is {_SIDES[ours[at]]}."
    )
    diagnosis = decision_cause(
        int(rows[at]) - 1,
        Decisions(rows[:-1], sides[:-1], sides[1:]),
        scored,
        skipped_entry=sides[at] == 0,
        same_score=agreeing,
    )
    return [(tally, Mismatch("position", to_datetime(time), message, *diagnosis, column=POSITION))]


def _sides_held(scored: Strategy, window: range) -> Ints:
    backtest = scored.backtest(window)
    sides = np.zeros(len(window), dtype=np.int64)
    for trade, (entered, left, units, *_) in zip(backtest.trades, backtest.ledger, strict=True):
        sides[int(entered) : int(left) + (trade.reason == "open")] = np.sign(units)
    return sides
