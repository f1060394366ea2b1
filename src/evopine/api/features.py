"""Looking at a schema, proving it on stored data, and drafting one for the user's own columns."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from evopine import progress
from evopine.api.arguments import Names, listed
from evopine.api.defaults import schema_for
from evopine.errors import InputError
from evopine.features.check import TOLERANCE, SchemaCheck, check_market
from evopine.features.draft import Drafted, draft_columns, draft_text
from evopine.features.listing import ListedColumn, ListedOperator, OperatorListing, SchemaListing
from evopine.features.matrix import column_needs, warmup_bars
from evopine.features.operators import FORMULAS, OPERATORS
from evopine.features.schema import MAX_COLUMNS, Schema, load_schema, require_column, schema_path
from evopine.market.bars import Bars
from evopine.market.files.dated import Hints
from evopine.market.files.formats import read_table
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.reader import read_contents
from evopine.market.files.unpack import unpack
from evopine.market.market import Market
from evopine.market.names import asset_name
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe
from evopine.pine.features import columns_without_pine
from evopine.runs.loading import load_market
from evopine.workspace.atomic import write_text
from evopine.workspace.layout import Workspace, WorkspaceLike

_USUAL_TIMEFRAMES = ("1H", "2H", "4H", "6H", "12H", "1D")
_UNNAMED = "MY_EXPORT"


def list_features(
    schema: str | Path | None = None, *, workspace: WorkspaceLike = None
) -> SchemaListing:
    """A built-in schema or a TOML file, with every expression checked."""
    schema = schema_for(schema)
    loaded = load_schema(schema)
    warmups = {tf: warmup_bars(loaded, Timeframe.parse(tf)) for tf in _USUAL_TIMEFRAMES}
    columns = (
        ListedColumn(each.name, each.family, each.expression, each.source, needs, each.lean)
        for each, needs in zip(loaded.columns, column_needs(loaded), strict=True)
    )
    return SchemaListing(
        name=loaded.name,
        path=schema_path(schema),
        columns_sha256=loaded.columns_sha256,
        columns=tuple(columns),
        unique_features=len(set(loaded.columns)),
        families=dict(Counter(column.family for column in loaded.columns)),
        terms=loaded.terms,
        series=loaded.series,
        warmup_bars=warmups,
        without_pine=columns_without_pine(loaded),
    )


def list_operators() -> OperatorListing:
    """The named operators of the language, in alphabetical order."""
    meanings = {name: (each.parameters, each.pine) for name, each in OPERATORS.items()}
    meanings |= {name: (each.parameters, each.expression) for name, each in FORMULAS.items()}
    return OperatorListing(
        tuple(
            ListedOperator(
                f"{name}({', '.join(parameters.split())})" if parameters else name,
                meaning.replace("{", "").replace("}", ""),
            )
            for name, (parameters, meaning) in sorted(meanings.items())
            if name.isidentifier() and name not in ("and", "or", "not")
        )
    )


def check_features(
    schema: str | Path | None = None,
    *,
    assets: Names | None = None,
    tfs: Names | None = None,
    workspace: WorkspaceLike = None,
) -> SchemaCheck:
    """Show each column's coverage, and prove that none looks ahead or outlasts its warm-up.

    Without ``assets``, every stored market that the schema can run on is checked; without ``tfs``,
    each on its stored timeframes.
    """
    loaded, home = load_schema(schema_for(schema)), Workspace.at(workspace)
    checks = []
    for asset, tf in _markets(loaded, assets, tfs, home):
        market = load_market(home, Market.of(asset, tf), loaded)
        needed = warmup_bars(loaded, market.bars.timeframe) + 2
        if assets is None and len(market.bars) < needed:
            progress.note(f"Skipped {market.bars.market}: the check needs {needed:,} bars.")
        else:
            checks.append(check_market(loaded, market.bars, market.series))
    if not checks:
        raise InputError(
            f"No stored market has the history and the columns that the schema {loaded.name!r} "
            "needs: get one with `evopine data fetch` or `evopine data import FILE`."
        )
    passed = not any(check.failures for check in checks)
    return SchemaCheck(loaded.name, TOLERANCE, tuple(checks), passed)


def draft_features(
    file: str | Path,
    *,
    out: str | Path = "schema.toml",
    without: Sequence[str] = (),
    tf: str | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal: DecimalMark | None = None,
    workspace: WorkspaceLike = None,
) -> Drafted:
    """Write a schema that reads the ready-made columns of ``file``. ``out`` must not exist yet.

    The file is read as ``import_data`` reads it, with the same options, and is not stored.
    ``without`` names columns to leave out, such as another model's score.
    """
    file, out = Path(file).expanduser(), Path(out).expanduser()
    if out.exists():
        raise InputError(f"{out} exists, and may hold your edits: pass another --out file.")
    home = Workspace.at(workspace)
    home.check_outside(out)
    timeframe = None if tf is None else Timeframe.parse(tf)
    hints = Hints(_UNNAMED, timeframe, timezone=timezone, day_first=day_first, decimal=decimal)
    bars, asset = _read_export(file, hints)
    for title in without:
        require_column(title, bars.ready_made, "give --without titles of the file's own columns")
    if not 0 < (count := len(set(bars.ready_made) - set(without))) <= MAX_COLUMNS:
        raise InputError(
            f"{file} has {count} columns besides time, prices and volume, and a "
            f"schema takes 1 to {MAX_COLUMNS}: export the chart with your features plotted on it."
        )
    columns = draft_columns(bars, without)
    if not any(column.used for column in columns):
        raise InputError(
            f"Every column of {file} seems to know the future; {columns[0].source!r} "
            f"{columns[0].note}. Remove plot offsets and lookahead, and export it again."
        )
    holders = (
        one.asset
        for one in Store(home).inventory().bars
        if one.tf == str(bars.timeframe) and set(bars.ready_made) <= set(one.ready_made)
    )
    write_text(out, draft_text(out.stem, columns))
    return Drafted(out, file, asset, str(bars.timeframe), columns, next(holders, None))


def _markets(
    schema: Schema, assets: Names | None, tfs: Names | None, home: Workspace
) -> list[tuple[str, str]]:
    store = Store(home)
    stored = store.inventory().bars
    if assets is None:
        stored = tuple(one for one in stored if set(schema.ready_made) <= set(one.ready_made))
    names = [one.asset for one in stored] if assets is None else listed(assets, "--assets")
    markets = []
    for name in dict.fromkeys(names):
        own = [one.tf for one in stored if one.asset == asset_name(name)]
        # An asset that is not stored is tried on some timeframe, so that the store explains.
        for tf in listed(tfs, "--tfs") if tfs is not None else own or ["1D"]:
            if assets is not None or store.has_bars(name, Timeframe.parse(tf)):
                markets.append((name, tf))
    return markets


def _read_export(path: Path, hints: Hints) -> tuple[Bars, str | None]:
    files = list(unpack(path))
    if len(files) > 1:
        raise InputError(f"{path} holds {len(files)} files: unpack it and pass one of them.")
    table = read_table(files[0].content, files[0].label)
    found = read_contents(table, hints, file_name=files[0].name, saved_at=files[0].saved_at)
    for note in found.notes:
        progress.note(note)
    return found.bars[0], found.named_asset
