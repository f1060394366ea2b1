"""Getting bars and outside series into a workspace, and out again."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evopine.errors import InputError
from evopine.market.bars import Bars
from evopine.market.export import Exported, to_csv
from evopine.market.files.dated import Daily, Hints
from evopine.market.files.numbers import DecimalMark
from evopine.market.files.titles import parse_map
from evopine.market.importing import Imported, import_sources
from evopine.market.inventory import Stored
from evopine.market.market import Market
from evopine.market.merge import conflict_rule
from evopine.market.names import asset_name, series_name
from evopine.market.store import Store
from evopine.market.timeframe import Timeframe, to_datetime
from evopine.market.weeks import Weekday
from evopine.workspace.atomic import write_text
from evopine.workspace.layout import Workspace, WorkspaceLike


def import_data(
    sources: Any,
    *,
    asset: str | None = None,
    tf: str | int | Timeframe | None = None,
    series: str | None = None,
    column: str | None = None,
    daily: Daily | None = None,
    map: Mapping[str, str] | Sequence[str] | None = None,
    sheet: str | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal: DecimalMark | None = None,
    week_opens: Weekday | None = None,
    tick: float | None = None,
    lot: float | None = None,
    replace: bool = False,
    keep: bool = False,
    workspace: WorkspaceLike = None,
) -> Imported:
    """Merge bars and outside series into the store: all of them, or on any error none.

    Args:
        sources: A file, a folder, a pandas or Polars frame, a ``synthetic_market``, or a list of
            those. A table with open, high, low and close is bars. Any other is outside series, or
            with ``asset`` it is ready-made columns for that asset's bars.
        asset, tf: The market of the bars, if the source does not name it or names it otherwise.
        series, column: Import one column as the series of this name; ``column`` is its title.
        daily: ``"sum"``, ``"mean"`` or ``"last"``, for a series with several rows a day.
        map: What columns hold, by title or by number from 1, such as ``{"Kurs": "close"}``.
        sheet: The sheet of a workbook that has several tables.
        timezone: The zone of times that have none, such as ``"America/New_York"``. Otherwise UTC.
        day_first, decimal: How to read ``01/02/2024`` and ``1,234``, if no cell shows it.
        week_opens: The day on which weekly bars begin, such as ``"sunday"``. Without it, bars that
            are dated on a Sunday are taken to end there, as pandas labels them.
        tick, lot: The exchange's price and quantity steps, to which the broker rounds.
        replace, keep: Where a row differs from the stored one, take the new or keep the old.
        workspace: The workspace's folder.

    Returns:
        The rows added to each market and series, what is now stored of them, and any remarks.

    Example:
        >>> import evopine, tempfile
        >>> made = evopine.synthetic_market(years=1, tf="1D")
        >>> evopine.import_data(made, tick=0.01, workspace=tempfile.mkdtemp()).bars[0].added
        365
    """
    hints = Hints(
        asset=None if asset is None else asset_name(asset),
        timeframe=None if tf is None else Timeframe.parse(tf),
        series=None if series is None else series_name(series),
        column=column,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        on_conflict=conflict_rule(replace=replace, keep=keep),
        week_opens=week_opens,
        fields=parse_map(map),
        sheet=sheet,
        daily=daily,
    )
    sources = sources if isinstance(sources, list | tuple) else [sources]
    return import_sources(Workspace.at(workspace), sources, hints, tick, lot)


def list_data(*, workspace: WorkspaceLike = None) -> Stored:
    """List the stored markets and outside series.

    Args:
        workspace: The workspace's folder.

    Returns:
        The ``bars`` and the ``series``, each with its first and last date and its number of rows.

    Example:
        >>> import evopine, tempfile
        >>> evopine.list_data(workspace=tempfile.mkdtemp()).bars
        ()
    """
    return Store(Workspace.at(workspace)).inventory()


def load_bars(asset: str, tf: str | int | Timeframe, *, workspace: WorkspaceLike = None) -> Bars:
    """Read a stored market's bars.

    Args:
        asset, tf: The market. Where that timeframe is not stored, a finer one is resampled.
        workspace: The workspace's folder.

    Returns:
        NumPy arrays of ``time`` (each open, in Unix seconds), the four prices and ``volume``.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> _ = evopine.import_data(evopine.synthetic_market(years=1), workspace=space)
        >>> evopine.load_bars("SYNTHETIC_COINUSD", "1D", workspace=space).close.shape
        (365,)
    """
    return Store(Workspace.at(workspace)).bars(Market.of(asset, tf))


def export_data(
    asset: str,
    tf: str | int | Timeframe,
    *,
    out: Path | str | None = None,
    ready_made: bool = False,
    workspace: WorkspaceLike = None,
) -> Exported:
    """Write a market's bars as CSV that ``import_data`` reads back unchanged.

    Args:
        asset, tf: The market. Where that timeframe is not stored, a finer one is resampled.
        out: The file to write, in place of returning the text.
        ready_made: Include the further columns that were imported with the bars.
        workspace: The workspace's folder.

    Returns:
        The bars' number and dates, with the file's ``path`` or else the ``csv`` itself.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> _ = evopine.import_data(evopine.synthetic_market(years=1), workspace=space)
        >>> evopine.export_data("SYNTHETIC_COINUSD", "1D", workspace=space).csv.splitlines()[0]
        'time,open,high,low,close,volume'
    """
    bars = load_bars(asset, tf, workspace=workspace)
    text = to_csv(bars, ready_made=ready_made)
    path = None if out is None else Path(out).expanduser()
    if path is not None:
        if path.is_dir():
            raise InputError(f"{path} is a folder: pass a file to --out.")
        Workspace.at(workspace).check_outside(path)
        write_text(path, text)
    first, last = to_datetime(bars.time[0]), to_datetime(bars.time[-1])
    return Exported(bars.market, len(bars), first, last, path, None if path else text)
