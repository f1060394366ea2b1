"""Options that several commands share, and those that come from the recipe's fields."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from evopine.cli.command import Option, switch
from evopine.errors import EvopineError
from evopine.strategy.commands import as_flags, flag
from evopine.strategy.recipe import Recipe
from evopine.validation.levels import Levels
from evopine.workspace.layout import Workspace


def complete_tag(ctx: typer.Context, incomplete: str) -> list[str]:
    """The workspace's tags, for the shell. A Tab key must never print an error."""
    try:
        runs = Workspace.at(ctx.find_root().params.get("workspace")).runs
        names = sorted(path.name for path in runs.iterdir() if path.is_dir())
    except (EvopineError, OSError):
        return []
    return [name for name in names if name.startswith(incomplete)]


def tag_option(help: str, **settings: Any) -> Option:
    return Option("--tag", "TAG", help, complete=complete_tag, **settings)


def tags_option(help: str, **settings: Any) -> Option:
    settings |= {"keyword": "tags", "complete": complete_tag}
    return Option("--tag --tags", "TAG...", help, list[str], **settings)


def parse_value(value: Any) -> Any:
    """``none`` is None, and a list is split at its commas too."""
    if isinstance(value, list):
        return [part for item in value for part in item.split(",") if part]
    return None if value == "none" else value


def field_options(model: type[BaseModel], group: str = "Other options") -> list[Option]:
    """An option for each field. ``group`` takes those whose annotation names no heading."""
    return [_option(it.alias or name, it, group) for name, it in model.model_fields.items()]


def pick(options: Mapping[str, Any], *wanted: Option) -> dict[str, Any]:
    """Those of ``wanted`` that the user gave."""
    return {each.name: options[each.name] for each in wanted if each.name in options}


def command_line(command: str, **options: Any) -> str:
    """``command`` as it is typed, without the options that are None."""
    stated = {name: value for name, value in options.items() if value is not None}
    return f"evopine {command} {as_flags(stated)}".rstrip()


def _option(name: str, field: FieldInfo, group: str) -> Option:
    """Values stay text, so that the recipe alone decides what is valid."""
    kinds = get_args(field.annotation) or (field.annotation,)
    kind: Any = str
    choices: list[str] = []
    flags, shown = flag(name), str(field.default)
    metavar = "DATE" if date in kinds else "NAME" if str in kinds else "N"
    if get_origin(field.annotation) is Literal:
        metavar, choices = "|".join(kinds), list(kinds)
    elif get_origin(field.annotation) is tuple:
        kind, metavar, shown = list[str], "N...", " ".join(map(str, field.default))
    elif any(get_origin(each) is tuple for each in kinds):
        kind, metavar = list[str], "ASSET=PERCENT..."
    elif bool in kinds:
        kind, flags = bool, f"{flags}/{flag('no_' + name)}"
    default = "" if field.default is None else f" Default: {shown.lower()}."
    return Option(
        flags,
        metavar,
        f"{field.description}{default}",
        kind,
        group=next((each for each in field.metadata if isinstance(each, str)), group),
        parse=parse_value,
        complete=(lambda: choices) if choices else None,
    )


TAG = tag_option("The name of the run.", required=True)
MODEL_FILE = Option("--model", "FILE", "A model file.", Path)
ONLY_MARKET = (
    Option("--asset", "ASSET", "Only this asset."),
    Option("--tf", "TF", "Only this timeframe."),
)
BASELINE = Option(
    "--baseline", "TAG|FILE", "The model to beat. Default: the live one.", complete=complete_tag
)
SWEPT = switch("--sweep/--no-sweep", "Trade as the sweep chose. Default: if there is one.")
FILE_FORMAT = (
    switch("--day-first/--month-first", "How 01/02/2024 is meant."),
    Option("--decimal", None, "The mark before a fraction.", Literal["point", "comma"]),
)
LAYOUT = (
    Option(
        "--map",
        "TITLE=FIELD",
        "What a column holds: date, time, open, high, low, close, volume, symbol, other or ignore.",
        list[str],
    ),
    Option("--sheet", "NAME", "The sheet of a workbook that has several tables."),
    Option("--week-opens", "DAY", "The first day of weekly bars, such as sunday."),
)
LEVELS = field_options(Levels, "The gate")
RECIPE = (
    Option(
        "--recipe",
        "NAME",
        "Start from default, rule or classic, and not from evopine.toml.",
        parse=parse_value,
    ),
    *field_options(Recipe),
)
_SPEED = "Speed (these change no result)"
THREADS = Option(
    "--es-workers", "N", "Threads within one search. Default: by the cores.", int, group=_SPEED
)
WORKERS = (
    THREADS,
    Option("--parallel-jobs", "N", "Searches at once. Default: by the cores.", int, group=_SPEED),
    Option(
        "--scheduler",
        "ADDRESS",
        "A Dask cluster, such as tcp://HOST:8786.",
        group=_SPEED,
        parse=parse_value,
    ),
)
