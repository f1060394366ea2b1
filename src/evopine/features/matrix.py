"""The feature matrix: a schema's columns on one market's bars."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.features.compute import run_steps
from evopine.features.inputs import (
    first_true,
    market_waits,
    require_inputs,
    require_no_gap,
    require_ready_made,
    staleness,
)
from evopine.features.plan import (
    aligned_steps,
    expression_plan,
    read_steps,
    schema_plan,
    warmup_bars,
)
from evopine.features.schema import Schema
from evopine.features.steps import BAR, RELEASED
from evopine.market.bars import Bars
from evopine.market.series import Series
from evopine.market.timeframe import iso_time


def evaluate(expression: str, bars: Bars) -> Floats:
    """Compute one expression of the feature language on a market's bars.

    Args:
        expression: Reads prices and volume. ``evopine.list_operators`` lists what it may call.
            ``market`` reads ``bars.others``, and ``leader(x)`` is ``x``.
        bars: As from ``evopine.load_bars``.

    Returns:
        A value for each bar's close, NaN where Pine gives ``na``. A condition gives 1 or 0.

    Example:
        >>> import evopine.features.matrix
        >>> bars = evopine.synthetic_market(years=1).bars
        >>> evopine.features.matrix.evaluate("sma(close / close, 3)", bars)[:4].tolist()
        [nan, nan, 1.0, 1.0]
    """
    if not isinstance(bars, Bars):
        raise InputError("evaluate takes the bars of load_bars: store a frame with import_data.")
    graph, result = expression_plan(expression, bars.timeframe)
    values = dict(run_steps(graph, [result], bars, {}))[result]
    return np.full(len(bars), values, dtype=np.float64)


def inactive_columns(
    schema: Schema, training_bars: Bars, series: Mapping[str, Series]
) -> tuple[int, ...]:
    """The columns that training cannot learn from, and that therefore stay zero for good.

    They read a series or ready-made column that has no usable value by the last of these bars, or
    volume that the bars lack.
    """
    graph, results, reads = schema_plan(schema, training_bars.timeframe)
    require_ready_made(schema.ready_made, training_bars)
    inputs = dict.fromkeys(step for steps in reads for step in steps)
    present = [step for step in inputs if step.kind != RELEASED or step.name in series]
    usable = {
        step
        for step, values in run_steps(graph, present, training_bars, series)
        if (_has_volume(values) if step.kind == BAR else np.isfinite(values).any())
    }
    return tuple(place for place in range(len(results)) if not usable.issuperset(reads[place]))


def build_features(
    schema: Schema,
    bars: Bars,
    series: Mapping[str, Series],
    inactive: Collection[int] = (),
    *,
    allow_stale: bool = False,
) -> Floats:
    """One finite row for each bar, as known at its close.

    A column is zero if it is inactive, while it warms up, and before its series or ready-made
    column begins. So is one that has no value because another market has not yet warmed up. Any
    other missing value is an ``InputError``. So is a stale feed, unless its last value is allowed.
    """
    matrix = np.empty((len(bars), len(schema.computed)))
    each = column_values(schema, bars, series, inactive, allow_stale=allow_stale)
    for place, values in enumerate(each):
        matrix[:, place] = values
    return matrix


def defined_columns(
    schema: Schema,
    bars: Bars,
    series: Mapping[str, Series],
    inactive: Collection[int] = (),
    *,
    allow_stale: bool = False,
) -> Floats:
    """``build_features`` with one row for each column, and NaN in place of the zeros it adds."""
    columns = np.empty((len(schema.computed), len(bars)))
    each = column_values(schema, bars, series, inactive, allow_stale=allow_stale, missing=np.nan)
    for place, values in enumerate(each):
        columns[place] = values
    return columns


def column_values(
    schema: Schema,
    bars: Bars,
    series: Mapping[str, Series],
    inactive: Collection[int] = (),
    *,
    allow_stale: bool = False,
    missing: float = 0.0,
) -> Iterator[Floats]:
    """The columns of ``build_features`` one at a time, with ``missing`` for the zeros that it adds."""
    graph, results, reads = schema_plan(schema, bars.timeframe)
    active = [place for place in range(len(results)) if place not in inactive]
    inputs = list(dict.fromkeys(step for place in active for step in reads[place]))
    if len(bars) <= (warmup := warmup_bars(schema, bars.timeframe)):
        raise InputError(
            f"{bars.market} has too little history: {len(bars):,} bars, and the schema "
            f"{schema.name!r} warms up for {warmup:,}. Import or fetch more."
        )
    for stale in () if allow_stale else staleness(schema, inactive, bars, series):
        raise InputError(stale.why(first_true(stale.bars)))
    require_inputs(graph, inputs, bars, series)
    waits = market_waits(read_steps(schema, bars.timeframe, inactive), bars)

    # A column's inputs come just before it, so that few arrays are held at once.
    wanted = [step for place in active for step in (*reads[place], results[place])]
    computed = (values for _, values in run_steps(graph, wanted, bars, series))
    for place, (column, result) in enumerate(zip(schema.computed, results, strict=True)):
        if place in inactive:
            yield np.full(len(bars), missing)
            continue
        began = max((first_true(np.isfinite(next(computed))) for _ in reads[place]), default=0)
        values = np.full(len(bars), next(computed), np.float64)
        late = [waits[step] for step in aligned_steps(graph, [result])] if waits else []
        settled = max(max([began, *late]) + result.warmup, schema.min_warmup_bars)
        if column.source is not None:
            require_no_gap(column.source, graph.dependencies([result]), bars)
        if not (defined := np.isfinite(values[settled:])).all():
            raise InputError(
                f"The column {column.name!r} has no value at "
                f"{iso_time(bars.time[settled + first_true(~defined)])} on {bars.market}: "
                "keep log and sqrt to positive numbers, or wrap it in nz() to make such bars zero."
            )
        values[:began] = missing
        early = values[began:settled]
        early[~np.isfinite(early)] = missing
        yield values


def _has_volume(volume: Floats) -> bool:
    return bool(np.isfinite(volume).all() and volume.any())
