"""One table of bars, saved in many ways, always gives the same bars."""

import gzip
import io
import json
import zipfile
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

from evopine.errors import InputError
from evopine.market.files import formats, unpack
from evopine.market.files.filename import market_in_name
from tests.market.samples import HEADER, as_lists, csv_text, rows, stamp

CLEAN = csv_text()
LINES = CLEAN.splitlines(keepends=True)
FRAME = pl.DataFrame(rows(), schema=HEADER, orient="row").with_columns(
    pl.from_epoch("time").dt.replace_time_zone("UTC")
)


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate({ord(","): thousands, ord("."): decimal})


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return stream.getvalue()


SAVED = {
    "semicolons, decimal commas": csv_text(separator=";", number=grouped("", ",")),
    "thousands points": csv_text(separator=";", number=grouped(".", ",")),
    "thousands spaces": csv_text(separator="\t", number=grouped("\u202f", ",")),
    "quoted dollars": csv_text(number=lambda value: f'"${value:,}"'),
    "quoted decimal commas": csv_text(number=lambda value: f'"{value}"'.replace(".", ",")),
    "spaces after commas": csv_text(separator=", "),
    "bars as separators": csv_text(separator="|"),
    "exponents": csv_text(number="{:.9E}".format),
    "capitals": csv_text(header=[f"{title.upper()} " for title in HEADER]),
    "no header": csv_text(header=None),
    "columns reversed": "".join(",".join(line[:-1].split(",")[::-1]) + "\n" for line in LINES),
    "newest first": csv_text(rows()[::-1]),
    "joined twice": CLEAN + CLEAN,
    "title and details": "My prices\nDate,2024-05-01\nRows,60\n\n" + CLEAN,
    "title with dates": "Period,2024-01-01,2024-01-15\n" + CLEAN,
    "German footer": CLEAN + "Hoch: 5,Tief: 1,Differenz: 4\n",
    "dates beside whole times": csv_text(header=["Date", *HEADER], time=stamp("%F,%FT%T")),
    "units": "".join([LINES[0], ",USD,USD,USD,USD,BTC\n", *LINES[1:]]),
    "blank rows": "".join([*LINES[:3], "\n  \n,,,,,\n", *LINES[3:], "\n"]),
    "remarks below": CLEAN + "Total,1,2,3,4,5\nDownloaded on 1 May 2024\n",
    "Unix times and a remark": csv_text(time=str) + "End of data\n",
    "yfinance": "Price,Open,High,Low,Close,Volume\nTicker,A,A,A,A,A\nDate,,,,,\n"
    + "".join(LINES[1:]),
    "frame index": "".join(f"{n - 1 if n else ''},{line}" for n, line in enumerate(LINES)),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing quotes": CLEAN.replace("\n", ',""\n'),
    "stamps last, under any title": csv_text(
        [[r[1], *r[2:], r[0]] for r in rows()], [*HEADER[1:], "x"], time=str
    ),
    "Windows": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old Mac": CLEAN.replace("\n", "\r"),
    "UTF-16": csv_text(separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "seconds": csv_text(time=str),
    "ms then µs": csv_text(time=lambda s: str(s * (1000 if s < rows()[30][0] else 10**6))),
    "ns": csv_text(time=lambda s: str(s * 10**9)),
    "no zone": csv_text(time=stamp("%Y-%m-%d %H:%M")),
    "fractions": csv_text(time=stamp("%Y-%m-%dT%H:%M:%S.000Z")),
    "offset": csv_text(time=stamp("%Y-%m-%d %H:%M:%S%z", timezone(timedelta(hours=5.5)))),
    "month first": csv_text(time=stamp("%m/%d/%y %I:%M %p")),
    "day first": csv_text(time=stamp("%d.%m.%Y %H:%M:%S")),
    "month names": csv_text(time=stamp('"%b %d, %Y %H:%M"')),
    "date and time": csv_text(header=["Date", *HEADER], time=stamp("%Y%m%d,%H:%M")),
    "clock without colons": csv_text(header=None, separator=";", time=stamp("%Y%m%d %H%M%S")),
    "digits alone": csv_text(time=stamp("%Y%m%d%H%M")),
    "digits with seconds": csv_text(time=stamp("%Y%m%d%H%M%S")),
    "ISO's basic form": csv_text(time=stamp("%Y%m%dT%H%M%SZ")),
    "Stooq": csv_text(
        [[*row, 0] for row in rows()],
        ["<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>"],
        time=stamp("TEST,360,%Y%m%d,%H%M%S"),
    ),
    "clock without its zeros": csv_text(
        header=["Date", *HEADER], time=lambda s: stamp("%Y-%m-%d,")(s) + str(s % 86_400 // 36)
    ),
    "hours": csv_text(header=["Date", "Hour", *HEADER[1:]], time=stamp("%Y-%m-%d,%H")),
    "untitled clock": csv_text(header=None, time=stamp("%Y%m%d,%H%M")),
    "untitled ticker": csv_text(header=None, time=stamp("TEST,%Y%m%d%H%M")),
    "clock beside midnights": csv_text(
        header=["Date", *HEADER], time=stamp("%Y-%m-%d 00:00:00,%H:%M")
    ),
    "weekdays": csv_text(time=stamp('"%A, %B %d, %Y %H:%M"')),
    "Spanish months": csv_text(time=stamp("%d de enero de %Y %H:%M")),
    "Chinese dates": csv_text(time=stamp("%Y年%m月%d日 %H:%M")),
    "Korean dates": csv_text(time=stamp("%Y- %m- %d %H:%M")),
    "units in titles": csv_text(header=["Time", *(f"{it} (USD)" for it in HEADER[1:])]),
    "quantmod": csv_text(header=["Index", *(f"SPY.{it.title()}" for it in HEADER[1:])]),
    "yfinance by ticker": "Ticker,A,A,A,A,A\nPrice,Open,High,Low,Close,Volume\nDate,,,,,\n"
    + "".join(LINES[1:]),
    "JSON under keys": json.dumps({"errors": [], "result": {"list": rows(), "next": [{"n": 2}]}}),
    "JSON beside its titles": json.dumps(
        {"columns": HEADER[::-1], "data": [r[::-1] for r in rows()]}
    ),
    "JSON by time": json.dumps(
        {
            "About": {"1. Symbol": "TEST"},
            "Series": {
                stamp()(r[0]): {f"{n}. {HEADER[n]}": str(r[n]) for n in range(1, 6)} for r in rows()
            },
        }
    ),
    "midnight as a date": CLEAN.replace("T00:00:00Z", ""),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(
        **{"a/TEST-6h-2024-01": "".join(LINES[:30]), "TEST_6H": CLEAN, "__MACOSX/x": "?"}
    ),
    "Parquet": written(FRAME.write_parquet),
    "Feather": written(FRAME.write_ipc),
    "JSON lists": json.dumps(rows()),
    "Kraken's average price": json.dumps([[*r[:5], str(r[4] - 1), r[5], 7] for r in rows()]),
    "JSON objects": json.dumps([dict(zip(HEADER, map(str, r), strict=True)) for r in rows()]),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_bars(save, imported, way):
    bars = imported(save(SAVED[way]))
    assert (bars.market, as_lists(bars), bars.ready_made) == ("TEST_6H", rows(), {})


def pandas_frame():
    frame = pd.DataFrame(rows(), columns=HEADER).set_index("time")
    return frame.set_axis(pd.to_datetime(frame.index, unit="s", utc=True).rename(None))


FRAMES = {
    "Polars": lambda: FRAME,
    "lazy, 32-bit": lambda: FRAME.cast({pl.Float64: pl.Float32}).lazy(),
    "zoned index": lambda: pandas_frame().tz_convert(ZoneInfo("Asia/Tokyo")),
    "fixed offset": lambda: pandas_frame().tz_convert(timezone(timedelta(hours=-3))),
    "naive index": lambda: pandas_frame().tz_convert(None),
    "text": lambda: pd.read_csv(io.StringIO(CLEAN), dtype=str),
    "no titles": lambda: pd.DataFrame(rows()),
    "yfinance by ticker": lambda: pd.concat({"BTC-USD": pandas_frame()}, axis=1),
    "dates and clocks": lambda: FRAME.with_columns(
        Date=pl.col("time").dt.date(), time=pl.col("time").dt.time()
    ),
    "yfinance": lambda: pd.concat({"BTC-USD": pandas_frame()}, axis=1).swaplevel(axis=1),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames(imported, kind):
    frame = FRAMES[kind]()
    bars = imported(frame, asset="TEST")
    # 32 bits hold about seven digits.
    tolerance = 1e-7 if "32" in kind else 0
    assert as_lists(bars) == [pytest.approx(row, rel=tolerance, abs=0) for row in rows()]
    assert (bars.market, bars.ready_made) == ("TEST_6H", {})


@pytest.mark.parametrize(
    ("name", "asset", "tf"),
    [
        ("COINBASE_BTCUSD, 360_a1b2c (2).csv", "COINBASE_BTCUSD", "6H"),
        ("CME_MINI_ES1!, D.csv", "CME_MINI_ES1!", "1D"),
        ("FTSE_30_1d.CSV.gz", "FTSE_30", "1D"),
        ("BTCUSDT-15m-2024-12-31.zip", "BTCUSDT", "15m"),
        ("EURUSD_M15_202401010000_202402010000.csv", "EURUSD", "15m"),
        ("BTC_USDT_USDT-4h-futures.feather", "BTC_USDT_USDT", "4H"),
        ("BTCUSD_1M.csv", "BTCUSD", "None"),
        ("DAT_ASCII_EURUSD_M1_202203.csv", "EURUSD", "1m"),
        ("prices_2024.csv", None, "None"),
    ],
)
def test_file_names(name, asset, tf):
    found, timeframe = market_in_name(name)
    assert (found, str(timeframe)) == (asset, tf)


UNREADABLE = {
    "no rows of data": [b"", LINES[0], "[]"],
    "web page": ["<!DOCTYPE html><html><body>429</body></html>"],
    "damaged": [SAVED["gzip"][:-30], SAVED["zip"][:-30], SAVED["Parquet"][:-30], b"ARROW1 ?"],
    "not valid JSON": [SAVED["JSON lists"][:-30], "[" * 100_000],
    "not a list of like rows": ['{"error": "no"}', "[[1, 2], [3]]"],
    "several keys": [json.dumps({"prices": rows(), "caps": rows()})],
    "NULL byte": [CLEAN.replace("Z", "\0", 1)],
    "not text": [bytes(range(256)) * 9],
    "no column of dates": ["open,high,low,close\n1,2,1,2\n"],
    "limit is 2,000": [csv_text([row + [1] * 2000 for row in rows(2)], header=None)],
}


@pytest.mark.parametrize(
    ("message", "content"),
    [pytest.param(m, content, id=m) for m, contents in UNREADABLE.items() for content in contents],
)
def test_unreadable_files_are_explained(save, imported, message, content):
    with pytest.raises(InputError, match=rf"TEST_6H\.csv.*{message}"):
        imported(save(content))


def test_a_file_over_the_limit_is_refused_unread(save, imported):
    path = save("")
    with path.open("wb") as sparse:
        sparse.truncate(2**31 + 1)
    with pytest.raises(InputError, match="limit of 2,048 MiB"):
        imported(path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(TEST_6H=content)])
def test_an_archive_that_swells_is_refused(save, imported, monkeypatch, pack):
    monkeypatch.setattr(unpack, "_RATIO_APPLIES_ABOVE_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        imported(save(pack(bytes(2**21))))


def test_parquet_is_measured_before_it_is_read(save, imported, monkeypatch):
    monkeypatch.setattr(formats, "MOST_CELLS", 60 * 6 - 1)
    with pytest.raises(InputError, match="limit of 359 cells"):
        imported(save(SAVED["Parquet"]))


def test_a_row_that_says_open_twice_is_not_the_header():
    text = b"Trade #,Signal,Date/Time,Price USD\n2,Open,Open,7.5\n1,Buy,2024-01-01 06:00,6.5\n"
    table = formats.read_table(text, "trades")
    assert (table.titles[0], table.lines.tolist()) == ("Trade #", [2, 3])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_titles_in_another_script_survive_in_a_long_file(save, imported, encoding):
    title, table = "成交量移动平均线", rows(6000, 3600)
    text = csv_text([[*row, 1] for row in table], [*HEADER, title])
    bars = imported(save(text.encode(encoding), "TEST_1H.csv"))
    assert (as_lists(bars), list(bars.ready_made)) == (table, [title])


@pytest.mark.parametrize(
    ("title", "pattern"),
    [("Close time", "%F %T"), ("Close time (UTC)", "%F %T"), ("Date,Close time", "%F,%T")],
)
def test_closing_times_are_not_taken_for_opens(save, imported, title, pattern):
    with pytest.raises(InputError, match=r"'Close time.*', which is not when a bar opens"):
        imported(save(csv_text(header=[title, *HEADER[1:]], time=stamp(pattern))))


def test_milliseconds_of_1976_are_not_taken_for_a_date_in_digits(save, imported_series):
    first = 199_411_200  # In milliseconds, this begins like November 1994.
    content = csv_text([row[:2] for row in rows(9, 86_400, first)], ["t", "X"], time="{}000".format)
    assert imported_series(save(content))["X"][0] == (first, 40_000.5)


def test_histdata_is_read_in_its_own_zone_and_without_its_report(save, imported):
    name, stream = "DAT_ASCII_EURUSD_M1_202401", io.BytesIO()
    clock = stamp("%Y%m%d %H%M%S", timezone(timedelta(hours=-5)))
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(f"{name}.csv", csv_text(rows(step=60), None, ";", clock))
        archive.writestr(f"{name}.txt", "Gap of 61s found between two ticks.")
    bars = imported(save(stream.getvalue(), "download.zip"))
    assert (bars.market, as_lists(bars)) == ("EURUSD_1m", rows(step=60))


@pytest.mark.parametrize(
    "months",
    [
        "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
        "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "ene feb mar abr may jun jul ago sep oct nov dic",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "jan fev mar abr mai jun jul ago set out nov dez",
        "sty lut mar kwi maj cze lip sie wrz paź lis gru",
        "Oca Şub Mar Nis May Haz Tem Ağu Eyl Eki Kas Ara",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
    ],
)
def test_names_of_months(save, imported_series, months):
    lines = (f"28-{name}-2023,{n}\n" for n, name in enumerate(months.split(), 1))
    found = imported_series(save("date,X\n" + "".join(lines)))["X"]
    assert [(stamp("%F")(day), n) for day, n in found] == [
        (f"2023-{n:02}-28", n) for n in range(1, 13)
    ]


def test_dates_that_a_spreadsheet_has_half_swapped_are_refused(save, imported):
    def spelt(seconds):
        return stamp("%Y-%d-%m" if int(stamp("%d")(seconds)) <= 12 else "%d/%m/%Y")(seconds)

    with pytest.raises(InputError, match="swapped some days and months"):
        imported(save(csv_text(rows(step=86_400), time=spelt), "A_1D.csv"))


def test_a_zone_with_a_bars_length_moves_closing_stamps_to_the_open(save, imported):
    table = rows(step=300)
    closes = stamp("%Y%m%d %H%M%S", ZoneInfo("Europe/Warsaw"))
    path = save(csv_text(table, time=lambda open_: closes(open_ + 300)), "A_5m.csv")
    assert as_lists(imported(path, timezone="Europe/Warsaw+00:05")) == table
