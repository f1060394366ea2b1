"""A first schema for a file's ready-made columns, for the user to edit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evopine import progress
from evopine.arrays import Floats
from evopine.errors import InputError
from evopine.features.lookahead import find_leak
from evopine.features.schema import MAX_COLUMNS, require_column
from evopine.market.bars import Bars
from evopine.market.files.dated import Hints
from evopine.market.files.reader import read_file
from evopine.market.files.unpack import unpack
from evopine.market.inventory import Stored
from evopine.market.store import Store
from evopine.results import Result

FAMILY = "unassigned"
SCALE_BARS = 250

_DRAFTED = re.compile(r"(value|nz\(value\))|tanh\(zscore\((value|nz\(value\)), [0-9]+\) / 2\)")

_HEAD = """\
# Drafted by `evopine features draft`. It trains as it is. Worth editing:
#   family      The grouped structures give each family rows of its own.
#   expression  How the file's column, `value`, is scaled. Without one it is used as it is.
#   pine        Add the Pine expression that made the column; `pine export` needs it.
# To add these columns to the built-in ones, write extends = "default" or "price" above the name.
# Delete the columns that the network should not see. Another model's score is one: it knows the
# bars that it was trained on, and would carry them into the walk-forward.
"""


@dataclass(frozen=True)
class DraftColumn:
    """How one ready-made column is read. ``note`` says why, if it is not read as it is.

    A column that is not ``used`` is written as a comment.
    """

    source: str
    expression: str | None = None
    note: str = ""
    warmup_bars: int = 0
    used: bool = True


@dataclass(frozen=True)
class Drafted(Result):
    """The schema written to ``path``. ``asset`` is the market that the file names, if any.

    ``stored_as`` is an asset that holds these columns already.
    """

    path: Path
    file: Path
    asset: str | None
    tf: str
    columns: tuple[DraftColumn, ...]
    stored_as: str | None


def read_chart(file: Path, hints: Hints, store: Store) -> tuple[Bars, str | None]:
    """The bars in one exported file, or the stored ones of its columns, and their asset if known."""
    files = list(unpack(file))
    if len(files) > 1:
        raise InputError(f"{file} holds {len(files)} files: unpack it and pass one of them.")
    # With a name, the file is read as bars even if it does not name its market.
    found = read_file(files[0], replace(hints, asset="MY_EXPORT"))
    for note in found.notes:
        progress.note(note)
    if found.columns is None:
        return found.bars[0], found.named_asset
    titles = [name for name in found.columns.rows.columns if name != "volume"]
    for one in store.inventory().bars:
        if found.columns.fits(one.market.timeframe) and set(titles) <= set(one.ready_made):
            bars = store.bars(one.market, alone=True)
            return replace(bars, ready_made={it: bars.ready_made[it] for it in titles}), one.asset
    raise InputError(
        f"{file} has no open, high, low and close, and no stored bars have its columns: run "
        "`evopine data import FILE --asset NAME` first, or name its prices with --map TITLE=FIELD."
    )


def draft_columns(file: Path, bars: Bars, without: Collection[str]) -> tuple[DraftColumn, ...]:
    """An expression for each ready-made column of ``file``, which keeps it within about ±1."""
    for title in without:
        require_column(title, bars.ready_made, "give --without titles of the file's own columns")
    wanted = [source for source in bars.ready_made if source not in without]
    if not 0 < len(wanted) <= MAX_COLUMNS:
        raise InputError(
            f"{file} has {len(wanted)} columns besides time, prices and volume, and a "
            f"schema takes 1 to {MAX_COLUMNS}: export the chart with your features plotted on it."
        )
    columns = tuple(_draft(source, bars) for source in wanted)
    if not any(column.used for column in columns):
        raise InputError(
            f"Every column of {file} seems to know the future; {columns[0].source!r} "
            f"{columns[0].note}. Remove plot offsets and lookahead, and export it again."
        )
    return columns


def stored_asset(stored: Stored, bars: Bars) -> str | None:
    """An asset that is stored with the timeframe and the ready-made columns of ``bars``."""
    alike = (one for one in stored.bars if one.market.timeframe == bars.timeframe)
    return next((one.asset for one in alike if set(bars.ready_made) <= set(one.ready_made)), None)


def draft_text(name: str, columns: Sequence[DraftColumn]) -> str:
    """The TOML of a schema of ``columns``."""
    warmup = max(column.warmup_bars for column in columns)
    lines = [f"{_HEAD}name = {_toml_string(name)}", f"min_warmup_bars = {warmup}"]
    for column in columns:
        title = _toml_string(column.source)
        table = ["[[columns]]", f"name = {title}", f'family = "{FAMILY}"', f"source = {title}"]
        if column.expression:
            table.append(f'expression = "{column.expression}"')
        lines += ["", f"# This column {column.note}."] if column.note else [""]
        lines += table if column.used else [f"# {line}" for line in table]
    return "\n".join(lines) + "\n"


def draft_unscaled(source: str, values: Floats) -> DraftColumn:
    """A column whose expression changes none of its values."""
    return _draft_expression(source, values, scale=False)


def is_drafted(expression: str | None) -> bool:
    """Whether a draft could have written ``expression``, so that the user did not choose it."""
    return expression is None or bool(_DRAFTED.fullmatch(expression))


def _draft(source: str, bars: Bars) -> DraftColumn:
    values = bars.ready_made[source]
    if found := find_leak(values, bars):
        return DraftColumn(source, note=f"{found}, so it is left out", used=False)
    return _draft_expression(source, values, scale=True)


def _draft_expression(source: str, values: Floats, *, scale: bool) -> DraftColumn:
    known = np.isfinite(values)
    if not known.any():
        return DraftColumn(source, note="is empty, so it stays inactive")
    began = warmup = int(known.argmax())
    expression, notes = "value", []
    if gaps := np.count_nonzero(~known[began:]):
        expression, warmup = "nz(value)", 0
        notes.append(f"has no value on {gaps:,} bars after its first, and nz() reads those as zero")
    # The held-out bars are at most the last quarter, and must not decide the scaling.
    early = slice(max(3 * len(values) // 4, began + 1))
    if scale and np.abs(values[early][known[early]]).max() > 1 + 1e-9:
        length = max(min(SCALE_BARS, len(values) // 4), 2)
        expression, warmup = f"tanh(zscore({expression}, {length}) / 2)", warmup + length - 1
        notes.append(f"goes beyond ±1, so it is scaled by its own last {length} bars")
    if began > len(values) / 4 and not gaps:
        warmup = 0
        notes.append(f"begins after {began:,} bars, and is zero until then")
    return DraftColumn(
        source, None if expression == "value" else expression, "; it ".join(notes), warmup
    )


def _toml_string(text: str) -> str:
    """A TOML string."""
    plain = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(plain)}"'
