"""What bars and series have in common: a column of times, and one row for each time."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import polars as pl

from evopine.arrays import Floats, Ints
from evopine.errors import InputError
from evopine.market.files.clocks import holds_clocks, with_clock
from evopine.market.files.numbers import DecimalMark, holds_numbers
from evopine.market.files.spellings import looks_like_time
from evopine.market.files.table import Table
from evopine.market.files.times import Times, parse_zone, to_times
from evopine.market.merge import OnConflict, Rows, disagree
from evopine.market.timeframe import DAY_SECONDS, Timeframe, iso_time
from evopine.market.weeks import WEEKDAYS, Weekday

Note = Callable[[str], None]
Daily = Literal["sum", "mean", "last"]

FEWEST_BARS_TO_SHOW_SPACING = 5
_FOOTER_ROWS = 10
_TOTAL = r"(grand )?totals?|sum|average|mean|maximum|minimum|[^\W\d]{1,20}:( .*|[-\d.,%]*)"


@dataclass(frozen=True)
class Hints:
    """What the user says about files, where they do not say it themselves."""

    asset: str | None = None
    timeframe: Timeframe | None = None
    series: str | None = None
    column: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    decimal: DecimalMark | None = None
    on_conflict: OnConflict = "stop"
    week_opens: Weekday | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    daily: Daily | None = None

    def __post_init__(self) -> None:
        if self.series is not None and (self.asset is not None or self.timeframe is not None):
            raise InputError("--series imports a series, and --asset and --tf bars: pass one kind.")
        if self.column is not None and self.series is None:
            raise InputError("--column chooses the column of a series: name it with --series.")
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f"{self.decimal!r} is not a decimal mark: use 'point' or 'comma'.")
        if self.week_opens not in (None, *WEEKDAYS):
            raise InputError(f"{self.week_opens!r} is not a weekday: use one such as 'monday'.")
        if self.week_opens is not None and self.series is not None:
            raise InputError("--week-opens is for weekly bars: date a series by its last day.")
        if self.daily not in (None, *get_args(Daily)):
            raise InputError(f"--daily takes sum, mean or last, not {self.daily!r}.")
        if self.daily is not None and self.asset is not None:
            raise InputError("--daily is for a series, and --asset for bars: pass one kind.")
        if self.timezone is not None:
            parse_zone(self.timezone)


@dataclass(frozen=True, eq=False)
class Dated:
    """A table whose every row has a time. That is read from ``place``, and any ``clock``.

    ``others`` are the columns that hold no times.
    """

    table: Table
    times: Times
    others: tuple[int, ...]
    place: int
    clock: int | None


def find_times(table: Table, hints: Hints, note: Note) -> Dated:
    """Find and read the times, leaving out repeated headers and the remarks under the data."""
    table = table.with_names(hints.fields)
    if not (places := _time_places(table)):
        raise InputError(
            f"{table.label} has no column of dates or times, such as 2024-01-31T18:00:00Z; a "
            "spreadsheet's numbers for days must be formatted as dates. "
            + table.how_to_map("--map TITLE=time")
        )
    place = places[0]
    table = _without_remarks(table, place, note)
    table, clock = with_clock(table, place)
    times = to_times(table, place, timezone=hints.timezone, day_first=hints.day_first)
    unread = {place, clock, *(at for at, name in table.named.items() if name == "ignore")}
    # A column "day" or "t" of small numbers is the user's own.
    unread |= {at for at in places if at in table.places("clock") or _holds_times(table.column(at))}
    _check_one_calendar(table, place)
    others = tuple(at for at in range(len(table.titles)) if at not in unread)
    return Dated(table, times, others, place, clock)


def has_times(table: Table) -> bool:
    """Whether ``find_times`` has a column to read."""
    return bool(_time_places(table))


def in_order(
    table: Table,
    time: Ints,
    columns: Mapping[str, Floats],
    on_conflict: OnConflict,
    note: Note,
    *,
    zoneless: bool = False,
    remedy: str = "",
) -> Rows:
    """The rows oldest first, each time once. Two that share a time and differ are a conflict.

    ``zoneless`` times may be a local clock's. ``remedy`` is a further way out of a conflict.
    """
    if np.all(time[1:] > time[:-1]):
        return Rows(time, columns)
    order = np.argsort(time, kind="stable")
    repeats = np.flatnonzero(time[order[1:]] == time[order[:-1]])
    earlier, later = order[repeats], order[repeats + 1]
    conflicts = np.zeros(len(repeats), dtype=np.bool_)
    for name, values in columns.items():
        one, other = values[earlier], values[later]
        conflicts |= disagree(one, other) | (np.isnan(one) != np.isnan(other))
        if on_conflict == "stop" and conflicts.any():
            at = int(conflicts.argmax())
            if zoneless and np.any(time % DAY_SECONDS):
                remedy = "If the clocks went back then, pass --timezone, such as America/New_York. "
            raise InputError(
                f"{table.where(earlier[at])} and {table.lines[later[at]]} conflict at "
                f"{iso_time(time[later[at]])}: {name} is {one[at]:.12g} and {other[at]:.12g}. "
                f"{remedy}{'Otherwise delete' if remedy else 'Delete'} one, or pass --replace to "
                "take the later or --keep to take the earlier."
            )
    if len(repeats):
        taken = "earlier" if on_conflict == "keep" else "later"
        differing = f" ({conflicts.sum():,} differ, and the {taken} is taken)" * bool(
            conflicts.any()
        )
        note(f"{len(repeats):,} row(s) repeat a time and count once{differing}.")
    order = np.delete(order, repeats + (on_conflict == "keep"))
    return Rows(time, columns)[order]


def usual_step(time: Ints) -> int | None:
    """The commonest number of seconds between rows, if two differ in time."""
    steps = np.diff(np.sort(time[-100_000:]))
    steps, counts = np.unique(steps[steps > 0], return_counts=True)
    return int(steps[counts.argmax()]) if len(steps) else None


def is_monthly(time: Ints) -> bool:
    """Whether three or more ordered rows are a month apart, by its first or last day of trading."""
    days = np.diff(time[-1000:]) / DAY_SECONDS
    return len(days) > 1 and bool(np.mean((days >= 26) & (days <= 35)) > 0.5)


def _time_places(table: Table) -> list[int]:
    """The columns of times, the most trusted first."""
    is_named = 0 in table.named or "time" in table.named.values()
    if table.find(["time"]) == 0 and not is_named and _holds_times(table.column(0)):
        # As from TradingView, where any other column so titled is one of the chart's plots.
        return [0]

    def distrust(place: int) -> tuple[bool, bool]:
        """Beside whole times, a column of their dates repeats itself."""
        column = table.column(place)
        return not _holds_times(column), 2 * column.head(100).n_unique() <= len(column.head(100))

    titled = sorted(table.places("time"), key=distrust)
    if titled and (_holds_times(table.column(titled[0])) or not holds_clocks(table, titled[0])):
        return titled
    for place, title in enumerate(table.titles):
        # A volume can be the size of a Unix stamp, but it does not step by whole minutes.
        column = table.column(place)
        is_telling = not title or re.search(r"(?i)time|date|stamp", title)
        may_be_a_figure = (
            place > 0
            and not is_telling
            and column.dtype.is_numeric()
            and not _ticks_like_a_clock(column)
        )
        if not may_be_a_figure and place not in table.named and _holds_times(column):
            return [place, *titled]
    return titled


def _check_one_calendar(table: Table, place: int) -> None:
    """Tables that stand side by side each have their dates, which the first one's would replace."""
    words = [re.split(r"[\W_\d]", title.casefold())[0] for title in table.titles]
    for at in range(place + 2, len(words) - 1):
        column = table.column(at)
        is_like = words[at] == words[place] and at not in table.named and _holds_times(column)
        is_between = is_like and any(
            holds_numbers(it) for it in table.cells[:, place + 1 : at] if it.count()
        )
        if is_between and not column.dtype.is_numeric() and not column.equals(table.column(place)):
            raise InputError(
                f"{table.label} has further dates in column {at + 1}, as if tables stood side by "
                f"side: save each by itself. If they date nothing, pass --map {at + 1}=ignore."
            )


