"""What a reader of each page already has: its files and tags, made up, in the current folder."""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import evopine
from evopine.features.matrix import evaluate
from evopine.market.bars import PRICE_COLUMNS
from evopine.runs.loading import Loader
from evopine.workspace.layout import Workspace
from tests.manual.pages import ROOT
from tests.markets import stored
from tests.pine.reconcile_files import chart_columns, trades_of, write_chart, write_trades

ASSET, TF = "COINBASE_BTCUSD", "6H"
CHART = f"{ASSET}, 360.csv"
SHORT = -3 * 1461
"""Three years of bars do wherever no gate must be passed."""


@cache
def market():
    """From 2018 to 2024, with trends so strong that the least training passes the gate."""
    return evopine.synthetic_market(0, years=7, tf=TF, signal=6)


def bars(first=0):
    return replace(market().bars[first:], asset=ASSET)


def frame(first=SHORT):
    names = ("time", "open", "high", "low", "close", "volume")
    return pl.DataFrame({name: getattr(bars(first), name) for name in names})


def store(first=SHORT):
    stored(Path("workspace"), bars(first), market().series)


def trained(tag="dense_v1", **options):
    return evopine.train(ASSET, TF, tag=tag, **options).models[0].path


def series_exports():
    values = {each.name: each for each in market().series}
    for symbol, name in (("GLASSNODE_BTC_SOPR", "SOPR"), ("FRED_DGS10", "DGS10")):
        columns = {"time": values[name].date, "close": values[name].value}
        pl.DataFrame(columns).write_csv(f"{symbol}, 1D.csv")


def chart_with_plots(first=SHORT):
    """A chart export with two indicators, and the score of the network in net.npz."""
    plots = {"RSI": "rsi(close, 14) / 50 - 1", "Stretch": "10 * log(close / ema(close, 50))"}
    plots = {title: evaluate(expression, bars(first)) for title, expression in plots.items()}
    first_layer, second_layer = np.array([[1, 0.5], [-0.5, 1], [0.3, 0.3]]), np.full((1, 3), 0.5)
    np.savez("net.npz", W1=first_layer, b1=np.zeros(3), W2=second_layer, b2=np.zeros(1))
    score = np.tanh(second_layer @ np.tanh(first_layer @ np.array(list(plots.values()))))[0]
    frame(first).with_columns(**plots, Score=score).write_csv(CHART)
    frame(first).write_csv("bars.csv")
    frame(first).select("time", Flow=pl.col("volume").log().diff()).write_csv("flows.csv")


def chart_exports():
    frame().write_csv(CHART)
    series_exports()


def files_to_import():
    chart_exports()
    titles = {"time": "Dag", "open": "Start", "high": "Topp", "low": "Bunn", "close": "Slutt"}
    frame().rename(titles).write_csv("kurser.csv")
    frame().select("time", Rate=pl.col("close").pct_change() / 100).write_csv("funding.csv")


def experiments():
    store(-4 * 1461)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(trained("earlier"), "model.json")


def tuning():
    store(-8 * 1461)
    shutil.copytree(ROOT / "examples", "examples")


def coins():
    """Bitcoin, and three coins that follow it."""
    leader = bars(-6 * 1461)
    store(-len(leader))
    for seed, coin in enumerate(("ETH", "LTC", "SOL"), 1):
        own = evopine.synthetic_market(seed, years=7, tf=TF, signal=0).bars[-len(leader) :]
        prices = {it: getattr(leader, it) * getattr(own, it) ** 0.5 for it in PRICE_COLUMNS}
        stored(Path("workspace"), replace(own, asset=f"COINBASE_{coin}USD", **prices), [])


def tradingview():
    # PineTS is slow, and this is little more than the warm-up.
    evopine.fetch_data(ASSET, TF, schema="price", since="2023-12-20")
    scored = Loader(Workspace.at())(evopine.load_model(trained(schema="price")))
    write_chart(Path("chart.csv"), chart_columns(scored))
    write_trades(Path("trades.csv"), trades_of(scored))
    chart_exports()


SCENES = {
    "docs/data.md": files_to_import,
    "docs/data-quality.md": store,
    "docs/experiments.md": experiments,
    "docs/own-features.md": lambda: chart_with_plots(-4 * 1461),
    "docs/portfolios.md": coins,
    "docs/python.md": lambda: frame().write_csv("bars.csv"),
    "docs/tradingview.md": tradingview,
    "docs/tuning.md": tuning,
}
"""Any other page starts from an empty folder."""
