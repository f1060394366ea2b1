"""Importing files and frames into the store."""

from dataclasses import dataclass

from evopine.market.inventory import Stored
from evopine.market.merge import Change
from evopine.results import Result


@dataclass(frozen=True)
class Imported(Result):
    """What an import changed, what is now stored of those markets and series, and its remarks."""

    bars: tuple[Change, ...]
    series: tuple[Change, ...]
    stored: Stored
    notes: tuple[str, ...]
