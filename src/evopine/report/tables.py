"""Results as tables of text, for the terminal, Markdown and HTML alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

# Listing the store needs a table too, and should not wait for Numba.
if TYPE_CHECKING:
    from evopine.backtest.metrics import Metrics
    from evopine.validation.replay import ReplayRow
    from evopine.validation.stability import Stability

NO_CALMAR = "-10.000*"
NO_WORST_FOLD = "-99.000*"
SENTINEL_NOTE = "* Too few trades: a marker, not a result. It enters no mean."

OOS_HEADER = ("OOS Calmar", "OOS CAGR", "OOS P&L", "Max DD", "Sharpe", "Trades")


@dataclass(frozen=True)
class Table:
    """The first ``text_columns`` columns are words, and the others figures."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    text_columns: int = 1

    @property
    def footnote(self) -> str | None:
        cells = (cell for row in self.rows for cell in row[self.text_columns :])
        return SENTINEL_NOTE if any("*" in cell for cell in cells) else None


def market_label(asset: str, tf: str, synthetic: bool) -> str:
    return f"{asset} {tf}{' (synthetic data)' if synthetic else ''}"


def calmar_text(calmar: float | None) -> str:
    return NO_CALMAR if calmar is None else f"{calmar:.3f}"


def worst_fold_text(calmar: float | None) -> str:
    return NO_WORST_FOLD if calmar is None else f"{calmar:.3f}"


def percent_text(percent: float) -> str:
    return f"{percent:,.1f}%" if abs(percent) < 1e9 else f"{percent:.2e}%"


def drawdown_text(max_dd_pct: float) -> str:
    return f"{0.0 - max_dd_pct:.2f}%"


def in_sample_cells(metrics: Metrics) -> tuple[str, ...]:
    """Calmar, P&L, drawdown and trades."""
    calmar, _, profit, drawdown, _, trades = oos_cells(metrics)
    return calmar, profit, drawdown, trades


def oos_cells(metrics: Metrics) -> tuple[str, ...]:
    """The figures under ``OOS_HEADER``."""
    return (
        calmar_text(metrics.calmar),
        percent_text(metrics.cagr_pct),
        percent_text(metrics.pnl_pct),
        drawdown_text(metrics.max_dd_pct),
        f"{metrics.sharpe:.2f}",
        str(metrics.trades),
    )


def oos_table(
    title: str, rows: Iterable[tuple[str, Metrics]], buy_and_hold: Metrics, trend: Metrics
) -> Table:
    """Out-of-sample figures, which never stand without both benchmarks."""
    named = [*rows, ("Buy and hold", buy_and_hold), ("Trend rule (50-day EMA)", trend)]
    cells = tuple((name, *oos_cells(metrics)) for name, metrics in named)
    return Table(title, ("Candidate", *OOS_HEADER), cells)


def replay_tables(rows: Sequence[ReplayRow], baselines: Sequence[ReplayRow] = ()) -> list[Table]:
    """For each market, the in-sample tables and then the out-of-sample ones.

    Models share a table only if they share its bars, and out of sample its costs too.
    """
    tags = list(dict.fromkeys(row.tag for row in rows))
    named = [(f"Baseline {row.label}", row) for row in baselines]
    named += [(row.label, row) for row in sorted(rows, key=lambda row: tags.index(row.tag))]
    tables = []
    for asset, tf, synthetic in dict.fromkeys(
        (row.asset, row.tf, row.synthetic) for _, row in named
    ):
        market = market_label(asset, tf, synthetic)
        own = [(name, row) for name, row in named if (row.asset, row.tf) == (asset, tf)]
        for span in dict.fromkeys(row.is_span for _, row in own):
            title = f"{market}: in-sample (IS), {span}. WFO folds lie inside this window."
            tables.append(
                _in_sample_table(title, [pair for pair in own if pair[1].is_span == span])
            )
        for key in dict.fromkeys((row.oos_span, row.buy_and_hold, row.trend) for _, row in own):
            unseen, buy_and_hold, trend = key
            if buy_and_hold and trend:
                alike = [
                    (name, row.oos)
                    for name, row in own
                    if row.oos and (row.oos_span, row.buy_and_hold, row.trend) == key
                ]
                title = f"{market}: out-of-sample (OOS), held out from training, {unseen}."
                tables.append(oos_table(title, alike, buy_and_hold, trend))
    return tables


def _in_sample_table(title: str, named: Iterable[tuple[str, ReplayRow]]) -> Table:
    header = (
        "Candidate",
        "IS Calmar",
        "IS P&L",
        "Max DD",
        "Trades",
        "WFO mean / min",
        "Valid folds",
    )
    cells = tuple(
        (name, *in_sample_cells(row.is_), _stability_text(row.wfo), str(row.wfo.valid_folds))
        for name, row in named
    )
    return Table(title, header, cells)


def _stability_text(wfo: Stability) -> str:
    return f"{calmar_text(wfo.mean)} / {worst_fold_text(wfo.min)}"
