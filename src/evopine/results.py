"""Result objects as the plain values that JSON holds."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

BULKY = {"json": False}
"""Metadata for a dataclass field, such as an equity curve, that is left out of JSON."""


def plain(value: Any) -> Any:
    """``value`` as dicts, lists, text and finite numbers. A field named ``is_`` becomes ``is``."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    if is_dataclass(value):
        shown = [field.name for field in fields(value) if field.metadata.get("json", True)]
        return {name.rstrip("_"): plain(getattr(value, name)) for name in shown}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return str(value)


def to_json(value: Any) -> str:
    """``value`` as indented, strictly valid JSON."""
    return json.dumps(plain(value), indent=2, allow_nan=False)
