import time

import pandas as pd
import pytest

from evopine.api.data import import_data
from evopine.errors import InputError
from tests.market.samples import DAY, HEADER, HOUR, MONDAY, csv_text, rows, stamp

EXPECTED = [(MONDAY + 13 * DAY, 1234.5), (MONDAY + 16 * DAY, -0.25)]


@pytest.mark.parametrize(
    "content",
    [
        "DATE,DGS2\n2024-01-14,1234.5\n2024-01-15,.\n2024-01-17,-0.25\n",
        "observation_date,DGS2\n2024-01-13,\n2024-01-14,1234.5\n2024-01-17,-0.25\n",
        "Rates\n\nDatum;DGS2\n17.01.2024;−0,25\n14.01.2024;1.234,5\n",
        'date,value\n14 January 2024,"1,234.50"\n17-Jan-24,(0.25)\n',
        "20240114,1.2345K\n20240117,-.25\n",
        "time,dgs2\n2024-01-14T00:00:00+13:00,1234.5\n2024-01-16T17:00:00-07:00,-0.25\n",
        "time,DGS2\n2024-01-14T23:59:59Z,1234.5\n2024-01-16T22:00:00Z,-0.25\n",
        '[{"t": 1705190400, "v": 1234.5}, {"t": 1705449600, "v": -0.25}]',
        '{"unit": "%", "values": [{"x": 1705190400, "y": 1234.5}, {"x": 1705449600, "y": -0.25}]}',
    ],
)
def test_ways_of_saving_a_series(save, imported_series, content):
    assert imported_series(save(content, "DGS2.csv")) == {"DGS2": EXPECTED}


def test_each_column_is_a_series(save, imported_series):
    content = "asset,time,Hash rate (TH/s),TxCnt\nbtc,2024-01-01,,7\nbtc,2024-01-02,0,8\n"
    assert imported_series(save(content, "btc.csv")) == {
        "Hash_rate_TH_s": [(MONDAY + DAY, 0)],
        "TxCnt": [(MONDAY, 7), (MONDAY + DAY, 8)],
    }


def test_a_pandas_series(imported_series):
    values = pd.Series([1234.5, -0.25], pd.to_datetime(["2024-01-14", "2024-01-17"]), name="X")
    assert imported_series(values) == {"X": EXPECTED}


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({"series": "ETHBTC"}, 40_001.5),
        ({"series": "SOPR"}, 1),
        ({"series": "X", "column": "Plot_2"}, 3),
    ],
)
def test_a_column_of_a_chart_export(save, imported_series, options, first):
    table = [[*row, 1, 2, 3] for row in rows(5, DAY)]
    path = save(csv_text(table, [*HEADER, "sopr", "Plot", "Plot"], time=str), "A_B, 1D.csv")
    ((name, pairs),) = imported_series(path, **options).items()
    assert (name, len(pairs), pairs[0]) == (options["series"], 5, (MONDAY, first))


