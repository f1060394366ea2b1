"""Cells as moments in UTC: Unix stamps in any unit, and dates with or without a zone."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evopine.arrays import Bools, Floats, Ints
from evopine.errors import InputError
from evopine.market.files.spellings import (
    DIGITS_WITH_CLOCK,
    STAMP,
    clock_pattern,
    date_pattern,
    is_plain,
    respelt,
)
from evopine.market.files.table import Table
from evopine.market.timeframe import DAY_SECONDS, WEEK_SECONDS

_YEARS_1800_TO_2200 = (-5_364_662_400, 7_258_118_400)
_MOST_SPELLINGS = 48
_NOT_A_TIME = "is not a date or time: write it like 2024-01-31T18:00:00Z, or delete the row."


@dataclass(frozen=True, eq=False)
class Times:
    """A column's moments in Unix seconds, and the clock readings that were written for them.

    ``assumed_utc`` says that some had no zone, and that none was given.
    """

    utc: Ints
    written: Ints
    assumed_utc: bool

    @cached_property
    def are_dates(self) -> bool:
        """Whether all are whole days without a zone."""
        return self.assumed_utc and not np.any(self.written % DAY_SECONDS)

    def only(self, rows: Bools) -> "Times":
        return Times(self.utc[rows], self.written[rows], self.assumed_utc)


def to_times(
    table: Table, place: int, *, timezone: str | None = None, day_first: bool | None = None
) -> Times:
    """The column at ``place``; a cell that is no time is an error that names its line.

    ``timezone`` (see ``parse_zone``) applies to cells that have none, which are otherwise UTC.
    ``day_first`` is needed only when no cell shows how ``01/02/2024`` is meant.
    """
    cells = table.column(place)
    if cells.has_nulls():
        raise table.bad_cell(cells.is_null().arg_true()[0], place, _NOT_A_TIME)
    if cells.dtype == pl.String and re.fullmatch(r"[-+\d.eE]*\d", cells[0].strip()):
        numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
        cells = numbers if numbers[0] is not None else cells
    if cells.dtype.is_numeric():
        if not _is_spelt_in_digits(cells):
            utc = _from_unix(table, place, cells.to_numpy())
            return Times(utc, utc, assumed_utc=False)
        cells = cells.cast(pl.Int64, strict=False).cast(pl.String).fill_null("")

    if cells.dtype == pl.String:
        written, offsets = _from_text(table, place, cells, day_first)
    elif getattr(cells.dtype, "time_zone", None):
        written = _seconds(cells.dt.replace_time_zone(None))
        offsets = (written - _seconds(cells)).astype(np.float64)
    else:
        written, offsets = _seconds(cells), np.full(1, np.nan)
    _check_range(table, place, written)

    zoneless = np.isnan(offsets)
    utc = written - np.nan_to_num(offsets).astype(np.int64) if offsets.any() else written
    if timezone and zoneless.any():
        utc = np.where(zoneless, _from_local(table, place, written, timezone), utc)
    return Times(utc, written, assumed_utc=bool(zoneless.any()) and not timezone)


def parse_zone(text: str) -> tuple[str, int]:
    """A zone's name and the seconds that a clock is ahead of it.

    ``Europe/Athens``, ``UTC+8``, ``+05:30``, or ``America/New_York+7`` as many brokers keep it.
    """
    match = re.fullmatch(r"(Etc/.*|.*?)([-+](?:[01]?\d|2[0-3])(?::?[0-5]\d)?)?", text.strip())
    name = match[1] if match and match[1].upper() not in ("", "UTC", "GMT", "Z") else "UTC"
    try:
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{text!r} is not a time zone: pass --timezone with one such as UTC, UTC+2, "
            "Europe/Athens or America/New_York+7."
        ) from error
    return name, _offset_seconds(match[2]) if match and match[2] else 0


def _offset_seconds(text: str) -> int:
    digits = text[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return (int(hours) * 3600 + int(minutes) * 60) * (-1 if text[0] == "-" else 1)


def _seconds(moments: pl.Series) -> Ints:
    return moments.dt.epoch("s").to_numpy()


def _is_spelt_in_digits(numbers: pl.Series) -> bool:
    """Whether they are like 20240131 or 202401311800. Milliseconds of 1976 only begin like that."""
    sample = numbers.gather_every(max(1, len(numbers) // 20)).drop_nulls()
    with_clock = (re.fullmatch(DIGITS_WITH_CLOCK, f"{number:.0f}") for number in sample)
    return bool(18_000_101 <= numbers[0] <= 21_001_231) or all(with_clock)


def _from_unix(table: Table, place: int, stamps: Floats) -> Ints:
    """Each stamp's size tells its unit, so a file may change from ms to µs halfway."""
    least, most = stamps.min(), stamps.max()
    # A series may go back past 1970, but then it does not stay within three years of it.
    if np.isnan(least) or max(-least, most) < 1e8:
        row = int(np.isnan(stamps).argmax())
        serial = "is a spreadsheet's number for a day: format the column as dates and save again."
        raise table.bad_cell(row, place, serial if 10_000 < stamps[row] < 80_000 else _NOT_A_TIME)
    bounds = [1e11, 1e14, 1e17]
    units = np.searchsorted(bounds, [least, most])
    if least <= 0 or units[0] == units[1]:
        per_second = 1000.0 ** np.searchsorted(bounds, max(-least, most))
    else:
        per_second = 1000.0 ** np.searchsorted(bounds, stamps)
    seconds = stamps / per_second
    # A float holds nanoseconds only roughly, and a whole second must not fall to the one before.
    seconds += 1e-4
    _check_range(table, place, seconds)
    whole: Ints = np.floor(seconds, out=seconds).astype(np.int64)
    return whole


