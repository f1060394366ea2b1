"""What a schema holds, and what the language offers."""

from dataclasses import dataclass
from pathlib import Path

from evopine.market.catalog import SeriesDeclaration
from evopine.results import Result


@dataclass(frozen=True)
class ListedColumn:
    """One column. ``needs`` names the series, ready-made column or volume that it reads."""

    name: str
    family: str
    expression: str | None
    source: str | None
    needs: tuple[str, ...]
    lean: float


@dataclass(frozen=True)
class SchemaListing(Result):
    """A schema. ``families`` counts columns, and ``warmup_bars`` goes by timeframe."""

    name: str
    path: Path
    columns_sha256: str
    columns: tuple[ListedColumn, ...]
    unique_features: int
    families: dict[str, int]
    terms: dict[str, str]
    series: tuple[SeriesDeclaration, ...]
    warmup_bars: dict[str, int]
    without_pine: tuple[str, ...]


@dataclass(frozen=True)
class ListedOperator:
    """How an operator is called, and its Pine or its definition in the language."""

    call: str
    meaning: str


@dataclass(frozen=True)
class OperatorListing(Result):
    operators: tuple[ListedOperator, ...]
