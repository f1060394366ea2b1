"""The schema that feeds an imported network what it was trained on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import ValidationError

from evopine import progress
from evopine.arrays import Floats
from evopine.errors import InputError, first_problem
from evopine.features.draft import FAMILY, draft_unscaled, is_drafted
from evopine.features.schema import Column, Schema, require_column
from evopine.market.bars import VALUE_COLUMNS, Bars
from evopine.market.timeframe import iso_time


def score_schema(bars: Bars, title: str) -> Schema:
    """One column: the score as it is stored. Bars before its first value are not traded."""
    known = np.isfinite(bars.ready_made[title])
    began = int(known.argmax())
    if not known[began:].all():
        # Zero would be a score like any other, and so a signal that was never given.
        missing = iso_time(bars.time[began + int(known[began:].argmin())])
        raise InputError(
            f"The score column {title!r} of {bars.market} has no value at {missing}: import an "
            "export that has a score on every bar after its first."
        )
    column = Column(name=title, family="score", source=title)
    return Schema(name="score", columns=(column,), min_warmup_bars=began)


def input_schema(
    bars: Bars,
    schema: Schema | None,
    names: Sequence[str],
    *,
    score_column: str | None,
    scaled: bool | None,
) -> Schema:
    """The columns ``names``, or else all but the score, of ``schema`` or else of the stored ones.

    A schema's expressions on ready-made columns count only if ``scaled``.
    """
    stored = (Column(name=title, family=FAMILY, source=title) for title in bars.ready_made)
    offered = list(schema.columns if schema else stored)
    if names:
        columns = list(_columns_named(names, offered))
    else:
        columns = [each for each in offered if not score_column or each.source != score_column]
    if not columns:
        raise InputError(
            f"{bars.market} has no ready-made columns: import the export that holds them, or pass "
            "--schema."
        )
    warmup = schema.min_warmup_bars if schema else 0
    if not (schema and scaled):
        columns, unscaled_warmup = _as_stored(bars, columns, sure=scaled is False)
        drafted = schema is None or all(column.source for column in columns)
        warmup = unscaled_warmup if drafted else max(warmup, unscaled_warmup)
    given = dict(schema) if schema else {"name": "imported"}
    try:
        return Schema(**given | {"columns": columns, "routing": None, "min_warmup_bars": warmup})
    except ValidationError as error:
        raise InputError(f"These columns make no schema ({first_problem(error)}).") from error


def _columns_named(names: Sequence[str], offered: Sequence[Column]) -> Iterator[Column]:
    """A name's second use, and pandas' ``name.1``, mean the stored ``name_2`` if there is one."""
    known = {name: Column(name=name, family="price", expression=name) for name in VALUE_COLUMNS}
    known |= {column.source: column for column in reversed(offered) if column.source}
    known |= {column.name: column for column in offered}
    uses = Counter[str]()
    for name in names:
        uses[name] += 1
        repeat = f"{name}_{uses[name]}"
        if name not in known and (numbered := re.fullmatch(r"(.+)\.([0-9]{1,4})", name)):
            repeat = f"{numbered[1]}_{int(numbered[2]) + 1}"
        elif uses[name] == 1 or repeat in names:
            repeat = name
        found = repeat if repeat in known else name
        require_column(found, known, "list the network's inputs, in order, with --columns")
        yield known[found]


def _as_stored(bars: Bars, columns: Sequence[Column], *, sure: bool) -> tuple[list[Column], int]:
    """``columns`` without any scaling of the ready-made ones, and the warm-up that these need."""
    plain, warmups, dropped, gappy = [], [0], [], []
    for column in columns:
        if column.source is None:
            plain.append(column)
            continue
        require_column(column.source, bars.ready_made, f"import it into {bars.market}")
        if not (sure or is_drafted(column.expression)):
            raise InputError(
                f"The schema reads {column.name!r} as {column.expression!r}: pass --scaled if your "
                "network was fed that, or --unscaled if it was fed the stored values."
            )
        values = bars.ready_made[column.source]
        if column.expression not in (None, "value", "nz(value)"):
            dropped.append(column.name)
        # Any other gap is an error: the export may only have ended before the stored bars do.
        filled = "nz(value)" in (column.expression or "") or _is_marker(values)
        if filled:
            gappy.append(column.name)
        plain.append(column.model_copy(update={"expression": "nz(value)" if filled else None}))
        warmups.append(draft_unscaled(column.source, values).warmup_bars)
    if dropped:
        progress.note(f"Fed as stored, without the schema's scaling: {', '.join(dropped)}.")
    if gappy:
        progress.note(f"Gaps are fed as zero in: {', '.join(gappy)}.")
    return plain, max(warmups)


def _is_marker(values: Floats) -> bool:
    """Whether it is empty on most bars between its first and last value, as a plotted shape is."""
    rows = np.flatnonzero(np.isfinite(values))
    return len(rows) == 1 or (len(rows) > 1 and bool(2 * len(rows) <= np.ptp(rows)))
