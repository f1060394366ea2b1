"""What a reconciliation finds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from evopine.results import Result

Kind = Literal["bar", "column", "score", "position", "trade"]
"""In causal order: a difference of one kind can cause those of the later kinds."""

Cause = Literal[
    "timeframe",
    "timezone",
    "heikin_ashi",
    "other_market",
    "revised_bars",
    "missing_bar",
    "volume",
    "warm_up",
    "feed",
    "lag",
    "model",
    "thresholds",
    "near_threshold",
    "inputs",
    "fills_on_close",
    "slippage",
    "commission",
    "size",
    "lot",
    "tick",
    "stop_or_target",
    "margin",
]

Diagnosis = tuple[Cause, str]
"""A likely cause, and the same in plain words with its remedy."""


@dataclass(frozen=True)
class Mismatch:
    """``message`` is what was seen, at the bar that opens at ``time``. The cause is an inference.

    ``trade`` is TradingView's number, and None for a trade that only the model made.
    """

    kind: Kind
    time: datetime
    message: str
    cause: Cause
    explanation: str
    column: str | None = None
    trade: int | None = None


@dataclass(frozen=True)
class Tally:
    """Of ``compared`` bars, values or trades, ``matching`` agree."""

    kind: Kind
    compared: int
    matching: int


Outcome = tuple[Tally, Mismatch | None]
"""How many of one kind agree, and the first that does not."""


@dataclass(frozen=True)
class Compared:
    """One export. ``differences`` has the first of each kind, and ``notes`` what was left out.

    ``timezone`` is the zone in which its times were read, if they had none.
    """

    file: str
    holds: Literal["chart data", "trades"]
    timezone: str | None
    tallies: tuple[Tally, ...]
    differences: tuple[Mismatch, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Reconciliation(Result):
    """``passed`` says that something of the model's was compared, and that nothing differs."""

    passed: bool
    market: str
    weights_sha256: str
    first_difference: Mismatch | None
    files: tuple[Compared, ...]
    notes: tuple[str, ...] = ()
