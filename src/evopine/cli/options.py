"""Options that several commands share: the recipe's, the workers', and lists."""

import inspect
from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.core import TyperCommand

from evopine.errors import EvopineError
from evopine.strategy.recipe import flag, typed
from evopine.workspace.layout import Workspace

Command = TypeVar("Command", bound=Callable[..., None])


def complete_tag(ctx: typer.Context, incomplete: str) -> list[str]:
    """The workspace's tags, for the shell. A Tab key must never print an error."""
    try:
        runs = Workspace.at(ctx.find_root().params.get("workspace")).runs
        names = sorted(path.name for path in runs.iterdir() if path.is_dir())
    except (EvopineError, OSError):
        return []
    return [name for name in names if name.startswith(incomplete)]


def tag_option(help: str, *, several: bool = False) -> Any:
    names, metavar = (("--tag", "--tags"), "TAG...") if several else (("--tag",), "TAG")
    return typer.Option(*names, metavar=metavar, help=help, autocompletion=complete_tag)


TagName = Annotated[str, tag_option("The name of the run.")]
RecipeName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Start from default or classic, and not from evopine.toml."),
]
EsWorkers = Annotated[
    int | None, typer.Option(metavar="N", help="Threads within one search. Default: by the cores.")
]
ParallelJobs = Annotated[
    int | None, typer.Option(metavar="N", help="Searches at once. Default: by the cores.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Train on this Dask cluster, such as tcp://HOST:8786."),
]
Baseline = Annotated[
    str | None,
    typer.Option(
        metavar="TAG|FILE",
        help="The model to beat. Default: the live one.",
        autocompletion=complete_tag,
    ),
]
Swept = Annotated[
    bool | None,
    typer.Option("--sweep/--no-sweep", help="Trade as the sweep chose. Default: if there is one."),
]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How 01/02/2024 is meant.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None, typer.Option(help="The mark before a fraction.")
]


class ListsCommand(TyperCommand):
    """A command whose list options take their values with spaces between: ``--tfs 1H 6H``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for option in self.params if option.multiple for name in option.opts}
        spelled: list[str] = []
        current = None
        for word in args:
            if word.startswith("-"):
                current = word.partition("=")[0]
            elif current in lists and spelled[-1] != current:
                spelled.append(current)
            spelled.append(word)
        return super().parse_args(ctx, spelled)


def with_options(*models: type[BaseModel]) -> Callable[[Command], Command]:
    """Give a command that takes ``**options`` one option for each field of ``models``.

    An option that the user leaves out arrives as None; ``given`` drops those.
    """

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        fields = (field for model in models for field in model.model_fields.items())
        every = own + [_parameter(field.alias or name, field) for name, field in fields]
        command.__signature__ = signature.replace(parameters=every)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in every}
        return command

    return extend


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, with ``none`` read as None and lists split at commas."""
    chosen: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, list):
            chosen[name] = [part for item in value for part in item.split(",") if part]
        elif value is not None:
            chosen[name] = None if value == "none" else value
    return chosen


def command_line(command: str, **options: Any) -> str:
    """``command`` as it is typed, with ``options`` as ``given`` returns them."""
    return f"evopine {command} {typed(options)}".rstrip()


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values stay text, so that the recipe alone decides what is valid."""
    kinds = get_args(field.annotation) or (field.annotation,)
    kind: Any = str
    choices: list[str] = []
    names, shown = flag(name), str(field.default)
    metavar = "DATE" if date in kinds else "NAME" if str in kinds else "N"
    if get_origin(field.annotation) is Literal:
        metavar, choices = "|".join(kinds), list(kinds)
    elif get_origin(field.annotation) is tuple:
        kind, metavar, shown = list[str], "N...", " ".join(map(str, field.default))
    elif bool in kinds:
        kind, names = bool, f"{names}/{flag('no_' + name)}"
    default = "" if field.default is None else f" Default: {shown.lower()}."
    option = typer.Option(
        names,
        metavar=metavar,
        help=f"{field.description}{default}",
        autocompletion=(lambda: choices) if choices else None,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
