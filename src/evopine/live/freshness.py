"""Whether stored data reaches the present, and whether it can be kept that way."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median_high

import numpy as np

from evopine.features.markets import used_markets
from evopine.features.plan import used_inputs, used_series
from evopine.market.bars import Bars
from evopine.market.market import Market
from evopine.market.providers.fetch import fetch_newer
from evopine.market.timeframe import DAY_SECONDS, WEEK_SECONDS, to_datetime
from evopine.strategy.model import Model
from evopine.strategy.provenance import day
from evopine.strategy.strategy import Strategy
from evopine.strategy.window import months_later
from evopine.words import counted
from evopine.workspace.layout import Workspace

_WEEKS_COMPARED, _WEEKS_SEARCHED = 5, 520
_FULL_SHARE = 0.9


@dataclass(frozen=True)
class Freshness:
    """Of a market's bars, whose ``last`` is a close, or of a series, whose ``last`` is a date."""

    name: str
    last: datetime
    stale: bool


def freshness_of(strategies: Iterable[Strategy], now: int) -> tuple[Freshness, ...]:
    """All that they read, once each."""
    found = {}
    for each in strategies:
        schema, unread, data = each.model.inputs, each.model.unread, each.inputs.data
        others = (data.bars.others[used.asset] for used in used_markets(schema, unread))
        for bars in (data.bars, *others):
            if len(bars) and (bars is data.bars or bars.market not in found):
                last = to_datetime(bars.close_time[-1])
                found[str(bars.market)] = Freshness(bars.market, last, missing_bars(bars, now) > 0)
        for declared in used_series(schema, unread):
            dates = data.series[declared.name].date
            last_date = int(
                dates[dates <= now - declared.lag_days * DAY_SECONDS].max(initial=dates[0])
            )
            stale = now > last_date + (declared.lag_days + declared.stale_days) * DAY_SECONDS
            found[declared.name] = Freshness(declared.name, to_datetime(last_date), stale)
    return tuple(found.values())


def missing_bars(bars: Bars, now: int) -> int:
    """About how many bars have closed between the last of ``bars`` and ``now``.

    It counts the same hours of the last full weeks, so the nights and weekends of a market that
    closes are not missed. A holiday is, until a later bar shows it to be one.
    """
    # Half a bar keeps a session that shifts with the clocks from being counted twice.
    last, half = int(bars.close_time[-1]), bars.timeframe.seconds // 2
    weeks, rest = divmod(max(now - last, 0), WEEK_SECONDS)
    # A week with an outage or a hole in it would pass for one in which the market was closed.
    ends = np.arange(last, bars.time[0] - WEEK_SECONDS, -WEEK_SECONDS)[: _WEEKS_SEARCHED + 1]
    counts = -np.diff(np.searchsorted(bars.close_time, ends, side="right"))
    full = counts >= _FULL_SHARE * np.median(counts[counts > 0])
    starts = ends[1:][full][:_WEEKS_COMPARED].tolist()

    def usual(seconds: int) -> int:
        return median_high(
            bars.closed_by(start + seconds) - bars.closed_by(start + half) for start in starts
        )

    return max(weeks * usual(WEEK_SECONDS) + max(usual(rest), 0), weeks)


def not_fetchable(model: Model) -> tuple[str, ...]:
    """The series and ready-made columns that the model reads and `data fetch` cannot extend."""
    used = used_series(model.inputs, model.unread)
    read = used_inputs(model.inputs, model.unread)
    return (
        *(each.name for each in used if not each.provider),
        *(name for name in model.inputs.ready_made if name in read),
    )


def fetch_for(workspace: Workspace, model: Model, fetched: set[str], now: int) -> None:
    """Bring all that a model of one market reads up to date, but for what is ``fetched`` already."""
    schema = model.inputs
    series = [it for it in used_series(schema, model.unread) if it.name not in fetched]
    if series or model.market not in fetched:
        has_ready_made = bool(set(not_fetchable(model)) & set(schema.ready_made))
        fetch_newer(workspace, model.market, series, has_ready_made=has_ready_made, due=now)
    others = [Market.of(it.asset, model.data.tf) for it in used_markets(schema, model.unread)]
    for market in others:
        if market not in fetched:
            fetch_newer(workspace, market, (), has_ready_made=False, due=now)
    fetched |= {model.market, *others, *(each.name for each in series)}


def refresh_due(model: Model, step_months: int) -> datetime:
    return months_later(model.data.train_end, step_months)


def cadence_note(model: Model, step_months: int) -> str:
    due = day(refresh_due(model, step_months))
    return f"{_tested_cadence(model, step_months)}, so its next refresh is due on {due}."


def early_refresh_notes(old: Model, new: Model, step_months: int) -> list[str]:
    """That a model was retrained in under half the time that was tested."""
    age, tested = (
        it - old.data.train_end for it in (new.data.train_end, refresh_due(old, step_months))
    )
    if not timedelta() < age < tested / 2:
        return []
    return [
        f"{_tested_cadence(new, step_months)}, and this refresh came after {counted(age.days, 'day')}. "
        "To test that cadence, walk a new tag forward with a smaller --step-months, and promote it."
    ]


def _tested_cadence(model: Model, step_months: int) -> str:
    every = "month" if step_months == 1 else f"{step_months} months"
    return f"The walk-forward of {model.market} retrained every {every}"
