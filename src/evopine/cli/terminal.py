"""What the user sees: results on stdout, progress on stderr. Nothing is read as Rich markup."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from evopine.progress import Advance, Listener, listening
from evopine.results import to_json

if TYPE_CHECKING:
    from evopine.report.tables import Table as ResultTable

Result = TypeVar("Result")

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

given_workspace: ContextVar[Path | None] = ContextVar("given_workspace", default=None)
"""The ``--workspace`` of the running command."""

_COMMAND = re.compile(r"(^|`|(?:&&|\bthen|\bwith|\brun) )evopine (?=[a-z])")


def in_workspace(text: str) -> str:
    """``text`` with the user's ``--workspace`` in each command, which would else act on another."""
    if (folder := given_workspace.get()) is None:
        return text
    option = f"--workspace {shlex.quote(str(folder))}"
    return _COMMAND.sub(lambda found: f"{found[0]}{option} ", text)


def finish(
    result: Result, as_json: bool, show: Callable[[Result], None], *, passed: bool = True
) -> None:
    """Print ``result`` as JSON or through ``show``; exit 1 if it is a check that has not passed."""
    if as_json:
        print(to_json(result))
    else:
        show(result)
    if not passed:
        raise typer.Exit(1)


def show_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> None:
    """Print a table whose first ``text_columns`` align left. No cell is ever cut or wrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(header):
        table.add_column(Text(name), justify="left" if place < text_columns else "right")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=100_000, highlight=False)
    console.print(Text(title, style="bold"), table, "", sep="\n")


def show_tables(tables: Sequence["ResultTable"]) -> None:
    """Print result tables, and under the last of them any footnote."""
    for table in tables:
        show_table(table.title, table.header, table.rows, text_columns=table.text_columns)
    show_notes({table.footnote for table in tables if table.footnote})


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(in_workspace(note))


def suggest(command: str) -> None:
    """End a command's output with the next step."""
    print(f"Next: {in_workspace(command)}")


class Terminal(Listener):
    """Progress bars on a terminal; one line a task in a log."""

    def note(self, text: str) -> None:
        print(in_workspace(text), file=sys.stderr)

    @contextmanager
    def task(self, label: str, total: int | None) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            self.note(f"{label} ...")
            yield lambda steps: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), redirect_stdout=False) as bars:
            bar = bars.add_task(escape(label), total=total)
            yield lambda steps: bars.advance(bar, steps)


def show_progress() -> AbstractContextManager[None]:
    """``with show_progress():`` prints notes and progress to stderr, as the commands do."""
    return listening(Terminal())