def _check_range(table: Table, place: int, seconds: Floats | Ints) -> None:
    earliest, latest = _YEARS_1800_TO_2200
    if seconds.min() < earliest or seconds.max() > latest:
        row = int(((seconds < earliest) | (seconds > latest)).argmax())
        raise table.bad_cell(row, place, _NOT_A_TIME)


def _from_text(
    table: Table, place: int, cells: pl.Series, day_first: bool | None
) -> tuple[Ints, Floats]:
    """Clock readings, and their offsets from UTC (NaN for none; just one if all are alike).

    The first unread cell gives a pattern, which reads all cells like it at the speed of Polars.
    """
    written, offsets = np.empty(len(cells), np.int64), np.empty(len(cells))
    unread, dates = np.arange(len(cells)), set[str]()
    for attempt in range(_MOST_SPELLINGS):
        if not is_plain(cells[0]):
            cells = respelt(cells)
        if not (stamp := STAMP.fullmatch(cells[0])):
            break
        if stamp["pair"] and day_first is None:
            day_first = _shows_day_first(table, place, cells, int(unread[0]))
        dates.add(date := date_pattern(stamp, bool(day_first)))
        pattern = date + clock_pattern(stamp)
        parsed = pl.first().str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)
        # The streaming engine shares one column's work among the cores.
        moments = cells.to_frame().lazy().select(parsed).collect(engine="streaming").to_series()
        if moments[0] is None:
            break
        offset = _offset_seconds(stamp["offset"] or "+0") if stamp["zone"].strip() else np.nan
        if not attempt and not moments.has_nulls():
            return _seconds(moments), np.full(1, offset, dtype=np.float64)
        read = moments.is_not_null().to_numpy()
        written[unread[read]], offsets[unread[read]] = _seconds(moments.drop_nulls()), offset
        cells, unread = cells.filter(moments.is_null()), unread[~read]
        if not len(unread):
            if len(dates) > 1:
                _check_one_order(table, place, written)
            return written, offsets
    raise table.bad_cell(int(unread[0]), place, _NOT_A_TIME)


def _check_one_order(table: Table, place: int, written: Ints) -> None:
    """A spreadsheet that expects the month first swaps the dates that it can, and leaves the rest."""
    steps = np.diff(written)
    against = steps > 0 if np.mean(steps < 0) > 0.5 else steps < 0
    if (against := against & (np.abs(steps) > WEEK_SECONDS)).any():
        complaint = (
            "is out of order, in a column whose dates are spelt in several ways. A spreadsheet may "
            "have swapped some days and months: import the file as you downloaded it."
        )
        raise table.bad_cell(int(against.argmax()) + 1, place, complaint)


def _shows_day_first(table: Table, place: int, cells: pl.Series, row: int) -> bool:
    pairs = cells.str.extract_groups(r"^\s*([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]").struct.unnest()
    first_is_day, second_is_day = (int((column.cast(pl.Int64) > 12).sum()) for column in pairs)
    if not first_is_day and not second_is_day:
        complaint = "could have the day or the month first: pass --day-first or --month-first."
        raise table.bad_cell(row, place, complaint)
    return first_is_day > second_is_day


def local_to_utc(written: Ints, timezone: str) -> tuple[pl.Series, pl.Series]:
    """The earlier and the later Unix time of each clock reading; null if the clocks skipped it."""
    name, ahead = parse_zone(timezone)
    clock = pl.Series((written - ahead) * 1000).cast(pl.Datetime("ms"))
    early, late = (
        clock.dt.replace_time_zone(name, ambiguous=which, non_existent="null").dt.epoch("s")
        for which in ("earliest", "latest")
    )
    return early, late


def _from_local(table: Table, place: int, written: Ints, timezone: str) -> Ints:
    early, late = local_to_utc(written, timezone)
    if early.has_nulls():
        complaint = f"was skipped when the clocks of {timezone} went forward: check --timezone."
        raise table.bad_cell(early.is_null().arg_true()[0], place, complaint)
    # When clocks go back an hour is written twice, and only the order of the rows tells which.
    clock, rising = pl.Series(written), written[0] <= written[-1]
    is_earlier = clock.is_first_distinct() if rising else clock.is_last_distinct()
    return early.zip_with(is_earlier, late).to_numpy()
