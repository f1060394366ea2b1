"""How the files of earlier releases are read. Every stored JSON file passes through here.

Files are never rewritten: a record is brought up to date as it is read.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel

FORMAT_VERSION = 2

ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "DataRecord": {
        "bars_per_day": None,
        "legacy": True,
        "last_moves": (),
        "leader": None,
        "others": {},
        "parts": (),
    },
    "Costs": {"borrow_pct": None},
    "MarketCosts": {"tick_rule": "unrounded"},
    "Phase1Record": {"trainer": 1, "machine": None},
    "Recipe": {"rule": None, "learn": True, "leader": "auto", "portfolio": False, "shares": None},
    "Schema": {"rule": None, "leader": None},
}
"""By class, each field that was added after format version 1, with the value that behaves as the
releases without it did: ``{"Recipe": {"dropout": 0.0}}``. That value never changes, whatever becomes
of the field's default.
"""


def _fetched_assets(manifest: Mapping[str, Any]) -> dict[str, bool]:
    """Earlier releases took an asset with a tick and a lot for a fetched one."""
    ticks, lots = manifest.get("ticks"), manifest.get("lots")
    if not (isinstance(ticks, dict) and isinstance(lots, dict)):
        return {}
    return {asset: True for asset in ticks if asset in lots}


DERIVED_FIELDS: dict[str, dict[str, Callable[[Mapping[str, Any]], Any]]] = {
    "Manifest": {"fetched": _fetched_assets},
}
"""By class, each added field whose earlier value follows from the rest of the record."""


@cache
def earlier_values(kind: type[BaseModel]) -> Mapping[str, Any]:
    """What the added fields of ``kind``, its own or inherited, stood at before they existed."""
    tables = (ADDED_FIELDS.get(base.__name__, {}) for base in reversed(kind.__mro__))
    return {name: value for table in tables for name, value in table.items()}


def migrate(kind: type[BaseModel], stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored record, as today's ``kind`` takes it."""
    rules = DERIVED_FIELDS.get(kind.__name__, {}).items()
    derived = {name: rule(stored) for name, rule in rules if name not in stored}
    return {**earlier_values(kind), **derived, **stored}
