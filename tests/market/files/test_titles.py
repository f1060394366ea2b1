"""Titles in other languages, titles that the user explains, and one number format for a file."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from evopine.api.data import import_data
from evopine.errors import InputError
from evopine.market.files.titles import keys_of
from tests.market.samples import DAY, HEADER, MONDAY, as_lists, csv_text, rows, stamp

INVESTING = [
    "Data,Último,Abertura,Máxima,Mínima,Vol.,Var%",
    "Fecha,Último,Apertura,Máximo,Mínimo,Vol.,% var.",
    "Datum,Zuletzt,Eröffn.,Hoch,Tief,Vol.,+/- %",
    "Date,Dernier,Ouv., Plus Haut,Plus Bas,Vol.,Variation %",
    "Data,Ultimo,Apertura,Massimo,Minimo,Vol.,Var. %",
    "Data,Ostatnio,Otwarcie,Max.,Min.,Wol.,Zmiana%",
    "Tarih,Şimdi,Açılış,Yüksek,Düşük,Hac.,Fark %",
    "TARİH,ŞİMDİ,AÇILIŞ,YÜKSEK,DÜŞÜK,HAC.,FARK %",
    "Дата,Цена,Откр.,Макс.,Мин.,Объём,Изм. %",
    "Tanggal,Terakhir,Pembukaan,Tertinggi,Terendah,Vol.,Perubahan%",
    "Ngày,Lần cuối,Mở,Cao,Thấp,KL,% Thay đổi",
    "日期,收盘,开盘,高,低,交易量,涨跌幅",
    "日付け,終値,始値,高値,安値,出来高,変化率 %",
    "날짜,종가,시가,고가,저가,거래량,변동 %",
]
WHOLE = [[row[0], *map(int, row[1:5]), 8_730_000] for row in rows(20, DAY)]


def investing(header, table=WHOLE, rest=("8,73M", "-0,03%")):
    """Whole prices, of which only the other columns show that they are grouped by points."""
    lines = [header.split(",")]
    for time, open_, high, low, close, _ in table[::-1]:
        prices = (f"{price:,}".replace(",", ".") for price in (close, open_, high, low))
        lines.append([stamp("%d.%m.%Y")(time), *prices, *rest])
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)


@pytest.mark.parametrize("header", INVESTING)
def test_investing_com_in_each_language(save, imported, header):
    bars = imported(save(investing(header), "A_1D.csv"))
    assert (as_lists(bars), bars.ready_made) == (WHOLE, {})


@pytest.mark.parametrize("header", [INVESTING[0], INVESTING[-3]])
def test_its_weeks_open_on_sunday(save, imported, header):
    table = [[MONDAY - DAY + 7 * DAY * n, *row[1:]] for n, row in enumerate(WHOLE)]
    assert as_lists(imported(save(investing(header, table), "A_1W.csv"))) == table


def test_columns_that_are_not_imported_show_the_number_format(save, imported_series):
    found = imported_series(save(investing(INVESTING[0])), series="X")
    assert found["X"][0] == (MONDAY, 40_001)


def test_thousands_that_pandas_took_for_fractions_are_refused(save, imported):
    frame = pd.read_csv(save(investing(INVESTING[0])))
    with pytest.raises(InputError, match="Thousands may have been read as fractions"):
        imported(frame, asset="A")
    assert imported(frame, asset="A", decimal="comma").close[0] == 40.001


def test_a_close_beats_a_last_price_in_any_language(save, imported):
    header = ["Fecha", "Apertura", "Máximo", "Mínimo", "Cierre", "Volumen", "Último", "Price"]
    assert as_lists(imported(save(csv_text([[*row, 1, 2] for row in rows()], header)))) == rows()


def test_prices_need_not_be_neighbours_to_look_like_bars(save, imported):
    table = [[time, close, -1.5, open_, high, 7, low] for time, close, low, high, open_ in walk(0)]
    path = save(csv_text(table, ["Dag", "Slutt", "Endring", "Start", "Topp", "Antall", "Lav"]))
    with pytest.raises(
        InputError, match="Start=open --map Topp=high --map Lav=low --map Slutt=close"
    ):
        imported(path)


def test_with_nothing_to_show_the_number_format_it_asks(save, imported_series):
    path = save(investing("Data,Último,Abertura,Máxima,Mínima", rest=()))
    with pytest.raises(InputError, match="--decimal point or --decimal comma"):
        imported_series(path, series="X")
    assert imported_series(path, series="X", decimal="comma")["X"][0] == (MONDAY, 40_001)


@pytest.mark.parametrize(
    ("cell", "options", "value"),
    [
        ("4.125", {}, 4.125),
        ('"4.125"', {}, 4.125),
        ("4.125", {"decimal": "comma"}, 4125),
        ('"12,34,567.5"', {}, 1_234_567.5),
        ('"R$ 1.234,5"', {}, 1234.5),
        ('"1,5 Mrd."', {}, 1.5e9),
        ("8.73万", {}, 87_300),
    ],
)
def test_numbers(save, imported_series, cell, options, value):
    assert imported_series(save(f"date,X\n2024-01-01,{cell}\n"), **options) == {
        "X": [(MONDAY, value)]
    }


@pytest.mark.parametrize(
    "header",
    [
        "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen",
        "Date ,Open ,High ,Low ,Close ,Shares Traded ",
        "交易日期,开盘价,最高价,最低价,收盘价,成交量",
    ],
)
def test_exchanges_and_stooq(save, imported, header):
    bars = imported(save(csv_text(header=header.split(","))))
    assert (as_lists(bars), bars.ready_made) == (rows(), {})


def test_no_title_has_two_meanings():
    keys = [key for field in (*HEADER, "ticks", "symbol", "extra") for key in keys_of(field)]
    assert len(keys) == len(set(keys)) and all(keys)


def test_vague_titles_alone_are_no_prices(save, imported_series):
    content = "date,min,max,c,Price (USD)\n2024-01-01,1,2,3,4\n"
    assert list(imported_series(save(content))) == ["c", "max", "min", "Price_USD"]


def walk(seed, count=40):
    """Bars with gaps between them, as those of shares have."""
    random = np.random.default_rng(seed)
    open_, close = (100 * np.exp(np.cumsum(random.normal(0, 0.01, 2 * count)))).reshape(-1, 2).T
    high, low = np.maximum(open_, close) + random.random(count), np.minimum(open_, close) - 0.3
    columns = zip(close.tolist(), low.tolist(), high.tolist(), open_.tolist(), strict=True)
    return [[MONDAY + n * DAY, *row] for n, row in enumerate(columns)]


@pytest.mark.parametrize("options", [{}, {"asset": "A"}])
@pytest.mark.parametrize("seed", range(5))
def test_bars_under_unknown_titles_are_never_series(save, workspace, seed, options):
    path = save(csv_text(walk(seed), ["Dag", "Slutt", "Lav", "Topp", "Start"]))
    with pytest.raises(InputError, match=r"looks like bars.*'Dag', 'Slutt', 'Lav', 'Topp'.*--map"):
        import_data(path, workspace=workspace, **options)


def test_the_flags_that_the_error_suggests_import_the_bars(cli, save, imported):
    path = save(csv_text([row[:5] for row in rows()], ["Dag", "A b", "Topp", "Lav", "D=e"]))
    flags = re.search(r"probably (.*)\. If", cli("data", "import", path).err)[1]
    assert cli("data", "import", *shlex.split(flags), path).status == 0
    names = {"a_b": "open", "topp": "high", "4": "low", "D=e": "close"}
    assert [row[:5] for row in as_lists(imported(path, map=names))] == [row[:5] for row in rows()]


def test_yields_that_lie_in_order_are_series(save, imported_series):
    level = 3 + np.cumsum(np.random.default_rng(0).normal(0, 0.03, 60))
    table = [
        [MONDAY + n * DAY, *(it + np.array([0, 0.01, 0.02, 0.04])).tolist()]
        for n, it in enumerate(level)
    ]
    assert len(imported_series(save(csv_text(table, ["date", "Y2", "Y5", "Y10", "Y30"])))) == 4


def test_the_user_may_say_that_they_are_no_prices(save, imported_series):
    path = save(csv_text(walk(0), ["Dag", "A", "B", "D", "E"]))
    assert list(imported_series(path, map=["A=other"])) == ["A", "B", "D", "E"]


def test_a_name_beats_a_title(save, imported):
    table = [[*row, 1, 2] for row in rows()]
    header = ["When", "Bid", "High", "Low", "Close", "Qty", "Open", "Volume"]
    names = ["When=date", "Bid=open", "Qty=volume", "Open=ignore"]
    bars = imported(save(csv_text(table, header)), map=names)
    assert (as_lists(bars), list(bars.ready_made)) == (rows(), ["Volume"])


def test_untitled_columns_in_another_order(save, imported):
    path = save(csv_text([[r[0], r[3], r[2], r[1], *r[4:]] for r in rows()], None))
    with pytest.raises(InputError, match=r"mixed up.* by their numbers with --map"):
        imported(path)
    assert as_lists(imported(path, map={2: "low", 4: "open"})) == rows()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["close"], "takes TITLE=FIELD"),
        (["close=last"], "the fields are date, time, open"),
        (["Kurs=close"], "no column 'Kurs'. Its titles are 'time', 'open'"),
        (["open=close", "low=close"], "two columns as close"),
        (["open=close", "2=low"], "two meanings"),
        (["close=other"], "no close column"),
    ],
)
def test_bad_names(save, imported, names, message):
    with pytest.raises(InputError, match=message):
        imported(save(csv_text()), map=names)
