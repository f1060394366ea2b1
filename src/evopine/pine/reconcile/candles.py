"""Comparing the chart's bars with the stored ones."""

from collections.abc import Mapping

import numpy as np

from evopine.arrays import Bools, Floats, Ints
from evopine.market.bars import PRICE_COLUMNS, Bars
from evopine.market.files.dated import FEWEST_BARS_TO_SHOW_SPACING, usual_step
from evopine.market.merge import Rows, disagree
from evopine.market.quality import is_heikin_ashi
from evopine.market.timeframe import iso_time, to_datetime
from evopine.pine.reconcile.clock import rows_at
from evopine.pine.reconcile.results import Diagnosis, Mismatch, Outcome, Tally


def wrong_timeframe(times: Ints, bars: Bars) -> Mismatch | None:
    """A mismatch if the chart's timeframe is not that of the stored bars."""
    times = np.unique(times)
    step = usual_step(times)
    if not step or len(times) < FEWEST_BARS_TO_SHOW_SPACING or step == bars.timeframe.seconds:
        return None
    message = f"The chart's bars are {step / 60:,g} minutes apart, not {bars.timeframe.minutes:,}."
    explanation = f"The chart is on another timeframe: set it to {bars.timeframe}."
    return Mismatch("bar", to_datetime(times[0]), message, "timeframe", explanation)


def ends_unfinished(chart: Rows, bars: Bars) -> bool:
    """Whether the chart's last bar is the first part of a stored one."""
    row = int(rows_at(bars, chart.time[-1:])[0])
    last = chart[-1:].columns
    differs = _differences(last, bars, np.array([row]), (*PRICE_COLUMNS, "volume"))
    beyond = {
        "open": True,
        "high": last["high"][0] > bars.high[row],
        "low": last["low"][0] < bars.low[row],
    }
    is_part = not any(differs[name][0] and is_beyond for name, is_beyond in beyond.items())
    return row >= 0 and is_part and any(flags[0] for flags in differs.values())


def compare_bars(chart: Rows, bars: Bars, *, with_volume: bool) -> Outcome:
    """``chart`` lies within the stored bars. A bar that only one side has is a difference."""
    rows = rows_at(bars, chart.time)
    shared = rows[rows >= 0]
    names = (*PRICE_COLUMNS, "volume") if with_volume else PRICE_COLUMNS
    differs = _differences(chart.columns, bars, rows, names)
    wrong = np.logical_or.reduce([rows < 0, *differs.values()])
    absent = np.setdiff1d(np.arange(shared[0], shared[-1]), shared) if len(shared) else shared
    tally = Tally("bar", len(rows) + len(absent), int(np.count_nonzero(~wrong)))
    if tally.matching == tally.compared:
        return tally, None

    at, column = int(wrong.argmax()), None
    if len(absent) and (not wrong.any() or bars.time[absent[0]] < chart.time[at]):
        time = bars.time[absent[0]]
        message = f"The stored bar of {iso_time(time)} is not on the chart."
    elif rows[at] < 0:
        time = chart.time[at]
        message = f"The chart's bar of {iso_time(time)} is not among the stored bars."
    else:
        time, column = chart.time[at], next(name for name in names if differs[name][at])
        message = (
            f"At {iso_time(time)}, the {column} is {chart.columns[column][at]:.12g} on the chart "
            f"and {getattr(bars, column)[rows[at]]:.12g} in the stored bars."
        )
    diagnosis = _diagnose(chart, bars, rows, differs, column)
    return tally, Mismatch("bar", to_datetime(time), message, *diagnosis, column=column)


def other_prices(differing: int, compared: int, what: str, bars: Bars) -> Diagnosis:
    """The likely cause, given how many of the bars or fills differ in price."""
    count = f"{differing:,} of {compared:,} {what} differ in price"
    if 2 * differing > compared:
        return "other_market", (
            f"{count}, so these are another exchange's or symbol's bars: open {bars.asset}, or "
            "import this chart's data and train on that."
        )
    return "revised_bars", (
        f"Only {count}, so one side has revised its bars: take the chart's with "
        "`evopine data import --replace`, or compare after them with --start."
    )


def _differences(
    columns: Mapping[str, Floats], bars: Bars, rows: Ints, names: tuple[str, ...]
) -> dict[str, Bools]:
    return {
        name: (rows >= 0) & disagree(columns[name], getattr(bars, name)[rows]) for name in names
    }


def _diagnose(
    chart: Rows, bars: Bars, rows: Ints, differs: Mapping[str, Bools], column: str | None
) -> Diagnosis:
    repriced = int(np.logical_or.reduce([differs[name] for name in PRICE_COLUMNS]).sum())
    if repriced and is_heikin_ashi(chart.columns["open"], chart.columns["close"]):
        return "heikin_ashi", (
            "The chart shows Heikin-Ashi candles, which are averages: choose ordinary candles."
        )
    if np.mean(rows < 0) > 0.5:
        return "timezone", (
            "Most of the chart's bars open at other times than the stored ones: check the chart's "
            "session, and the --timezone with which the stored bars were imported."
        )
    if column == "volume":
        return "volume", (
            f"{differs['volume'].sum():,} bar(s) have another volume, which the model reads: take "
            "the chart's bars with `evopine data import --replace`, and train on those."
        )
    if column or 2 * repriced > len(rows):
        return other_prices(repriced, int(np.sum(rows >= 0)), "bars", bars)
    return "missing_bar", (
        "One side lacks a bar, as after an outage or with extended hours, and that moves every "
        "average for a while: import the chart's data, or compare after it with --start."
    )
