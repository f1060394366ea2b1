"""The verdict on one or more scripts."""

from dataclasses import dataclass
from pathlib import Path

from evopine.pine.verify import Difference, Parity
from evopine.results import Result


@dataclass(frozen=True)
class Verified:
    """``script`` is None for a strategy that has not been exported, and was made for this run."""

    name: str
    script: Path | None
    parity: Parity


@dataclass(frozen=True)
class Verification(Result):
    """The worst differences, and the sums of trades, over all ``models``."""

    passed: bool
    max_feature_difference: float
    max_score_difference: float
    trades: int
    matching_trades: int
    first_difference: Difference | None
    runtime: str
    models: tuple[Verified, ...]
    notes: tuple[str, ...]
