"""Results as a piece of HTML for a notebook. It has no script, so a saved notebook shows it too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np

from evopine.backtest.benchmarks import Benchmarks
from evopine.backtest.run import Backtest
from evopine.market.timeframe import to_datetime
from evopine.report.curves import HOLDING, PALETTE, TREND, thinned
from evopine.report.document import Bullets
from evopine.report.page import templates
from evopine.report.tables import Table
from evopine.results import plain

_WIDTH, _HEIGHT, _POINTS = 640, 220, 640
# A ruined account has no logarithm.
_LEAST_MULTIPLE = 1e-4
_LONGEST_CELL = 400


@dataclass(frozen=True)
class EquityPlot:
    """Backtests of the same bars, as multiples of their capital on a log scale."""

    title: str
    runs: Mapping[str, Backtest]
    benchmarks: Benchmarks | None = None

    def drawn(self) -> dict[str, Any]:
        """Lines and labels, in pixels from the top left."""
        curves = list(zip(self.runs.items(), cycle(PALETTE)))
        if marks := self.benchmarks:
            curves += [(("Buy and hold", marks.buy_and_hold), HOLDING)]
            curves += [(("Trend rule", marks.trend), TREND)]
        logs = np.log(
            np.maximum([run.equity / run.capital for (_, run), _ in curves], _LEAST_MULTIPLE)
        )
        low, high = min(logs.min(), -0.01), max(logs.max(), 0.01)
        time = curves[0][0][1].bars.close_time
        across = np.interp(time, (time[0], time[-1]), (0, _WIDTH))
        lines = [
            (
                name,
                colour,
                " ".join(f"{across[at]:.1f},{down[at]:.1f}" for at in thinned(down, _POINTS)),
            )
            for ((name, _), colour), down in zip(
                curves, np.interp(logs, (low, high), (_HEIGHT, 0)), strict=True
            )
        ]
        shares = np.linspace(0, 1, 5)
        levels = [(_HEIGHT * it, f"{np.exp(high - it * (high - low)):.3g}×") for it in shares]
        days = [
            (_WIDTH * it, f"{to_datetime(int(time[0] + it * (time[-1] - time[0]))):%Y-%m-%d}")
            for it in shares
        ]
        return {"width": _WIDTH, "height": _HEIGHT, "lines": lines, "levels": levels, "days": days}


Cell: TypeAlias = str | Bullets | Table | EquityPlot


def to_fragment(blocks: Sequence[Cell]) -> str:
    return templates().get_template("notebook.html").render(blocks=blocks)


def field_tables(result: object) -> Iterator[Table]:
    """For a result without tables of its own: its single values, then each list of records."""
    yield from _tables(type(result).__name__, [plain(result) | {"notes": None}])


def _tables(title: str, records: Sequence[Mapping[str, Any]]) -> Iterator[Table]:
    flat = [_flat(record) for record in records]
    if header := tuple(dict.fromkeys(name for record in flat for name in record)):
        rows = tuple(tuple(record.get(name, "") for name in header) for record in flat)
        yield Table(title, header, rows, text_columns=len(header))
    for place, record in enumerate(records, 1):
        for name, value in record.items():
            if value and isinstance(value, list) and isinstance(value[0], dict):
                yield from _tables(name if len(records) == 1 else f"{name} of row {place}", value)


def _flat(record: Mapping[str, Any]) -> dict[str, str]:
    """A record's values as text. What is nested deeper than one plain record is left out."""
    cells: dict[str, str] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            if not any(isinstance(inner, dict | list) for inner in value.values()):
                cells |= {f"{name} {key}": text for key, text in _flat(value).items()}
        elif isinstance(value, list):
            if value and not isinstance(value[0], dict):
                cells[name] = "; ".join(map(str, value))
        elif value is not None:
            text = f"{value:.10g}" if isinstance(value, float) else str(value)
            cells[name] = text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
    return cells
