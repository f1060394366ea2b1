"""A table of cells that knows where each row came from, and which column holds what."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from evopine.arrays import Bools, Ints
from evopine.errors import InputError
from evopine.market.files.titles import keys_of, title_key

MOST_COLUMNS = 2_000
_MOST_TITLES_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under ``titles``, which may repeat or be empty. Columns are addressed by position.

    A column is text unless the source was typed or all of it is plain numbers. ``lines`` has each
    row's number in the source. ``symbols`` are the markets that the header names, if any.
    ``named`` has the field of each column that the user has named. ``may_group_by_points`` says
    that the source is of a kind in which ``96.030`` can be a whole number.
    """

    label: str
    titles: tuple[str, ...]
    cells: pl.DataFrame
    lines: Ints
    separator: str | None = None
    symbols: tuple[str, ...] = ()
    named: Mapping[int, str] = field(default_factory=dict)
    may_group_by_points: bool = False

    def __len__(self) -> int:
        return self.cells.height

    def column(self, place: int) -> pl.Series:
        return self.cells.to_series(place)

    def find(self, keys: Iterable[str]) -> int | None:
        """The leftmost column titled with the first of ``keys`` (see ``title_key``) that occurs."""
        titles = [title_key(title) for title in self.titles]
        return next((titles.index(key) for key in keys if key in titles), None)

    def places(self, field: str, key: Callable[[str], str] = title_key) -> list[int]:
        """The columns that the user names as ``field``, or else those whose titles mean it."""
        if named := [place for place, name in self.named.items() if name == field]:
            return named
        keys = ["" if at in self.named else key(title) for at, title in enumerate(self.titles)]
        return [keys.index(each) for each in keys_of(field) if each in keys]

    def place(self, field: str, key: Callable[[str], str] = title_key) -> int | None:
        """The most trusted of ``places``."""
        return next(iter(self.places(field, key)), None)

    def with_names(self, fields: Mapping[str, str]) -> "Table":
        """The table with a field for each of those titles, or numbers of columns from 1."""
        numbers = [str(place + 1) for place in range(len(self.titles))]
        keys, named = list(map(title_key, self.titles)), dict(self.named)
        for title, name in fields.items():
            spellings = ((title, self.titles), (title, numbers), (title_key(title) or title, keys))
            place = next((among.index(it) for it, among in spellings if it in among), None)
            if place is None or place in named:
                what = "no column" if place is None else "two meanings for the column"
                raise InputError(f"{self.label} has {what} {title[:40]!r}. {self.how_to_map()}")
            named[place] = "time" if name == "date" else name
        return replace(self, named=named)

    def how_to_map(self, example: str = "--map TITLE=FIELD") -> str:
        """The sentence that ends an error about titles."""
        if not any(self.titles):
            return (
                f"Its {len(self.titles)} columns have no titles: name them by their numbers with "
                f"{example}."
            )
        shown = ", ".join(repr(title[:40]) for title in self.titles[:_MOST_TITLES_SHOWN])
        more = " and more" * (len(self.titles) > _MOST_TITLES_SHOWN)
        return f"Its titles are {shown}{more}: name them with {example}."

    def without_blank_rows(self) -> "Table":
        """The table with the rows that hold anything. If there are none, that is an error."""
        blank = pl.repeat(True, len(self), eager=True)
        # Numbers first: they usually settle it without a look at any text.
        for column in sorted(self.cells, key=lambda column: column.dtype == pl.String):
            blank &= _is_blank(column)
            if not blank.any():
                break
        table = self.only(~blank.to_numpy())
        check_size(self.label, len(table), len(self.titles))
        return table

    def only(self, rows: Bools) -> "Table":
        """The table with just those rows."""
        if rows.all():
            return self
        return replace(self, cells=self.cells.filter(pl.Series(rows)), lines=self.lines[rows])

    def where(self, row: int) -> str:
        """``prices.csv, line 17``."""
        return f"{self.label}, {'line' if self.separator else 'row'} {self.lines[row]}"

    def bad_cell(self, row: int, place: int, complaint: str) -> InputError:
        """The error that names a cell's line, column and content, followed by ``complaint``."""
        cell = self.column(place)[int(row)]
        shown = "the empty cell" if cell is None else repr(str(cell)[:40])
        title = repr(self.titles[place][:40]) if self.titles[place] else place + 1
        return InputError(f"{self.where(row)}, column {title}: {shown} {complaint}")


def typed_table(label: str, titles: Iterable[str], columns: Iterable[pl.Series]) -> Table:
    """A table of columns that already have types, as in a frame, Parquet or JSON."""
    cells = plain_frame(columns)
    check_size(label, cells.height, cells.width)
    return Table(label, tuple(t.strip() for t in titles), cells, np.arange(1, cells.height + 1))


def plain_frame(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """The cells of a table, from columns of any type."""
    return pl.DataFrame([_plain(column).alias(str(at)) for at, column in enumerate(columns)])


def check_size(label: str, rows: int, columns: int) -> None:
    """Refuse a table that is empty or absurdly wide."""
    if not rows:
        raise InputError(f"{label} has no rows of data: export or download it again.")
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{label} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}: keep one row "
            "for each time, and only the columns you need."
        )


def is_empty(column: pl.Series) -> bool:
    return _is_blank(column).all()


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.strip_chars().replace("", None)
    return column.is_null()


def _plain(column: pl.Series) -> pl.Series:
    """``column`` as 64-bit floats, moments or text."""
    if column.dtype == pl.Float32:
        # Through text, so that 1.1 stays 1.1 and does not become 1.100000023841858.
        return column.cast(pl.String).cast(pl.Float64)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return column.cast(pl.String)
    return pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
