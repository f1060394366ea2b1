"""Portfolios: the default recipe in one account, what pooling learns, and what it costs to run.

    python benchmarks/portfolio.py account BARS_FOLDER SERIES_FOLDER [--chart FILE.png]
    python benchmarks/portfolio.py lead BARS_FOLDER SERIES_FOLDER [--start 2021-01-01]
    python benchmarks/portfolio.py scale [--markets 50 100 200] [--bars 10000]

The first two walk real coins forward on 6H bars at 0.1% a side, and every figure is out-of-sample.
The last times the command line on synthetic markets, with its peak memory.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from commands import cost
from correlated import correlated_markets
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

import evopine
from evopine.arrays import Floats
from evopine.backtest.metrics import measure
from evopine.backtest.run import Backtest
from evopine.backtest.simulation import Simulation
from evopine.features.rules import with_rule
from evopine.features.schema import load_schema
from evopine.market.store import Store
from evopine.market.timeframe import DAY_SECONDS
from evopine.report.validation_tables import interval_text
from evopine.validation.bootstrap import paired_bootstrap, percentile_interval, resample_metrics
from evopine.validation.years import by_year
from evopine.workspace.layout import Workspace

BLOCK_DAYS = 20
CURVES = (
    ("buy_and_hold", "Buy and hold", "#9aa0a6"),
    ("trend", "Long above the 50-day EMA", "#e69f00"),
    ("strategy", "The default recipe", "#0060b0"),
)
CHANNEL_DAYS = (5, 10, 20, 30, 60, 90, 150, 250, 360)
YEARLY_VOLATILITY, VOLATILITY_DAYS, MOST_LEVERAGE = 0.25, 90, 2.0


def donchian_weights(closes: Floats) -> Floats:
    """Zarattini, Pagani and Barbon (2025) as we read it: a coin's weight after each daily close.

    Each channel enters at a closing high, and leaves below the highest midpoint since then.
    """
    held = np.zeros(len(closes))
    for days in (days for days in CHANNEL_DAYS if days < len(closes)):
        channels, stop = sliding_window_view(closes, days), None
        highs, lows = channels.max(axis=1), channels.min(axis=1)
        for day, (high, low) in enumerate(zip(highs, lows, strict=True), days - 1):
            if stop is None:
                stop = (high + low) / 2 if closes[day] >= high else None
            else:
                stop = None if closes[day] <= stop else max(stop, (high + low) / 2)
            held[day] += stop is not None
    volatility = np.full(len(closes), np.inf)
    returns = sliding_window_view(closes[1:] / closes[:-1] - 1, VOLATILITY_DAYS)
    volatility[VOLATILITY_DAYS:] = returns.std(axis=1) * np.sqrt(365.25)
    return held / len(CHANNEL_DAYS) * np.minimum(YEARLY_VOLATILITY / volatility, MOST_LEVERAGE)


def donchian(oos: Simulation) -> Backtest:
    """In the same shares and at the same fee, but resized at each daily close."""
    portfolio, window, costs = oos.portfolio, oos.window, oos.costs
    is_daily = portfolio.clock.close_time % DAY_SECONDS == 0
    closes = portfolio.prices.close
    targets = np.zeros(closes.shape)
    for own, close, rows in zip(targets, closes, portfolio.rows, strict=True):
        days = np.flatnonzero(is_daily & (close > 0) & (np.arange(len(close)) <= rows[-1]))
        own[days] = donchian_weights(close[days])
    targets *= portfolio.shares

    cash, units, equity = costs.capital, np.zeros(len(closes)), []
    for bar in window:
        close = closes[:, bar]
        if is_daily[bar]:
            wanted = (cash + units @ close) * targets[:, bar] / np.where(close > 0, close, 1.0)
            traded, units = (wanted - units) * close, wanted
            cash -= traded.sum() + np.abs(traded).sum() * costs.commission_pct / 100
        equity.append(cash + units @ close)
    metrics = measure(np.array(equity), costs.capital, oos.backtest.years, 0, 0)
    return Backtest(
        metrics, costs.capital, portfolio, window, np.array(equity), oos.backtest.ledger[:0]
    )


def sharpe_text(backtest: Backtest) -> str:
    ((sharpes, _),) = resample_metrics([backtest], BLOCK_DAYS)
    return interval_text(percentile_interval(backtest.metrics.sharpe, sharpes), "{:.2f}")


def show_account(space: str, assets: list[str], start: str, chart: Path | None) -> None:
    walk = evopine.walkforward("all", assets, "6H", portfolio=True, start=start, workspace=space)
    oos = walk.portfolio.simulation
    print(f"OOS, {len(assets)} coins in one account, {oos.span}, with 90% intervals")
    if chart:
        draw(walk.portfolio.equity_frame(), len(assets), chart)
    for title, each in (("At 0.1% a side", oos), ("At twice the costs", oos.dearer(2))):
        curves = {
            "Default": each.backtest,
            "Buy and hold": each.benchmarks.buy_and_hold,
            "Trend rule": each.benchmarks.trend,
            "Donchian ensemble": donchian(each),
        }
        print(
            f"\n| {title} | Sharpe | Default less it | Calmar | Drawdown | CAGR |\n|---{'|--:' * 5}|"
        )
        for name, curve in curves.items():
            lead, own = paired_bootstrap(each.backtest, curve, BLOCK_DAYS).sharpe, curve.metrics
            cells = (
                sharpe_text(curve),
                interval_text(lead) if lead.high else "",
                f"{own.calmar:.2f}",
            )
            print(f"| {name} | {' | '.join(cells)} | {own.max_dd_pct:.1f}% | {own.cagr_pct:.0f}% |")
        if each is oos:
            show_years(curves)
    print(f"\nA say in {sum(bool(it.learnt) for it in walk.portfolio.windows)} windows", end="; ")
    cut = sum(each.trades_cut for each in walk.portfolio.markets)
    print(f"{cut} of {walk.portfolio.strategy.trades} entries were cut for want of cash")
    judged = evopine.compare("all", workspace=space).candidates[0]
    print(f"The gate says {judged.decision}, with a timing p of {judged.oos.timing.p:.4f}")


def draw(equity: pd.DataFrame, coins: int, path: Path) -> None:
    figure = Figure(figsize=(9, 5), dpi=130, layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for name, label, colour in CURVES:
        curve = equity[name] / equity[name].iloc[0]
        top.plot(curve, label=label, color=colour, linewidth=1)
        bottom.plot(100 * (curve / curve.cummax() - 1), color=colour, linewidth=0.8)
    title = f"{coins} coins in one account: out-of-sample, after 0.1% a side"
    top.set(title=title, yscale="log", ylabel="Equity, from 1 (log scale)")
    top.set_yticks([1, 2, 5, 10], ["1", "2", "5", "10"])
    top.legend(loc="lower right", frameon=False, reverse=True)
    bottom.set(ylabel="Drawdown, %")
    for axes in (top, bottom):
        axes.grid(alpha=0.25)
        axes.margins(x=0)
    figure.savefig(path, metadata={"Software": None})


def show_years(curves: dict[str, Backtest]) -> None:
    own, *others = map(by_year, curves.values())
    names = " | ".join(list(curves)[1:])
    print(f"\n| Year | Return | Drawdown | Sharpe | {names} |\n|---{'|--:' * 6}|")
    for year, part in own.items():
        sharpes = " | ".join(f"{each[year].metrics.sharpe:.2f}" for each in others)
        figures = f"{part.metrics.pnl_pct:.0f}% | {part.metrics.max_dd_pct:.0f}%"
        print(f"| {year} | {figures} | {sharpe_text(part)} | {sharpes} |")


def show_lead(space: str, assets: list[str], start: str) -> None:
    """The rule is each coin's own trend, and the inputs gain some of bitcoin's columns."""
    price = {each.name: each for each in load_schema("price").columns}
    terms = with_rule(load_schema("price"), "trend").terms
    cases = {
        "default, and its trend": ("default", {"trend": "trend_score"}),
        "default, and its 13 technical": (
            "default",
            {name: it.expression for name, it in price.items() if it.family == "technical"},
        ),
        "price, and all its 32": ("price", {name: it.expression for name, it in price.items()}),
    }
    print(f"OOS from {start}: the median coin's Sharpe alone, and the account's")
    for place, (name, (base, added)) in enumerate(cases.items()):
        columns = [
            {"name": f"btc_{column}", "family": "leader", "expression": f"leader({expression})"}
            for column, expression in added.items()
        ]
        schema = Path(space, f"lead_{place}.toml")
        schema.write_text(tomli_w.dumps({"extends": base, "terms": terms, "columns": columns}))
        options = {"schema": schema, "rule": "trend_score", "portfolio": True, "start": start}
        walk = evopine.walkforward(schema.stem, assets, "6H", workspace=space, **options)
        rule, learnt = np.median(
            [(it.rule.sharpe, it.strategy.sharpe) for it in walk.results], axis=0
        )
        account = f"{walk.portfolio.rule.sharpe:.2f} -> {walk.portfolio.strategy.sharpe:.2f}"
        print(f"{name:32}{rule:.2f} -> {learnt:.2f} ({learnt - rule:+.2f}); account {account}")


def show_scale(counts: list[int], bars: int) -> None:
    years = bars / 1461
    series = evopine.synthetic_market(years=years, signal=0).series
    for count in counts:
        markets = correlated_markets(0, count, years, ragged=False)
        with tempfile.TemporaryDirectory() as space:
            Store(Workspace.at(space)).add(markets, series)
            which = ("--tag", "all", "--portfolio", "--tfs", "6H", "--assets")
            assets = [each.asset for each in markets]
            print(f"SYNTHETIC, {count} markets of {len(markets[0]):,} bars")
            for command in ("train", "walkforward"):
                figures = cost("-m", "evopine", "--workspace", space, command, *which, *assets)
                print(f"  {command}: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["account", "lead", "scale"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--start", default="2021-01-01")
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--markets", nargs="+", type=int, default=[50, 100, 200])
    parser.add_argument("--bars", type=int, default=10_000)
    options = parser.parse_args()
    if options.case == "scale":
        show_scale(options.markets, options.bars)
        return
    bars, series = options.folders
    with tempfile.TemporaryDirectory() as space:
        assets = evopine.import_data([*bars.glob("*.gz"), series], workspace=space).stored.assets
        if options.case == "account":
            show_account(space, assets, options.start, options.chart)
        else:
            show_lead(space, assets, options.start)


if __name__ == "__main__":
    main()
