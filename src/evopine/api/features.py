"""Listing a schema, checking it on stored data, and drafting one for the user's own columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from evopine.api.arguments import Names, listed
from evopine.api.defaults import schema_for
from evopine.errors import InputError
from evopine.features.check import SchemaCheck, check_schema
from evopine.features.draft import Drafted, draft_columns, draft_text, read_chart, stored_asset
from evopine.features.listing import (
    OperatorListing,
    SchemaListing,
    describe_operators,
    describe_schema,
)
from evopine.features.schema import load_schema
from evopine.features.schema_file import schema_path
from evopine.market.files.dated import Hints
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.titles import parse_map
from evopine.market.leaders import AUTO, leader_option
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe
from evopine.market.weeks import Weekday
from evopine.workspace.atomic import write_text
from evopine.workspace.layout import Workspace, WorkspaceLike


def list_features(
    schema: str | Path | None = None, *, workspace: WorkspaceLike = None
) -> SchemaListing:
    """List a schema's columns, with every expression checked.

    Args:
        schema: ``"default"``, ``"price"`` or a TOML file. Otherwise the one that a new run would use.
        workspace: Not read.

    Returns:
        The columns, the series that they read, and the warm-up on the usual timeframes.

    Example:
        >>> import evopine
        >>> len(evopine.list_features("default").columns)
        55
    """
    schema = schema_for(schema)
    return describe_schema(load_schema(schema), schema_path(schema))


def list_operators() -> OperatorListing:
    """List the named operators of the expression language.

    Returns:
        How each is called, and its Pine or its definition, in alphabetical order.

    Example:
        >>> import evopine
        >>> evopine.list_operators().operators[0]
        ListedOperator(call='abs(x)', meaning='math.abs(x)')
    """
    return describe_operators()


def check_features(
    schema: str | Path | None = None,
    *,
    assets: Names | None = None,
    tfs: Names | None = None,
    leader: str | None = AUTO,
    workspace: WorkspaceLike = None,
) -> SchemaCheck:
    """Test on stored data that no column looks ahead, or depends on bars before its warm-up.

    Args:
        schema: ``"default"``, ``"price"`` or a TOML file. Otherwise the one that a new run would use.
        assets, tfs: The markets. Otherwise all stored ones that the schema can run on.
        leader: The stored asset that ``leader(x)`` reads, or None. Otherwise each coin's bitcoin pair.
        workspace: The workspace's folder.

    Returns:
        Whether all ``passed``, and for each market its failures and each column's coverage and range.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> evopine.check_features("price", workspace=space).passed
        True
    """
    return check_schema(
        load_schema(schema_for(schema)),
        Store(Workspace.at(workspace)),
        [] if assets is None else listed(assets, "--assets"),
        [] if tfs is None else listed(tfs, "--tfs"),
        leader_option(leader),
    )


def draft_features(
    file: str | Path,
    *,
    out: str | Path = "schema.toml",
    without: Sequence[str] = (),
    tf: str | None = None,
    map: Mapping[str, str] | Sequence[str] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal: DecimalMark | None = None,
    week_opens: Weekday | None = None,
    workspace: WorkspaceLike = None,
) -> Drafted:
    """Write a first schema that reads the indicator columns of an exported chart.

    Args:
        file: Bars with further columns. It is read as by ``import_data``, and not stored. A file
            of columns without prices must have been imported.
        out: The TOML file to create.
        without: Titles of columns to leave out, such as another model's score.
        tf, map, sheet, timezone, day_first, decimal, week_opens: As for ``import_data``.
        workspace: The workspace's folder.

    Returns:
        The schema's path, and how each column is scaled or why it is left out.

    Example:
        >>> import evopine, pathlib, tempfile
        >>> space = pathlib.Path(tempfile.mkdtemp())
        >>> file = space / "BTCUSD_1D.csv"
        >>> _ = file.write_text("time,open,high,low,close,mine\\n2024-01-01,5,6,4,5,0.3")
        >>> evopine.draft_features(file, out=space / "mine.toml", workspace=space).columns[0].source
        'mine'
    """
    file, out, space = Path(file).expanduser(), Path(out).expanduser(), Workspace.at(workspace)
    if out.exists():
        raise InputError(f"{out} exists, and may hold your edits: pass another --out file.")
    space.check_outside(out)
    timeframe = None if tf is None else Timeframe.parse(tf)
    hints = Hints(
        timeframe=timeframe,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        week_opens=week_opens,
        fields=parse_map(map),
        sheet=sheet,
    )
    bars, asset = read_chart(file, hints, Store(space))
    columns = draft_columns(file, bars, without)
    stored_as = stored_asset(Store(space).inventory(), bars)
    write_text(out, draft_text(out.stem, columns))
    return Drafted(out, file, asset, bars.market.tf, columns, stored_as)
