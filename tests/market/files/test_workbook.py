"""A workbook gives what its CSV gives."""

import io
from datetime import UTC, datetime

import pytest
import xlsxwriter

from evopine.errors import InputError
from evopine.market.files.formats import read_table
from tests.market.samples import DAY, HEADER, as_lists, csv_text, rows, stamp


def workbook(hidden=(), **sheets):
    """Each sheet is a list of rows, or cells by their row and column."""
    stream = io.BytesIO()
    options = {"default_date_format": "dd.mm.yyyy hh:mm", "remove_timezone": True}
    with xlsxwriter.Workbook(stream, options) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in table.items() if isinstance(table, dict) else enumerate(table):
                sheet.write_row(*(at if isinstance(at, tuple) else (at, 0)), row)
            if name in hidden:
                sheet.hide()
    return stream.getvalue()


def cells(time=lambda moment: [moment], number=lambda value: value, table=None):
    moments = ((datetime.fromtimestamp(row[0], UTC), row[1:]) for row in table or rows())
    return [[*time(moment), *map(number, values)] for moment, values in moments]


def german(value):
    return f"{value:,}".translate({ord(","): ".", ord("."): ","})


TABLE = [HEADER, *cells()]
SHEETS = {
    "plain": TABLE,
    "no header": cells(),
    "under a title, and away from the edge": {(1, 1): ["My prices"]}
    | {(n + 4, 2): row for n, row in enumerate(TABLE)},
    "blank rows and a total": [*TABLE[:9], [], *TABLE[9:], [], ["Total", 1, 2, 3, 4, 5]],
    "dates and clocks": [["Date", *HEADER], *cells(lambda it: [it.date(), it.time()])],
    "joined twice": [["Date", *HEADER], *cells(lambda it: [it.date(), it.time()])] * 2,
    "Unix times": [HEADER, *rows()],
    "German text": [HEADER, *cells(lambda it: [f"{it:%d.%m.%Y %H:%M}"], german)],
    "numbers, and volumes as text": [HEADER, *([*row[:5], german(row[5])] for row in cells())],
    "each line in one cell": [[line] for line in csv_text(separator=";").splitlines()],
}


@pytest.mark.parametrize("way", SHEETS)
def test_every_sheet_gives_the_same_bars(save, imported, way):
    bars = imported(save(workbook(Prices=SHEETS[way]), "TEST_6H.xlsx"))
    assert (bars.market, as_lists(bars), bars.ready_made) == ("TEST_6H", rows(), {})


def test_tiny_prices_keep_their_digits_in_a_column_that_has_text(save, imported):
    table = [[row[0], *(value * 1e-15 for value in row[1:])] for row in rows()]
    content = workbook(Prices=[HEADER, *cells(table=table), ["Total", *"-----"]])
    found = as_lists(imported(save(content, "TEST_6H.xlsx")))
    assert found == [pytest.approx(row, rel=1e-14, abs=0) for row in table]


def test_numbers_stay_numbers_beside_text_with_decimal_commas(save, imported_series):
    table = [["date", "X"], ["2024-01-01", 2.366], ["2024-01-02", "-"], ["2024-01-03", "1.234,5"]]
    found = imported_series(save(workbook(A=table), "a.xlsx"), decimal="comma")
    assert [value for _, value in found["X"]] == [2.366, 1234.5]


def test_text_that_is_grouped_by_points_is_in_doubt(save, imported_series):
    path = save(workbook(A=[["date", "X", "Y"], ["2024-01-01", "96.030", 0.5]]), "a.xlsx")
    with pytest.raises(InputError, match=r"row 2, column 'X': '96.030' could be thousands"):
        imported_series(path)
    found = imported_series(path, decimal="comma")
    assert (found["X"][0][1], found["Y"][0][1]) == (96_030, 0.5)


def test_sheets_without_dated_rows_and_hidden_ones_are_passed_over(save, imported):
    notes = [["Source", "Made up"], ["Saved", stamp()(0)], ["Rows", 60]]
    other = [HEADER, *cells(table=rows(step=DAY))]
    path = save(workbook(["Old"], Notes=notes, Prices=TABLE, Old=other, Empty=[]), "in/TEST.xlsx")
    assert as_lists(imported(path.parent, asset="TEST")) == rows()


def test_of_several_tables_the_user_chooses_one(save, imported):
    path = save(workbook(BTC=[HEADER, *cells(table=rows(step=DAY))], ETH=TABLE), "TEST_6H.xlsx")
    for options in ({}, {"sheet": "LTC"}):
        with pytest.raises(InputError, match="pass --sheet with one of 'BTC', 'ETH'"):
            imported(path, **options)
    assert as_lists(imported(path, sheet="eth")) == rows()


def test_a_bad_cell_is_named_by_its_sheet_and_row(save, imported):
    table = [["Prices"], [], *TABLE[:5], [*TABLE[5][:5], "soon"], *TABLE[6:]]
    with pytest.raises(InputError, match=r"\(sheet 'B'\), row 8, column 'volume': 'soon'"):
        imported(save(workbook(A=[], B=table), "TEST_6H.xlsx"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(A=[]), "no rows of data"),
        (workbook(A=[HEADER]), "no rows of data"),
        (workbook(A=TABLE)[:-300], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged or encrypted"),
        (workbook(A={(0, 0): HEADER, (1_000_000, 16_000): [1]}), "limit of 50,000,000 cells"),
    ],
    ids=["empty", "titles alone", "cut short", "encrypted", "a far cell"],
)
def test_refusals(save, imported, content, message):
    with pytest.raises(InputError, match=message):
        imported(save(content, "TEST_6H.xlsx"))


def test_a_strategy_report_gives_its_list_of_trades():
    summary = [["", "All"], ["Net profit", 5], ["Trades", 2]]
    trades = [
        ["Trade #", "Type", "Date and time"],
        *([1, "Entry long", it[0]] for it in cells()[:4]),
    ]
    table = read_table(workbook(Performance=summary, Trades=trades), "report")
    assert (table.titles, len(table)) == (tuple(trades[0]), 4)
