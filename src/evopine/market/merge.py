"""Joining new rows to those already held, for bars and series alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from evopine.arrays import Bools, Floats, Ints
from evopine.errors import InputError
from evopine.market.bars import VALUE_COLUMNS, Bars
from evopine.market.timeframe import Timeframe, iso_time, to_datetime

OnConflict = Literal["stop", "replace", "keep"]

# A spreadsheet keeps ten digits of a number when it saves a file again.
_SAME_WITHIN = 1e-9
# Where two files meet across a clock change, a bar at either end may touch a stored one.
_MOST_OVERLAPPING_BARS = 2
_FEWEST_BARS_TO_SHOW_SETTLING = 100


@dataclass(frozen=True, eq=False)
class Rows:
    """Columns of numbers against strictly rising times. NaN is a value that is not known."""

    time: Ints
    columns: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Ints) -> "Rows":
        return Rows(self.time[rows], {name: values[rows] for name, values in self.columns.items()})

    def column(self, name: str) -> Floats:
        """The named column; all unknown if these rows do not have it."""
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)


def as_rows(bars: Bars) -> Rows:
    """Prices, volume and ready-made columns side by side."""
    return Rows(
        bars.time, {name: getattr(bars, name) for name in VALUE_COLUMNS} | {**bars.ready_made}
    )


def as_bars(asset: str, timeframe: Timeframe, rows: Rows) -> Bars:
    """The reverse of ``as_rows``."""
    ready_made = dict(rows.columns)
    open_, high, low, close, volume = (ready_made.pop(name) for name in VALUE_COLUMNS)
    return Bars(asset, timeframe, rows.time, open_, high, low, close, volume, ready_made)


@dataclass(frozen=True)
class Change:
    """What became of the rows offered for one market or series. Each is counted once.

    ``completed`` rows were held already and gained a volume, a column or their final values.
    ``replaced`` and ``kept`` rows disagreed with what was held, first at ``first_conflict``.
    """

    name: str
    added: int = 0
    repeated: int = 0
    completed: int = 0
    replaced: int = 0
    kept: int = 0
    first_conflict: datetime | None = None

    def __add__(self, other: "Change") -> "Change":
        conflicts = filter(None, (self.first_conflict, other.first_conflict))
        return Change(
            self.name,
            self.added + other.added,
            self.repeated + other.repeated,
            self.completed + other.completed,
            self.replaced + other.replaced,
            self.kept + other.kept,
            min(conflicts, default=None),
        )


def conflict_rule(*, replace: bool, keep: bool) -> OnConflict:
    """What the two flags ask for."""
    if replace and keep:
        raise InputError("--replace and --keep contradict each other: pass one of them.")
    return "replace" if replace else "keep" if keep else "stop"


def disagree(one: Floats, other: Floats) -> Bools:
    """Where both values are known, and further apart than saving a file again can move them."""
    apart: Bools = np.abs(one - other) > _SAME_WITHIN * np.maximum(np.abs(one), np.abs(other))
    return apart


def merge(
    name: str, held: Rows | None, offered: Sequence[Rows], on_conflict: OnConflict, bar_seconds: int
) -> tuple[Rows, Change]:
    """``held`` with each of ``offered`` joined in turn. ``bar_seconds`` is 0 for a series."""
    change = Change(name)
    for rows in _joined_runs(offered, bar_seconds):
        if held is None:
            held, step = rows, Change(name, added=len(rows))
        else:
            held, step = _merge_two(name, held, rows, on_conflict, bar_seconds)
        change += step
    if held is None:
        raise ValueError("nothing to merge")
    return held, change


def _joined_runs(offered: Sequence[Rows], bar_seconds: int) -> list[Rows]:
    """Pieces that follow each other, as one: a folder of monthly files is then copied only once."""
    runs: list[list[Rows]] = []
    for rows in offered:
        if runs and rows.time[0] >= runs[-1][-1].time[-1] + max(bar_seconds, 1):
            runs[-1].append(rows)
        else:
            runs.append([rows])
    return [run[0] if len(run) == 1 else _end_to_end(run) for run in runs]


def _end_to_end(pieces: Sequence[Rows]) -> Rows:
    columns = {
        name: np.concatenate([rows.column(name) for rows in pieces]) for name in _names(pieces)
    }
    return Rows(np.concatenate([rows.time for rows in pieces]), columns)


def _names(pieces: Sequence[Rows]) -> list[str]:
    return list(dict.fromkeys(name for rows in pieces for name in rows.columns))


def _merge_two(
    name: str, held: Rows, new: Rows, on_conflict: OnConflict, bar_seconds: int
) -> tuple[Rows, Change]:
    places = np.searchsorted(held.time, new.time)
    is_shared = held.time[np.minimum(places, len(held) - 1)] == new.time
    in_held, in_new = places[is_shared], np.flatnonzero(is_shared)
    _check_same_grid(name, held.time, new.time[~is_shared], bar_seconds)

    finishes, unfinished = np.zeros((2, len(in_new)), dtype=np.bool_)
    if bar_seconds and len(in_new):
        finishes[-1] = _ends_mid_bar(held, new)
        unfinished[-1] = _ends_mid_bar(new, held)

    conflicts, gains = np.zeros_like(finishes), finishes.copy()
    for column, values in new.columns.items():
        before, after = held.column(column)[in_held], values[in_new]
        conflicts |= disagree(before, after) & ~finishes & ~unfinished
        gains |= np.isnan(before) & ~np.isnan(after) & ~unfinished
    if conflicts.any() and on_conflict == "stop":
        if not (bar_seconds and _is_warming_up(held, new, in_held, in_new, conflicts)):
            raise _conflict(name, held, new, in_held[conflicts], in_new[conflicts])
        on_conflict = "keep"

    # A row that is kept takes no value from the new one: the mix would be a bar that never traded.
    ignored = unfinished | (conflicts & (on_conflict == "keep"))
    columns = {}
    for column in _names([held, new]):
        values, offered = held.column(column).copy(), new.column(column)
        before, after = values[in_held], offered[in_new]
        taken = finishes | (~ignored & (np.isnan(before) | conflicts) & ~np.isnan(after))
        values[in_held[taken]] = after[taken]
        columns[column] = np.insert(values, places[~is_shared], offered[~is_shared])

    conflicting = int(conflicts.sum())
    completed = int((gains & ~conflicts).sum())
    change = Change(
        name,
        added=len(new) - len(in_new),
        repeated=len(in_new) - conflicting - completed,
        completed=completed,
        replaced=conflicting if on_conflict == "replace" else 0,
        kept=conflicting if on_conflict == "keep" else 0,
        first_conflict=to_datetime(new.time[in_new[conflicts][0]]) if conflicting else None,
    )
    return Rows(np.insert(held.time, places[~is_shared], new.time[~is_shared]), columns), change


def _is_warming_up(held: Rows, new: Rows, in_held: Ints, in_new: Ints, conflicts: Bools) -> bool:
    """Whether ``new`` is the same chart with less history, so that its indicators settle later.

    Its bars are then the same, and its ready-made columns come to agree for good. An indicator that
    was changed, or that adds up from the chart's first bar, never does.
    """
    rows = in_held[conflicts], in_new[conflicts]
    return bool(
        new.time[0] > held.time[0]
        and len(conflicts) >= _FEWEST_BARS_TO_SHOW_SETTLING
        and not conflicts[len(conflicts) // 2 :].any()
        and not any(
            disagree(held.columns[name][rows[0]], new.columns[name][rows[1]]).any()
            for name in VALUE_COLUMNS
        )
    )


def _ends_mid_bar(early: Rows, late: Rows) -> bool:
    """Whether the last bar of ``early`` was saved while forming, and ``late`` has its final form.

    A forming bar keeps its open; its range can only widen and its volume only grow.
    """
    at = int(np.searchsorted(late.time, early.time[-1]))
    if at >= len(late) - 1 or late.time[at] != early.time[-1]:
        return False
    then = {name: values[-1] for name, values in early.columns.items()}
    final = {name: values[at] for name, values in late.columns.items()}
    return bool(
        then["open"] == final["open"]
        and then["high"] <= final["high"]
        and then["low"] >= final["low"]
        and not then["volume"] >= final["volume"]
        and any(disagree(then[name], final[name]) for name in ("high", "low", "close", "volume"))
    )


def _check_same_grid(name: str, held: Ints, added: Ints, bar_seconds: int) -> None:
    """Refuse the same period stamped another way, which would otherwise be stored twice."""
    overlaps = np.searchsorted(held, added + bar_seconds) > np.searchsorted(
        held, added - bar_seconds, side="right"
    )
    if np.count_nonzero(overlaps) > _MOST_OVERLAPPING_BARS:
        raise InputError(
            f"{name}: the new bars open between the earlier ones, first at "
            f"{iso_time(added[overlaps][0])}: check --timezone, or store them under a name of "
            "their own with --asset."
        )


def _conflict(name: str, held: Rows, new: Rows, in_held: Ints, in_new: Ints) -> InputError:
    pairs = {c: (held.column(c)[in_held[0]], new.columns[c][in_new[0]]) for c in new.columns}
    column = next(column for column, pair in pairs.items() if disagree(*pair))
    before, after = pairs[column]
    others = f", and {len(in_new) - 1:,} later rows conflict too" if len(in_new) > 1 else ""
    return InputError(
        f"{name} conflicts at {iso_time(new.time[in_new[0]])}: {column} was {before:.12g} and is "
        f"now {after:.12g}{others}. Nothing was stored: pass --replace to take the new values, or "
        "--keep to add only what is new."
    )
