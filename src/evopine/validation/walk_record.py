"""A finished walk-forward as it is stored: its windows and the signals of their unseen bars."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AwareDatetime, Field, model_validator

from evopine.arrays import Bytes
from evopine.backtest.broker import BrokerInputs, broker_inputs
from evopine.backtest.signals import sized_inputs
from evopine.backtest.simulation import Simulation
from evopine.backtest.terms import Costs, Frozen, Thresholds, TradeOptions
from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.span import Span
from evopine.market.timeframe import to_seconds
from evopine.workspace.documents import read_document

_DIGITS = np.frombuffer(b"0123456789abcdef", dtype=np.uint8)


class Predictions(Frozen):
    """One model on the bars of its test window: ``signals`` has a hexadecimal digit for each."""

    weights_sha256: str
    thresholds: Thresholds
    trading: TradeOptions
    signals: Annotated[str, Field(pattern="^[0-9a-f]+$")]


class WalkWindow(Frozen):
    """``trained`` ends where ``tested`` begins."""

    trained: Span
    tested: Span
    inactive: tuple[str, ...]
    ensemble: Predictions
    seeds: dict[int, Predictions]

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        # One signal too few would move all the later ones onto earlier bars.
        if {len(leg.signals) for leg in (self.ensemble, *self.seeds.values())} != {
            self.tested.bars
        }:
            raise ValueError("its signals do not match its bars")
        return self

    def leg(self, seed: int | None) -> Predictions:
        return self.ensemble if seed is None else self.seeds[seed]


class WalkRecord(Frozen):
    """``method`` names the recipe that was judged. ``digest`` covers the bars from ``first_bar``."""

    format_version: Literal[1] = 1
    method: str
    swept: bool
    start: date
    step_months: int
    costs: Costs
    min_trades: int
    first_bar: AwareDatetime
    digest: str
    windows: tuple[WalkWindow, ...] = Field(min_length=1)

    @property
    def span(self) -> Span:
        tested = [window.tested for window in self.windows]
        return Span(tested[0].start, tested[-1].end, sum(span.bars for span in tested))

    def caveats(self, name: str, always_inactive: tuple[str, ...]) -> list[str]:
        """Columns that only some windows had to do without."""
        return [
            f"{name}, tested {window.tested}: these columns had no data yet, and were inactive: "
            f"{', '.join(early)}."
            for window in self.windows
            if (early := [column for column in window.inactive if column not in always_inactive])
        ]

    def tracks(self, stored: Bars) -> dict[int | None, Simulation]:
        """The stitched track of each seed, and under None the ensemble's, on the ``stored`` bars."""
        first, stop = (stored.index_at(to_seconds(at)) for at in (self.first_bar, self.span.end))
        bars = stored[first:stop]
        if bars.digest() != self.digest:
            raise InputError(
                f"The bars of {bars.market} have changed since this walk-forward of {self.span}: "
                "run `evopine walkforward` again, under a new tag if it asks for one."
            )
        window = range(len(bars) - self.span.bars, len(bars))
        tapes: dict[tuple[TradeOptions, ...], BrokerInputs] = {}
        tracks = {}
        for seed in (None, *self.windows[0].seeds):
            legs = [each.leg(seed) for each in self.windows]
            options = tuple(leg.trading for leg in legs)
            if options not in tapes:
                tapes[options] = _stitched_tape(bars, window, legs)
            signals = _decoded("0" * window.start + "".join(leg.signals for leg in legs))
            tracks[seed] = Simulation(
                bars, tapes[options], signals, window, self.costs, self.min_trades
            )
        return tracks


def walk_path(market_folder: Path, *, swept: bool) -> Path:
    return market_folder / "walkforward" / ("swept.json" if swept else "result.json")


def load_walk(path: Path) -> WalkRecord:
    remedy = "delete it and run `evopine walkforward` again"
    return read_document(path, WalkRecord, "walk-forward file", remedy)


def encoded(signals: Bytes) -> str:
    return _DIGITS[signals].tobytes().decode()


def _decoded(digits: str) -> Bytes:
    return np.searchsorted(_DIGITS, np.frombuffer(digits.encode(), dtype=np.uint8)).astype(np.uint8)


def _stitched_tape(bars: Bars, window: range, legs: list[Predictions]) -> BrokerInputs:
    """Each entry is sized and protected by the options of the model that signalled it."""
    tape, start = broker_inputs(bars, 0.0, 0.0, 0.0), window.start
    for leg in legs:
        own, rows = sized_inputs(bars, leg.trading), slice(start, start + len(leg.signals))
        tape.share[rows], tape.stop[rows] = own.share[rows], own.stop[rows]
        tape.target[rows] = own.target[rows]
        start = rows.stop
    return tape
