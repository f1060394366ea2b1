"""Comparing a list of trades with the model's. The model starts flat where the list begins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evopine.backtest.run import Trade
from evopine.market.files.dated import Note
from evopine.market.timeframe import iso_time, to_datetime, to_seconds
from evopine.pine.reconcile.clock import to_utc
from evopine.pine.reconcile.decisions import decision_cause
from evopine.pine.reconcile.exports import TradeList
from evopine.pine.reconcile.fills import Fills
from evopine.pine.reconcile.overlap import Overlap, select_overlap
from evopine.pine.reconcile.results import Diagnosis, Mismatch, Tally
from evopine.pine.reconcile.sizing import CONVERTED_TOLERANCE_PCT, Sizing
from evopine.pine.verify import as_fill, describe_difference, trade_differences
from evopine.strategy.strategy import Strategy

_Gap = tuple[str, Any, Any]
"""A field of a trade, with the model's value and the list's."""


def compare_trades(
    listed: TradeList,
    strategy: Strategy,
    first: int,
    timezone: str | None,
    note: Note,
    same_score: frozenset[int],
) -> Overlap:
    """Compare the trades that are signalled on the stored bar ``first`` or later."""
    bars, count = strategy.inputs.bars, len(listed)
    # An exit may be a stop, so only entries are sure to be at an open.
    sides = np.append(np.sign(listed.units), np.zeros(count))
    times = to_utc(listed.times, listed.prices, sides, bars, timezone)
    entries, exits = np.split(times.utc, 2)
    first = max(first, strategy.inputs.trained.start)
    kept = select_overlap(
        listed.label, entries, np.full(count, True), bars, first + 1, "trade", note
    )
    fills = Fills(listed, times.utc, np.flatnonzero(kept), strategy)
    rows = fills.rows[:count].clip(1, len(bars) - 1)
    reverses = np.append(False, entries[1:] == exits[:-1])
    sizing = Sizing(listed, strategy, rows, reverses, int(fills.kept[0]))

    # Where an earlier trade shows that the list covers more, the model starts as that one ends.
    start = int(rows[kept].min()) - 1
    if before := int(fills.kept[0]):
        start = min(start, max(first, int(fills.rows[count + before - 1])))
    made = strategy.backtest(range(start, len(bars))).trades
    known_until = int(bars.time[-1] if fills.kept[-1] < count - 1 else fills.times.max())
    ours = {time: trade for trade in made if (time := to_seconds(trade.entry_time)) <= known_until}
    _note_caveats(fills, start > first, made[len(ours) :], note)

    check = _TradeCheck(fills, sizing, known_until, same_score)
    pairs: list[tuple[int, Trade | None, int | None]] = []
    for trade in map(int, fills.kept):
        time = fills.fill(trade).entry_time
        pairs.append((time, ours.pop(time, None), trade))
    pairs += [(time, trade, None) for time, trade in ours.items()]
    pairs.sort(key=lambda pair: pair[0])
    gaps = [(*pair, gap) for pair in pairs if (gap := check.gap(*pair[1:]))]
    tally = Tally("trade", len(pairs), len(pairs) - len(gaps))
    return Overlap(times, [(tally, check.mismatch(*gaps[0]) if gaps else None)])


def _note_caveats(fills: Fills, starts_later: bool, later: tuple[Trade, ...], note: Note) -> None:
    listed = fills.listed
    if starts_later:
        note(
            f"The model starts flat with the trade of {iso_time(fills.utc[fills.kept[0]])}, as a "
            "chart with less history does. So equity and sizes are not those of `evopine replay`."
        )
    if listed.number[0] != 1:
        note(f"The list begins at trade {listed.number[0]}, so one size is taken to tell equity.")
    if listed.converted:
        note(
            "Profits are in another currency than prices, so the commission is not checked, and "
            f"sizes only to {CONVERTED_TOLERANCE_PCT}%."
        )
    if not fills.is_closed(last := int(fills.kept[-1])):
        note(f"Trade {listed.number[last]} is unfinished, or ends after the stored bars.")
    if later:
        note(
            f"The model makes {len(later):,} more trade(s) after the list ends, from "
            f"{iso_time(to_seconds(later[0].entry_time))}. If the list was exported later than "
            "that, the script has stopped trading: look at its status table."
        )


@dataclass(frozen=True, eq=False)
class _TradeCheck:
    """``known_until`` is the last time up to which the list is known to be complete."""

    fills: Fills
    sizing: Sizing
    known_until: int
    same_score: frozenset[int]

    def gap(self, ours: Trade | None, trade: int | None) -> _Gap | None:
        """The first thing that differs between the model's trade and the list's."""
        if ours is None or trade is None:
            return "trade", ours, trade
        mine, theirs = as_fill(ours), self.fills.fill(trade)
        bars = self.fills.strategy.inputs.bars
        if mine.units * theirs.units < 0:
            return "side", ours.side, "short" if theirs.units < 0 else "long"
        if theirs.exit_time is None and mine.exit_time is not None:
            # A stop fills some time after its bar opens.
            wait = (ours.reason != "signal") * bars.timeframe.seconds
            beyond = self.fills.rows[len(self.fills.listed) + trade] == len(bars)
            if mine.exit_time + wait > self.known_until and not beyond:
                mine = replace(mine, exit_time=None, exit_price=None)
        agrees = self.sizing.size_agrees(trade)
        size = theirs.units if agrees else np.sign(mine.units) * self.sizing.sizes[0][trade]
        for field, one, other in trade_differences(replace(mine, units=size), theirs):
            if not field.endswith("price") or abs(one - other) > self.fills.price_tolerance:
                return field, one, other
        if not self.sizing.profit_agrees(trade):
            return "profit", round(self.sizing.profits[trade], 2), self.fills.listed.profit[trade]
        return None

    def mismatch(self, time: int, ours: Trade | None, trade: int | None, gap: _Gap) -> Mismatch:
        field, one, other = gap
        number = None if trade is None else int(self.fills.listed.number[trade])
        if field == "exit_time":
            time = min(each for each in (one, other) if each is not None)
        elif trade is not None and field in ("exit_price", "profit"):
            time = self.fills.fill(trade).exit_time or time
        if ours is None:
            message = f"Trade {number} enters at {iso_time(time)}, and the model does not."
        elif trade is None:
            message = f"The model goes {ours.side} at {iso_time(time)}, and the chart does not."
        else:
            what = describe_difference(field, one, other, "on the chart", "here")
            message = f"Trade {number} differs at {iso_time(time)}: {what}."
        diagnosis = self.fills.chart_cause() or self._cause(time, ours, trade, field)
        return Mismatch("trade", to_datetime(time), message, *diagnosis, trade=number)

    def _cause(self, time: int, ours: Trade | None, trade: int | None, field: str) -> Diagnosis:
        fills = self.fills
        if trade is not None:
            fill = trade + len(fills.listed) * (field == "exit_time" and fills.is_closed(trade))
            if missing := fills.missing_bar(fill):
                return missing
        if ours is not None and trade is not None:
            if field == "profit":
                return self.sizing.fee_cause()
            if field == "units":
                return fills.slippage_cause() or self.sizing.size_cause(trade)
            ours_at_a_level = (
                ours.reason in ("stop", "target") and to_seconds(ours.exit_time) == time
            )
            at_a_level = fills.left_at_a_level(trade) and fills.fill(trade).exit_time == time
            unguarded = not any(fills.left_at_a_level(each) for each in fills.kept if each != trade)
            if field == "exit_price" and not ours_at_a_level and unguarded:
                return fills.price_cause()
            if field.startswith("exit") and (ours_at_a_level or at_a_level):
                return fills.level_cause(trade, ours)
            if field.endswith("price"):
                return fills.price_cause()
        return decision_cause(
            fills.strategy.inputs.bars.index_at(time) - 1,
            fills.decisions(),
            fills.strategy,
            skipped_entry=trade is None,
            same_score=self.same_score,
        )
