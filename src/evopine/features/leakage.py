"""The leakage test of a schema's ready-made columns and outside series.

They were made elsewhere, so cutting off later data proves nothing about them. All that can be asked
is whether they predict returns better than an honest input does.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from evopine.arrays import Floats
from evopine.features.compute import as_published
from evopine.features.lookahead import Leak, find_leak
from evopine.features.plan import column_needs, used_series
from evopine.features.schema import Schema
from evopine.market.bars import Bars
from evopine.market.series import Series
from evopine.memo import Memo
from evopine.workspace.digests import digest_of

InputKind = Literal["ready-made column", "series"]


@dataclass(frozen=True)
class LeakingInput:
    """An input that seems to know the future, and the schema's active ``columns`` that read it."""

    kind: InputKind
    name: str
    columns: tuple[str, ...]
    leak: Leak

    @property
    def remedy(self) -> str:
        if self.kind == "series":
            return (
                f"date each value of {self.name} by the last day that it covers, or raise its "
                "lag_days in the schema"
            )
        return "look for a plot offset, a repainting pivot or lookahead in its script"

    def __str__(self) -> str:
        return f"The {self.kind} {self.name!r} {self.leak}: {self.remedy}."


def leaking_inputs(
    schema: Schema,
    bars: Bars,
    series: Mapping[str, Series],
    inactive: Collection[int] = (),
    known: Memo | None = None,
) -> tuple[LeakingInput, ...]:
    """Test each input of the active columns as the bars see it, so a series after its lag.

    An input that is not there is passed over: building the features reports that. ``known`` keeps
    the answers for the next schema that reads the same.
    """
    where = None if known is None else (bars.market, bars.digest())

    def leak_of(values: Floats) -> Leak | None:
        if known is None:
            return find_leak(values, bars)
        return known.get((where, digest_of(values.tobytes())), lambda: find_leak(values, bars))

    columns = zip(schema.computed, column_needs(schema), strict=True)
    active = [pair for place, pair in enumerate(columns) if place not in inactive]
    found = []
    for name in schema.ready_made:
        readers = tuple(
            it.name for it, needs in active if it.source in (name, None) and name in needs
        )
        is_read = readers and name in bars.ready_made
        if is_read and (leak := leak_of(bars.ready_made[name])):
            found.append(LeakingInput("ready-made column", name, readers, leak))
    for declared in used_series(schema, inactive):
        if (one := series.get(declared.name)) is None:
            continue
        if leak := leak_of(as_published(one.value, declared, one, bars)):
            readers = tuple(it.name for it, needs in active if declared.name in needs)
            found.append(LeakingInput("series", declared.name, readers, leak))
    return tuple(found)
