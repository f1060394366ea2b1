import os
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from evopine.api.data import import_data
from evopine.errors import InputError
from evopine.market.files.bar_columns import unique_names
from tests.market.samples import DAY, HEADER, HOUR, MONDAY, as_lists, csv_text, rows, stamp

NEW_YORK = ZoneInfo("America/New_York")
SPRING, AUTUMN = 1_709_942_400, 1_730_505_600  # The days before New York's clocks changed in 2024.


def edited(row, **cells):
    table = rows()
    for name, cell in cells.items():
        table[row][HEADER.index(name)] = cell
    return table


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"high": 1}, "high is below its low"),
        ({"close": 50_000}, "high is below its open or close"),
        ({"open": 5}, "low is above its open or close"),
        ({"low": 0}, "zero or negative"),
        ({"open": ""}, "price is missing"),
        ({"volume": -1}, "volume is negative"),
        ({"open": "#DIV/0!"}, "'open': '#DIV/0!' is not a number"),
        ({"volume": "inf"}, "not a finite number"),
        ({"volume": '"1,23"'}, "not a number with a decimal point"),
        ({"volume": "1,200.5"}, "more cells than the 6 columns"),
    ],
)
def test_a_bad_bar_is_named_by_its_line(save, imported, cells, message):
    # A title, a blank line and the header come before the eighth bar.
    with pytest.raises(InputError, match=f"line 11.*{message}"):
        imported(save("Prices\n\n" + csv_text(edited(7, **cells))))


def test_a_bad_cell_is_found_far_down_a_file(save, imported):
    table = rows(500)
    table[400][5] = "oops"
    with pytest.raises(InputError, match="line 402, column 'volume': 'oops'"):
        imported(save(csv_text(table)))


@pytest.mark.parametrize("cell", ["2024-02-30T00:00:00Z", "soon", ""])
def test_a_bad_time_is_named_even_on_the_first_row(save, imported, cell):
    with pytest.raises(InputError, match=r"line 2, column 'time'.* is not a date or time"):
        imported(save(csv_text().replace("2024-01-01T00:00:00Z", cell)))


def test_two_different_bars_at_one_time(save, imported):
    path = save(csv_text([*rows(), edited(1, close=40_003)[1]]))
    with pytest.raises(InputError, match="line 3 and 62 conflict at 2024-01-01T06:00:00Z: close"):
        imported(path)
    assert imported(path, keep=True).close[1] == 40_002.5
    assert imported(path, replace=True).close[1] == 40_003


def test_a_flash_crash_and_a_gap_are_kept_and_reported(save, imported, workspace):
    table = edited(4, low=0.06)
    table[9][1:] = ["null"] * 5
    path = save(csv_text(table))
    notes = " ".join(import_data(path, workspace=workspace).notes)
    assert "2024-01-02T00:00:00Z, with low 0.06" in notes
    assert "1 row(s) without prices, the first at 2024-01-03T06:00:00Z" in notes
    assert as_lists(imported(path)) == table[:9] + table[10:]


def test_heikin_ashi_is_refused_even_when_rounded(save, imported):
    table, open_, close = [], 100, 101
    for n, move in enumerate(np.random.default_rng(1).normal(0, 2, 50)):
        open_, close = (open_ + close) / 2, close + move
        table.append([MONDAY + n * 6 * HOUR, open_, 200, 10, close, 1])
    with pytest.raises(InputError, match="Heikin-Ashi"):
        imported(save(csv_text(table, number="{:.2f}".format)))


@pytest.mark.parametrize(("titles", "cells"), [([], []), (["Volume"], [0]), (["Volume MA"], [5])])
def test_a_file_without_volume_has_none(save, imported, titles, cells):
    bars = imported(save(csv_text([row[:5] + cells for row in rows()], HEADER[:5] + titles)))
    assert np.isnan(bars.volume).all()


def test_the_base_volume_is_told_from_the_quote_volume_by_the_price(save, imported):
    table = [[*row[:5], row[5] * row[4], row[5]] for row in rows()]
    bars = imported(save(csv_text(table, [*HEADER[:5], "Volume BTC", "Volume USD"])))
    assert (as_lists(bars), bars.ready_made) == (rows(), {})


def test_repeated_titles_never_take_another_columns_name():
    titles = ["Plot", "Plot", "Plot_2", "close", "Plot"]
    assert unique_names(titles) == ["Plot", "Plot_3", "Plot_2", "close_2", "Plot_4"]


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_local_times_across_a_clock_change(save, imported, start):
    table = rows(72, HOUR, start)
    naive = csv_text(table[::-1], time=stamp("%Y-%m-%d %H:%M", NEW_YORK))
    assert as_lists(imported(save(naive, "A_1H.csv"), timezone="America/New_York")) == table
    zoned = csv_text(table, time=lambda s: datetime.fromtimestamp(s, NEW_YORK).isoformat())
    assert as_lists(imported(save(zoned, "B_1H.csv"), timezone="Asia/Tokyo")) == table


@pytest.mark.parametrize(
    ("zone", "hours_ahead"), [("UTC+2", 2), ("-05:30", -5.5), ("America/New_York+7", 2)]
)
def test_metatrader_4_needs_the_brokers_zone(save, imported, zone, hours_ahead):
    path = save(csv_text(header=None, time=stamp("%Y.%m.%d,%H:%M")))
    with pytest.raises(InputError, match="broker's time"):
        imported(path)
    assert imported(path, timezone=zone).time[0] == MONDAY - hours_ahead * HOUR


