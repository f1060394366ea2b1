"""The ``evopine`` command: its tree of commands, and its exit status."""

import sys
from _thread import interrupt_main
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from threading import Timer
from typing import Annotated

import typer

from evopine.api.defaults import read_defaults
from evopine.cli import data, features, live, model, pine, runs, training, validation
from evopine.cli.help import StepsGroup
from evopine.cli.terminal import in_workspace, show_progress, workspace_option
from evopine.errors import EvopineError, InputError
from evopine.results import to_json
from evopine.workspace.layout import Workspace

INTERRUPTED = 130

app = typer.Typer(
    cls=StepsGroup, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.add_typer(training.app)
app.add_typer(validation.app)
app.add_typer(live.app)
app.add_typer(data.app, name="data")
app.add_typer(features.app, name="features")
app.add_typer(model.app, name="model")
app.add_typer(pine.app, name="pine")
app.add_typer(runs.app, name="runs")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"evopine {version('evopine')}")
        raise typer.Exit


@app.callback()
def choose_workspace(
    context: typer.Context,
    workspace: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Default: $EVOPINE_WORKSPACE, else as in evopine.toml, else ./workspace.",
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Train small neural trading strategies, test them honestly, ship them to TradingView.

    Your own defaults go into evopine.toml in the current folder.

    \b
    Example: evopine demo
    """
    workspace_option.set(workspace)
    # A mistake in the file is named at once, also by a command that would not use that key.
    read_defaults()
    context.obj = Workspace.at(workspace)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0 if done, 1 if a check failed, 2 for bad input."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    return copy_context().run(_run, arguments)


def _run(arguments: list[str]) -> int:
    try:
        with show_progress(), _no_interrupt_lost():
            status = int(app(arguments, prog_name="evopine", standalone_mode=False) or 0)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except SystemExit as ended:
        status = int(ended.code or 0)
    except typer.TyperException as error:
        return _fail_usage(error, arguments)
    except EvopineError as error:
        return _fail(str(error), error.exit_status, arguments)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        return _fail(cause, InputError.exit_status, arguments)
    if status == INTERRUPTED:
        message = "Interrupted. What was finished is saved, and the same command resumes."
        return _fail(message, INTERRUPTED, arguments)
    return status


def _fail_usage(error: typer.TyperException, arguments: Sequence[str]) -> int:
    """A usage error as one line. A group that is given no command shows its help instead."""
    message = error.format_message()
    if message.startswith("Usage:"):
        print(message, file=sys.stderr)
        return error.exit_code
    context = getattr(error, "ctx", None)
    remedy = f"See `{context.command_path if context else 'evopine'} --help`."
    if getattr(error, "option_name", None) == "--workspace" and context:
        remedy = "Put it before the command: evopine --workspace DIR COMMAND."
    workspace_option.set(None)
    cause = " ".join(message.split())
    return _fail(f"{cause}{'' if cause[-1] in '.?' else '.'} {remedy}", error.exit_code, arguments)


@contextmanager
def _no_interrupt_lost() -> Iterator[None]:
    """Repeat a Ctrl-C that lands where Python can only print it, as in the compiler's callbacks."""
    usual = sys.unraisablehook

    def hook(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            Timer(0.01, interrupt_main).start()
        else:
            usual(lost)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


def _fail(message: str, status: int, arguments: Sequence[str]) -> int:
    message = in_workspace(message)
    print(f"error: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(to_json({"error": message}))
    return status