def _ticks_like_a_clock(column: pl.Series) -> bool:
    steps = column.head(100).diff().drop_nulls()
    return len(steps) > 1 and ((steps > 0).all() or (steps < 0).all()) and (steps % 60 == 0).all()


def _holds_times(column: pl.Series) -> bool:
    cells = column.head(20).drop_nulls()
    if column.dtype.is_numeric():
        cells = cells.cast(pl.Int64, strict=False)
    return 2 * sum(looks_like_time(str(cell)) for cell in cells) > len(cells)


def _without_remarks(table: Table, place: int, note: Note) -> Table:
    cells = table.column(place)
    kept = np.ones(len(table), dtype=np.bool_)
    if cells.dtype == pl.String:
        # Files joined end to end repeat their header.
        kept &= cells.ne_missing(table.titles[place]).to_numpy()
    for row in range(len(table) - 1, max(0, len(table) - _FOOTER_ROWS), -1):
        filled = [str(cell).strip() for cell in table.cells.row(row) if cell not in (None, "")]
        is_remark = len(filled) == 1 and not re.match(r"\d", filled[0])
        is_total = any(re.fullmatch(_TOTAL, cell.lower()) for cell in filled)
        # TradingView has a symbol called TOTAL, so a row that has its time is data.
        if looks_like_time(str(cells[row])) or not (is_remark or is_total):
            break
        note(f"Skipped line {table.lines[row]}, a remark or total under the data.")
        kept[row] = False
    return table.only(kept)