def test_metatrader_5_prices_of_three_decimals_are_in_no_doubt(save, imported):
    header = ["<DATE>", "<OPEN>", "<HIGH>", "<LOW>", "<CLOSE>", "<TICKVOL>", "<VOL>", "<SPREAD>"]
    table = [[MONDAY, *[109.123] * 4, 70, 0, 2]]
    path = save(csv_text(table, header, "\t", stamp("%Y.%m.%d")), "USDJPY_Daily.csv")
    assert as_lists(imported(path)) == [[MONDAY, 109.123, 109.123, 109.123, 109.123, 70]]


WHOLE = [[row[0], *map(int, row[1:])] for row in rows()]
AMBIGUOUS = {
    "--day-first or --month-first": (
        csv_text(rows(40), time=stamp("%d/%m/%Y %H:%M")),
        {"day_first": True},
        rows(40),
    ),
    "--decimal point or --decimal comma": (
        csv_text(WHOLE, separator=";", number=lambda value: f"{value:,}".replace(",", ".")),
        {"decimal": "comma"},
        WHOLE,
    ),
    "do not open on UTC boundaries: pass --timezone": (
        csv_text(time=stamp("%Y-%m-%d %H:%M", NEW_YORK)),
        {"timezone": "America/New_York"},
        rows(),
    ),
    "1H apart, not 6H: pass --tf 1H": (csv_text(rows(step=HOUR)), {"tf": "1H"}, rows(step=HOUR)),
    "1D apart, not 6H: pass --tf 1D": (csv_text(rows(step=DAY)), {"tf": "1D"}, rows(step=DAY)),
}


@pytest.mark.parametrize("message", AMBIGUOUS)
def test_what_is_in_doubt_names_the_flag_that_settles_it(save, imported, message):
    content, options, expected = AMBIGUOUS[message]
    with pytest.raises(InputError, match=message):
        imported(save(content))
    assert as_lists(imported(save(content), **options)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (csv_text(time=lambda s: str((s + 6 * HOUR) * 1000 - 1)), "not its close"),
        (csv_text(rows(step=31 * DAY, start=MONDAY - 2000 * DAY)), "monthly bars"),
        (csv_text(rows() + rows(start=MONDAY + HOUR)), "overlap|apart"),
        (csv_text([row[:3] + row[4:] for row in rows()], HEADER[:3] + HEADER[4:]), "no low column"),
        (csv_text([[*r, "AB"[r[0] % DAY > 0]] for r in rows()], [*HEADER, "symbol"]), "mixes 2"),
        ("Price,Close,Close,Open,Open\nTicker,A,B,A,B\nDate,,,,\n2024-01-01,1,2,1,2\n", "mixes 2"),
    ],
    ids=["close times", "months", "two grids", "no low", "two markets", "two tickers"],
)
def test_tables_that_are_not_one_markets_bars(save, imported, content, message):
    with pytest.raises(InputError, match=message):
        imported(save(content))


def test_a_bar_that_has_not_closed_is_left_out(save, imported, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: MONDAY + DAY + 7 * HOUR)
    assert imported(save(csv_text(rows(6)))).time[-1] == MONDAY + DAY


def test_so_is_a_bar_that_was_forming_when_the_file_was_saved(save, imported):
    path = save(csv_text(rows(6)))
    os.utime(path, (0, MONDAY + DAY + 7 * HOUR))
    assert as_lists(imported(path)) == rows(5)
    os.utime(path, (0, 0))
    assert as_lists(imported(path)) == rows(6)


def test_binance_files_join_across_the_change_from_ms_to_microseconds(save, imported):
    table = rows(48, HOUR, 1_735_603_200)  # From 2024-12-31.
    save(csv_text(table[:24], None, time=lambda s: f"{s}000"), "in/BTCUSDT-1h-2024-12.csv")
    last = save(
        csv_text(table[24:], None, time=lambda s: f"{s}000000"), "in/BTCUSDT-1h-2025-01.csv"
    )
    assert as_lists(imported(last.parent)) == table


def test_a_repeated_hour_of_local_time_names_the_zone(save, imported):
    naive = csv_text(rows(72, HOUR, AUTUMN), time=stamp("%Y-%m-%d %H:%M", NEW_YORK))
    with pytest.raises(InputError, match=r"2024-11-03T01:00:00Z.* pass --timezone"):
        imported(save(naive, "A_1H.csv"))


def test_a_few_prices_just_outside_their_range_widen_it(save, imported, workspace):
    table, expected = rows(), rows()
    table[3][4] = expected[3][4] = expected[3][2] = 40_014
    table[9][1] = expected[9][1] = expected[9][3] = 39_999
    path = save(csv_text(table))
    notes = " ".join(import_data(path, workspace=workspace).notes)
    assert "high or low of 2 bar(s)" in notes and "first at 2024-01-01T18:00:00Z" in notes
    assert as_lists(imported(path)) == expected


@pytest.mark.parametrize(
    ("count", "beyond", "message"),
    [(7, 1, "line 2: impossible.* and 6 more.*mixed up.*--map"), (1, 40, r"delete it\.$")],
    ids=["many", "over twice the usual range"],
)
def test_other_prices_outside_their_range_are_refused(save, imported, count, beyond, message):
    table = rows()
    for row in table[:count]:
        row[4] = row[2] + beyond
    with pytest.raises(InputError, match=message):
        imported(save(csv_text(table)))


def test_whole_prices_beside_a_date_are_no_times_of_day(save, imported):
    table = [[MONDAY + n * DAY, 2001 + n, 2030, 2000, 2002 + n, 5] for n in range(9)]
    header = ["<DATE>", "<OPEN>", "<HIGH>", "<LOW>", "<CLOSE>", "<VOL>"]
    for titles in (header, None):
        assert (
            as_lists(imported(save(csv_text(table, titles, time=stamp("%Y%m%d")), "A_1D.csv")))
            == table
        )
