"""What a live set records: which model trades each market, on what grounds, and every change."""

from typing import Literal

from pydantic import AwareDatetime, Field

from evopine.backtest.metrics import Metrics
from evopine.backtest.terms import Frozen, Thresholds
from evopine.market.span import Span
from evopine.strategy.provenance import DataRecord
from evopine.validation.levels import Levels
from evopine.validation.verdict import Decision

Action = Literal["promote", "refresh", "retire", "rollback", "restore"]


class Unseen(Frozen):
    """Out-of-sample figures beside both benchmarks, on the same bars and costs."""

    span: Span
    strategy: Metrics
    buy_and_hold: Metrics
    trend: Metrics


class PromotionRecord(Frozen):
    """What the gate last said of the recipe's walk-forward, and how it was let through."""

    decision: Decision
    reasons: tuple[str, ...]
    walk_forward: Unseen
    levels: Levels
    loosened: tuple[str, ...]
    override: str | None


class Entry(Frozen):
    """One market's live model.

    ``source`` is the refit that it is a copy of, relative to the workspace. ``tag_data`` is what the
    tag was pinned to, from which a deleted tag is restored. ``earlier`` has the results of the
    recipe's earlier live models. ``digests`` has each of its files as it was written.
    """

    tag: str
    since: AwareDatetime
    weights_sha256: str
    thresholds: Thresholds
    commission_pct: float
    source: str
    tag_data: DataRecord
    grounds: PromotionRecord
    earlier: tuple[Unseen, ...]
    digests: dict[str, str]

    @property
    def market(self) -> str:
        return self.tag_data.market


class Change(Frozen):
    """What the set ``number`` did to one market. Without a ``tag``, nothing was live after it."""

    number: int
    at: AwareDatetime
    action: Action
    market: str
    tag: str | None
    weights_sha256: str | None
    decision: Decision | None
    override: str | None
    loosened: tuple[str, ...]


class Index(Frozen):
    """Sets are numbered from 1; 0 is the empty set before them. A rollback returns to ``undo``."""

    format_version: Literal[1] = 1
    number: int = 0
    undo: int | None = None
    markets: dict[str, Entry] = Field(default_factory=dict)
    history: tuple[Change, ...] = ()