def test_a_day_that_has_not_ended_is_left_out(save, imported_series, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: MONDAY + DAY + HOUR)
    assert imported_series(save("date,X\n2024-01-01,1\n2024-01-02,2\n")) == {"X": [(MONDAY, 1)]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (csv_text(), {"series": "X"}, "several rows a day.*--daily"),
        ("date,A\n2024-01-01,1\n", {"daily": "max"}, "sum, mean or last, not 'max'"),
        ("symbol,date,A\nB,2024-01-01,1\nC,2024-01-01,2\n", {"daily": "sum"}, "mixes 2 markets"),
        (csv_text(rows(9, 7 * DAY)), {"series": "X"}, "dated before they were known"),
        ("date,A,B\n2024-01-01,1,2\n", {"series": "X"}, "--column with one of 'A', 'B'"),
        (
            "pair,date,A\n" + "B,2024-01-01,1\nC,2024-01-01,2\n" * 2,
            {"daily": "sum"},
            "--map 1=ignore",
        ),
        ("Date,A,Date,B\n2024-01-01,1,2024-01-09,2\n", {}, "tables stood side by side"),
        ("date,A,A\n2024-01-01,1,2\n", {}, "repeats a column title"),
        ("date,close\n2024-01-01,1\n", {}, "pass --series NAME"),
        ("date,A\n2024-01-01,1\n2024-01-01,2\n", {}, "line 2 and 3 conflict at 2024-01-01"),
        ("date,A\n01/02/2024,1\n01/03/2024,2\n", {}, "--day-first or --month-first"),
        ("date,A\n45292,1\n", {}, "spreadsheet's number for a day"),
        ("date,A\n2024-01-01,.\n", {}, "no values"),
        ("date\n2024-01-01\n", {}, "no values"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_refusals(save, imported_series, content, options, message):
    with pytest.raises(InputError, match=message):
        imported_series(save(content), **options)


def test_a_line_from_a_weekly_chart_is_refused_and_weekly_values_are_not(save, imported_series):
    weekly = csv_text([row[:2] for row in rows(9, 7 * DAY)], ["time", "close"])
    for name in ("GLASSNODE_BTC_SOPR, 1W.csv", "GLASSNODE_BTC_SOPR, 7D_ab12c (1).csv"):
        with pytest.raises(InputError, match="dated before they were known"):
            imported_series(save(weekly, name), series="SOPR")
    assert len(imported_series(save(weekly, "FRED_WALCL, 1D.csv"), series="WALCL")["WALCL"]) == 9


def thrice_a_day(first, stop):
    """The n-th eight hours since Monday have the value n."""
    return [[MONDAY + 8 * HOUR * n, n] for n in range(first, stop)]


@pytest.mark.parametrize(
    ("daily", "expected"), [("sum", [3, 12, 21]), ("mean", [1, 4, 7]), ("last", [2, 5, 8])]
)
@pytest.mark.parametrize("way", ["in order", "newest first", "joined twice", "dates alone"])
def test_several_rows_a_day(save, imported_series, daily, expected, way):
    table = thrice_a_day(0, 9)
    table = {"in order": table, "joined twice": table * 2}.get(way, table[::-1])
    content = csv_text(table, ["time", "X"], time=stamp("%F" if way == "dates alone" else "%F %T"))
    days = [MONDAY, MONDAY + DAY, MONDAY + 2 * DAY]
    assert imported_series(save(content), daily=daily) == {
        "X": list(zip(days, expected, strict=True))
    }


def test_part_of_a_day_is_left_out_so_that_the_next_file_agrees(save, imported_series):
    early, late = (csv_text(thrice_a_day(*it), ["time", "X"]) for it in ((1, 11), (8, 15)))
    assert imported_series(save(early), daily="sum") == {
        "X": [(MONDAY + DAY, 12), (MONDAY + 2 * DAY, 21)]
    }
    assert [value for _, value in imported_series(save(late), daily="sum")["X"]] == [12, 21, 30, 39]


def test_rows_of_one_second_all_count(save, imported_series):
    table = [
        [MONDAY * 1000 + DAY * 1000 * day + ms, 5] for day in range(3) for ms in (100, 200, 200)
    ]
    found = imported_series(save(csv_text(table, ["time", "X"], time=str)), daily="sum")
    assert [value for _, value in found["X"]] == [10, 10, 10]


def test_a_day_that_lacks_rows_is_noted(save, workspace):
    table = [row for row in thrice_a_day(0, 15) if row[1] != 7]
    (note,) = import_data(
        save(csv_text(table, ["time", "X"])), daily="sum", workspace=workspace
    ).notes
    assert "fewer than its usual 3 rows on 1 day(s), the first on 2024-01-03" in note


def test_a_bar_counts_for_the_day_on_which_it_closes(save, imported_series):
    # The bar from Monday 21:00 closes on Tuesday, so Monday's last close is that of the third bar.
    path = save(csv_text(rows(16, 6 * HOUR, MONDAY + 3 * HOUR)))
    assert imported_series(path, series="X", daily="last")["X"][0] == (MONDAY, 40_003.5)


def test_daily_does_not_go_with_an_asset(save, imported_series):
    with pytest.raises(InputError, match="--daily is for a series, and --asset for bars"):
        imported_series(save("date,A\n2024-01-01,1\n"), daily="sum", asset="X")
