"""Frames and series go by their times wherever the API takes them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evopine
from evopine.errors import InputError
from evopine.features.matrix import evaluate

BARS = evopine.synthetic_market(years=1, tf="1D").bars
NAMES = ("open", "high", "low", "close", "volume")
FRAME = pd.DataFrame({it: getattr(BARS, it) for it in NAMES}, pd.to_datetime(BARS.time, unit="s"))
UP = FRAME.close > FRAME.open


def polars(values):
    return pl.DataFrame({"time": values.index.to_numpy("datetime64[us]"), "up": values.to_numpy()})


def equity(bars, entries, exits):
    return evopine.backtest_signals(bars, entries, exits, commission_pct=0.1).equity.tolist()


EXPECTED = equity(BARS, BARS.close > BARS.open, BARS.close <= BARS.open)
FORMS = {
    "newest first": lambda it: it[::-1],
    "shuffled": lambda it: it.sample(frac=1, random_state=0),
    "in another zone": lambda it: it.tz_localize("UTC").tz_convert("Asia/Tokyo")[::-1],
    "by Unix time": lambda it: it.set_axis(BARS.time)[::-1],
    "by date": lambda it: it.set_axis(it.index.date)[::-1],
    "by period": lambda it: it.to_period("D")[::-1],
    "longer": lambda it: pd.concat([it, it[:9].shift(-9, "D")]),
    "nullable": lambda it: it.astype("boolean"),
    "objects": lambda it: it.astype(object),
    "one column": lambda it: it.to_frame("close")[::-1],
    "undated": lambda it: it.reset_index(drop=True),
    "by row number": lambda it: it.reset_index(drop=True).rename_axis("row").rename("t"),
    "by symbol and date": lambda it: pd.concat({"COIN": it[::-1]}),
    "a list": lambda it: it.tolist(),
    "Polars": lambda it: polars(it[::-1]),
    "Polars, undated": lambda it: pl.Series(it.to_numpy()),
}


@pytest.mark.parametrize("form", FORMS)
def test_signals(form):
    assert equity(BARS, FORMS[form](UP), FORMS[form](~UP)) == EXPECTED
    assert equity(BARS, UP.to_numpy()[::-1], ~UP.to_numpy()[::-1]) != EXPECTED


def test_a_frame_as_bars_and_undated_signals_in_its_order():
    assert equity(FRAME, UP[::-1], ~UP) == EXPECTED
    frame = pl.DataFrame({it: getattr(BARS, it) for it in ("time", *NAMES)}).reverse()
    up = frame["close"] > frame["open"]
    assert equity(frame, up, ~up.to_numpy()) == EXPECTED


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (UP.astype("boolean").shift(1), "true or false on every bar, and is not at"),
        (pl.Series([None, *UP[1:]]), "fill its missing values"),
        (UP.shift(1, "D"), "no row for 1 of 365 bars"),
        (UP.shift(1, "h"), "no row for 365 of 365 bars"),
        (pd.concat([UP, ~UP[:1]]), "two different values"),
        (UP.resample("6h").ffill(), "several rows for each 1D bar"),
        (FRAME, "5 columns of values"),
        (UP.to_numpy()[1:], "364 values for 365 bars"),
        (np.zeros((365, 2)), "one true or false value for each bar"),
        (["yes"] * 365, "one true or false value for each bar"),
        (True, "one true or false value for each bar"),
    ],
)
def test_signals_that_do_not_fit(entries, message):
    with pytest.raises(InputError, match=f"entries.*{message}"):
        equity(BARS, entries, ~UP)


def test_weeks_that_pandas_labels_with_their_last_day():
    rules = {"open": "first", "high": "max", "low": "min", "close": "last"}
    ending = FRAME.resample("W").agg(rules)
    opening = ending.shift(-6, "D")
    up = (ending.close > ending.open)[::-1]
    assert equity(ending, up, ~up) == equity(opening, up[::-1].to_numpy(), ~up[::-1].to_numpy())


def test_what_is_no_bars():
    with pytest.raises(InputError, match="holds no bars"):
        equity(BARS.close, UP, ~UP)
    with pytest.raises(InputError, match="no high column"):
        equity(FRAME.drop(columns="high"), UP, ~UP)
    with pytest.raises(InputError, match="takes the bars of load_bars"):
        evaluate("close", FRAME)
