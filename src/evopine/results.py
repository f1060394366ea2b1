"""What all results share: their JSON, and their view in a notebook."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from importlib import import_module
from typing import Any


class Result:
    """What a public function returns. Its views lie above it, and load when a notebook asks."""

    def _repr_html_(self) -> str:
        return str(import_module("evopine.report.notebook").to_html(self))

    def _ipython_display_(self) -> None:
        # Jupyter draws a chart offline only as an output of its own, and _repr_html_ gives just one.
        bundles = import_module("evopine.report.notebook").mime_bundles(self)
        import_module("IPython.display").display(*bundles, raw=True)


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
        shown = (each.name for each in fields(value) if each.metadata.get("json", True))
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
    """Write a result as the ``--json`` option of its command does.

    Args:
        value: A result of any public function, or a part of one.

    Returns:
        Indented JSON. Times are ISO 8601 in UTC, and a number that is not finite is ``null``.

    Example:
        >>> import evopine, json
        >>> json.loads(evopine.to_json(evopine.Levels()))["timing_p"]
        0.05
    """
    return json.dumps(plain(value), indent=2, allow_nan=False)
