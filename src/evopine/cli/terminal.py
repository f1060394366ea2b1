"""What the user sees: results on stdout, progress on stderr."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from evopine.progress import Advance, Listener, listening
from evopine.report.terminal import print_blocks
from evopine.report.views import describe

workspace_option: ContextVar[Path | None] = ContextVar("workspace_option", default=None)
"""The ``--workspace`` of the running command."""

_COMMAND = re.compile(r"(^Next: |`|(?:&&|\bthen|\bwith|\brun) )evopine (?=[a-z])")


def in_workspace(text: str) -> str:
    """``text`` with the user's ``--workspace`` in each command, which would else act on another."""
    if (folder := workspace_option.get()) is None:
        return text
    option = f"--workspace {shlex.quote(str(folder))}"
    return _COMMAND.sub(lambda found: f"{found[0]}{option} ", text)


def show(result: object, **known: object) -> None:
    print_blocks(describe(result, **known), in_workspace)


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
    """Print notes and progress to stderr, as the commands do. Calls are otherwise silent.

    Returns:
        A context manager for the calls to watch. A terminal gets bars, and a log one line a task.

    Example:
        >>> import evopine, tempfile
        >>> space, coin = tempfile.mkdtemp(), "SYNTHETIC_COINUSD"
        >>> _ = evopine.import_data(evopine.synthetic_market(years=3), workspace=space)
        >>> with evopine.show_progress():
        ...     _ = evopine.train(coin, "6H", tag="a", seeds=1, workspace=space)
    """
    return listening(Terminal())
